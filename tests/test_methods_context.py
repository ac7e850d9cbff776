"""Context and the calendar under `adaptive`. Given them, errors here are independent."""

import math

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import stream_conformal as sc
from stream_conformal.engine import intake_of, saving
from tests.method_helpers import Run, run

COUNT, LEARNT = 20_000, slice(4000, None)
START = np.datetime64("2025-01-01T00:00:00")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def adaptive(y, y_pred=0.0, **options):
    return run(y, y_pred, method="adaptive", **options).rows(LEARNT)


def drawn(truth, rng):
    """Return labels from a frozen scipy distribution, with their true intervals."""
    return Run(truth.rvs(COUNT, rng), *truth.interval(0.9))


def assert_each_is_covered(ours, slices):
    """Allow four standard errors, and a point for what is still to be learnt."""
    for name in np.unique(slices[LEARNT]):
        part = ours.rows(slices[LEARNT] == name)
        assert abs(part.coverage - 0.9) < 0.01 + 4 * math.sqrt(0.09 / len(part.y)), name


@pytest.mark.parametrize("delay", [0, 500])
@pytest.mark.parametrize("effect", ["centre", "spread", "skew"])
@pytest.mark.parametrize("kind", ["number", "huge", "lopsided", "category", "missing", "flag"])
def test_it_learns_what_a_column_says(rng, kind, effect, delay):
    x = rng.uniform(-1, 1, COUNT)
    if kind in ("category", "missing", "flag"):
        x = np.round(2 * x) / 2 if kind == "category" else np.where(x > 0.8, 1.0, -1.0)
    column = {
        "huge": 1e15 + 1e12 * x,
        "lopsided": np.exp(6 * x),
        "category": pa.array(x.astype(str).tolist()),
        "missing": np.where(x > 0, np.nan, rng.normal(size=COUNT)),
    }.get(kind, x)
    truth = {
        "centre": stats.norm(2 * np.sin(2 * x)),
        "spread": stats.norm(0, np.exp(x)),
        "skew": stats.pearson3(2 * x),
    }[effect]
    ideal, due = drawn(truth, rng), np.arange(COUNT) + delay
    ours, blind = (adaptive(ideal.y, due=due, context=each) for each in ({"x": column}, None))
    best = ideal.rows(LEARNT).score
    assert ours.score - best < 0.5 * (blind.score - best)
    assert_each_is_covered(ours, np.round(2 * x))


def test_it_learns_from_the_size_of_the_prediction(rng):
    y_pred = rng.uniform(1, 3, COUNT)
    ideal = drawn(stats.norm(y_pred, 0.2 + (y_pred - 2) ** 2), rng)
    ours = adaptive(ideal.y, y_pred, context={"useless": rng.normal(size=COUNT)})
    assert ours.score < 1.04 * ideal.rows(LEARNT).score
    assert_each_is_covered(ours, np.round(2 * y_pred))


@pytest.mark.parametrize("others", ["noise", "copies"])
def test_63_further_columns_cost_little(rng, others):
    x = rng.normal(size=COUNT)
    y = x + np.exp(x / 2) * rng.normal(size=COUNT)
    draws = rng.normal, lambda size: pa.array(rng.integers(20, size=size).astype(str).tolist())
    columns = {f"c{i}": x if others == "copies" else draws[i % 2](size=COUNT) for i in range(63)}
    ours, alone = adaptive(y, context=columns | {"x": x}), adaptive(y, context={"x": x})
    assert ours.score < 1.03 * alone.score
    assert ours.coverage == pytest.approx(0.9, abs=0.005)


def test_it_follows_a_column_whose_values_drift(rng):
    x = rng.uniform(-1, 1, COUNT)
    ideal = drawn(stats.norm(0, np.exp(x)), rng)
    ours = adaptive(ideal.y, context={"x": x + 100 * (np.arange(COUNT) > 500)})
    assert ours.score < 1.05 * ideal.rows(LEARNT).score


