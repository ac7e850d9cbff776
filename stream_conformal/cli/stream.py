"""The command ``stream``."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from . import displays, live
from .console import notices
from .headings import WithHeadings
from .kafka import Kafka
from .options import FILE, STATE_HELP
from .state import open_engine
lazy from ..pipeline.checkpoints import Checkpoints
lazy from ..pipeline.loop import Loop, stop_on_signals
lazy from ..pipeline.metrics import LoopMetrics
lazy from ..pipeline.rejects import Rejects
lazy from ..pipeline.responder import Responder
lazy from ..pipeline.stdio import LineSink, LineSource


@live.live_options
@click.command(cls=WithHeadings)
@click.option("--state", type=FILE, help=STATE_HELP)
@click.option(
    "--from-topic",
    metavar="TOPIC",
    multiple=True,
    help="Read events from this topic, and not standard input. Repeat it for more topics.",
)
@click.option(
    "--to-topic", metavar="TOPIC", help="Write answers to this topic, and not standard output."
)
@click.option("--until-end", is_flag=True, help="Stop once the topics have no more events.")
@displays.dashboard_options
def stream(
    state: Path | None,
    from_topic: tuple[str, ...],
    to_topic: str | None,
    until_end: bool,
    checkpoint_every: float | None,
    date_order: str | None,
    reading: dict[str, Any],
    outlets: dict[str, Any],
    options: dict[str, Any],
    names: dict[str, Any],
    kafka: dict[str, Any],
    **dashboard: Any,
) -> None:
    """Answer predictions from a pipe or Kafka, as they come.

    Each line of input is one event, in JSON:

    \b
    {"id": "a17", "y_pred": 5.0}   is a prediction, and gets an interval
    {"id": "a17", "y": 5.5}        brings its true value, however late

    A line may hold both. It may also have a time, and a group, which is calibrated separately.
    """
    if checkpoint_every is not None and state is None:
        raise click.UsageError("--checkpoint-every needs --state")
    address, topics = displays.take_address(dashboard), Kafka(**kafka)
    live.check_topics(topics, from_topic, to_topic=to_topic, **outlets)
    stdin: Any = sys.stdin
    with ExitStack() as page, ExitStack() as stack:
        stack.enter_context(notices(alerts=True))
        sent = live.Outlets(stack, topics, state, may_wait=True, **outlets)
        engine = stack.enter_context(open_engine(state, options | {"alert_callback": sent.alert}))
        reading = live.reading_for(engine, names, date_order=date_order, **reading)
        responder = Responder(engine, **reading)
        sink = topics.sink(to_topic) if to_topic else LineSink(sys.stdout.buffer)
        consumer = topics.source(from_topic, engine.notes, until_end) if from_topic else None
        source = stack.enter_context(closing(consumer)) if consumer else LineSource(stdin.buffer)
        checkpoints = Checkpoints(engine, state, checkpoint_every) if state else None
        if checkpoints:
            stack.enter_context(sent.keeping_alerts(engine, checkpoints))
        lag = consumer.lag if consumer else dict
        metrics = LoopMetrics(responder, checkpoints, sent.couriers, lag)
        page.enter_context(displays.serving(engine, address, [metrics]))
        stack.enter_context(live.short_pauses())
        stop = stack.enter_context(stop_on_signals())
        Loop(responder, source, sink, Rejects(sent.for_bad_events), checkpoints).run(stop)
        stack.close()
        if responder.n_bad and responder.n_bad == responder.n_events:
            raise ValueError(responder.misreading)
        live.sum_up(responder)
        if address is not None and not stop.is_set():
            displays.linger()
