"""What ``stream`` and ``serve`` share: their options, their outlets and their closing summary."""

import functools
import gc
import html
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import click

from ..display import to_json
from ..engine import Engine
from ..results.alert import Alert
from ..results.spelling import counted
from .console import say
from .kafka import Kafka, kafka_options
from .options import (
    FILE,
    column_options,
    dates_option,
    engine_options,
    gathered,
    listed_names,
)
from .state import columns_on_trial, names_to_borrow, saved_names
from .values import duration
lazy from ..pipeline.checkpoints import Checkpoints
lazy from ..pipeline.outlets import Courier, FileOutlet, Webhook
lazy from ..pipeline.ports import Outlet
lazy from ..pipeline.responder import Responder

_SWITCH_SECONDS = 0.0005
_UNSENT = "unsent_alerts"


_reading_options = gathered(
    "reading",
    [
        click.Option(
            ["--expire-idle", "idle"],
            type=duration,
            help="Forget a group that has had no true value for this long, such as 30d, by "
            "the events' own times.",
        ),
        click.Option(
            ["--stamp"],
            is_flag=True,
            help="If an event has no time, use the time at which it arrived.",
        ),
        click.Option(
            ["--pass-through", "passed"],
            metavar="FIELD,...",
            multiple=True,
            callback=listed_names,
            help="Copy these fields of a prediction to its answer.",
        ),
    ],
)

_outlet_options = gathered(
    "outlets",
    [
        click.Option(
            ["--bad-file"],
            type=FILE,
            help="Append each event that cannot be used to this file, with the reason.",
        ),
        click.Option(
            ["--bad-topic"],
            metavar="TOPIC",
            help="Send each event that cannot be used to this Kafka topic, with the reason.",
        ),
        click.Option(
            ["--alert-topic"], metavar="TOPIC", help="Send each alert to this Kafka topic."
        ),
        click.Option(
            ["--alert-webhook"], metavar="URL", help="Post each alert to this URL, as JSON."
        ),
    ],
)

_every_option = click.option(
    "--checkpoint-every",
    type=duration,
    help="Save --state this often, such as 30s.  [default: 5s, or more for a large state]",
)


def live_options(command: click.Command) -> click.Command:
    """Gives ``checkpoint_every``, ``date_order``, ``reading``, ``outlets``, ``options``, ``names``
    and ``kafka``. It goes above @click.command.
    """
    command = _outlet_options(_reading_options(dates_option(_every_option(command))))
    return kafka_options(column_options(engine_options(command)))


def reading_for(engine: Engine, names: dict[str, Any], **reading: Any) -> dict[str, Any]:
    """Return the keywords of a ``Responder``."""
    names, notes = columns_on_trial(engine, names)
    borrowed = names_to_borrow(engine, "stream")
    return reading | {
        "time_unit": names.pop("time_unit", None),
        "names": names,
        "spare_names": {part: name for part, name in borrowed.items() if part not in names},
        "proven_names": saved_names(engine, "stream"),
        "notes": notes,
    }


class Outlets:
    """Where alerts and bad events go. Only with ``may_wait`` can the latter hold answers up."""

    def __init__(
        self,
        stack: ExitStack,
        kafka: Kafka,
        state: Path | None,
        *,
        may_wait: bool,
        bad_file: Path | None = None,
        bad_topic: str | None = None,
        alert_topic: str | None = None,
        alert_webhook: str | None = None,
    ) -> None:
        if bad_file and state and bad_file.resolve() == state.resolve():
            raise click.UsageError("--bad-file must not be the state")
        self.couriers: list[Courier] = []
        self._stack = stack
        bad: dict[str, Callable[[], Outlet]] = {}
        if bad_file:
            bad["bad-file"] = functools.partial(FileOutlet, bad_file)
        if bad_topic:
            bad["bad-topic"] = functools.partial(kafka.sink, bad_topic)
        self.for_bad_events: list[Outlet] = [
            connect() if may_wait else self._courier(name, connect) for name, connect in bad.items()
        ]
        self._for_alerts: list[Courier] = []
        if alert_topic:
            self._for_alerts += [self._courier("alert-topic", lambda: kafka.sink(alert_topic))]
        if alert_webhook:
            webhook = functools.partial(Webhook, alert_webhook)
            self._for_alerts += [self._courier("alert-webhook", webhook, at_once=1)]

    def alert(self, alert: Alert) -> None:
        # Chat services show the field `text`.
        message = to_json(alert.to_dict() | {"text": _escaped(str(alert))}).encode(), alert.kind
        for outlet in self._for_alerts:
            outlet.send([message])

    @contextmanager
    def keeping_alerts(self, engine: Engine, checkpoints: Checkpoints) -> Iterator[None]:
        """Save undelivered alerts in each checkpoint, and send those that the last run left."""

        def note_unsent() -> None:
            engine.notes.pop(_UNSENT, None)
            if unsent := {c.name: left for c in self._for_alerts if (left := c.undelivered())}:
                engine.notes[_UNSENT] = unsent

        for courier in self._for_alerts:
            courier.send(engine.notes.get(_UNSENT, {}).get(courier.name, ()))
        checkpoints.before_save = note_unsent
        yield
        if _UNSENT in engine.notes:  # so that the next run does not repeat those since delivered
            for courier in self._for_alerts:
                courier.close()
            checkpoints.save()

    def _courier(self, name: str, connect: Callable[[], Outlet], **details: int) -> Courier:
        self.couriers.append(self._stack.enter_context(closing(Courier(name, connect, **details))))
        return self.couriers[-1]


def _escaped(text: str) -> str:
    """So that a group's name cannot be a link or a mention in the chat."""
    return html.escape(text, quote=False)


def check_topics(kafka: Kafka, read: tuple[str, ...] = (), **options: Any) -> None:
    """Refuse Kafka's settings with no topic, and writing to a topic that is read."""
    written = {name: topic for name, topic in options.items() if name.endswith("_topic") and topic}
    if kafka.is_named and not (read or written):
        streams = "--from-topic or --to-topic, or " * ("to_topic" in options)
        raise click.UsageError(f"Kafka's settings need {streams}--bad-topic or --alert-topic")
    for name, topic in written.items():
        if topic in read:
            option = name.replace("_", "-")
            raise click.UsageError(f"--{option} must not be one of the topics that are read")


@contextmanager
def short_pauses() -> Iterator[None]:
    """Keep the interpreter from holding answers up."""
    usual = sys.getswitchinterval()
    gc.freeze()  # or each full collection would visit numba's objects
    sys.setswitchinterval(_SWITCH_SECONDS)  # how long a busy thread may delay an answer
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        gc.unfreeze()


def sum_up(responder: Responder) -> None:
    status = responder.engine.status()
    counts = [f"Read {counted(responder.n_events, 'event')}", f"answered {responder.n_answers:,}"]
    if responder.n_bad:
        counts.append(f"skipped {responder.n_bad:,}")
    if strays := status.waiting_labels + status.unknown_ids:
        counts.append(f"found no prediction for {counted(strays, 'label')}")
    say(f"{', '.join(counts)}. {status.period_verdict} {status.verdict} {status.advice}".strip())
