"""A random event log, and a naive engine that sorts everything for every answer."""

import dataclasses
import math
from fractions import Fraction

import numpy as np
import pyarrow as pa

import stream_conformal as sc

CLASSES = ["a", "b", "c", "d"]
REGRESSION_SCORES = ["absolute", "signed", "scaled", "relative", "cqr"]
LABEL_SCORES = ["lac", "aps", "raps"]
WITHOUT_DRAWS = {"aps": sc.APS(randomised=False), "raps": sc.RAPS(randomised=False)}
WINDOWS = [
    sc.Sliding(1),
    sc.Sliding(37),
    sc.Sliding(400),
    sc.Fixed(60),
    sc.Timed(90),
    sc.Expanding(),
]
INPUTS = {"scaled": ["y_scale"], "cqr": ["y_low", "y_high"]}


@dataclasses.dataclass
class Row:
    id: int
    time: int
    label_time: int | None
    group: str | None
    y_pred: float | dict
    inputs: dict
    y: float | str | None


def random_log(rng, score, count, late):
    """Rows with tied times and scores, gaps, missing labels, groups and a change halfway."""
    times = np.cumsum(rng.choice([0, 1, 1, 2, 120], count, p=[0.3, 0.3, 0.3, 0.097, 0.003]))
    digits = int(rng.choice([0, 1, 12]))
    rows = []
    for index, time in enumerate(times.tolist()):
        changed = index > count / 2
        if score in LABEL_SCORES:
            weights = rng.dirichlet(np.ones(4)).round(max(digits, 1)).tolist()
            y_pred = {c: w for c, w in zip(CLASSES, weights, strict=True) if rng.random() < 0.9}
            y_pred = y_pred or {"a": 1.0}
            likeliest = max(y_pred, key=y_pred.get)
            y = str(rng.choice([*CLASSES, "new"])) if changed or rng.random() < 0.3 else likeliest
            given = {}
        else:
            y_pred = round(float(rng.uniform(1, 9)), digits)
            y = round(y_pred + float(rng.normal(0.3, 4 if changed else 1)), digits)
            offered = {
                "y_scale": float(rng.choice([0.3, 1, 7])),
                "y_low": y_pred - float(rng.normal(2, 2)),
                "y_high": y_pred + 1.0,
            }
            given = {name: offered[name] for name in INPUTS.get(score, [])}
        group = [None, "x", "x", "x", "y"][rng.integers(5)]
        label_time = time + int(rng.choice([0, 1, 3, 40])) if late else None
        missing = index > 0 and rng.random() < 0.05
        rows.append(Row(index, time, label_time, group, y_pred, given, None if missing else y))
    if score in LABEL_SCORES:
        rows[0].y = "a"
    return rows


def as_table(rows):
    first = rows[0]
    columns = {"id": [row.id for row in rows], "time": [row.time for row in rows]}
    if first.label_time is not None:
        columns["label_time"] = [row.label_time for row in rows]
    columns["group"] = pa.array([row.group for row in rows], pa.string())
    if isinstance(first.y_pred, dict):
        for label in CLASSES:
            columns[f"p_{label}"] = pa.array([row.y_pred.get(label) for row in rows], pa.float64())
        columns["y"] = pa.array([row.y for row in rows], pa.string())
    else:
        columns["y_pred"] = [row.y_pred for row in rows]
        columns["y"] = pa.array([row.y for row in rows], pa.float64())
    return pa.table(columns | {name: [row.inputs[name] for row in rows] for name in first.inputs})


def events(rows):
    """Yield ("issue" or "label", row, time) in the order that the documentation defines."""
    waiting = []
    for row in rows:
        waiting.sort(key=lambda earlier: (earlier.label_time, earlier.id))
        while waiting and waiting[0].label_time < row.time:
            due = waiting.pop(0)
            yield "label", due, due.label_time
        yield "issue", row, row.time
        if row.label_time is None:
            yield "label", row, row.time
        else:
            waiting.append(row)
    for row in sorted(waiting, key=lambda earlier: (earlier.label_time, earlier.id)):
        yield "label", row, row.label_time


class Oracle:
    def __init__(self, alpha, window, score, class_conditional=False, allow_empty=True):
        self.alpha, self.window, self.score = Fraction(str(alpha)), window, score
        self.by_class, self.allow_empty = class_conditional, allow_empty
        self.history = {}

    def threshold(self, key, now, alpha, sign=1):
        history = self.history.get(key, [])
        if isinstance(self.window, sc.Timed):
            history = [entry for entry in history if entry[0] > now - self.window.span]
        elif isinstance(self.window, sc.Fixed):
            history = history[: self.window.size]
        elif isinstance(self.window, sc.Sliding):
            history = history[-self.window.size :]
        scores = [*sorted(sign * score for _, score in history), math.inf]
        return scores[math.ceil(len(scores) * (1 - alpha)) - 1]

    def score_of(self, row, y):
        if self.score in LABEL_SCORES:
            p = row.y_pred.get(y, 0.0)
            if self.score == "lac":
                return 1 - p
            ahead = sorted((v for v in row.y_pred.values() if v >= p and v > 0), reverse=True)
            mass = 0.0
            for probability in ahead:  # sum() would compensate for rounding
                mass += probability
            place = len(ahead) + (p == 0)
            penalty = 0.05 * (place - 1) if self.score == "raps" else 0
            return (min(mass, 1.0) if p else 1.0) + penalty
        if self.score == "cqr":
            low, high = sorted(row.inputs.values())
            return max(low - y, y - high)
        return y - row.y_pred if self.score == "signed" else abs(y - row.y_pred) / self.unit(row)

    def unit(self, row):
        return row.y_pred if self.score == "relative" else row.inputs.get("y_scale", 1)

    def key(self, row, label):
        return (row.group, label) if self.by_class else row.group

    def answer(self, row):
        if self.score in LABEL_SCORES:
            labels = {
                label
                for label in row.y_pred
                if self.score_of(row, label)
                <= self.threshold(self.key(row, label), row.time, self.alpha)
            }
            top = max(row.y_pred.values())
            likeliest = {label for label, p in row.y_pred.items() if p == top}
            return labels if labels or self.allow_empty else likeliest
        if self.score == "signed":
            below, above = (self.threshold(row.group, row.time, self.alpha / 2, s) for s in (-1, 1))
            return row.y_pred - below, row.y_pred + above
        q = self.threshold(row.group, row.time, self.alpha)
        if self.score == "cqr":
            low, high = sorted(row.inputs.values())
            return (low - q, high + q) if low - q <= high + q else ((low + high) / 2,) * 2
        return row.y_pred - q * self.unit(row), row.y_pred + q * self.unit(row)

    def run(self, rows):
        answers = []
        for kind, row, time in events(rows):
            if kind == "issue":
                answers.append(self.answer(row))
            elif row.y is not None:
                entry = time, self.score_of(row, row.y)
                self.history.setdefault(self.key(row, row.y), []).append(entry)
        return answers
