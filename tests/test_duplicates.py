"""Events that come twice, ids that are shared or recur, and other untidy names."""

import itertools
import math

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import view_of
from tests.traffic import Cubed, counts

YS = np.random.default_rng(0).normal(size=5000)
ROWS = pa.table({"id": np.arange(5000), "y_pred": np.zeros(5000), "y": YS})


def window(engine, group=None):
    return view_of(engine).window(group).tolist()


@pytest.mark.parametrize("order", [np.repeat, np.tile])
def test_rows_sent_twice(order):
    engine = sc.Engine()
    engine.process(ROWS.take(order(np.arange(5000), 2)))
    assert counts(engine, "labels", "duplicates", "n_alarms", "pending") == (5000, 5000, 0, 0)
    assert window(engine) == YS[-1000:].tolist()


@pytest.mark.parametrize("calls", ["ppoo", "popo"])
def test_pairs_sent_twice(calls):
    engine = sc.Engine()
    for id, y in enumerate(YS):
        for call in calls:
            engine.predict(0.0, id=id) if call == "p" else engine.observe(id, y)
    assert counts(engine, "labels", "duplicates", "n_alarms", "pending") == (5000, 10_000, 0, 0)
    assert counts(engine, "repeated_ids", "repeated_labels") == (5000, 5000)
    assert window(engine) == YS[-1000:].tolist()


@pytest.mark.parametrize(("score", "y_pred"), [("absolute", 0.0), ("lac", {1: 0.6, 2: 0.4})])
def test_a_duplicate_gets_the_first_answer_while_that_is_outstanding(score, y_pred):
    engine = sc.Engine(score=score, alpha=0.5)
    first = engine.predict(y_pred, id="a")
    engine.step(y_pred, 1)
    assert engine.predict(y_pred, id="a") == first != engine.predict(y_pred)


def test_exports_that_overlap():
    engine = sc.Engine()
    engine.process(ROWS[:3000])
    engine = sc.Engine.from_bytes(engine.to_bytes())
    engine.process(ROWS[2500:])
    assert counts(engine, "labels", "duplicates") == (5000, 500)


def test_an_id_that_recurs_with_other_content_loses_no_rows():
    engine = sc.Engine()
    engine.process(ROWS.set_column(0, "id", [np.arange(5000) % 7]))
    assert counts(engine, "labels", "duplicates") == (5000, 0)


@pytest.mark.parametrize("score", ["absolute", Cubed()], ids=["built in", "custom"])
def test_a_label_passes_over_a_replaced_prediction_that_expires_as_it_comes(score):
    engine = sc.Engine(score=score, max_age=10)
    for time in range(3):
        engine.predict(float(time), id="shop", time=4 * time)
    engine.observe("shop", 1.0, time=9)
    engine.observe("shop", 3.0, time=15)
    assert window(engine) == [-1, 1]


@pytest.mark.parametrize("score", ["absolute", Cubed()], ids=["built in", "custom"])
def test_a_pair_sent_again_does_not_cost_a_recurring_id_its_next_label(score):
    engine = sc.Engine(score=score)
    engine.predict(5.0, id="shop")
    for _ in range(2):
        engine.predict(2.0, id="shop")
        engine.observe("shop", 1.0)
    engine.observe("shop", 3.0)
    assert window(engine) == [-1, 1]


def test_an_outcome_and_its_prediction_are_saved_in_one_order():
    saved = []
    for restarts in False, True:
        engine = sc.Engine()
        engine.predict(0.0, id="other", time=0)
        for y_pred in 1.0, 2.0:
            engine.predict(y_pred, id="shop", time=0)
        engine.observe("other", 1.0, time=0)
        if restarts:
            engine = sc.Engine.from_bytes(engine.to_bytes())
        engine.observe("shop", 1.0, time=10**10)
        saved.append(engine.to_bytes())
    assert saved[0] == saved[1]


def test_one_label_answers_the_champion_and_the_challenger():
    engine = sc.Engine()
    for id, y in enumerate(YS[:200]):
        engine.predict(0.0, id=id, group="champion")
        engine.predict(1.0, id=id, group="challenger")
        engine.observe(id, y)
    assert window(engine, "champion") == YS[:200].tolist()
    assert window(engine, "challenger") == (YS[:200] - 1).tolist()
    assert counts(engine, "pending", "repeated_ids") == (0, 0)


def test_a_label_falls_back_to_the_other_spelling_of_its_id():
    engine = sc.Engine()
    for id, y_pred in (17, 1.0), ("17", 2.0), (18, 3.0):
        engine.predict(y_pred, id=id)
    for id in "17", 17, "18":
        engine.observe(id, 0.0)
    assert window(engine) == [-2, -1, -3]


