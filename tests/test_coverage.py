"""Simulations of the coverage claims. All assume independent cases and a frozen model."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import stream_conformal as sc


def tolerance(coverage, count):
    """Four binomial standard errors. Misses in a sliding window repel, so this is generous."""
    return 4 * np.sqrt(coverage * (1 - coverage) / count)


def covered(columns, skip, **options):
    table = sc.Engine(**options).process(pa.table(columns), strict=True)
    return table.slice(skip)["covered"].to_numpy()


def spreading_errors(count, seed=0):
    rng = np.random.default_rng(seed)
    spread = rng.uniform(0.2, 3, count)
    y_pred = 10 * spread
    band = {"y_low": y_pred - 1.2 * spread, "y_high": y_pred + 1.2 * spread}
    return {
        "y_pred": y_pred,
        "y": y_pred + spread * rng.normal(size=count),
        "y_scale": spread,
        **band,
    }


def classes(count, seed=0, weights=(1, 1, 1, 1)):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(weights, count)
    labels = (probabilities.cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)
    return {f"p_{label}": column for label, column in enumerate(probabilities.T)} | {"y": labels}


@pytest.mark.parametrize(
    ("window", "alpha", "exact"),
    [(10, 0.1, 10 / 11), (10, 0.2, 9 / 11), (20, 0.1, 19 / 21), (1000, 0.05, 951 / 1001)],
)
def test_a_sliding_window_covers_k_over_m_plus_one(window, alpha, exact):
    hits = covered(spreading_errors(400_000), window, window=window, alpha=alpha)
    assert hits.mean() == pytest.approx(exact, abs=tolerance(exact, len(hits)))


@pytest.mark.parametrize(
    "score", ["absolute", "signed", "scaled", "relative", "cqr", "lac", "aps", "raps"]
)
def test_every_score_covers_exactly(score):
    log = (classes if score in ("lac", "aps", "raps") else spreading_errors)(200_000)
    # At alpha 0.3 the threshold stays clear of the tie that aps has at 1, the last label's score.
    hits = covered(log, 199, window=199, alpha=0.3, score=score)
    assert hits.mean() == pytest.approx(0.7, abs=tolerance(0.7, len(hits)))


def test_timed_and_expanding_windows_cover():
    log = spreading_errors(200_000) | {
        "time": np.random.default_rng(1).exponential(size=200_000).cumsum()
    }
    hits = covered(log, 0, window=sc.Timed(30))
    assert 0.9 - tolerance(0.9, len(hits)) < hits.mean() < 0.9 + 1 / 30
    hits = covered(log, 0, window=sc.Expanding())
    assert hits.mean() == pytest.approx(0.9, abs=tolerance(0.9, len(hits)))


def test_late_labels_cover_when_the_delay_ignores_the_error():
    time = np.arange(400_000)
    delays = np.random.default_rng(1).integers(0, 40, len(time))
    hits = covered(
        spreading_errors(len(time)) | {"time": time, "label_time": time + delays}, 200, window=99
    )
    # Some twenty cases share each threshold, which adds 20 / 99 to the variance at most.
    assert hits.mean() == pytest.approx(0.9, abs=1.1 * tolerance(0.9, len(hits)))


def test_ties_only_raise_coverage():
    ys = np.random.default_rng(2).integers(-2, 3, 50_000)
    assert covered({"y_pred": 0 * ys, "y": ys}, 0).mean() >= 0.9


def test_a_fixed_window_follows_the_beta_law():
    groups, window = 4000, 49
    rng, names = np.random.default_rng(3), np.tile(np.arange(groups), window + 30)
    table = pa.table({"g": names, "y_pred": 0 * names, "y": rng.random(len(names))})
    answered = sc.Engine(window=sc.Fixed(window)).process(table, group="g")
    coverages = answered["upper"].to_numpy()[
        -groups:
    ]  # a uniform score's threshold is its coverage
    assert stats.kstest(coverages, stats.beta(45, 5).cdf).pvalue > 0.001
    low, high = sc.coverage_range(window, 0.1)
    inside = (low <= coverages) & (coverages <= high)
    assert inside.mean() == pytest.approx(0.95, abs=tolerance(0.95, groups))


@pytest.mark.parametrize("window", [sc.Fixed(99), sc.Expanding(), sc.Sliding(1000)])
def test_the_expected_range_in_status_holds_the_observed_coverage(window):
    groups = 1000
    names = np.tile(np.arange(groups), 1100)
    ys = np.random.default_rng(4).normal(size=len(names))
    engine = sc.Engine(window=window)
    engine.process(pa.table({"g": names, "y_pred": 0 * names, "y": ys}), group="g")
    inside = [
        s.expected_coverage[0] <= s.coverage <= s.expected_coverage[1] for s in engine.statuses()
    ]
    assert np.mean(inside) == pytest.approx(0.95, abs=tolerance(0.95, groups))


def test_the_expected_range_allows_for_the_warm_up():
    names, engine = np.tile(np.arange(5000), 30), sc.Engine()
    ys = np.random.default_rng(6).normal(size=len(names))
    engine.process(pa.table({"g": names, "y_pred": 0 * names, "y": ys}), group="g")
    low, high = engine.status().expected_coverage
    assert 0.94 < low <= engine.status().coverage <= high < 0.96


def test_the_window_for_a_tolerance_meets_it():
    window = sc.window_for(0.02, 0.1)
    low, high = sc.coverage_range(window, 0.1)
    assert 0.88 <= low < high <= 0.92
    assert window == pytest.approx(1.96**2 * 0.09 / 0.02**2, rel=0.15)  # the normal approximation
    assert sc.coverage_range(5, 0.1) == (1, 1)


def test_a_window_per_class_covers_the_rare_class():
    log = classes(200_000, weights=(5, 3, 1, 0.2))
    rare = log["y"] == 3
    assert covered(log, 0, score="lac")[rare].mean() < 0.6
    hits = covered(log, 0, score="lac", class_conditional=True, window=199)
    for label in range(4):
        own = hits[log["y"] == label]
        assert own.mean() == pytest.approx(0.9, abs=tolerance(0.9, len(own)))


@pytest.mark.parametrize("score", ["scaled", "cqr"])
def test_scores_that_know_the_spread_are_narrower(score):
    statuses = {}
    for name in ("absolute", score):
        engine = sc.Engine(score=name)
        engine.process(pa.table(spreading_errors(100_000)))
        statuses[name] = engine.status()
        assert statuses[name].coverage == pytest.approx(0.9, abs=tolerance(0.9, 100_000))
    assert statuses[score].width < 0.95 * statuses["absolute"].width


def test_the_predictive_distribution_is_calibrated():
    engine, below = sc.Engine(window=19), []
    for y in np.random.default_rng(5).exponential(size=10_000).tolist():
        below.append(y <= engine.distribution(0.0).quantile(0.3))
        engine.step(0.0, y)
    assert np.mean(below) == pytest.approx(0.3, abs=tolerance(0.3, len(below)))
