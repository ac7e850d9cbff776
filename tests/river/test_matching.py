"""Each label is scored against the prediction that was issued for it."""

import collections
import datetime as dt
import math
import tracemalloc

import numpy as np
import pytest
from river import compose, evaluate, feature_extraction, linear_model, metrics, preprocessing

import stream_conformal as sc
from stream_conformal.river import ConformalRegressor
from tests.river.models import Counting, Echo, line, linear, run, scores


def warnings(caplog):
    """Those about matching. Alerts are about the traffic."""
    return [record.message for record in caplog.records if not hasattr(record, "alert")]


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_calls_agrees_with_a_list_of_what_was_issued(seed):
    rng, limit = np.random.default_rng(seed), [7, 100_000][seed % 2]
    model = ConformalRegressor(Counting(), window=sc.Expanding(), max_pending=limit)
    waiting, expected, counts = [], [], collections.Counter()
    made = 0
    for _ in range(600):
        # Labels name any earlier case, or one never seen. tests/river/test_matcher.py has the
        # features that recur.
        value = int(rng.integers(max(0, made - [2, 6, 40][seed % 3]), made + 1))
        if rng.random() < 0.55:
            value, made = made, made + 1
            waiting.append((value, model.predict_one({"a": value})))
            if len(waiting) > limit:
                del waiting[0]
                counts["expired"] += 1
            continue
        issued = next((entry for entry in waiting if entry[0] == value), None)
        if issued:
            waiting.remove(issued)
        counts["unmatched"] += not issued
        expected.append(-(issued[1] if issued else model.regressor.n))
        model.learn_one({"a": value}, 0.0)
    status = model.engine.status()
    assert scores(model) == expected
    assert status.pending == len(waiting)
    assert (status.expired, status.unmatched) == (counts["expired"], counts["unmatched"])


@pytest.mark.parametrize("delay", [1, 2, 40, 1500, "late"])
@pytest.mark.parametrize("layout", ["around", "around with ids", "behind with ids"])
def test_rivers_delayed_evaluation_scores_the_issued_prediction(layout, delay, caplog):
    events = line(2000 if delay == 1500 else 400)
    delay = (lambda x, y: int(50 * abs(x["a"]))) if delay == "late" else delay
    inner = linear_model.LinearRegression() if "behind" in layout else linear()
    wrapper = ConformalRegressor(inner, window=sc.Expanding())
    model = preprocessing.StandardScaler() | wrapper if "behind" in layout else wrapper
    if "ids" in layout:
        events = [(x, y, {"id": i}) for i, (x, y) in enumerate(events)]
    error = evaluate.progressive_val_score(events, model, metrics.MAE(), delay=delay)
    status = wrapper.engine.status()
    assert np.abs(scores(wrapper)).mean() == pytest.approx(error.get(), rel=1e-12)
    assert (status.labels, status.unmatched, status.pending) == (len(events), 0, 0)
    assert not warnings(caplog)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"a": 1, "b": "x"}, {"b": "x", "a": np.float64(1)}),
        ({"a": float("nan")}, {"a": float("nan")}),
        ({"a": np.arange(3.0)}, {"a": np.arange(3.0)}),
        ({"a": [1, {"b": {2, 3}}]}, {"a": [1, {"b": {3, 2}}]}),
        ({0: dt.date(2020, 1, 1), "z": None}, {"z": None, 0: dt.date(2020, 1, 1)}),
        ("some text", "some text"),
    ],
    ids=str,
)
@pytest.mark.parametrize("in_order", [True, False])
def test_equal_features_match(first, second, in_order):
    model = ConformalRegressor(Counting())
    if not in_order:
        model.predict_one({"other": 1})
    model.predict_one(first)
    model.learn_one(second, 0.0)
    assert model.engine.status().unmatched == 0


@pytest.mark.parametrize(
    ("first", "second"), [(-1, -2), (2**60, 2**60 + 1), (1, "1"), (None, "None")]
)
def test_different_features_do_not(first, second):
    model = ConformalRegressor(Counting())
    model.predict_one({"a": first})
    model.learn_one({"a": second}, 0.0)
    assert model.engine.status().unmatched == 1


