"""A mistyped date is set aside, and a real gap is followed."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import view_of
from tests.traffic import DAY, START, YEAR, by_calls, by_lines, by_tables, counts

HOUR = 3600
IN_2205, IN_9999 = (dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp() for year in (2205, 9999))
WAYS = pytest.mark.parametrize("way", [by_calls, by_tables, by_lines])


def hourly(count, start=START, delay=0):
    ys = np.random.default_rng(start).normal(size=count).tolist()
    return [
        {"id": None, "group": "a", "y_pred": 0.0, "y": y, "time": start + HOUR * hour}
        | ({"label_time": start + HOUR * (hour + delay)} if delay else {})
        for hour, y in enumerate(ys)
    ]


def new_engine():
    return sc.Engine(window=sc.Timed(DAY), max_age=DAY, alpha=0.25)


@WAYS
@pytest.mark.parametrize("delay", [0, 5])
@pytest.mark.parametrize(("time", "year"), [(IN_2205, 2205), (START + YEAR + 9 * DAY, 2026)])
def test_the_rest_are_as_without_a_stray(time, year, delay, way, caplog):
    events, engine, clean = hourly(600, delay=delay), new_engine(), new_engine()
    stray = hourly(1, int(time), delay)
    answers = way(engine, events[:200] + stray + events[200:])
    assert answers[:200] + answers[201:] == way(clean, events)
    names = "labels", "n_scores", "pending", "expired", "out_of_order", "last_used"
    assert counts(engine, *names) == counts(clean, *names)
    assert counts(engine, "stray_times", "n_scores") == (1, 23 if delay else 24)
    [named] = [message for message in caplog.messages if "Set aside" in message]
    assert str(float(time)) in named or f"{year}-01" in named


def by_the_minute(count, leads):
    """Return events a minute apart, with some moved ahead by the seconds in `leads`."""
    return [
        event | {"time": START + 60 * minute + leads.get(minute, 0)}
        for minute, event in enumerate(hourly(count))
    ]


@pytest.mark.parametrize("way", [by_calls, by_lines])
@pytest.mark.parametrize(
    "leads",
    [
        {0: 20 * DAY},
        {5: 20 * DAY},
        {200: 20 * DAY},
        {200: 5 * HOUR},
        {200: 20 * DAY, 201: 20 * DAY, 202: 25 * DAY},
        {200: 20 * DAY, 204: 10 * DAY},
    ],
)
def test_the_clock_comes_back_from_a_stray_that_is_no_leap(leads, way, caplog):
    events, engine = by_the_minute(330, leads), sc.Engine(window=sc.Timed(HOUR))
    way(engine, events[:207])
    engine = sc.Engine.from_bytes(engine.to_bytes())
    way(engine, events[207:])
    assert view_of(engine).window("a").tolist() == [event["y"] for event in events[-60:]]
    assert counts(engine, "labels", "last_used") == (330, events[-1]["time"])
    assert caplog.text.count("Set the clock back") == 1
    by_calls(engine, hourly(1, START + 40 * DAY) + hourly(1, START + 6 * HOUR))
    assert counts(engine, "stray_times") == (1,)  # so the stray has not lengthened the reach


def test_the_clock_comes_back_from_a_stray_that_a_table_sorted_last():
    events, engine = (
        by_the_minute(300, {50: 20 * DAY, 90: 9 * DAY}),
        sc.Engine(window=sc.Timed(HOUR)),
    )
    for part in events[:200], events[200:]:
        engine.process(pa.Table.from_pylist(part).drop_columns("id"))
    assert counts(engine, "n_scores", "last_used") == (60, events[-1]["time"])


@pytest.mark.parametrize("kind", ["gap", "stragglers", "replay", "shuffled", "slow source"])
def test_gaps_and_disorder_do_not_set_the_clock_back(kind, caplog):
    rng, hours = np.random.default_rng(0), np.arange(1000.0)
    after_gap = hours + 480 * (hours >= 500)
    times = {
        "gap": after_gap,
        "stragglers": after_gap[np.argsort(hours + 12 * rng.random(1000))],
        "replay": np.r_[hours, hours],
        "shuffled": rng.permutation(hours),
        "slow source": hours - 3 * (hours % 2),
    }[kind]
    engine = sc.Engine()
    for time in START + HOUR * times:
        engine.step(0.0, 1.0, time=time)
    assert engine.status().last_used == START + HOUR * times.max()
    assert "Set the clock back" not in caplog.text


def test_a_stray_is_refuted_after_a_restart_too():
    events, engine = hourly(200), new_engine()
    by_calls(engine, events[:100] + hourly(1, int(IN_2205)))
    engine = sc.Engine.from_bytes(engine.to_bytes())
    by_calls(engine, events[100:])
    assert counts(engine, "labels", "n_scores", "stray_times", "pending") == (200, 24, 1, 0)


@pytest.mark.parametrize("time", [IN_2205, START + YEAR])
def test_labels_that_have_no_time_do_not_share_a_strays_fate(time):
    engine = new_engine()
    by_calls(engine, hourly(100))
    for id in range(5):
        engine.predict(0.0, id=id, time=START + 100 * HOUR)
    engine.predict(0.0, time=time)
    for id in range(5):
        engine.observe(id, 1.0)
    engine.step(0.0, 1.0)
    engine.predict(0.0, time=START + 101 * HOUR)
    assert counts(engine, "labels", "stray_times", "pending") == (106, 1, 0)


def test_a_label_time_in_9999_is_not_flushed(caplog):
    events, engine = hourly(200, delay=5), sc.Engine(window=sc.Timed(DAY))
    events[50]["label_time"] = IN_9999
    for event in events:
        event["label_time"] = dt.datetime.fromtimestamp(event["label_time"], dt.UTC)
    engine.process(pa.Table.from_pylist(events).drop_columns("id"))
    engine.flush()
    assert counts(engine, "labels", "pending", "stray_times") == (199, 0, 1)
    assert engine.status().last_used == START + 204 * HOUR
    assert str(IN_9999) in caplog.text


@pytest.mark.parametrize("days", [45, 900])
def test_a_lone_label_that_is_due_far_ahead_is_flushed_and_leaves_the_clock_alone(days):
    events, engine = hourly(400, delay=1), sc.Engine(window=sc.Timed(DAY))
    events[50]["label_time"] += days * DAY
    by_tables(engine, events[:200])
    engine.flush()
    assert counts(engine, "labels", "pending", "stray_times") == (200, 0, 0)
    assert counts(engine, "n_scores", "last_used") == (25, START + 200 * HOUR)
    by_tables(engine, events[200:])
    assert counts(engine, "n_scores", "out_of_order") == (23, 0)


def test_label_times_a_year_late_do_not_stick_the_clock_when_flushed():
    events, engine = hourly(400, delay=1), sc.Engine(window=sc.Timed(DAY))
    for event in events[50:52]:
        event["label_time"] += YEAR
    by_tables(engine, events[:200])
    engine.flush()
    by_tables(engine, events[200:])
    assert counts(engine, "n_scores", "last_used") == (23, START + 398 * HOUR)


@WAYS
def test_a_real_gap_of_a_year(way):
    engine, later = new_engine(), hourly(100, START + YEAR)
    answers = way(engine, hourly(100) + later)
    assert [ends for ends, _ in answers[101:]] == [e for e, _ in way(new_engine(), later)[1:]]
    assert counts(engine, "labels", "n_scores", "stray_times") == (200, 24, 0)


@pytest.mark.parametrize("step", [31 * DAY, YEAR])
def test_a_slow_stream_has_no_strays(step):
    engine = sc.Engine()
    for turn in range(40):
        engine.step(0.0, 1.0, time=turn * step)
    assert counts(engine, "labels", "stray_times") == (40, 0)


def test_a_stream_that_starts_with_a_stray_sets_its_clock_back():
    engine = new_engine()
    by_calls(engine, hourly(1, int(IN_2205)) + hourly(100))
    assert view_of(engine).window("a").tolist() == [event["y"] for event in hourly(100)[-24:]]
