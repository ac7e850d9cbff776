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
    together = together.rows(np.argsort(groups, kind="stable")).rows(np.isfinite(alone.upper))
    alone = alone.rows(np.isfinite(alone.upper))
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


def test_a_bias_whose_labels_come_late_is_not_counted_again_in_the_spread(rng):
    engine = sc.Engine(method="adaptive")
    for id in range(200):
        engine.predict(0.0, id=id)
    for id, y in enumerate(rng.normal(43, size=200).tolist()):
        engine.observe(id, y)
    # Each end is a quantile of 200 labels, whose standard error is 0.15.
    assert tuple(engine.predict(0.0)) == pytest.approx((43 - 1.645, 43 + 1.645), abs=0.5)


@pytest.mark.parametrize("late", ["0", "5", "50", "500", "batch 20", "batch 200", "batch 500"])
@pytest.mark.parametrize("bias", [0, 1, 43, -1e6])
@pytest.mark.parametrize(("shape", "most"), [("normal", 1.02), ("lognormal", 1.03)])
def test_it_stays_close_to_signed_split_on_exchangeable_errors(rng, shape, most, bias, late):
    rows, size = np.arange(3000), int(late.split()[-1])
    due = rows // size * size + size - 1 if "batch" in late else rows + size
    runs = []
    for _ in range(4):
        y_pred = rng.normal(size=len(rows))
        y = y_pred + bias + getattr(rng, shape)(size=len(rows))
        runs.append([adaptive(y, y_pred, due=due), run(y, y_pred, due=due, score="signed")])
    ours, split = (Run(*np.hstack(each)) for each in zip(*runs, strict=True))
    bounded = np.isfinite(split.upper)
    first = bounded & (np.tile(rows, 4) < 2 * size + 200)
    assert ours.rows(bounded).score < most * split.rows(bounded).score
    assert ours.rows(first).score < 1.15 * split.rows(first).score
    # Four standard errors: of 10,000 labels and the windows that late ones leave as they are, and
    # then of the 800 or more labels that come first.
    assert 0.88 < ours.rows(bounded).coverage < 0.92
    assert ours.rows(first).coverage > 0.857


@pytest.mark.parametrize("together", [False, True])
def test_short_series_are_covered(rng, together):
    y = rng.normal(size=(100, 600))
    if together:
        ours = adaptive(y.ravel(), groups=np.tile(np.arange(600), 100), alpha=0.2)
        ours = ours.rows(slice(60 * 600, None))
    else:
        ours = Run(*np.hstack([adaptive(each, alpha=0.2).rows(slice(60, None)) for each in y.T]))
    assert ours.coverage == pytest.approx(0.8, abs=0.01)  # four standard errors of 24,000


@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize("at", [0, 1, 5, 50])
@pytest.mark.parametrize("spike", [[-1e300], [3000.0], [2.0**31] * 8, [1e300, -1e300] * 10])
def test_wild_early_labels_are_forgotten(rng, spike, at, delay):
    y, later = rng.normal(size=1500), slice(500, None)
    clean = adaptive(y, due=np.arange(1500) + delay).rows(later)
    y[at : at + len(spike)] = spike
    assert adaptive(y, due=np.arange(1500) + delay).rows(later).score < 1.05 * clean.score


@pytest.mark.parametrize("first", [-1e300, 1e300, 1e18])
@pytest.mark.parametrize(("label", "noise"), [(0.0, 0.0), (5.0, 0.0), (5.0, 1.0)])
def test_a_wild_first_label_is_forgotten_though_the_rest_are_all_equal(rng, first, label, noise):
    y, y_pred, later = np.full(1000, label), noise * rng.normal(size=1000), slice(300, None)
    clean = adaptive(y, y_pred).rows(later)
    ours = adaptive(np.append(first, y[1:]), y_pred).rows(later)
    assert ours.width < 1.5 * clean.width + 1e-9
    assert ours.coverage > 0.87


def test_questions_leave_the_saved_bytes_alone(rng):
    engine, context = sc.Engine(method="adaptive", alphas=[0.5], monitor=False), {"x": 1.0}
    engine.predict(0.0, id="open", group="waiting", context=context)
    for labels in 0, 100:
        for y in rng.normal(size=labels).tolist():
            engine.step(0.0, y, context={"x": y})
        before = engine.to_bytes()
        for group in None, "waiting", "unknown":
            engine.predict(1.0, group=group, context=context)
            engine.p_value(1.0, 2.0, group=group, context=context)
        assert engine.to_bytes() == before


@pytest.mark.parametrize(("side", "sign"), [("upper", 1), ("lower", -1)])
def test_a_lone_bound_follows_the_centre_and_the_spread(rng, side, sign):
    t, noise = np.arange(20_000), rng.normal(size=20_000)
    spread = np.exp(np.sin(t / 200))
    centre = 100 + lfilter([0, 0.9], [1, -0.9], spread * noise)
    ours = adaptive(centre + spread * noise, 95.0, side=side).rows(WARM)
    bound, ideal = ours.upper if sign > 0 else ours.lower, (centre + sign * 1.2816 * spread)[WARM]

    def pinball(end):
        return np.mean(sign * (end - ours.y) + 10 * np.maximum(sign * (ours.y - end), 0))

    assert pinball(bound) < 1.07 * pinball(ideal)
    assert ours.coverage == pytest.approx(0.9, abs=0.005)


def test_a_lower_bound_stops_at_zero_until_a_label_is_negative(rng):
    y, y_pred = showers(rng, 3000)
    y[2000] = -0.001
    ours = adaptive(y, y_pred, side="lower")
    assert ours.lower[20:2001].min() == 0
    assert ours.lower[2001:].min() < 0
    assert adaptive(np.abs(y), y_pred, side="upper").upper.min() >= 0


@pytest.mark.parametrize(
    ("kind", "most"), [("autocorrelated", 1.01), ("volatile", 1.01), ("showers", 1.07)]
)
def test_further_levels_come_close_to_engines_of_their_own(rng, kind, most):
    # They share the first level's spread, which matters where the shape of the errors varies.
    if kind == "showers":
        y, y_pred = showers(rng)
    else:
        y_pred, (y, _, _) = structured(kind, rng)
    table = sc.Engine(method="adaptive", alphas=[0.3, 0.05]).process({"y": y, "y_pred": y_pred})
    for alpha, name in (0.3, "70"), (0.05, "95"):
        further = Run(y, table[f"lower_{name}"].to_numpy(), table[f"upper_{name}"].to_numpy())
        further, own = further.rows(WARM), adaptive(y, y_pred, alpha=alpha).rows(WARM)
        assert further.score_at(alpha) < most * own.score_at(alpha)
        assert further.coverage > 1 - alpha - 0.003
        assert kind != "showers" or further.lower.min() == 0
