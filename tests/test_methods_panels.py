"""What the groups of a panel lend each other under `adaptive`. Their errors are independent."""

import numpy as np
import pandas as pd
import pytest

import stream_conformal as sc
from tests.method_helpers import Run

SERIES, LENGTH = 1000, 40


@pytest.mark.parametrize("order", ["side by side", "one after another"])
@pytest.mark.parametrize("shape", ["normal", "lognormal"])
def test_a_new_group_is_soon_bounded_and_covered_at_its_own_scale(shape, order):
    ages, groups = np.divmod(np.arange(SERIES * LENGTH), SERIES)
    if order == "one after another":
        groups, ages = np.divmod(np.arange(SERIES * LENGTH), LENGTH)
    errors = getattr(np.random.default_rng(0), shape)(size=len(ages)) - 1
    units = 10.0 ** (groups % 13 - 6)
    engine = sc.Engine(method="adaptive", alpha=0.2, alphas=[0.05], monitor=False)
    table = engine.process({"y_pred": 0 * units, "y": units * errors, "g": groups}, group="g")
    for alpha, name in (0.2, ""), (0.05, "_95"):
        ours = Run(errors, *(table[end + name].to_numpy() / units for end in ("lower", "upper")))
        assert np.isinf(ours.upper[ages == 0]).all()
        assert np.isfinite(ours.rows((ages >= 3) & (groups >= 50)).width)
        for first, last in (3, 9), (10, 19), (20, 39):
            # Four standard errors of 7,000 labels. Caution may add two points more.
            part = ours.rows((first <= ages) & (ages <= last))
            slack = 4 * np.sqrt(alpha * (1 - alpha) / 7000)
            assert -slack < part.coverage - (1 - alpha) < slack + 0.02
        ideal = Run(errors, *np.quantile(errors, [[alpha / 2], [1 - alpha / 2]]))
        settled = ours.rows((ages >= 20) & (groups >= 50))
        assert settled.score_at(alpha) < 1.2 * ideal.score_at(alpha)


def three_cutoffs(errors):
    """Return the bands at 80 and 95% of the third cutoff, and check that no earlier one has any."""
    series, cutoff = (each.ravel() for each in np.mgrid[: len(errors), :3])
    units, errors = 10.0 ** (series % 13 - 6), errors.ravel()
    frame = {"id": series, "time": cutoff, "target_time": cutoff + 1}
    engine = sc.Engine(method="adaptive", alpha=0.2, alphas=[0.05], monitor=False)
    table = engine.process(frame | {"y_pred": 0 * units, "y": units * errors}, group="id")
    assert np.isinf(table["upper"].to_numpy()[cutoff < 2]).all()
    return [
        Run(errors, *(table[end + name].to_numpy() / units for end in ("lower", "upper"))).rows(
            cutoff == 2
        )
        for name in ("", "_95")
    ]


@pytest.mark.parametrize("shape", ["normal", "lognormal", "poisson"])
def test_a_panel_is_bounded_once_each_series_has_two_labels(shape):
    errors = getattr(np.random.default_rng(0), shape)(size=(SERIES, 3)) - 0.7
    at_80, at_95 = three_cutoffs(errors)
    assert np.isfinite(at_95.width)
    assert at_80.coverage >= 0.8
    assert at_95.coverage >= 0.95
    assert np.median(at_80.upper - at_80.lower) < 3 * np.ptp(np.quantile(errors, [0.1, 0.9]))


def test_second_labels_that_are_too_few_or_follow_exact_zeros_give_no_bound():
    rng = np.random.default_rng(0)
    at_80, at_95 = three_cutoffs(rng.normal(size=(20, 3)))
    assert np.isfinite(at_80.upper).all()
    assert np.isinf(at_95.upper).all()
    # One series in ten has an error of zero and then another, which no multiple of zero covers.
    at_80, at_95 = three_cutoffs(rng.poisson(0.12, (SERIES, 3)))
    assert np.isfinite(at_80.upper).all()
    assert at_80.coverage >= 0.8
    assert np.isinf(at_95.upper).all()


def test_an_unknown_group_is_unbounded():
    engine = sc.Engine(method="adaptive")
    engine.process({"y_pred": np.zeros(500), "y": np.sin(np.arange(500.0))})
    assert engine.predict(0.0, group="new").width == np.inf


@pytest.mark.parametrize(
    ("freq", "period"), [("h", 24), ("D", 7), ("MS", 12), ("ME", 12), ("QS", 4)]
)
def test_each_series_own_season_is_learnt(freq, period):
    rng, count = np.random.default_rng(0), 6 * period + 20
    dates = pd.date_range("2001-01-01", periods=count + 2, freq=freq)
    seasons = 3 * rng.normal(size=(50, period))
    y = seasons[:, np.arange(count + 2) % period] + rng.normal(size=(50, count + 2))
    series, cutoff, step = (each.ravel() for each in np.mgrid[:50, :count, 1:3])
    frame = {"id": series, "cutoff": dates[cutoff], "ds": dates[cutoff + step]}
    frame = pd.DataFrame(frame | {"y_pred": 0.0, "y": y[series, cutoff + step]})
    engine = sc.Engine(method="adaptive", monitor=False)
    table = engine.process(frame, group="id", time="cutoff", target_time="ds")
    ours = Run(*(table[name].to_numpy() for name in ("y", "lower", "upper")))
    ours = ours.rows(cutoff >= count - 20)
    assert ours.width < 0.6 * 2 * 1.645 * np.sqrt(10)  # which is that of a band blind to seasons
    # The thresholds trail errors that have shrunk, by up to three points. Two standard errors more.
    assert ours.coverage > 0.85