@pytest.mark.parametrize("cycle", ["hour", "weekday"])
def test_it_learns_the_calendar(rng, cycle):
    hours = np.arange(COUNT) * (1 if cycle == "hour" else 24)
    is_busy = np.isin(hours % 24, (8, 17, 18)) if cycle == "hour" else hours // 24 % 7 == 2
    ideal = drawn(stats.norm(3.0 * is_busy, 1 + 2.0 * is_busy), rng)
    ours = adaptive(ideal.y, inputs={"time": START + hours * 3600})
    assert ours.score < 1.04 * ideal.rows(LEARNT).score < 0.85 * adaptive(ideal.y).score
    assert_each_is_covered(ours, is_busy)


@pytest.mark.parametrize("seconds", [1e-6, 1, 1000])
def test_row_numbers_as_times_do_no_harm(rng, seconds):
    y = rng.standard_t(4, COUNT) * np.exp(np.sin(np.arange(COUNT) / 300))
    times = (np.arange(COUNT) * seconds * 1e6).astype("datetime64[us]")
    assert adaptive(y, inputs={"time": times}).score < 1.005 * adaptive(y).score


def test_a_column_that_only_names_a_late_batch_does_no_harm(rng):
    # Within a batch it seems to foretell the shared error, but never in time to be of use.
    batches = np.arange(COUNT) // 100
    y, due = rng.normal(size=COUNT) + rng.normal(size=200)[batches], 100 * batches + 99
    ours = adaptive(y, due=due, context={"batch": pa.array(batches.astype(str).tolist())})
    blind = adaptive(y, due=due)
    assert ours.score < 1.02 * blind.score
    assert ours.coverage > blind.coverage - 0.01


def test_columns_and_categories_that_come_later_give_one_result(rng):
    count = 900
    x = rng.normal(size=count).tolist()
    kinds = [f"k{rng.integers(1 + t // 99)}" for t in range(count)]
    kinds[:300], x[:100] = [None] * 300, [None] * 100
    y = rng.normal(size=count) * [1 + 3 * (kind == "k0") for kind in kinds]
    log = pa.table({"y_pred": np.zeros(count), "y": y, "x": x, "kind": kinds})
    tables, events = (sc.Engine(method="adaptive", alphas=[0.5]) for _ in range(2))
    ours, theirs = [], []
    for part, names in (log[:50], []), (log[50:700], ["kind", "x"]), (log[700:], ["x"]):
        ours += tables.process(part, context=names)["upper"].to_pylist()
        for row in part.to_pylist():
            theirs.append(events.step(0.0, row["y"], context={n: row[n] for n in names}).upper)
    assert ours == theirs
    ours, theirs = (saving.capture(intake_of(each), {}).columns for each in (tables, events))
    assert [name for name in ours if ours[name].tobytes() != theirs[name].tobytes()] == []


def test_recalibrating_the_only_group_forgets_its_context(rng):
    x = rng.normal(size=2000)
    old, new = (
        {"y_pred": 0 * x, "y": sign * x + rng.normal(size=2000), "x": x} for sign in (3, -3)
    )
    used, fresh = sc.Engine(method="adaptive"), sc.Engine(method="adaptive")
    used.process(old, context="x")
    used.recalibrate()
    assert used.process(new, context="x")["upper"] == fresh.process(new, context="x")["upper"]


def test_an_effect_that_reverses_is_learnt_again(rng):
    x = rng.normal(size=COUNT)
    y = np.where(np.arange(COUNT) < 12_000, 3, -3) * x + rng.normal(size=COUNT)
    ours = adaptive(y, context={"x": x})
    assert ours.rows(slice(-6000, None)).score < 1.1 * ours.rows(slice(8000)).score


def test_useless_columns_do_not_unsettle_outcomes_that_are_mostly_zero(rng):
    useless = {f"c{each}": rng.normal(size=COUNT) for each in range(14)}
    for _ in range(6):
        y = (rng.random(COUNT) < 0.1) * rng.lognormal(size=COUNT)
        assert adaptive(y, context=useless).score < 1.03 * adaptive(y).score
