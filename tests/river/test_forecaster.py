"""One window for each step ahead."""

import math
import operator
import pickle

import numpy as np
import pytest
from river import datasets, evaluate, metrics, time_series
from scipy.stats import norm

from stream_conformal.river import ConformalForecaster, Coverage


class Naive(time_series.base.Forecaster):
    def __init__(self):
        self.seen = [0.0]

    def learn_one(self, y, x=None):
        self.seen.append(y)

    def forecast(self, horizon, xs=None):
        return [self.seen[-1]] * horizon


def widths(model, horizon):
    return [interval.width for interval in model.forecast(horizon, with_interval=True)]


def test_each_step_of_a_random_walk_gets_its_own_width_and_coverage():
    walk = np.random.default_rng(0).normal(size=5000).cumsum().tolist()
    model, metric = ConformalForecaster(Naive(), window=3000), time_series.HorizonMetric(Coverage())
    for t, y in enumerate(walk[:-4]):
        metric.update(walk[t : t + 4], model.forecast(4, with_interval=True))
        model.learn_one(y)
    # Errors four steps ahead overlap, so 5,000 are worth about 1,250: three standard errors.
    assert metric.get() == pytest.approx([0.9] * 4, abs=0.025)
    assert widths(model, 4) == pytest.approx(2 * norm.ppf(0.95) * np.sqrt([1, 2, 3, 4]), rel=0.08)


@pytest.mark.parametrize("asked", [[], [1], [3, 3], [2, 1]])
def test_each_forecast_is_scored_once_whoever_made_it(asked):
    model = ConformalForecaster(Naive(), horizon=3)
    for y in range(1, 31):
        for horizon in asked:
            model.forecast(horizon)
        model.learn_one(y)
        model = pickle.loads(pickle.dumps(model)) if y == 15 else model
    assert [model.engine.status(step).labels for step in (1, 2, 3)] == [30, 29, 28]
    assert (model.engine.status().pending, model.engine.status().repeated_ids) == (3, 0)
    assert widths(model, 4) == pytest.approx([2, 4, 6, math.inf])
    assert model.forecast_levels(2, [0.5])[1][0.5].width == pytest.approx(4)


def test_a_history_with_no_forecasts_is_explained(caplog):
    model = ConformalForecaster(Naive(), horizon=2)
    for y in range(50):
        model.learn_one(y, {"price": 1.0})
    assert widths(model, 1) == [math.inf]
    assert "forecast before each learn_one" in caplog.text


def test_a_missing_value_keeps_the_steps_aligned():
    model = ConformalForecaster(Naive(), horizon=2)
    for y in (1.0, None, 3.0):
        model.learn_one(y)
    assert model.forecaster.seen == [0, 1, 1, 3]
    assert model.engine.status().skipped == 2
    with pytest.raises(ValueError, match="y must be finite"):
        model.learn_one(math.inf)
    assert len(model.forecaster.seen) == 4


def test_relative_skips_a_forecast_that_is_not_positive():
    model = ConformalForecaster(Naive(), horizon=1, score="relative")
    assert widths(model, 1) == [math.inf]
    for power in range(12):
        model.learn_one(2.0**power)
    assert widths(model, 1) == pytest.approx([2 * 2.0**11])


def test_a_score_that_needs_a_second_model_is_refused():
    with pytest.raises(ValueError, match="more than a forecaster gives"):
        ConformalForecaster(Naive(), score="scaled")


def test_rivers_evaluation_sees_the_bare_model_and_calibrates_the_wrapper():
    bare = time_series.HoltWinters(0.3, 0.1, 0.6, seasonality=12, multiplicative=True)
    model = ConformalForecaster(bare.clone())
    wrapped, expected = (
        evaluate.evaluate(datasets.AirlinePassengers(), each, metrics.MAE(), horizon=12).get()
        for each in (model, bare)
    )
    assert wrapped == expected
    assert max(widths(model, 12)) < math.inf


def test_each_series_is_as_if_it_were_alone():
    walks = np.random.default_rng(0).normal(size=(2, 80)).cumsum(axis=1) * [[1], [100]]
    together = ConformalForecaster(Naive(), horizon=3)
    for values in walks.T.tolist():
        for name, y in zip("ab", values, strict=True):
            together.learn_one(y, group=name)
    together = pickle.loads(pickle.dumps(together))
    for name, walk in zip("ab", walks.tolist(), strict=True):
        alone = ConformalForecaster(Naive(), horizon=3)
        for y in walk:
            alone.learn_one(y)
        for form in ({"with_interval": True}, {"whole_path": True}):
            assert together.forecast(3, group=name, **form) == alone.forecast(3, **form)
        assert together.forecast_levels(3, [0.5], group=name) == alone.forecast_levels(3, [0.5])
        assert together.engine.status(name).labels == alone.engine.status().labels
        assert together.engine.status((name, "step 3")).labels == 78


@pytest.mark.parametrize("options", [{}, {"method": "adaptive"}, {"side": "upper"}], ids=str)
def test_a_whole_path_is_covered_where_its_steps_together_are_not(options):
    """Paths of 6 overlap, so 3,000 are worth 500: the bound is three standard errors."""
    walk = np.random.default_rng(0).normal(size=3106).cumsum().tolist()
    model, held = ConformalForecaster(Naive(), horizon=6, **options), []
    for t, y in enumerate(walk[:-6]):
        bands = model.forecast(6, with_interval=True), model.forecast(6, whole_path=True)
        held.append([all(map(operator.contains, band, walk[t : t + 6])) for band in bands])
        model.learn_one(y)
    by_step, as_path = np.mean(held[100:], axis=0)
    assert by_step < 0.8
    assert as_path == pytest.approx(0.9, abs=0.04)
    assert model.path_engine.status().coverage == pytest.approx(as_path, abs=0.01)
    assert bands[1][5].upper - walk[-8] < norm.ppf(1 - 0.1 / 12) * 6**0.5 * 1.5


def test_a_path_needs_the_wrappers_horizon():
    with pytest.raises(ValueError, match="horizon=4"):
        ConformalForecaster(Naive(), horizon=3).forecast(4, whole_path=True)


def test_a_group_whose_model_cannot_forecast_yet_is_named():
    model = ConformalForecaster(time_series.HoltWinters(0.3, 0.1, 0.6, seasonality=4))
    for value in range(1, 20):
        model.learn_one(float(value), group="known")
    model.learn_one(1.0, group="new")
    with pytest.raises(ValueError, match=r"group 'new' cannot forecast yet.*is 1\b"):
        model.forecast(2, with_interval=True, group="new")
    assert model.engine.status().pending == 0
    assert len(model.forecast(2, group="known")) == 2
