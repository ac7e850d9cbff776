"""`reconfigure` keeps what still has a meaning, and says what it could not keep."""

import itertools
import math
import threading

import numpy as np
import pytest
from river import dummy, stats

import stream_conformal as sc
from stream_conformal.engine import METHODS
from stream_conformal.river import ConformalRegressor
from tests import traffic


def log(count, seed=0, start=0, scale=1.0):
    rng = np.random.default_rng(seed)
    y_pred = rng.uniform(90, 110, count)
    y = y_pred + scale * (rng.gamma(3, size=count) - 2)
    times = 60 * np.arange(start, start + count)
    return {"y_pred": y_pred, "y": y, "time": times, "g": np.arange(count) % 2}


def fed(count=1500, **options):
    engine = sc.Engine(**options)
    engine.process(log(count), group="g")
    return engine


def answers(engine):
    intervals = (engine.predict(100.0, group=group) for group in (0, 1))
    return [(*each, *itertools.chain(*each.levels.values())) for each in intervals]


@pytest.mark.parametrize(
    ("old", "change"),
    [
        ({}, {"alpha": 0.03}),
        ({}, {"window": 100}),
        ({}, {"window": sc.Expanding()}),
        ({}, {"score": "signed", "y_min": 99.5}),
        ({}, {"side": "lower", "alphas": [0.5, 0.01]}),
        ({"side": "lower", "alphas": [0.5, 0.2]}, {"side": "both", "alphas": [0.2, 0.02]}),
        ({"window": sc.Timed(60_000)}, {"window": sc.Timed(9000), "alphas": [0.5]}),
        ({"method": "pid"}, {"method": "split"}),
        ({}, {"method": "weighted", "alphas": [0.3]}),
        ({}, {"method": "aci", "alphas": [0.3]}),
        ({}, {"monitor": "signed", "arl": 1e9}),
    ],
    ids=str,
)
def test_it_answers_as_an_engine_that_always_had_the_new_settings(old, change):
    engine, always = fed(**old), fed(**old | change)
    history = engine.history().select(["start", "labels", "covered"])
    engine.reconfigure(**change)
    assert engine.settings == always.settings
    assert engine.history().select(["start", "labels", "covered"]) == history
    np.testing.assert_allclose(answers(engine), answers(always), rtol=1e-12)
    for each in engine, always:
        each.process(log(300, 1, 1500), group="g")
    np.testing.assert_allclose(answers(engine), answers(always), rtol=1e-12)
    assert answers(sc.Engine.from_bytes(engine.to_bytes())) == answers(engine)


@pytest.mark.parametrize("monitor", [True, False])
def test_split_becomes_adaptive_with_no_unbounded_answer(monitor):
    engine, later = fed(monitor=monitor), log(600, 1, 1500)
    assert engine.reconfigure(method="adaptive", alphas=[0.5]) == []
    ours, always = (e.process(later, group="g") for e in (engine, fed(method="adaptive")))
    widths = [t["upper"].to_numpy() - t["lower"].to_numpy() for t in (ours, always)]
    np.testing.assert_allclose(widths[0][:20], widths[1][:20], rtol=0.15)
    assert widths[0].mean() == pytest.approx(widths[1].mean(), rel=0.05)
    assert (engine.status().labels, engine.status().levels[0.5].labels) == (2100, 600)


def test_scores_alone_do_not_show_that_labels_are_never_negative():
    engine = fed()
    engine.reconfigure(method="adaptive")
    assert -50.0 in engine.predict(-50.0, group=0)


def test_adaptive_keeps_its_model_through_a_new_level_and_says_when_it_cannot():
    engine = fed(method="adaptive", alphas=[0.5])
    before = engine.predict(100.0, group=0)
    assert engine.reconfigure(alphas=[0.5, 0.02], y_max=500) == []
    after = engine.predict(100.0, group=0)
    assert (after, after.levels[0.5]) == (before, before.levels[0.5])
    assert before.width < after.levels[0.02].width < 2 * before.width
    [lost] = engine.reconfigure(method="split")
    assert lost == "Dropped 1,500 of 1,500 scores, since adaptive keeps them in units of its own."


