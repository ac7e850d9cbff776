"""Untidy traffic, and the ways to put it through an engine."""

import functools
import itertools
import math
import pickle

import msgspec
import numpy as np
import pyarrow as pa

import stream_conformal as sc
from stream_conformal.engine import LABELS, PREDICTS, intake_of
from stream_conformal.engine.forecasts import forecast
from stream_conformal.pipeline.ports import Batch
from stream_conformal.pipeline.responder import Responder

START, DAY = 1_735_689_600, 86_400  # 1 January 2025
YEAR = 365 * DAY
CLASSES = "abc"
TIMES = "time", "label_time", "target_time"


class Cubed(sc.Score):
    def residual(self, y, y_pred, inputs):
        return (y - y_pred) ** 3

    def bounds(self, low, high, y_pred, inputs):
        return y_pred + math.cbrt(low), y_pred + math.cbrt(high)


def counts(engine, *names):
    status = engine.status()
    return tuple(getattr(status, name) for name in names)


def draw_context(rng):
    """A number, and a category with more values than an engine keeps. Either may be missing."""
    context = {"size": round(rng.exponential(), 2), "shop": f"s{rng.integers(600)}"}
    return {name: None if rng.random() < 0.1 else value for name, value in context.items()}


def draw(rng, size, classifies, timed, queues, in_context=False, forecasts=False):
    """Return events as dicts, with duplicates, recurring and shared ids, and stray times."""

    def prediction(id, group):
        y_pred = round(rng.normal(), 1)
        if classifies:
            y_pred = dict(zip(CLASSES, rng.dirichlet([1, 1, 1]).round(2).tolist(), strict=True))
        event = {"id": id, "group": group, "y_pred": y_pred}
        return event | ({"context": draw_context(rng)} if in_context else {})

    def label():
        return str(rng.choice(list(CLASSES))) if classifies else round(rng.normal(), 1)

    planned = []
    for case in range(size):
        id = int(rng.integers(5)) if rng.random() < 0.2 else 100 + case
        groups = rng.permutation(["x", "y", "z"])[: rng.choice([1, 1, 1, 2, 3])].tolist()
        if rng.random() < 0.25:
            row = prediction(id if rng.random() < 0.7 else None, groups[0]) | {"y": label()}
            planned.append((case, row))
            continue
        planned += [(case + rng.random(), prediction(id, group)) for group in groups]
        delay = rng.exponential(rng.choice([2, 40])) * rng.choice([1, 1, 1, 1, -1])
        if rng.random() < 0.9:
            planned.append((case + delay, {"id": id, "y": label() if case % 23 else None}))
    events, now = [], START
    for place, (_, event) in enumerate(sorted(planned, key=lambda pair: pair[0])):
        now += int(rng.integers(3)) + YEAR * (place == size)
        if timed:
            is_stray = place > 80 and place % 7 == 0 and abs(place - size) > 3
            ahead = int(rng.choice([YEAR, 180 * YEAR])) if is_stray and rng.random() < 0.1 else 0
            event["time"] = now + ahead
            if forecasts and "y_pred" in event:
                event["target_time"] = (event["time"] // 20 + int(rng.integers(1, 4))) * 20
            if queues and "y_pred" in event and "y" in event:
                event["label_time"] = event["time"] + int(rng.integers(60))
        events.append(event)
        if rng.random() < 0.1:
            events.append(events[-min(len(events), int(rng.choice([1, 1, 2, 30])))])
    return events


def restarted(engine, rng):
    if rng.random() < 0.5:
        return pickle.loads(pickle.dumps(engine))
    return sc.Engine.from_bytes(engine.to_bytes(), score=engine.settings.score)


def spelt(answer):
    if isinstance(answer, sc.LabelSet):
        return sorted(answer), answer.state, answer.open, answer.decision, answer.probabilities
    return [*answer, *itertools.chain(*answer.levels.values())], answer.state


def by_calls(engine, events):
    """Return the answers. A label's time is for tables and lines, so it goes by the intake."""
    answers = []
    for event in events:
        if "y_pred" not in event:
            engine.observe(**event)
        elif "label_time" in event:
            intake = intake_of(engine)
            fields = (event[name] for name in ("y_pred", "y", "id", "group"))
            time, due = intake.ticks(event["time"]), intake.ticks(event["label_time"])
            row = PREDICTS | LABELS, *fields, time, {}, due
            take = intake.predict
            if "target_time" in event:
                take = functools.partial(forecast, intake, intake.ticks(event["target_time"]))
            answers.append(spelt(take(*row, context=event.get("context", {}))))
        else:
            answers.append(spelt((engine.step if "y" in event else engine.predict)(**event)))
    return answers


def _runs(events):
    """Cut wherever a table might sort its rows, and around a missing label."""
    cuts = {0, len(events)}
    for place, event in enumerate(events):
        if event.get("y", 0) is None:
            cuts |= {place, place + 1}
        if place and event.get("time", 0) < events[place - 1].get("time", 0):
            before = events[max(place - 2, 0)]["time"]
            is_wild = events[place - 1]["time"] - before > 99 * YEAR
            if not (is_wild and 0 <= event["time"] - before < DAY):
                cuts.add(place)
    return [events[start:end] for start, end in itertools.pairwise(sorted(cuts))]


def _context_names(events):
    return list(dict.fromkeys(name for event in events for name in event.get("context", ())))


def _ends(engine, row):
    return [row[name] for name in ("lower", "upper", *engine.settings.level_columns)]


def _of_row(engine, row):
    if "labels" not in row:
        return _ends(engine, row), row["state"]
    calibrated = {label: row[name] for label in CLASSES if (name := f"calibrated_p_{label}") in row}
    advice = row.get("decision"), row.get("probabilities", calibrated or None)
    return sorted(row["labels"]), row["state"], row["open"], *advice


def by_tables(engine, events):
    answers, classifies = [], engine.settings.classifies
    for run in _runs(events):
        kinds = {"id": pa.int64(), "group": pa.string()}
        kinds["y"] = pa.string() if classifies else pa.float64()
        kinds |= {name: pa.int64() for name in TIMES for e in run if name in e}
        columns = {name: pa.array([e.get(name) for e in run], kind) for name, kind in kinds.items()}
        y_preds = [event.get("y_pred") for event in run]
        if classifies and any(y_preds):
            columns |= {f"p_{label}": [p and p[label] for p in y_preds] for label in CLASSES}
        elif any(y_pred is not None for y_pred in y_preds):
            columns["y_pred"] = y_preds
        context = _context_names(run)
        columns |= {name: [e.get("context", {}).get(name) for e in run] for name in context}
        table = engine.process(pa.table(columns), group="group", context=context, strict=True)
        for row in table.to_pylist():
            if row["state"] is not None:
                answers.append(_of_row(engine, row))
    return answers


def by_lines(engine, events):
    responder = Responder(engine, {"context": _context_names(events)})
    events = [event | event.get("context", {}) for event in events]
    lines = responder.answer(Batch(list(map(msgspec.json.encode, events)), str, float))
    assert responder.n_bad == 0
    engine.notes.clear()
    return [_of_row(engine, line) for line in msgspec.to_builtins(lines)]


def in_pieces(engine, events, ways, rng):
    """Return the answers and the engine, which is restarted between some of the pieces."""
    answers, start = [], 0
    while start < len(events):
        end = start + int(rng.choice([1, 2, 9, 60, 150]))
        answers += ways[rng.integers(len(ways))](engine, events[start:end])
        if rng.random() < 0.3:
            engine = restarted(engine, rng)
        start = end
    return answers, engine


def interleaved(ys, delays):
    """Return a table of predictions of 0, with each label its delay in predictions later."""
    ids, comes = np.arange(len(ys)), np.isfinite(delays)
    order = np.argsort(np.r_[ids, (ids + delays + 0.5)[comes]], kind="stable")
    blank = np.full(len(ys), np.nan)
    columns = {
        "id": np.r_[ids, ids[comes]],
        "y_pred": np.r_[np.zeros(len(ys)), blank[comes]],
        "y": np.r_[blank, ys[comes]],
    }
    return pa.table({name: values[order] for name, values in columns.items()})
