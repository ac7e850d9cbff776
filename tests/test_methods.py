"""The published methods follow their papers, and every method keeps the promises made for it."""

import collections
import math
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import stream_conformal as sc
from stream_conformal.engine.methods import METHODS
from tests import oracle_methods as papers
from tests.method_helpers import run

STEERING = ["adaptive", "aci", "dtaci", "pid"]
PROVEN = ["adaptive", "aci", "pid"]
PAPERS = {
    "aci": (sc.ACI(), papers.aci),
    "aci, own step": (sc.ACI(step=0.02), partial(papers.aci, step=0.02)),
    "dtaci": (sc.DtACI(), papers.dtaci),
    "weighted": (sc.Weighted(), papers.weighted),
    "weighted, own decay": (sc.Weighted(decay=0.995), partial(papers.weighted, decay=0.995)),
    "tracking": (sc.PID(integrator=False, scorecaster=False), papers.tracking),
    "pi": (sc.PID(scorecaster=False), partial(papers.tracking, integrator=True)),
}


def drifting(count, seed=0):
    return np.random.default_rng(seed).normal(size=count) * np.exp(np.sin(np.arange(count) / 150))


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("score", ["absolute", "signed"])
@pytest.mark.parametrize("name", PAPERS)
def test_published_methods_match_their_papers(name, score, tied):
    method, paper = PAPERS[name]
    y = np.round(3 * drifting(1200)) if tied else drifting(1200)
    if score == "signed":
        lower, upper = -np.array([*paper(-y, 0.05, 300)]), np.array([*paper(y, 0.05, 300)])
    else:
        upper = np.array([*paper(np.abs(y), 0.1, 300)])
        lower = -upper
    ours, filled = run(y, method=method, score=score, window=300), lower <= upper
    assert filled.mean() > 0.95
    np.testing.assert_allclose(ours.lower[filled], lower[filled], atol=1e-9)
    np.testing.assert_allclose(ours.upper[filled], upper[filled], atol=1e-9)


def test_the_scorecaster_follows_autocorrelated_errors():
    # The innovations are 0.31 times the size of the errors.
    y = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=5000))
    cast, plain = (
        run(y, method=sc.PID(scorecaster=on), score="signed").rows(slice(500, None))
        for on in (True, False)
    )
    assert cast.score < 0.6 * plain.score


def test_fixed_weights_cover_exchangeable_errors():
    # Four standard errors of 20,000 independent rows; a moving window's coverage varies less.
    y = np.random.default_rng(0).standard_t(3, 20_000)
    assert 0.9 - 0.0085 < run(y, method="weighted").coverage < 0.92


def dodge(interval, bound):
    """Return a label from -bound to bound that the interval misses, if there is one."""
    gap = 1e-3 * bound
    if interval.upper + gap <= bound:
        return max(interval.upper + gap, -bound)
    return max(min(interval.lower - gap, bound), -bound) if interval.lower > -bound else 0.0


@pytest.mark.parametrize("delay", [0, 5])
@pytest.mark.parametrize("score", ["absolute", "signed", "cqr"])
@pytest.mark.parametrize("method", PROVEN)
def test_long_run_coverage_holds_when_every_label_tries_to_miss(method, score, delay):
    engine, waiting = sc.Engine(method=method, score=score, monitor=False), collections.deque()
    inputs = {"y_low": -0.1, "y_high": 0.1} if score == "cqr" else {}
    count, misses, unbounded = 12_000, 0, 0
    for t in range(count):
        interval = engine.predict(0.0, id=t, **inputs)
        y = dodge(interval, 1.0)
        misses += y not in interval
        unbounded += t > 30 and math.isinf(interval.width)
        waiting.append((t, y))
        if len(waiting) > delay:
            engine.observe(*waiting.popleft())
    # A surplus that does not grow with the count. For ACI it is at most alpha / step = 20 and the
    # miss in flight, for each prediction that is outstanding.
    assert 0.01 * count < misses <= 0.1 * count + 60 * (1 + delay)
    assert method != "adaptive" or unbounded == 0


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("method", STEERING)
def test_label_sets_keep_coverage_while_a_model_decays(method, by_class):
    rng, count = np.random.default_rng(0), 6000
    right = np.clip(np.linspace(0.95, 0.2, count) + 0.02 * rng.normal(size=count), 0, 1)
    y = rng.integers(2, size=count)
    log = pa.table(
        {"p_1": np.where(y, right, 1 - right), "p_0": np.where(y, 1 - right, right), "y": y}
    )

    def coverage(name):
        engine = sc.Engine(score="lac", method=name, class_conditional=by_class, monitor=False)
        return np.mean(engine.process(log)["covered"].to_numpy())

    assert coverage("split") < 0.5
    assert 0.88 < coverage(method) < 0.92


