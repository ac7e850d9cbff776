"""The command ``serve``."""

import ipaddress
import os
import re
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from ..display import CLIENT_SECONDS, HOST, PORT
from . import displays, live
from .console import as_options, notices, say
from .headings import WithHeadings
from .kafka import Kafka
from .options import FILE, STATE_HELP
from .state import open_engine
from .values import duration
lazy from ..dashboard.app import routes
lazy from ..dashboard.guard import Guard
lazy from ..dashboard.server import Server
lazy from ..pipeline.loop import Loop, stop_on_signals
lazy from ..pipeline.metrics import LoopMetrics
lazy from ..pipeline.rejects import Rejects
lazy from ..pipeline.responder import Responder
lazy from ..service import openapi
lazy from ..service.app import Service
lazy from ..service.inbox import Inbox
lazy from ..service.saving import JournalledCheckpoints

TOKEN_VARIABLE = "STREAM_CONFORMAL_TOKEN"
SHORTEST_TOKEN = 16

_QUIET_SECONDS = 1.0  # between two bad events in the log, since each client is told of its own


@live.live_options
@click.command(cls=WithHeadings)
@click.option(
    "--state",
    type=FILE,
    required=True,
    help=f"{STATE_HELP} A journal of recent requests goes beside it.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default=HOST,
    show_default=True,
    help=f"Listen on this address. To take requests from other machines it needs a token, "
    f"in ${TOKEN_VARIABLE} or --token-file.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="PORT",
    default=PORT,
    help=f"Listen on this port; 0 takes any free port.  [default: {PORT}]",
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Answer only requests that send the secret in this file as a bearer token.",
)
@displays.allow_host_option
@click.option(
    "--client-timeout",
    type=duration,
    default=f"{CLIENT_SECONDS:g}s",
    show_default=True,
    help="Disconnect a client that idles, sends or receives for longer than this.",
)
def serve(
    state: Path,
    host: str,
    port: int,
    token_file: Path | None,
    allow_host: tuple[str, ...],
    client_timeout: float,
    checkpoint_every: float | None,
    date_order: str | None,
    reading: dict[str, Any],
    outlets: dict[str, Any],
    options: dict[str, Any],
    names: dict[str, Any],
    kafka: dict[str, Any],
) -> None:
    """Answer predictions over HTTP.

    It writes each request to disk before it answers, so a crash loses none that it answered.

    \b
    POST /v1/events   {"id": "a17", "y_pred": 5.0} gets an interval, and
                      {"id": "a17", "y": 5.5} brings its true value
    GET  /v1/status   says whether the intervals are holding
    GET  /            shows the dashboard

    It also serves /healthz, /metrics and /openapi.json.
    """
    token, topics = _token(token_file, host), Kafka(**kafka)
    if not client_timeout:
        raise click.UsageError("--client-timeout must be above 0")
    live.check_topics(topics, **outlets)

    with ExitStack() as stack:
        stack.enter_context(notices(alerts=True))
        sent = live.Outlets(stack, topics, state, may_wait=False, **outlets)
        engine = stack.enter_context(open_engine(state, options | {"alert_callback": sent.alert}))
        reading = live.reading_for(engine, names, date_order=date_order, insists=True, **reading)
        responder = Responder(engine, **reading)
        checkpoints = JournalledCheckpoints(engine, state, checkpoint_every, reading)
        stack.enter_context(closing(checkpoints))
        stack.enter_context(sent.keeping_alerts(engine, checkpoints))
        inbox = Inbox(checkpoints.journal, checkpoints.receipts)

        guard = Guard([host, *allow_host], token, client_timeout)
        description = openapi.describe(responder, has_token=token is not None)
        service = Service(engine, state, inbox, guard, description)
        metrics = [LoopMetrics(responder, checkpoints, sent.couriers), service]
        page_routes = routes(engine, collectors=metrics, respell=as_options)
        app = guard.application([*service.routes(), *page_routes])

        stack.enter_context(live.short_pauses())
        stop = stack.enter_context(stop_on_signals())
        server = stack.enter_context(closing(Server(app, host, port, client_timeout)))
        stack.callback(inbox.stop)
        say(f"Listening: {server.url}")
        rejects = Rejects(sent.for_bad_events, _QUIET_SECONDS)
        Loop(responder, inbox, inbox, rejects, checkpoints, strict=False).run(stop)
    live.sum_up(responder)


def _token(file: Path | None, host: str) -> str | None:
    token = file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE)
    if token is None:
        if not _is_loopback(host):
            raise ValueError(
                f"to listen on {host!r} it needs a token: set {TOKEN_VARIABLE} or pass --token-file"
            )
        return None
    if not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token.strip()):
        raise ValueError(
            f"the token in {file or TOKEN_VARIABLE} must be {SHORTEST_TOKEN} or more "
            "ASCII characters, with no spaces"
        )
    return token.strip()


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
