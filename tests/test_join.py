"""Labels that come late, twice, early or never."""

import datetime as dt
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stream_conformal as sc


def counts(engine):
    status = engine.status()
    names = ["labels", "pending", "skipped", "expired", "repeated_ids", "repeated_labels"]
    names += ["late_labels", "early_labels", "waiting_labels", "unknown_ids", "out_of_order"]
    return {name: getattr(status, name) for name in names if getattr(status, name)}


def test_a_label_is_judged_against_the_interval_that_was_issued():
    engine = sc.Engine(alpha=0.5, window=1)
    engine.step(0.0, 1.0)
    engine.predict(0.0, id="slow")
    engine.step(0.0, 100.0)
    assert engine.observe("slow", 5.0) is False
    assert engine.predict(0.0).upper == pytest.approx(5)


def test_a_repeated_label_is_ignored():
    engine = sc.Engine()
    engine.predict(0.0, id=1)
    assert [engine.observe(1, 2.0), engine.observe(1, 3.0)] == [True, None]
    engine.predict(0.5, id=1)  # and is not kept for a later use of the id
    assert counts(engine) == {"labels": 1, "pending": 1, "repeated_labels": 1, "repeated_ids": 1}


def test_a_repeated_id_replaces_the_outstanding_prediction():
    engine = sc.Engine(alpha=0.5)
    engine.predict(0.0, id=1, group="a")
    engine.predict(10.0, id=1, group="a")
    assert engine.status("a").pending == 1
    engine.observe(1, 12.0)
    assert engine.predict(0.0, group="a").upper == pytest.approx(2)
    assert counts(engine) == {"labels": 1, "repeated_ids": 1}


def test_a_label_that_overtakes_its_prediction_waits_and_cannot_shape_it():
    engine = sc.Engine(alpha=0.5)
    assert engine.observe("x", 3.0) is None
    assert counts(engine) == {"waiting_labels": 1}
    assert engine.predict(1.0, id="x").width == math.inf
    assert engine.predict(0.0).upper == pytest.approx(2)
    assert counts(engine) == {"labels": 1, "early_labels": 1}


def test_past_the_limit_a_sample_is_kept_and_the_user_is_told_once(caplog):
    engine = sc.Engine(max_pending=300)
    for id in range(1000):
        engine.predict(0.0, id=id, group="a")
    kept = engine.status().pending
    assert 150 < kept <= 300
    assert sum(engine.observe(id, 1.0) is True for id in range(1000)) == kept
    assert counts(engine) == {"labels": kept, "expired": 1000 - kept, "late_labels": 1000 - kept}
    assert engine.status("a").expired == 1000 - kept
    assert caplog.text.count("fair sample") == 1


def test_predictions_expire_by_age():
    engine = sc.Engine(max_age=dt.timedelta(seconds=10))
    with pytest.raises(ValueError, match="time"):
        engine.predict(0.0, id="a")
    engine.predict(0.0, id="a", time=0)
    engine.predict(0.0, id="b", time=1)
    assert [engine.observe(id, 1.0, time=11) for id in "ab"] == [None, True]
    assert counts(engine) == {"labels": 1, "expired": 1, "late_labels": 1}


def test_a_bad_label_leaves_its_prediction_outstanding_and_a_missing_one_does_not():
    engine = sc.Engine()
    engine.predict(0.0, id=1)
    for id, y in (1, math.inf), (1, "text"), (None, 1.0), ([1], 1.0):
        with pytest.raises(ValueError, match=r"^(y|id) must"):
            engine.observe(id, y)
    assert counts(engine) == {"pending": 1}
    assert engine.observe(1, math.nan) is None
    assert counts(engine) == {"skipped": 1}


def test_an_event_from_the_past_is_handled_at_the_present_and_counted():
    engine = sc.Engine(window=sc.Timed(10))
    engine.step(0.0, 1.0, time=100)
    engine.step(0.0, 2.0, time=50)
    assert counts(engine) == {"labels": 2, "out_of_order": 1}
    engine.step(0.0, 1.0, time=109, group="other")
    assert engine.status(None).n_scores == 2
    engine.step(0.0, 1.0, time=110, group="other")
    assert engine.status(None).n_scores == 0


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(0, 3)), max_size=60))
def test_every_label_is_accounted_for(events):
    engine, now = sc.Engine(max_pending=3, max_age=8), 0
    for is_label, id, gap in events:
        now += gap
        if is_label:
            engine.observe(id, 1.0, time=now)
        else:
            engine.predict(0.0, id=id, group=id % 2, time=now)
    s = engine.status()
    outcomes = s.labels + s.repeated_labels + s.late_labels + s.waiting_labels + s.unknown_ids
    assert outcomes == sum(is_label for is_label, _, _ in events)


def test_groups_are_limited_and_idle_ones_can_go():
    engine = sc.Engine(max_groups=3)
    engine.step(0.0, 1.0, group="idle", time=0)
    engine.predict(0.0, id=1, group="waiting", time=0)
    engine.step(0.0, 1.0, group="busy", time=100)
    with pytest.raises(ValueError, match="max_groups=3"):
        engine.step(0.0, 1.0, group="new", time=100)
    assert engine.expire_groups(idle=50) == 1
    engine.step(0.0, 1.0, group="new", time=100)
    assert {status.group: status.labels for status in engine.statuses()} == {
        "waiting": 0,
        "busy": 1,
        "new": 1,
    }
    assert (engine.status().labels, engine.status().idle_groups) == (3, 1)
