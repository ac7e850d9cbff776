"""Version 2 moved the join from Python's dictionaries to columns, and named records' fields."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...jit import compiled
from ...kernel.ids import key_of, number_of_label
from ...kernel.intake.clock import LEAST_REACH, SETTLED
from ...kernel.join import keys
from ...kernel.join.entries import EARLY, QUEUED, WAITING
from ...kernel.layout.lane import STATES
from ...results.records import Interval
from ...text import clock
from ...text.names import name_of
from .. import records, schema
from ..schema import Columns, Saved

_OLD_MAX_PENDING, _NEW_MAX_PENDING = 100_000, 1_000_000
_OLD_QUEUE_ITEM, _OLD_OUTCOME = 3, 7
_STRATA, _DELAY_BINS = 128, 48
_ALERT_ARRAYS = {"logs": 3, "missing": 2, "gauges.": 11}
_ALERT_ARRAYS |= dict.fromkeys(("standing.causes", "standing.subjects", "standing.since"), 32)
_NO_SIZE = 0x7FC00000  # the bits of NaN: an outcome did not keep its prediction
_COMPILED_SCORES = ("absolute", "signed", "scaled", "relative", "cqr")


def upgrade(saved: Saved) -> Saved:
    old, columns = saved.values, dict(saved.columns)
    settings = old["settings"]
    if settings["max_pending"] == _OLD_MAX_PENDING:  # it was the default
        settings["max_pending"] = _NEW_MAX_PENDING
    fields = schema.records(1, settings["method"]["kind"])
    memo = fields.pop("memo")
    for name, parts in fields.items():
        columns |= records.split(name, columns[f"{name}.sizes"], columns[name], parts)

    details: dict[int, Any] = {}
    entries = list(_entries_of_1(saved, sum(memo.values()), details))
    columns |= _as_columns(entries, memo) | _memories_of_1(old)
    now = columns["core.clock"].item()
    counts = old["counts"] | {"out_of_order": columns["core.out_of_order"].item()}
    # A clock in the future is stuck on a stray time, so the first sound events may set it back.
    moves = SETTLED if clock.NEVER < now < clock.ticks(time.time()) else 0
    given = {
        **{f"core.counts.{name}": [count] for name, count in counts.items()},
        "core.join.serial": [len(entries)],
        "core.join.closed": [len(old["closed"])],
        "core.history.labels": [columns["lane.seen"].sum() + old["retired"].get("labels", 0)],
        **{name: [] for name in schema.read(2)["columns"] if name.startswith("history.")},
        "core.pace.reach": [LEAST_REACH],
        "core.pace.moves": [moves],
        "core.sample.kept_from": [0] * _STRATA,
        "core.sample.delays": [0] * _DELAY_BINS,
    }
    new = {}
    for name, kind in schema.read(2)["columns"].items():
        zeros = np.zeros(len(columns["lane.seen"]) if name.startswith("lane.") else _size_of(name))
        new[name] = np.asarray(given.get(name, columns.get(name, zeros)), kind)
    values: dict[str, Any] = old | {"context": {"columns": {}, "classes": {}}}
    values |= {"details": details, "alerts": {"kept": {}, "causes": {}}}
    return Saved({name: values[name] for name in schema.read(2)["values"]}, columns | new)


def _size_of(name: str) -> int:
    if name.startswith(("column.", "slice.", "entry.context")):
        return 0
    sizes = (n for start, n in _ALERT_ARRAYS.items() if name.startswith(f"core.alerts.{start}"))
    return next(sizes, 1)


def _key_of_1(old: dict[str, Any], id: Any) -> int:
    came_as_text = old["notes"].keys() & {"run", "stream"}
    name = name_of(id) if came_as_text else id
    return key_of(id if name is None else name)


def _entries_of_1(
    saved: Saved, memo_size: int, details: dict[int, Any]
) -> Iterator[dict[str, Any]]:
    """Yield the fields of an entry for each prediction, early label and queued outcome."""
    old, columns = saved
    score = old["settings"]["score"].get("kind")
    max_age = old["settings"]["max_age"]
    life = math.inf if max_age is None else clock.span_ticks(max_age, "max_age")
    serial = 0
    for id, (held_at, ticket) in old["tickets"].items():
        lane = old["groups"][ticket[0]]
        entry = {"key": _key_of_1(old, id), "kind": WAITING, "lane": lane, "due": held_at + life}
        if len(ticket) == 4:  # a label set's
            details[serial] = ticket
            entry["second"] = math.nan
        else:
            group, y_pred, inputs, lower, upper, memo, state = ticket
            first, second = inputs if score == "cqr" else (y_pred, *inputs, 0.0)[:2]
            made_at = held_at if held_at > clock.NEVER else math.nan
            content = compiled(keys.of_prediction)(
                columns["lane.salt"][lane], made_at, first, second
            )
            entry |= {"first": first, "second": second, "lower": lower, "upper": upper}
            entry |= {"state": STATES.index(state), "content": content, "memo": np.frombuffer(memo)}
            if score not in _COMPILED_SCORES:
                details[serial] = group, y_pred, inputs, Interval(lower, upper, state), memo
        yield entry
        serial += 1
    for id, (held_at, y) in old["early"].items():
        if score not in _COMPILED_SCORES:
            details[serial] = y
        number = (
            y if type(y) is float and score not in ("lac", "aps", "raps") else number_of_label(y)
        )
        yield {"key": _key_of_1(old, id), "kind": EARLY, "second": number, "due": held_at + life}
        serial += 1
    heap = columns["core.queue.heap"][: _OLD_QUEUE_ITEM * columns["core.queue.count"].item()]
    width = _OLD_OUTCOME + memo_size
    for due, order, slot in sorted(heap.reshape(-1, _OLD_QUEUE_ITEM).tolist(), key=lambda i: i[1]):
        kept = columns["core.queue.slots"][int(slot) * width :][:width]
        entry = dict(
            zip(("lane", "first", "second", "lower", "upper"), kept.tolist(), strict=False)
        )
        entry |= {"key": key_of(("queued", order)), "kind": QUEUED, "due": due, "content": _NO_SIZE}
        yield entry | {"memo": kept[_OLD_OUTCOME:]}


def _as_columns(entries: list[dict[str, Any]], memo: schema.Fields) -> Columns:
    columns = {
        name: np.array([entry.get(name.removeprefix("entry."), 0) for entry in entries], kind)
        for name, kind in schema.read(2)["columns"].items()
        if name.startswith("entry.") and name not in ("entry.memo", "entry.context")
    }
    columns["entry.serial"] = np.arange(len(entries))
    columns["entry.due"][np.isnan(columns["entry.due"])] = math.inf  # no time, and no max_age
    blank = np.zeros(sum(memo.values()))
    memos = np.array([entry.get("memo", blank) for entry in entries]).ravel()
    return columns | records.split("entry.memo", np.full(len(entries), len(blank)), memos, memo)


def _memories_of_1(old: dict[str, Any]) -> Columns:
    memories = {
        _key_of_1(old, id): 2 * (reason == "late_labels") + is_present
        for is_present, name in enumerate(("closed_before", "closed"))
        for id, reason in old[name].items()
    }
    for id in (*old["tickets"], *old["early"]):
        memories.pop(_key_of_1(old, id), None)
    ordered = sorted(memories)
    bits = [memories[key] for key in ordered]
    return {"memory.key": np.array(ordered, np.int64), "memory.bits": np.array(bits, np.int64)}
