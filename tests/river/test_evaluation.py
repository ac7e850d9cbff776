"""The metrics, and the progressive evaluation that feeds them."""

import datetime as dt
import math

import numpy as np
import pytest
from river import conf, datasets, evaluate, linear_model, metrics, preprocessing, utils

import stream_conformal as sc
import stream_conformal.river as scr
from tests.river.models import Echo, line, linear

UNBOUNDED = sc.Interval(-math.inf, math.inf)
CASES = [(0.0, UNBOUNDED), (0.5, sc.Interval(0, 1)), (5.0, conf.Interval(0, 3)), (None, UNBOUNDED)]


@pytest.mark.parametrize(
    ("kind", "mean", "unbounded"),
    [(scr.Coverage, 2 / 3, 0), (scr.Width, 2, 1), (scr.IntervalScore, (1 + 3 + 20 * 2) / 2, 1)],
)
def test_known_means(kind, mean, unbounded):
    metric = kind()
    for y, interval in CASES:
        metric.update(y, interval)
    assert (metric.get(), metric.unbounded) == (mean, unbounded)
    assert metric.clone().get() == 0


def test_weights_count_and_only_unbounded_intervals_are_infinitely_wide():
    metric = scr.Width()
    metric.update(0, UNBOUNDED)
    assert metric.get() == math.inf
    metric.update(0, sc.Interval(0, 1), w=3)
    metric.update(0, sc.Interval(0, 5))
    assert metric.get() == 2


@pytest.mark.parametrize("kind", [scr.Coverage, scr.Width, scr.IntervalScore])
def test_rolling_forgets_unbounded_and_huge_intervals_exactly(kind):
    rng = np.random.default_rng(0)
    latest = [(y, sc.Interval(-w, w)) for y, w in rng.random((10, 2)).tolist()]
    by_count, fresh = utils.Rolling(kind, window_size=10), kind()
    by_time = utils.TimeRolling(kind, period=dt.timedelta(days=10))
    for day, case in enumerate([(0, UNBOUNDED), (0, sc.Interval(-1e200, 1e200)), *latest], 1):
        by_count.update(*case)
        by_time.update(*case, t=dt.datetime(2020, 1, day))
    for case in latest:
        fresh.update(*case)
    assert by_count.get() == by_time.get() == fresh.get()
    assert by_count.unbounded == 0


def test_an_open_set_covers_labels_that_it_does_not_list():
    metric = scr.Coverage() + scr.SetSize()
    metric.update("new", sc.LabelSet({"A"}, open=True))
    metric.update("new", sc.LabelSet())
    assert metric.get() == [0.5, 0.5]


def test_rivers_own_evaluation_gets_an_error_that_names_ours():
    with pytest.raises(TypeError, match=r"stream_conformal\.river\.progressive_val_score"):
        evaluate.progressive_val_score(line(5), scr.ConformalRegressor(Echo()), scr.Coverage())


@pytest.mark.parametrize("delay", [None, 25, lambda x, y: int(40 * abs(x["a"]))])
@pytest.mark.parametrize("behind", [False, True])
def test_the_evaluation_agrees_with_the_status_and_with_river(delay, behind):
    wrapper = scr.ConformalRegressor(linear_model.LinearRegression() if behind else linear())
    model = preprocessing.StandardScaler() | wrapper if behind else wrapper
    metric = scr.Coverage() + scr.Width() + metrics.MAE()
    assert scr.progressive_val_score(line(400), model, metric, delay=delay) is metric
    status = wrapper.engine.status()
    error = evaluate.progressive_val_score(line(400), linear(), metrics.MAE(), delay=delay)
    assert metric.get() == pytest.approx([status.coverage, status.width, error.get()])
    scr.progressive_val_score(line(50), model, delay=delay)
    status = wrapper.engine.status()
    assert (status.labels, status.unmatched, status.pending, status.repeated_ids) == (450, 0, 0, 0)


def test_a_classifier_reports_sets_labels_and_probabilities(capsys):
    model = scr.ConformalClassifier(linear_model.LogisticRegression())
    rolling = utils.Rolling(scr.Coverage, window_size=50)
    chosen = [scr.Coverage(), rolling, scr.SetSize(), metrics.Accuracy(), metrics.LogLoss()]
    events = list(datasets.Phishing().take(250))
    reports = list(scr.iter_progressive_val_score(events, model, chosen, delay=5, step=100))
    status = model.engine.status()
    assert [report["Step"] for report in reports] == [100, 200, 250]
    assert reports[-1]["RollingCoverage"] is rolling
    assert (chosen[0].get(), chosen[2].get()) == pytest.approx((status.coverage, status.width))
    scr.progressive_val_score(events, model.clone(), print_every=200)
    assert capsys.readouterr().out.startswith("[200] Coverage: ")


def test_the_moment_drives_a_timed_window():
    start, hour = dt.datetime(2020, 1, 1), dt.timedelta(hours=1)
    events = [({"at": start + i * hour}, 1.0) for i in range(100)]
    model = scr.ConformalRegressor(Echo(), window=sc.Timed(24 * hour))
    scr.progressive_val_score(events, model, moment="at", delay=2 * hour)
    status = model.engine.status()
    assert (status.n_scores, status.out_of_order) == (25, 0)


def test_the_wrong_model_or_metric_is_refused():
    with pytest.raises(ValueError, match="must end in ConformalRegressor"):
        scr.progressive_val_score(line(5), linear())
    with pytest.raises(ValueError, match="SetSize does not work with"):
        scr.progressive_val_score(line(5), scr.ConformalRegressor(linear()), scr.SetSize())