def test_a_reused_dict_is_remembered_as_it_was():
    model, x = ConformalRegressor(Echo()), {"p": 1.0}
    model.predict_one(x)
    x["p"] = 2.0
    model.learn_one({"p": 1.0}, 0.0)
    assert model.engine.status().unmatched == 0


def test_a_text_pipeline_can_be_wrapped():
    model = ConformalRegressor(feature_extraction.BagOfWords() | linear_model.LinearRegression())
    run(model, [(f"word{i % 5} again", i % 5) for i in range(40)], delay=2)
    assert (model.engine.status().labels, model.engine.status().unmatched) == (40, 0)


@pytest.mark.parametrize("params", [{}, {"id": "a17"}])
def test_several_forms_of_one_prediction_are_pending_once(params):
    model = ConformalRegressor(Echo(), group="g")
    engine, x = model.engine, {"g": "UA"}
    model.predict_one(x, **params)
    assert engine.status().pending == 1
    model.predict_one(x, with_interval=True, **params)
    model.predict_levels_one(x, [0.5], **params)
    assert [s.pending for s in (engine.status(), engine.status("UA"), *engine.statuses())] == [
        1
    ] * 3
    assert engine.status("AA").pending == 0
    model.learn_one(x, 1.0, **params)
    assert (engine.status().pending, engine.status().repeated_ids) == (0, 0)


@pytest.mark.parametrize("params", [{}, {"id": "a17"}])
def test_the_interval_that_was_given_is_the_one_judged(params):
    model = ConformalRegressor(Counting())
    model.predict_one({}, with_interval=True, **params)
    model.regressor.n = 5.0
    model.predict_one({}, **params)
    model.learn_one({}, 1.0, **params)
    assert scores(model) == [1.0]


def test_equal_features_asked_for_both_ways_stay_apart():
    model = ConformalRegressor(Echo())
    for _ in range(3):
        model.predict_one({})
        model.predict_one({}, with_interval=True)
    assert model.engine.status().pending == 3


def test_equal_features_in_different_groups_stay_apart():
    model = ConformalRegressor(Echo())
    model.predict_one({}, group="A")
    model.learn_one({}, 1.0)
    model.predict_one({}, group="A")
    model.predict_one({}, with_interval=True, group="B")
    model.learn_one({}, 1.0, group="B")
    assert [(s.group, s.labels, s.pending) for s in map(model.engine.status, "AB")] == [
        ("A", 1, 1),
        ("B", 1, 0),
    ]


def test_repeated_early_and_late_ids_are_counted():
    model = ConformalRegressor(Echo(), max_age=10)
    for id, time in zip("abcd", (0, 5, 5, 11), strict=True):
        model.predict_one({}, id=id, time=time)
    for id in ("a", "d", "d", "new", "new"):
        model.learn_one({}, 1.0, id=id)
    s = model.engine.status()
    assert (s.labels, s.late_labels, s.repeated_labels, s.waiting_labels) == (1, 1, 2, 1)
    model.predict_one({}, id="new")
    s = model.engine.status()
    assert (s.labels, s.early_labels, s.unmatched, s.pending) == (2, 1, 0, 2)


@pytest.mark.parametrize("ids", [True, False])
def test_predictions_expire_by_age(ids):
    model = ConformalRegressor(Echo(), max_age=10)
    for time in (0, 5, 11):
        model.predict_one({"t": time}, time=time, **{"id": time} if ids else {})
    assert (model.engine.status().expired, model.engine.status().pending) == (1, 2)


@pytest.mark.parametrize("params", [{}, {"id": 1}])
@pytest.mark.parametrize("bad", [math.inf, "7"])
def test_a_bad_label_changes_nothing(bad, params):
    model = ConformalRegressor(Counting())
    model.predict_one({}, **params)
    before = model.engine.status()
    with pytest.raises(ValueError, match="y must be"):
        model.learn_one({}, bad, **params)
    assert (model.engine.status(), model.regressor.n) == (before, 0)


