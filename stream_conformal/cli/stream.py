"""The command ``stream``."""

from __future__ import annotations

import gc
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine import Engine
from ..results.spelling import counted
from . import displays
from .console import as_options, notices, printable
from .kafka import Kafka, kafka_options
from .options import FILE, column_options, dates_option, duration, engine_options
from .state import open_engine, with_saved_columns

if TYPE_CHECKING:
    from ..pipeline.ports import Sink, Source
    from ..pipeline.responder import Responder


@kafka_options
@column_options
@engine_options
@click.command()
@click.option("--state", type=FILE, help="Carry on from this file if it exists, and save to it.")
@click.option(
    "--checkpoint-every",
    type=duration,
    help="The time between saves.  [default: 5s, or more for a large state]",
)
@click.option(
    "--expire-idle", type=duration, help="Drop groups with no label for this much event time."
)
@click.option("--stamp", is_flag=True, help="Give an event with no time that of its arrival.")
@click.option(
    "--from-topic", metavar="TOPIC", multiple=True, help="Read this Kafka topic. Repeatable."
)
@click.option("--to-topic", metavar="TOPIC", help="Write answers to this Kafka topic.")
@click.option("--until-end", is_flag=True, help="Stop once the topics have no more events.")
@dates_option
@displays.dashboard_options
def stream(
    state: Path | None,
    checkpoint_every: float | None,
    expire_idle: float | None,
    stamp: bool,
    options: dict[str, Any],
    names: dict[str, Any],
    date_order: str | None,
    **transport: Any,
) -> None:
    """Answer events as they come, on standard input or from Kafka.

    \b
    {"id": "a17", "y_pred": 5.0}   is answered with its id, lower, upper and state
    {"id": "a17", "y": 5.5}        brings its label, however late

    A line may hold both, and may have a group and a time.
    """
    from ..pipeline.loop import Loop, stop_on_signals
    from ..pipeline.responder import Responder

    if checkpoint_every is not None and state is None:
        raise click.UsageError("--checkpoint-every needs --state")
    address = displays.take_address(transport)
    with ExitStack() as stack:
        stack.enter_context(notices(alerts=True))
        engine = stack.enter_context(open_engine(state, options))
        names = with_saved_columns(engine, names)
        responder = Responder(engine, names, idle=expire_idle, stamp=stamp, date_order=date_order)
        stack.enter_context(displays.serving(engine, address))
        source, sink = _connect(stack, engine, **transport)
        gc.freeze()  # or each full collection would pause the stream to visit numba's objects
        stack.callback(gc.unfreeze)
        stop = stack.enter_context(stop_on_signals())
        Loop(responder, source, sink, state, checkpoint_every).run(stop)
    _sum_up(responder)


def _connect(
    stack: ExitStack,
    engine: Engine,
    from_topic: tuple[str, ...],
    to_topic: str | None,
    kafka: dict[str, Any],
    until_end: bool,
) -> tuple[Source, Sink]:
    from ..pipeline.stdio import LineSink, LineSource

    stdin: Any = sys.stdin
    topics = Kafka(**kafka)
    if not (from_topic or to_topic):
        if topics.is_named:
            raise click.UsageError("Kafka's settings need --from-topic or --to-topic")
        return LineSource(stdin.buffer), LineSink(sys.stdout.buffer)
    if to_topic in from_topic:
        raise click.UsageError("--to-topic must not be one of the topics that are read")

    sink = topics.sink(to_topic) if to_topic else LineSink(sys.stdout.buffer)
    if not from_topic:
        return LineSource(stdin.buffer), sink
    source = topics.source(from_topic, engine.notes, until_end)
    return stack.enter_context(closing(source)), sink


def _sum_up(responder: Responder) -> None:
    if responder.n_bad and responder.n_bad == responder.n_events:
        raise ValueError(f"no event could be used, of {counted(responder.n_bad, 'line')}")
    status = responder.engine.status()
    counts = [f"Read {counted(responder.n_events, 'event')}", f"answered {responder.n_answers:,}"]
    if responder.n_bad:
        counts.append(f"skipped {responder.n_bad:,}")
    if strays := status.waiting_labels + status.unknown_ids:
        counts.append(f"found no prediction for {counted(strays, 'label')}")
    verdicts = f"So far: {status.period_verdict} Now: {status.verdict} {status.advice}"
    click.echo(printable(as_options(f"{', '.join(counts)}. {verdicts}".strip())), err=True)
