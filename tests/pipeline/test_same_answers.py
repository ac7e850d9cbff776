"""Lines give what the engine's own calls give, however they fall into batches."""

import datetime as dt
import itertools
import runpy

import msgspec
import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.engine import METHODS, batches
from stream_conformal.pipeline import responder
from stream_conformal.pipeline.ports import Batch
from stream_conformal.pipeline.responder import Responder
from stream_conformal.sample import flights
from tests import oracle
from tests.pipeline.support import (
    as_lines,
    by_calls,
    prediction,
    separate,
    spelt,
    steps,
    without_notes,
)

SCORES = oracle.REGRESSION_SCORES + oracle.LABEL_SCORES
CASES = list(enumerate(itertools.product(SCORES, oracle.WINDOWS)))


def in_batches(engine, events, rng, sizes=(1, 2, 9, 150), **options):
    """Returns the answers and the engine, which is restarted now and then."""
    lines, answers = as_lines(events), []
    service = Responder(engine, **options)
    while lines:
        size = int(rng.choice(sizes))
        answers += service.answer(Batch(lines[:size], str, float))
        del lines[:size]
        if rng.random() < 0.1:
            service = Responder(sc.Engine.from_bytes(service.engine.to_bytes()), **options)
    return msgspec.json.decode(msgspec.json.encode(answers)), service.engine


@pytest.fixture
def tables(monkeypatch):
    """Sends even short runs the bulk way, and lists the sizes of those that went."""
    sizes, run = [], batches.run_intervals

    def counting(intake, columns, *rest):
        sizes.append(len(columns.ys))
        return run(intake, columns, *rest)

    monkeypatch.setattr(batches, "LEAST_EVENTS", 2)
    monkeypatch.setattr(batches, "run_intervals", counting)
    return sizes


def scenario(seed, score, window, late):
    rng = np.random.default_rng(seed)
    options = {"alpha": 0.25, "window": window, "score": score, "arl": 300}
    options["method"] = str(rng.choice(["split", rng.choice(list(METHODS))]))
    if score in oracle.LABEL_SCORES:
        options |= {"class_conditional": rng.random() < 0.5}
    return rng, options, oracle.random_log(rng, score, 500, late)


@pytest.mark.parametrize(("seed", "case"), CASES, ids=str)
def test_separate_lines(seed, case):
    rng, options, rows = scenario(seed, *case, late=True)
    reference = sc.Engine(**options)
    expected = by_calls(reference, separate(rows))
    answers, engine = in_batches(sc.Engine(**options), separate(rows), rng)
    assert answers == expected
    assert engine.statuses() == reference.statuses()

    whole = [prediction(row) | {"y": row.y, "label_time": row.label_time} for row in rows]
    assert in_batches(sc.Engine(**options), whole, rng)[0] == expected


@pytest.mark.parametrize(("seed", "case"), CASES, ids=str)
def test_lines_with_both(seed, case, tables):
    rng, options, rows = scenario(seed, *case, late=False)
    events = [prediction(row) | {"y": row.y} for row in rows]
    for event in rng.choice(events, 10):
        event["time"] -= 5
    reference = sc.Engine(**options)
    expected = by_calls(reference, events)
    answers, engine = in_batches(sc.Engine(**options), events, rng, sizes=(1, 5, 12))
    assert answers == expected
    assert without_notes(engine) == without_notes(reference)
    assert bool(tables) == (case[0] in oracle.REGRESSION_SCORES)


@pytest.mark.parametrize("score", ["absolute", "cqr", "lac"])
def test_the_command_matches_the_oracle(score, stream):
    rows = oracle.random_log(np.random.default_rng(1), score, 400, late=True)
    expected = oracle.Oracle(0.1, sc.Sliding(37), score).run(rows)
    answers = stream(separate(rows), "--score", score, "--window", 37)
    if score == "lac":
        assert [set(answer["labels"]) for answer in answers] == expected
    else:
        ends = np.array([(answer["lower"], answer["upper"]) for answer in answers], float)
        np.testing.assert_allclose(ends, np.where(np.isinf(expected), np.nan, expected), atol=1e-12)


def test_times_as_text_take_the_bulk_way_too(tables):
    start = dt.datetime(2024, 3, 31, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    events = [event | {"time": start + dt.timedelta(seconds=event["id"])} for event in steps(600)]
    expected = by_calls(sc.Engine(window=sc.Timed(50)), events)
    events = [event | {"time": event["time"].isoformat()} for event in events]
    rng = np.random.default_rng(0)
    assert in_batches(sc.Engine(window=sc.Timed(50)), events, rng)[0] == expected
    assert tables


def test_the_flight_events_give_what_their_log_gives(stream, request, capsys):
    runpy.run_path(request.config.rootpath / "examples" / "flight_events.py", run_name="__main__")
    answers = stream(capsys.readouterr().out.encode())
    log = sc.Engine().process(flights(), group="origin").to_pylist()
    assert answers == [
        spelt(row["id"], sc.Interval(row["lower"], row["upper"], row["state"])) for row in log
    ]


@pytest.mark.parametrize("seed", range(3))
def test_groups_expire_at_the_same_events_however_they_are_cut(seed, monkeypatch, tables):
    monkeypatch.setattr(responder, "SWEEP_EVENTS", 70)
    # Each group comes back after a gap, and is warm then only if it did not expire.
    events = [
        event | {"time": event["id"], "group": event["id"] // 25 % 4} for event in steps(2000)
    ]
    rng = np.random.default_rng(seed)
    expected, reference = in_batches(sc.Engine(), events, rng, sizes=[len(events)], idle=40)
    answers, engine = in_batches(sc.Engine(), events, rng, idle=40)
    assert answers == expected != by_calls(sc.Engine(), events)
    assert engine.to_bytes() == reference.to_bytes()
    assert engine.status().idle_groups > 10
