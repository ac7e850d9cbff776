"""The history's periods hold each label once, at the resolution that is promised."""

import datetime as dt
import pickle

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.kernel import history

HOUR, DAY, START = 3600, 86_400, 1_700_000_000


def log(times, groups=3, seed=0):
    rng = np.random.default_rng(seed)
    count = times if isinstance(times, int) else len(times)
    columns = {"y_pred": np.zeros(count), "y": rng.normal(size=count)}
    columns["group"] = rng.integers(groups, size=count)
    return pa.table(columns if isinstance(times, int) else columns | {"time": times})


def column(table, name):
    return table[name].to_numpy()


@pytest.mark.parametrize("group", [None, 1])
def test_each_period_has_the_figures_of_its_rows(group):
    times = START + np.sort(np.random.default_rng(1).integers(800 * DAY, size=40_000))
    engine = sc.Engine(alpha=0.2)
    rows = engine.process(log(times), group="group")
    found = engine.history() if group is None else engine.history(group)
    if group is not None:
        rows = rows.filter(column(rows, "group") == group)
    start, end, times = column(found, "start"), column(found, "end"), column(rows, "time")
    assert set(end - start) == {HOUR, DAY}
    assert all(start // DAY == (end - 1) // DAY)
    assert all((end - start == HOUR)[start > times[-1] - 30 * DAY])
    period = np.searchsorted(start, times, side="right") - 1
    assert all((period >= 0) & (times < end[period]))

    y, lower, upper = (column(rows, name) for name in ("y", "lower", "upper"))
    bounded = np.isfinite(upper)
    scores = np.where(bounded, upper - lower + 10 * np.maximum(abs(y) - upper, 0), 0)
    for name, each in ("labels", None), ("covered", abs(y) <= upper), ("unbounded", ~bounded):
        assert column(found, name).tolist() == np.bincount(period, each).tolist()
    mean = np.bincount(period, scores) / np.maximum(np.bincount(period, bounded), 1)
    np.testing.assert_allclose(np.nan_to_num(column(found, "interval_score")), mean)
    if group is None:
        assert engine.status().interval_score == pytest.approx(scores[bounded].mean())


def test_without_times_periods_are_runs_of_labels():
    engine = sc.Engine()
    engine.process(log(400_123))
    found = engine.history()
    assert column(found, "labels").tolist() == (column(found, "end") - found["start"]).tolist()
    assert column(found, "labels")[[0, -2, -1]].tolist() == [10_000, 500, 123]
    assert column(found, "labels").sum() == 400_123


@pytest.mark.parametrize("zone", [None, dt.UTC])
def test_times_are_spelt_as_they_came(zone):
    engine = sc.Engine()
    engine.step(0.0, 1.0, time=dt.datetime(2025, 3, 1, 23, 59, tzinfo=zone))
    [row] = engine.history().to_pylist()
    assert (row["end"], row["width"]) == (dt.datetime(2025, 3, 2, tzinfo=zone), None)


def test_an_engine_or_group_with_no_labels_has_no_periods():
    assert len(sc.Engine().history()) == len(sc.Engine().history("unknown")) == 0


def test_one_history_by_events_tables_and_checkpoints():
    rows = log(START + np.arange(3000) * 2000)
    whole, cut = sc.Engine(), sc.Engine()
    whole.process(rows, group="group")
    for row in rows.slice(0, 700).to_pylist():
        cut.step(**row)
    for start in range(700, 3000, 333):
        cut = sc.Engine.from_bytes(cut.to_bytes()) if start % 2 else pickle.loads(pickle.dumps(cut))
        cut.process(rows.slice(start, 333), group="group")
    assert (cut.history(), cut.history(2)) == (whole.history(), whole.history(2))


def test_labels_from_before_the_first_time_or_a_wrong_clock_are_kept():
    engine = sc.Engine()
    engine.process(log(1200))
    engine.step(0.0, 1.0, time=START + 9000 * DAY)
    engine.process(log(START + np.arange(500) * 600))
    found = engine.history()
    assert column(found, "labels").sum() == engine.status().labels > 1690
    assert found.select(["start", "labels"]).to_pylist()[0] == {"start": None, "labels": 1200}
    assert column(found, "start")[1:].min() >= START - DAY
    assert column(found, "end")[1:].max() < START + 5 * DAY


def test_a_dropped_group_keeps_its_history_and_lends_it_to_no_other():
    engine = sc.Engine()
    engine.step(0.0, 1.0, group="old", time=0)
    engine.step(0.0, 1.0, group="kept", time=100)
    assert engine.expire_groups(10) == 1
    engine.step(0.0, 1.0, group="new", time=101)
    assert [engine.history(g)["labels"].to_pylist() for g in ("old", "new")] == [[1], [1]]


def test_classes_count_in_their_group():
    engine = sc.Engine(score="lac", class_conditional=True)
    for label in "abab":
        engine.step({"a": 0.5, "b": 0.5}, label, group="g")
    assert engine.history("g")["labels"].to_pylist() == [4]
    assert "interval_score" not in engine.history().column_names


def test_it_is_bounded_for_many_groups_and_the_engines_own_stays_whole():
    engine, count = sc.Engine(monitor=False), 900_000
    engine.process(log(START + np.arange(count) * 20, groups=3000), group="group")
    kept = engine._state.store.core["history"]
    assert kept["days"]["dropped"] > 0
    for name in ("hours", "days"):
        assert kept[name]["last"] - kept[name]["dropped"] <= history.GROUP_ROWS + 3000
    assert column(engine.history(), "labels").sum() == count
    assert column(engine.history(7), "end").max() > START + count * 20 - 5 * DAY


def test_groups_past_a_periods_room_still_count_for_the_engine():
    count = history.GROUP_ROWS + 50
    rows = log(np.full(count, START)).set_column(2, "group", [np.arange(count)])
    engine = sc.Engine(monitor=False)
    engine.process(rows, group="group")
    engine.step(0.0, 1.0, group=0, time=START + HOUR)
    assert engine.history()["labels"].to_pylist() == [count, 1]
    assert sum(engine.history(0)["labels"].to_pylist()) == 2


def test_alerts_and_harm_show_in_their_periods():
    rows = log(8000)
    rows = rows.set_column(1, "y", [column(rows, "y") * np.repeat([1, 4, 1], [5000, 400, 2600])])
    engine = sc.Engine()
    engine.process(rows)
    found = sc.Engine.from_bytes(engine.to_bytes()).history()
    assert column(found, "alerts").sum() == engine.status().n_alerts > 0
    for name in ("alerts", "harmed"):
        assert column(found, "start")[column(found, name) > 0][0] == 5000