@pytest.mark.parametrize("scaler", [preprocessing.StandardScaler, preprocessing.MinMaxScaler])
@pytest.mark.parametrize("delay", [2, 20])
def test_late_labels_behind_a_scaler_get_one_warning(scaler, delay, caplog):
    run(scaler() | ConformalRegressor(linear_model.LinearRegression()), line(500), delay)
    [warning] = warnings(caplog)
    assert "id=" in warning
    assert "wrap the whole pipeline" in warning


@pytest.mark.parametrize("scaler", [preprocessing.StandardScaler, preprocessing.MinMaxScaler])
def test_prompt_labels_behind_a_scaler_neither_pile_up_nor_warn(scaler, caplog):
    wrapper, events = ConformalRegressor(linear_model.LinearRegression()), line(2000)
    run(compose.Pipeline(scaler(), wrapper), events)
    status = wrapper.engine.status()
    assert status.unmatched > 0
    assert status.pending <= 100
    assert status.labels == 2000
    assert not warnings(caplog)


@pytest.mark.parametrize("delay", [0, 30, 300])
@pytest.mark.parametrize("habit", ["pretrained", "joined late", "few labels", "extra labels"])
def test_a_healthy_loop_gets_no_warning(habit, delay, caplog):
    model, events = ConformalRegressor(Echo()), line(2500)
    if habit != "joined late":
        model.predict_one({"only": "a trial"})
    start = 400 if habit in ("pretrained", "joined late") else 0
    for x, y in events[: start * (habit == "pretrained")]:
        model.learn_one(x, y)
    for i in range(start, len(events)):
        model.predict_one(events[i][0])
        due = i - delay >= (0 if habit == "joined late" else start)
        if due and (habit != "few labels" or i % 5 == 0):
            model.learn_one(*events[i - delay])
        if habit == "extra labels" and i % 10 == 0:
            model.learn_one({"extra": i}, 0.0)
    assert not warnings(caplog)


def test_a_pretrained_model_whose_live_labels_come_late_does_not_page():
    model, events = ConformalRegressor(Echo()), line(2500)
    for x, y in events[:400]:
        model.learn_one(x, y)
    for i in range(400, 2500):
        model.predict_one(events[i][0])
        if i >= 700:
            model.learn_one(*events[i - 300])
    assert "stopped" not in [alert.kind for alert in model.engine.status().alerts]


def test_matching_resumes_for_a_model_that_joined_a_delayed_stream():
    model, events = ConformalRegressor(Echo()), line(2000)
    for (x, _), earlier in zip(events[300:], events, strict=False):
        model.predict_one(x)
        model.learn_one(*earlier)
    assert model.engine.status().unmatched <= 600
    assert model.engine.status().pending == 300


def test_equal_features_whose_labels_mostly_never_come_do_not_pile_up(caplog):
    model = ConformalRegressor(Counting())
    for i in range(4000):
        model.predict_one({"hour": 3})
        if i % 10 == 0:
            model.learn_one({"hour": 3}, model.regressor.n)
    assert scores(model)[100:] == [0.0] * 300
    assert model.engine.status().pending < 20
    assert not warnings(caplog)


def test_a_model_that_only_predicts_keeps_little_whatever_the_features(caplog):
    model, wide = (
        ConformalRegressor(Echo(), max_pending=1500),
        dict.fromkeys(map(str, range(40)), 0.5),
    )
    model.predict_one({})
    tracemalloc.start()
    sizes = []
    for i in range(4500):
        model.predict_one(wide | {"p": float(i)})
        if i % 1500 == 1499:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] < 1.15 * sizes[1]
    assert sizes[2] < 1500 * 500 + 1_000_000  # a fingerprint each, and the newest kept whole
    assert (model.engine.status().pending, model.engine.status().expired) == (1500, 3001)
    assert not warnings(caplog)