@pytest.mark.parametrize("score", ["absolute", traffic.Cubed(), "aps"], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_every_outstanding_prediction_is_still_answered(method, score):
    events = traffic.draw(np.random.default_rng(0), 200, score == "aps", True, True, True)
    options = {"score": score, "window": 30, "alpha": 0.25}
    shaped = {"max_error": 0.3} if score == "aps" else {"alphas": [0.5]}
    engine, unchanged = sc.Engine(**options), sc.Engine(**options)
    traffic.by_calls(unchanged, events)
    changes = {"method": method, **shaped}, {"alpha": 0.2, "window": 40}, {"method": "dtaci"}, {}
    for piece, change in zip(np.array_split(events, 4), changes, strict=True):
        traffic.by_calls(engine, piece)
        pending = engine.status().pending
        engine.reconfigure(**change)
        assert engine.status().pending == pending
    counts = "labels", "pending", "duplicates", "skipped", "early_labels"
    assert traffic.counts(engine, *counts) == traffic.counts(unchanged, *counts)
    assert 0.6 < engine.status().coverage < 0.97


@pytest.mark.parametrize("before", [{}, {"probabilities": True}, {"max_error": 0.3}], ids=str)
def test_decisions_are_counted_under_their_own_limit(before):
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 0.5, 9000)
    y = (rng.random(9000) < p) * 1
    engine = sc.Engine(score="lac", **before)
    engine.process({"y_pred": p[:4000], "y": y[:4000]})
    for id in range(4000, 5000):
        engine.predict(p[id], id=id)
    assert len(engine.reconfigure(max_error=0.05)) == ("max_error" in before)
    for id in range(4000, 5000):
        engine.observe(id, y[id])
    decisions = engine.status().decisions
    assert (decisions.labels, decisions.decided) == (1000, 0)
    engine.process({"y_pred": p[5000:], "y": y[5000:]})
    decisions = engine.status().decisions
    assert decisions.labels == 5000
    assert decisions.decided > 1500
    assert decisions.error < 0.05 + 3 * math.sqrt(0.05 * 0.95 / 1500)


@pytest.mark.parametrize("method", ["split", "adaptive"])
@pytest.mark.parametrize("alpha", [0.1, 0.01])
def test_labels_in_flight_are_held_to_the_level_of_their_predictions(method, alpha):
    rng, engine = np.random.default_rng(0), sc.Engine(method=method)
    engine.process({"y_pred": np.zeros(2000), "y": rng.normal(size=2000)})
    for id in range(900):
        engine.predict(0.0, id=id)
    engine.reconfigure(alpha=alpha)
    for id in range(900):
        engine.observe(id, rng.normal())
        engine.step(0.0, rng.normal()) if id > 800 else None
    status = engine.status()
    assert (status.level, status.alerts, status.stretches) == ("ok", [], [])
    assert status.labels == 2999
    assert status.period_verdict.startswith("Coverage held")
    engine.process({"y_pred": np.zeros(200), "y": 5 * rng.normal(size=200)})
    assert engine.status().alerts


def test_late_labels_do_not_upset_the_new_method():
    engine, later = fed(), log(400, 1)
    for id, y_pred in enumerate(later["y_pred"]):
        engine.predict(y_pred, id=id, group=0)
    engine.reconfigure(method="adaptive")
    for id, y in enumerate(later["y"]):
        engine.observe(id, y)
    expected = fed(score="signed").predict(100.0, group=0)
    assert [*engine.predict(100.0, group=0)] == pytest.approx([*expected], abs=0.2 * expected.width)


@pytest.mark.parametrize(("old", "new"), [(0.2, 0.02), (0.02, 0.2)])
def test_the_past_is_judged_by_the_target_of_its_time(old, new):
    engine = fed(8000, alpha=old)
    assert "slices start again" in engine.reconfigure(alpha=new)[0]
    for count, start in (0, 0), (5, 8000), (7995, 8005):
        engine.process(log(count, start, start), group="g")
        status = engine.status()
        assert (status.level, status.stretches, status.alerts) == ("ok", [], [])
        assert status.period_verdict.startswith("Coverage held")
    assert (status.target, status.period_target) == (1 - new, 0.89)


def test_a_looser_level_does_not_hide_a_bad_stretch():
    engine = fed(5000, alpha=0.02, window=sc.Fixed(1000))
    engine.process(log(1000, 1, 5000, scale=1.8), group="g")
    [stretch] = engine.status().stretches
    engine.reconfigure(alpha=0.3)
    [kept] = engine.status().stretches
    assert kept.start == stretch.start
    assert kept.labels >= stretch.labels - 60  # less the hour in which the level changed