def test_labels_in_flight_at_a_recalibration_count_in_the_figures_only():
    engine = sc.Engine()
    engine.process(ROWS[:500].drop_columns("y"))
    engine.recalibrate()
    engine.process(ROWS[:500].drop_columns("y_pred"))
    assert counts(engine, "labels", "covered", "n_scores", "pending") == (500, 500, 0, 0)
    engine.process(ROWS[500:510])
    assert window(engine) == YS[500:510].tolist()


def test_nan_in_a_tuple_is_one_group():
    engine = sc.Engine()
    for y in YS[:2000]:
        engine.step(0.0, y, group=("a", float("nan")))
    engine.process(
        pa.table({"a": ["a"], "b": [math.nan], "y_pred": [0], "y": [1]}), group=["a", "b"]
    )
    assert (engine.status().groups, engine.status(("a", math.nan)).labels) == (1, 2001)


def test_a_row_whose_label_is_still_to_come_is_pending_and_not_skipped():
    engine = sc.Engine()
    engine.process(pa.table({"id": [1, 2], "y_pred": [0.0, 0.0], "y": [1.0, None]}))
    assert counts(engine, "labels", "pending", "skipped") == (1, 1, 0)


@pytest.mark.parametrize("by_class", [False, True])
def test_a_p_value_reads_a_class_however_it_is_spelt(by_class):
    engine, y_pred = sc.Engine(score="lac", class_conditional=by_class), {0: 0.2, 1: 0.8}
    for _ in range(30):
        engine.step(y_pred, 1)
    assert engine.p_value(y_pred, "1") == engine.p_value(y_pred, 1) == 1


def send(engine, calls, id="shop"):
    """The n-th `p` predicts 10 n, and the n-th `o` is a label 1 above that."""
    turns = {"p": itertools.count(), "o": itertools.count()}
    for call in calls:
        value = 10.0 * next(turns[call])
        engine.predict(value, id=id) if call == "p" else engine.observe(id, value + 1)


@pytest.mark.parametrize("score", ["absolute", Cubed()], ids=["built in", "custom"])
def test_an_id_whose_labels_come_in_batches_is_paired_in_order_after_the_first(score):
    engine = sc.Engine(score=score)
    send(engine, "pppooo" + "pppppooooo" + "po" + "ppoo")
    assert window(engine)[1:] == [1] * 10
    assert counts(engine, "pending", "repeated_labels") == (0, 0)


def test_a_prediction_sent_again_in_the_middle_of_a_batch_of_labels_changes_nothing():
    engine = sc.Engine()
    send(engine, "ppoo" + "ppo")
    engine.predict(30.0, id="shop")
    engine.observe("shop", 31.0)
    assert (window(engine)[1:], engine.status().duplicates) == ([1, 1, 1], 1)


def test_a_corrected_label_turns_an_id_from_revisions_for_one_round_only():
    engine = sc.Engine()
    send(engine, "ppoo")
    for y in 100.0, 200.0, 300.0:
        engine.predict(y - 50, id="shop")
        engine.predict(y - 1, id="shop")
        engine.observe("shop", y)
    assert window(engine)[-2:] == [1, 1]


@pytest.mark.parametrize(
    ("calls", "is_unclear"),
    [("pp" + "op" * 9, True), ("pppooo" * 3, True), ("po" * 9, False), ("pppo", False)],
)
def test_the_user_is_told_once_if_an_id_may_recur_or_be_revised(calls, is_unclear, caplog):
    engine = sc.Engine()
    for id in range(3):
        send(engine, calls, id)
    assert caplog.text.count("put the date in the id") == is_unclear


@pytest.mark.parametrize("is_late", [False, True])
def test_the_user_is_told_once_of_a_challenger_that_comes_after_the_labels(is_late, caplog):
    engine = sc.Engine()
    for id, y in enumerate(YS[:300]):
        engine.predict(0.0, id=id, group="champion")
        engine.observe(id, y)
        if is_late:
            engine.predict(1.0, id=id, group="challenger")
    assert caplog.text.count("have already had their labels") == is_late


def test_a_late_challenger_learns_from_labels_that_it_brings_or_that_come_again(caplog):
    engine = sc.Engine()
    for id, y in enumerate(YS[:300]):
        engine.predict(0.0, id=id, group="champion")
        engine.observe(id, y)
        engine.step(1.0, y, id=id, group="brings")
        engine.predict(1.0, id=id, group="again")
        engine.observe(id, y)
    assert window(engine, "champion") == YS[:300].tolist()
    assert window(engine, "brings") == window(engine, "again") == (YS[:300] - 1).tolist()
    assert "labels" not in caplog.text


def test_many_ids_that_recur_together_are_not_taken_for_a_late_challenger(caplog):
    engine = sc.Engine(monitor=False)
    for day in range(3):
        shops = {"id": np.arange(1000)}
        engine.process(shops | {"y_pred": np.full(1000, float(day))})
        engine.process(shops | {"y": YS[:1000] + day})
    assert (engine.status().labels, "labels" in caplog.text) == (3000, False)
