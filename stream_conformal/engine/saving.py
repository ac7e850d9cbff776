"""Between a live engine and the named values and columns of a checkpoint."""

import copy
import dataclasses
import itertools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ..checkpoint import records, snapshot, waiting
from ..checkpoint.schema import Fields, Saved
from ..formulas.label_scores import APS, RAPS
from ..kernel.join.entries import EARLY, LENT
from ..text import clock
from .bad_rows import RecentBadRows
from .groups import join_key
from .intake import Intake
from .methods import Method
from .settings import Settings
from .targets import Target
from .tickets import IntervalTicket, SetTicket
lazy from ..checkpoint import disk
lazy from ..checkpoint.format import to_pieces
lazy from ..checkpoint.upgrades import to_present

_RECORDS = {"lane.method": "STATE", "core.shared": "SHARED", "memo": "MEMO"}


def records_of(method: Method) -> dict[str, Fields]:
    """Return the fields of the records that a method keeps."""
    return {name: records.fields_of(method.layout(part)) for name, part in _RECORDS.items()}


def capture(intake: Intake, notes: dict[str, Any]) -> Saved:
    """Return a copy of the state as it is between two events."""
    return intake.state.read(copy_state, intake, notes)


def copy_state(intake: Intake, notes: dict[str, Any]) -> Saved:
    """Do as `capture` does, for a caller that has the lock."""
    state = intake.state
    groups, notices, fields = state.groups, state.notices, records_of(state.settings.method)
    state.check_sound()
    values = {
        "settings": state.settings.to_dict(),
        "notes": copy.deepcopy(notes),
        "groups": dict(groups.numbers),
        "classes": {group: dict(labels) for group, labels in groups.classes.items()},
        "retired": dict(groups.retired),
        "time_style": None if state.clock[0] == clock.NEVER else state.time_style,
        "details": {serial: _plain(each) for serial, each in intake.pending.live_details().items()},
        "alarms": list(notices.recent),
        "openers": list(notices.openers.values()),
        "harms": list(notices.harms.values()),
        "alerts": notices.alerts.to_plain(),
        "episodes": notices.episodes.to_plain(),
        "series": {name: tuple(series) for name, series in groups.panels.series.items()},
        "past_targets": list(map(tuple, state.past_targets)),
        "context": state.context.to_plain(),
        "bad_rows": tuple(state.recent_bad_rows()),
    }
    columns = snapshot.capture(state.store, fields)
    return Saved(values, columns | waiting.capture(state.store, fields["memo"]))


def _plain(detail: Any) -> Any:
    is_ticket = isinstance(detail, (IntervalTicket, SetTicket))
    return msgspec.structs.astuple(detail) if is_ticket else detail


def restore(intake: Intake, saved: Saved) -> dict[str, Any]:
    """Fill a new engine, and return its notes."""
    state, (values, columns) = intake.state, saved
    fields, notices = records_of(state.settings.method), state.notices
    snapshot.restore(state.store, fields, columns)
    state.context.restore(values["context"])
    waiting.restore(state.store, fields["memo"], columns)
    state.groups.restore(values["groups"], values["classes"])
    state.groups.panels.series = {name: [*series] for name, series in values["series"].items()}
    state.past_targets = [Target(*each) for each in values["past_targets"]]
    state.bad_rows = RecentBadRows(*values["bad_rows"])
    state.groups.retired.update(values["retired"])
    state.time_style = values["time_style"] or clock.AWARE

    state.details = dict(values["details"])
    if not intake.scorer.compiles:
        ticket: Any = SetTicket if state.settings.classifies else IntervalTicket
        is_label = (columns["entry.kind"] == EARLY) | (columns["entry.kind"] == LENT)
        for serial in state.details.keys() - columns["entry.serial"][is_label].tolist():
            state.details[serial] = ticket(*state.details[serial])

    notices.alerts.restore(values["alerts"])
    notices.episodes.restore(values["episodes"])
    notices.recent.extend(values["alarms"])
    for latest, alarms in (notices.openers, values["openers"]), (notices.harms, values["harms"]):
        for alarm in alarms:
            latest[join_key(alarm.group, alarm.label)] = alarm
    return values["notes"]


def unpickled(pickled: dict[str, Any]) -> Saved:
    """Return the state in an engine's pickle, which names its version from 3 on."""
    return to_present(pickled["saved"], pickled.get("version", 2))


def settings_of(saved: Saved, options: dict[str, Any]) -> Settings:
    """Return the saved settings. `options` must agree with them, apart from `max_pending`."""
    settings = Settings.from_dict(saved.values["settings"], options.get("score"))
    before = settings.options()
    if unknown := options.keys() - before.keys():
        raise ValueError(f"{min(unknown)} is not an option")
    settings = dataclasses.replace(settings, **options)
    if options.get("score") and _stands_for(settings.score, before["score"]):
        settings = dataclasses.replace(settings, score=before["score"])
    for name, value in settings.options().items():
        if value != before[name] and name != "max_pending":
            raise ValueError(
                f"it was saved with {name}={before[name]!r}, which contradicts {value!r}"
            )
    return settings


def _stands_for(given: Any, saved: Any) -> bool:
    """Say whether a score could have been asked for as `given` before scores were randomised."""
    if type(given) not in (APS, RAPS) or type(given) is not type(saved) or saved.randomised:
        return False
    is_default = given == RAPS() and saved == RAPS(0.01, randomised=False)
    return is_default or dataclasses.replace(given, randomised=False) == saved


def to_bytes(intake: Intake, notes: dict[str, Any]) -> bytes:
    return b"".join(to_pieces(capture(intake, notes)))


class Saver:
    """Writes an engine's checkpoints, so that an older copy never replaces a newer one."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._copies = itertools.count()
        self._writing = threading.RLock()
        self._written: dict[Path, int] = {}
        """The number of the copy in each file."""

    def save(self, notes: dict[str, Any], path: str | os.PathLike[str]) -> None:
        disk.check_replaceable(path)  # first, so that the old file and the copy take memory in turn
        self._write(*self._copy(notes), path)

    def begin(self, notes: dict[str, Any], path: str | os.PathLike[str]) -> Callable[[], None]:
        copied = self._copy(notes)

        def finish() -> None:
            disk.check_replaceable(path)
            self._write(*copied, path)

        return finish

    def _copy(self, notes: dict[str, Any]) -> tuple[Saved, int]:
        intake = self._intake
        return intake.state.read(lambda: (copy_state(intake, notes), next(self._copies)))

    def _write(self, saved: Saved, number: int, path: str | os.PathLike[str]) -> None:
        pieces, target = to_pieces(saved), Path(path).resolve()
        with self._writing:
            if number > self._written.get(target, -1):
                disk.write(path, pieces)
                self._written[target] = number
