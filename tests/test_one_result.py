"""The same events give the same answers: from the oracle, every interface, and across restarts."""

import dataclasses
import itertools
import pickle

import numpy as np
import pyarrow as pa
import pytest
from river import base

import stream_conformal as sc
from stream_conformal.engine import PREDICTS, REVISES, intake_of
from stream_conformal.engine.methods import METHODS
from stream_conformal.river import ConformalRegressor
from tests import oracle

SCORES = oracle.REGRESSION_SCORES + oracle.LABEL_SCORES
CASES = list(enumerate(itertools.product(SCORES, oracle.WINDOWS)))
ROWS = 900


def scenario(seed, score, window):
    rng = np.random.default_rng(seed)
    options = {"alpha": float(rng.choice([0.1, 0.25, 0.5])), "window": window, "score": score}
    if score in oracle.LABEL_SCORES:
        options |= {"class_conditional": rng.random() < 0.5, "allow_empty": rng.random() < 0.5}
    return rng, options, oracle.random_log(rng, score, ROWS, late=rng.random() < 0.6)


def restarted(engine, rng):
    if rng.random() < 0.5:
        return pickle.loads(pickle.dumps(engine))
    return sc.Engine.from_bytes(engine.to_bytes())


def record(answer, y):
    spelt = set(answer) if isinstance(answer, sc.LabelSet) else (answer.lower, answer.upper)
    return spelt, None if y is None else y in answer, answer.state


def records(table):
    return [
        (
            set(row["labels"]) if "labels" in row else (row["lower"], row["upper"]),
            row["covered"],
            row["state"],
        )
        for row in table.to_pylist()
    ]


def one_at_a_time(engine, rows, rng=None):
    results = []
    for kind, row, time in oracle.events(rows):
        if kind == "issue":
            answer = engine.predict(row.y_pred, id=row.id, group=row.group, time=time, **row.inputs)
            results.append(record(answer, row.y))
        else:
            engine.observe(row.id, row.y, time=time)
        if rng is not None and rng.random() < 0.002:
            engine = restarted(engine, rng)
    return results, engine


def look_ahead(engine, row, time):
    """Predict as a revision, since the alerts would count a new prediction."""
    intake = intake_of(engine)
    event = row.y_pred, None, None, row.group, intake.ticks(time), row.inputs
    intake.predict(PREDICTS | REVISES, *event)


def in_batches(engine, rows, rng):
    """Random cuts, with restarts, and single events wherever the labels come at once."""
    cuts = [0, *sorted(rng.integers(1, len(rows), 9).tolist()), len(rows)]
    table, results = oracle.as_table(rows), []
    for start, end in itertools.pairwise(cuts):
        if rows[0].label_time is None and rng.random() < 0.3:
            for row in rows[start:end]:
                answer = engine.step(
                    row.y_pred, row.y, group=row.group, time=row.time, **row.inputs
                )
                results.append(record(answer, row.y))
        else:
            piece = table.slice(start, end - start).drop_columns("id")
            results += records(engine.process(piece, group="group"))
        if end < len(rows) and rng.random() < 0.3:
            row = rows[end]  # a look ahead takes queued labels through the per-event path
            look_ahead(engine, row, row.time)
        if rng.random() < 0.3:
            engine = restarted(engine, rng)
    engine.flush()
    return results, engine


def as_event_tables(engine, rows, rng):
    """Predictions and labels as separate rows, joined by id."""
    table = oracle.as_table(rows)
    table = table.drop_columns({"label_time"} & set(table.column_names))
    originals, lines = table.to_pylist(), []
    for kind, row, time in oracle.events(rows):
        if kind == "issue":
            lines.append(originals[row.id] | {"y": None})
        elif row.y is not None:
            lines.append({"id": row.id, "y": row.y, "time": time})
    lines = pa.Table.from_pylist(lines, table.schema)
    answered, start = [], 0
    while start < len(lines):
        size = int(rng.choice([1, 2, 3, 150]))
        answered += engine.process(lines.slice(start, size), group="group").to_batches()
        start += size
    answered = pa.Table.from_batches(answered)
    return records(answered.filter(answered["state"].is_valid()))


def figures(engine):
    # Ids play no part in a table with label times, so a missing label is counted at another time.
    return {s.group: dataclasses.replace(s, last_used=None) for s in engine.statuses()}


@pytest.mark.parametrize(("seed", "case"), CASES, ids=str)
def test_single_events_match_the_oracle(seed, case):
    rng, options, rows = scenario(seed, *case)
    expected = oracle.Oracle(**options).run(rows)
    options["score"] = oracle.WITHOUT_DRAWS.get(case[0], case[0])
    results, _ = one_at_a_time(sc.Engine(**options), rows, rng)
    answers = [answer for answer, _, _ in results]
    if case[0] in oracle.LABEL_SCORES:
        assert answers == expected
    else:
        np.testing.assert_allclose(answers, expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("seed", "case"), CASES, ids=str)
def test_every_interface_gives_the_same_bits(seed, case, method):
    rng, options, rows = scenario(seed, *case)
    options |= {"method": method, "arl": 300, "on_alarm": rng.choice(["flag", "trim", "reset"])}
    expected, reference = one_at_a_time(sc.Engine(**options), rows)

    results, engine = in_batches(sc.Engine(**options), rows, rng)
    assert results == expected
    assert figures(engine).keys() == figures(reference).keys()
    look_ahead(engine, rows[-1], max(t for _, _, t in oracle.events(rows)))
    assert figures(engine) == figures(reference)

    if seed % 3 == 0:
        joined = as_event_tables(sc.Engine(**options), rows, rng)
        assert [(a, state) for a, _, state in joined] == [(a, state) for a, _, state in expected]


class Echo(base.Regressor):
    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x["y_pred"]


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("window", oracle.WINDOWS, ids=str)
def test_river_gives_the_same_bits(window, method, with_ids):
    rng, options, rows = scenario(7, "absolute", window)
    options |= {"method": method, "arl": 300}
    expected, _ = one_at_a_time(sc.Engine(**options), rows)
    model, results = ConformalRegressor(Echo(), group="group", **options), []
    for kind, row, time in oracle.events(rows):
        x = {"y_pred": row.y_pred, "group": row.group, "serial": row.id}
        params = {"time": time} | ({"id": row.id} if with_ids else {})
        if kind == "issue":
            results.append(record(model.predict_one(x, with_interval=True, **params), row.y))
        else:
            model.learn_one(x, row.y, **params)
        if rng.random() < 0.002:
            model = pickle.loads(pickle.dumps(model))
    assert results == expected
    assert model.engine.status().unmatched == 0
