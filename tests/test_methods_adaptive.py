"""What the adaptive method learns, what that costs, and what it survives."""

import numpy as np
import pytest
from scipy.signal import lfilter

import stream_conformal as sc
from tests.method_helpers import Run, run

WARM = slice(200, None)
NORMAL_WIDTH = 2 * 1.645
RIVALS = [
    (name, score)
    for name in ("aci", "dtaci", "pid", "weighted")
    for score in ("absolute", "signed")
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def adaptive(y, y_pred=0.0, **options):
    return run(y, y_pred, method="adaptive", **options)


@pytest.mark.parametrize(
    ("draw", "score", "most"),
    [
        (lambda rng, n: rng.normal(size=n), "absolute", 1.015),
        (lambda rng, n: rng.standard_t(3, n), "absolute", 1.015),
        (lambda rng, n: rng.normal(3, size=n), "signed", 1.015),
        (lambda rng, n: rng.exponential(size=n) - 1, "signed", 1.02),
        (lambda rng, n: rng.lognormal(size=n) - 1, "signed", 1.02),
    ],
    ids=["normal", "t3", "biased", "exponential", "lognormal"],
)
def test_it_costs_little_on_independent_errors(rng, draw, score, most):
    y_pred = rng.normal(size=50_000)
    y = y_pred + draw(rng, 50_000)
    ours, split = adaptive(y, y_pred).rows(WARM), run(y, y_pred, score=score).rows(WARM)
    assert ours.score < most * split.score
    assert 0.898 < ours.coverage < 0.91  # steering leaves a surplus of tens of misses at most


def structured(kind, rng, count=20_000):
    """Return predictions, and the true centre and spread of their normal errors."""
    t, noise = np.arange(count), rng.normal(size=count)
    y_pred, centre, spread = np.zeros(count), np.zeros(count), np.ones(count)
    if kind == "autocorrelated":
        centre = lfilter([0, 0.95], [1, -0.95], noise)
    elif kind == "volatile":
        spread = np.exp(1.5 * np.sin(t / 200))
    elif kind == "proportional":
        y_pred = rng.lognormal(3, size=count)
        spread = y_pred / 10
    elif kind == "overconfident":
        y_pred = 3 * rng.normal(size=count)
        centre = -y_pred / 2
    y, centre = y_pred + centre + spread * noise, y_pred + centre
    return y_pred, Run(y, centre - 1.645 * spread, centre + 1.645 * spread)


@pytest.mark.parametrize("kind", ["autocorrelated", "volatile", "proportional", "overconfident"])
def test_it_comes_close_to_the_true_quantiles_where_split_does_not(rng, kind):
    y_pred, ideal = structured(kind, rng)
    best = ideal.rows(WARM).score
    assert adaptive(ideal.y, y_pred).rows(WARM).score < 1.07 * best
    assert run(ideal.y, y_pred).rows(WARM).score > 1.3 * best


def test_it_rescales_a_one_sided_score(rng):
    _, ideal = structured("volatile", rng)
    options = {"score": "cqr", "inputs": {"y_low": 0 * ideal.y - 1, "y_high": 0 * ideal.y + 1}}
    assert adaptive(ideal.y, **options).rows(WARM).score < 1.12 * ideal.rows(WARM).score


def showers(rng, count=20_000):
    """Return outcomes that are mostly zero with a long right tail, and a smoothed forecast."""
    wet = np.maximum(lfilter([0.436], [1, -0.9], rng.normal(size=count)) - 1.2, 0)
    y = wet * rng.lognormal(size=count)
    return y, lfilter([0, 0.2], [1, -0.8], y)


@pytest.mark.parametrize("forecast", ["smoothed", "last"])
def test_it_beats_the_published_methods_on_outcomes_that_are_mostly_zero(rng, forecast):
    y, smoothed = showers(rng)
    y_pred = smoothed if forecast == "smoothed" else np.roll(y, 1)
    ours = adaptive(y, y_pred).rows(WARM)
    assert ours.coverage >= 0.9
    for method, score in RIVALS:
        theirs = run(y, y_pred, method=method, score=score).rows(WARM)
        bounded = np.isfinite(theirs.upper - theirs.lower)
        assert ours.rows(bounded).score < theirs.rows(bounded).score


def test_the_lower_end_stops_at_zero_until_a_label_is_negative(rng):
    y, y_pred = showers(rng, 3000)
    y[2000] = -0.001
    ours = adaptive(y, y_pred)
    assert ours.lower[20:2001].min() == 0
    assert ours.lower[2001:].min() < 0


def test_a_spike_of_a_million_is_forgotten_at_once(rng):
    y = rng.normal(size=3000)
    y[2000] = 1e6
    ours = adaptive(y)
    assert np.max((ours.upper - ours.lower)[2000:]) < 5 * NORMAL_WIDTH
    assert ours.rows(slice(2050, 2250)).width < 1.2 * NORMAL_WIDTH


@pytest.mark.parametrize(("factor", "settled"), [(1e6, 2020), (1e-6, 2500)])
def test_it_follows_a_sudden_change_of_units(rng, factor, settled):
    units = np.repeat([1, factor], 2000)
    y_pred = units * (10 + rng.normal(size=4000))
    ours = adaptive(y_pred + units * rng.normal(size=4000), y_pred)
    assert ours.rows(slice(2000, 2500)).coverage > 0.85
    assert ours.rows(slice(settled, settled + 500)).width < 1.3 * NORMAL_WIDTH * factor


@pytest.mark.parametrize(("start", "stuck"), [(0, 0.0), (500, 0.0), (500, 0.7)])
def test_it_recovers_from_a_run_of_one_exact_error(rng, start, stuck):
    y = rng.normal(size=22_000)
    y[start:20_000] = stuck
    ours = adaptive(y)
    zeros, after = ours.rows(slice(2000, 20_000)), ours.rows(slice(20_100, None))
    assert zeros.coverage == 1
    assert zeros.width < 1e-3
    assert after.coverage > 0.89
    assert after.width < 1.3 * NORMAL_WIDTH


def test_a_debt_from_slow_labels_does_not_swell_when_they_speed_up(rng):
    rows = np.arange(12_000)
    y = rng.normal(size=len(rows)) * np.where(rows < 2000, 1, 10)
    due = np.where((rows >= 2000) & (rows < 5000), 5000, rows)
    ours = adaptive(y, due=due).rows(rows > 5000)
    assert ours.width < 3 * 10 * NORMAL_WIDTH


def test_small_groups_borrow_from_the_rest_whatever_their_units(rng):
    groups = rng.permutation(np.repeat(np.arange(200), 60))
    units = 10.0 ** (groups % 7)
    errors = np.empty(len(groups))
    for group in range(200):
        errors[groups == group] = lfilter([1], [1, -0.8], rng.normal(size=60))
    together = Run(*np.array(adaptive(units * errors, groups=groups)) / units)
    alone = Run(*np.hstack([adaptive(errors[groups == group]) for group in range(200)]))
    together, alone = (each.rows(np.isfinite(each.upper)) for each in (together, alone))
    assert len(together.y) == len(alone.y) == 200 * 41
    assert together.score < 0.9 * alone.score
    assert together.coverage > 0.89


def test_other_levels_and_p_values_follow_the_centre():
    engine = sc.Engine(method="adaptive")
    for y in lfilter([1], [1, -0.99], np.random.default_rng(3).normal(size=2000)).tolist():
        engine.step(0.0, y)
    assert abs(y) > 3
    assert abs(engine.distribution(0.0).quantile(0.5) - y) < 0.5
    assert engine.p_value(0.0, y) > 0.5 > 0.01 > engine.p_value(0.0, 0.0)