@pytest.mark.parametrize("pattern", ["steady", "batches"])
@pytest.mark.parametrize("method", STEERING)
def test_late_labels_do_not_make_the_level_oscillate(method, pattern):
    rows = np.arange(30_000)
    due = rows + 300 if pattern == "steady" else rows // 600 * 600 + 599
    y = np.random.default_rng(1).normal(size=len(rows))
    ours, split = (run(y, due=due, method=name).rows(rows > 3000) for name in (method, "split"))
    assert abs(ours.coverage - 0.9) < 0.01  # five standard errors
    assert ours.score < 1.04 * split.score


@pytest.mark.parametrize("score", ["absolute", "scaled", "relative"])
@pytest.mark.parametrize("method", METHODS)
def test_units_make_no_difference(method, score):
    y_pred = 10 + np.sin(np.arange(2000) / 7)
    y, scale = y_pred + drifting(2000), 2 + np.cos(np.arange(2000))
    small, large = (
        run(unit * y, unit * y_pred, inputs={"y_scale": unit * scale}, method=method, score=score)
        for unit in (2.0**-200, 2.0**200)
    )
    np.testing.assert_allclose(np.array(small) * 2.0**400, np.array(large), rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_no_interval_depends_on_its_own_label_or_a_later_one(method):
    y, groups = drifting(600), np.arange(600) % 3
    changed = np.where(np.arange(600) < 400, y, 50.0)
    first, second = (run(each, groups=groups, method=method) for each in (y, changed))
    np.testing.assert_array_equal(np.array(first)[1:, :401], np.array(second)[1:, :401])
    assert first.upper[-1] != second.upper[-1]


@pytest.mark.parametrize("method", METHODS)
def test_questions_and_labels_that_never_come_change_nothing(method):
    quiet, busy = sc.Engine(method=method), sc.Engine(method=method)
    for t, y in enumerate(drifting(300).tolist()):
        busy.predict(7.0, id=t)
        busy.p_value(3.0, 1.0)
        assert busy.step(0.0, y) == quiet.step(0.0, y)


@pytest.mark.parametrize("method", METHODS)
def test_the_exchangeability_test_sees_the_same_scores_under_every_method(method):
    y = np.random.default_rng(2).normal(size=3000) * np.repeat([1, 4], 1500)

    def changes(name):
        engine = sc.Engine(method=name)
        engine.process(pa.table({"y_pred": 0 * y, "y": y}))
        return [(a.index, a.kind) for a in engine.status().alarms if a.kind != "coverage"]

    assert changes(method) == changes("split") != []


EXTREMES = st.sampled_from([0.0, 1.0, -1.0, 5e-324, 1e-300, 1e-9, 1e9, 1e300, 1.7e308, -1.7e308])


@pytest.mark.parametrize("method", METHODS)
@given(
    st.lists(st.tuples(EXTREMES, EXTREMES, st.integers(1, 40)), min_size=1, max_size=12),
    st.sampled_from(["absolute", "signed"]),
    st.sampled_from([0.02, 0.1, 0.5, 0.95]),
)
def test_extreme_values_never_give_nan_or_crossed_ends(method, runs, score, alpha):
    y_pred, y, lengths = map(np.array, zip(*runs, strict=True))
    groups = np.arange(lengths.sum()) % 2
    options = {"method": method, "score": score, "alpha": alpha}
    ours = run(y.repeat(lengths), y_pred.repeat(lengths), groups=groups, **options)
    assert np.all(ours.lower <= ours.upper)


@pytest.mark.parametrize("method", [sc.ACI(0.02), sc.PID(0.3, False), sc.Weighted(0.95)], ids=repr)
def test_options_survive_a_checkpoint(method):
    assert sc.Engine.from_bytes(sc.Engine(method=method).to_bytes()).settings.method == method


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sc.ACI(step=0), "step must be from"),
        (lambda: sc.PID(step=math.nan), "step must be a number"),
        (lambda: sc.PID(integrator="no"), "integrator must be one of"),
        (lambda: sc.Weighted(decay=1), "decay must be from"),
        (lambda: sc.Engine(method=sc.Weighted(decay=0.8)), "too little weight"),
    ],
)
def test_bad_options_are_refused_by_name(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_the_default_decay_slows_down_for_a_small_alpha():
    ours = run(drifting(3000), method="weighted", alpha=0.01, score="signed")
    assert math.isfinite(ours.rows(slice(300, None)).width)