def test_turning_the_monitor_off_ends_its_alerts_and_on_again_finds_the_next():
    engine = fed(4000)
    engine.process(log(300, 1, 4000, scale=9), group="g")
    assert engine.status().level == "alert"
    engine.reconfigure(monitor=False)
    assert (engine.status().open_alerts, engine.status().harmed) == ([], False)
    engine.process(log(2500, 2, 4300), group="g")
    engine.reconfigure(monitor=True)
    engine.process(log(4000, 3, 6800), group="g")
    assert engine.status().level == "ok"
    engine.process(log(300, 4, 10_800, scale=9), group="g")
    assert engine.status().level == "alert"


def test_a_new_max_age_counts_from_when_a_prediction_came():
    engine = sc.Engine(max_age=1000)
    for time in 0, 50:
        engine.predict(1.0, id=time, time=time)
    engine.reconfigure(max_age=100)
    assert (engine.observe(0, 1.0, time=120), engine.observe(50, 1.0, time=120)) == (None, True)


def test_a_classifier_changes_its_levels_and_its_score():
    rng = np.random.default_rng(0)
    table = {"y_pred": (p := rng.random(2000)), "y": (rng.random(2000) < p) * 1}
    engine = sc.Engine(score="lac", class_conditional=True)
    always = sc.Engine(score="lac", class_alphas={1: 0.01})
    for each in engine, always:
        each.process(table)
    engine.reconfigure(class_alphas={1: 0.01})
    chances = np.linspace(0, 1, 41).tolist()
    assert [*map(engine.predict, chances)] == [*map(always.predict, chances)]
    assert "they are lac scores" in engine.reconfigure(score="aps")[0]
    assert (engine.status().n_scores, engine.status().labels) == (0, 2000)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"alpha": 2}, "alpha"),
        ({"colour": 1}, "not an option"),
        ({"seed": 1}, "cannot change"),
        ({"score": "lac"}, "start a new engine"),
        ({"score": "relative"}, "start a new engine"),
        ({"max_groups": 1}, "below the 2 groups"),
        ({"alpha": 0.2, "alert_callback": 1}, "callable"),
    ],
)
def test_a_refused_change_changes_nothing(change, cause):
    engine = fed(50)
    before = engine.to_bytes()
    with pytest.raises(ValueError, match=cause):
        engine.reconfigure(**change)
    assert engine.to_bytes() == before


def test_callbacks_traces_and_a_river_wrapper_carry_on():
    pages = []
    model = ConformalRegressor(dummy.StatisticRegressor(stats.Mean()), alert_callback=pages.append)
    trace, ys = model.engine.trace(), np.random.default_rng(0).normal(size=3000)
    for n, y in enumerate((ys * np.where(np.arange(3000) < 2800, 1, 20)).tolist()):
        interval = model.predict_one({}, with_interval=True)
        if n in (500, 1000):
            model.engine.reconfigure(method="adaptive", alphas=[0.5] * (n == 1000))
        model.learn_one({}, y)
    assert (len(trace.read()), model.engine.status().unmatched) == (3000, 0)
    assert interval.levels[0.5].width < interval.width < math.inf
    assert pages[0].kind == "errors"


@pytest.mark.parametrize("y_pred", [0.5, {0: 0.3, 1: 0.7}], ids=["intervals", "sets"])
def test_no_event_is_lost_while_other_threads_feed(y_pred):
    engine = sc.Engine(score="absolute" if y_pred == 0.5 else "lac")
    done, counts = threading.Event(), [0, 0]

    def feed(group):
        while not done.is_set():
            engine.step(y_pred, counts[group] % 2, group=group)
            engine.p_value(y_pred, 1, group=group)
            counts[group] += 1

    feeders = [threading.Thread(target=feed, args=[group]) for group in (0, 1)]
    for feeder in feeders:
        feeder.start()
    try:
        for turn in range(20):
            engine.reconfigure(method=["split", "aci"][turn % 2], window=50 + turn)
    finally:
        done.set()
        for feeder in feeders:
            feeder.join()
    assert engine.status().labels == sum(counts) > 0
