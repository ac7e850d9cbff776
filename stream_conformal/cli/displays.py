"""The options ``--report`` and ``--dashboard``."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from ..display import HOST, PORT
from ..engine import Engine
from .console import as_options, notices, printable, say, tidy_termination
from .options import FILE, Command
lazy from ..dashboard import Dashboard
lazy from ..sample import flights

_REPLAY_ROWS, _REPLAY_PAUSE = 40, 0.1


def _html_file(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    # So that `run --report monday.csv tuesday.csv` cannot write over a log.
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{printable(path)} must end in .html")
    return path


report_option = click.option(
    "--report",
    type=FILE,
    callback=_html_file,
    help="Write the results with charts to this .html file, which needs no server.",
)

allow_host_option = click.option(
    "--allow-host",
    metavar="NAME",
    multiple=True,
    help="Accept requests for this host name, besides localhost and IP addresses. "
    "Repeat it for more.",
)

_DASHBOARD = (
    click.option(
        "--dashboard", is_flag=True, help="Serve live charts, and metrics for Prometheus."
    ),
    click.option(
        "--dashboard-host",
        metavar="ADDRESS",
        help=f"Serve them on this address.  [default: {HOST}]",
    ),
    click.option(
        "--dashboard-port",
        type=click.IntRange(0, 65_535),
        metavar="PORT",
        help=f"Serve them on this port; 0 takes any free port.  [default: {PORT}]",
    ),
    allow_host_option,
)


def dashboard_options(command: Command) -> Command:
    for option in reversed(_DASHBOARD):
        command = option(command)
    return command


def take_address(arguments: dict[str, Any]) -> dict[str, Any] | None:
    """Remove the dashboard's options from a command's, and return them if it is wanted."""
    address = {
        "host": arguments.pop("dashboard_host"),
        "port": arguments.pop("dashboard_port"),
        "allowed_hosts": arguments.pop("allow_host") or None,
    }
    given = {name: value for name, value in address.items() if value is not None}
    if arguments.pop("dashboard"):
        return given
    if given:
        raise click.UsageError("the dashboard's settings need --dashboard")
    return None


@contextmanager
def serving(
    engine: Engine, address: dict[str, Any] | None, collectors: Iterable[Any] = (), **details: Any
) -> Iterator[None]:
    if address is None:
        yield
        return
    with Dashboard(engine, **details) as dashboard:
        dashboard.collectors, dashboard.respell = [*collectors], as_options
        say(f"Dashboard: {dashboard.serve(**address)}")
        yield


def linger() -> None:
    """Keep the page up after the input has ended, if there is a person at a terminal to see it."""
    if not sys.stderr.isatty():
        say("The input has ended, so the dashboard closes. In a terminal it stays until Ctrl-C.")
        return
    with suppress(KeyboardInterrupt), tidy_termination():
        say("The input has ended. The dashboard stays until Ctrl-C.")
        _wait_for_ever()


def _wait_for_ever() -> None:
    while True:
        time.sleep(60)


def save_report(
    engine: Engine, path: Path, log: Path, remarks: list[str], is_carried_on: bool
) -> None:
    logs = f"Logs up to {printable(log.name)}" if is_carried_on else printable(log.name)
    dashboard = Dashboard(engine, title=f"{logs} · {engine.settings.method.name}")
    dashboard.remarks, dashboard.respell = remarks, as_options
    dashboard.save(path)


def replay(options: dict[str, Any], address: dict[str, Any]) -> None:
    """Feed the sample to a live page, slowly enough to watch, and serve until interrupted."""
    engine, log = Engine(**options), flights()
    with (
        suppress(KeyboardInterrupt),
        tidy_termination(),
        notices(alerts=False),
        serving(engine, address, title="Flight delays from New York"),
    ):
        say("Replaying two months of flight delays. Ctrl-C stops.")
        for batch in log.to_batches(_REPLAY_ROWS):
            engine.process(batch, group="origin")
            time.sleep(_REPLAY_PAUSE)
        engine.flush()
        say(f"That was the last flight. {engine.status().period_verdict}")
        _wait_for_ever()
