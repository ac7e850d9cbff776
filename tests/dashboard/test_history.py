import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.dashboard import charts
from stream_conformal.dashboard.bins import MOST_BINS
from stream_conformal.dashboard.history import History
from stream_conformal.engine.engine import ALL


def assert_sums_up(stretch, answers):
    """Each bin must equal the plain figures of the rows that it stands for."""
    y, lower, upper = (answers[name].to_numpy() for name in ("y", "lower", "upper"))
    assert stretch.bins["start"].tolist() == list(range(0, len(y), stretch.size))
    for bin in stretch.bins:
        rows = np.arange(len(y))[int(bin["start"]) :][: stretch.size]
        bounded = rows[np.isfinite(upper[rows])]
        offsets = y[bounded] - (lower[bounded] + upper[bounded]) / 2
        assert bin["count"] == len(rows)
        assert bin["misses"] == np.sum((y[rows] < lower[rows]) | (y[rows] > upper[rows]))
        assert bin["y"] == y[rows[-1]]
        assert bin["total_width"] == pytest.approx(np.sum(upper[bounded] - lower[bounded]))
        assert bin["high"] == pytest.approx(offsets.max(initial=-np.inf))
        assert bin["low"] == pytest.approx(offsets.min(initial=np.inf))


@pytest.mark.parametrize("pool", [2**10, 2**16])
def test_bins_agree_with_the_answers_however_small_the_pool(feed, pool):
    engine, random = sc.Engine(), np.random.default_rng(1)
    history, pieces = History(engine, 10_000, pool), []
    for size in random.integers(1, 4000, 12):
        pieces.append(feed(engine, size, group=random.zipf(1.5, size) % 40))
        history.collect()
    answers = pa.concat_tables(pieces)
    assert MOST_BINS / 2 <= len(history.thinned(ALL).bins) <= MOST_BINS
    assert_sums_up(history.thinned(ALL), answers)
    for group in (1, 2, 39):
        own = answers.filter(answers["group"].to_numpy() == group)
        assert_sums_up(history.thinned(group), own)
        assert_sums_up(history.thinned(group, 7), own)
        assert history.latest(group, 20).bins["y"].tolist() == own["y"].to_pylist()[-20:]


def test_thinning_keeps_a_spike_and_every_alarm(feed):
    engine = sc.Engine()
    history = History(engine, 2**18)
    feed(engine, 70_001)
    engine.step(0.0, -4000.0)
    for scale in (5, 1, 5, 1):
        feed(engine, 20_000, scale)
    history.collect()
    stretch, alarms = history.thinned(ALL), engine.status().alarms
    assert stretch.bins["low"][70_001 // stretch.size] == -4000
    assert len(alarms) >= 4
    marked = np.repeat(np.arange(len(stretch.bins)), stretch.bins["alarms"].astype(int))
    assert marked.tolist() == [(alarm.index - 1) // stretch.size for alarm in alarms]


def test_labels_are_numbered_on_from_those_learnt_earlier(feed):
    engine = sc.Engine()
    feed(engine, 300, group=["a", "a", "b"] * 100)
    history = History(engine, 100)
    feed(engine, 3, group=["a", "b", "c"])
    history.collect()
    assert [history.thinned(group).before for group in (ALL, "a", "b", "c")] == [300, 200, 100, 0]


def test_labels_that_come_too_fast_are_counted(feed):
    engine = sc.Engine()
    history = History(engine, 100)
    feed(engine, 250)
    history.collect()
    assert history.lost == 150
    assert history.latest(ALL, 300).bins["start"].tolist() == list(range(150, 250))


def test_room_is_made_for_a_backlog_that_arrives_at_once(feed):
    engine = sc.Engine()
    history = History(engine, 100)
    for _ in range(10):
        history.make_room(90)
        feed(engine, 90, time=np.zeros(90), label_time=np.ones(90))
    engine.flush()
    history.collect()
    assert (history.lost, history.thinned(ALL).bins["count"].sum()) == (0, 900)


def test_a_dropped_group_leaves_nothing_to_the_one_that_takes_its_place():
    engine = sc.Engine()
    history = History(engine, 100, pool=2**10)
    for day in range(300):  # more groups than this pool has series
        engine.step(0.0, day, group=f"day {day}", time=day)
        history.collect()
        engine.expire_groups(1.5)
    history.collect()
    assert history.thinned("day 299").bins["y"].tolist() == [299]
    assert history.latest("day 299", 9).bins["y"].tolist() == [299]
    assert not len(history.thinned("day 0").bins)
    assert history.thinned(ALL).bins["count"].sum() == 300


def test_groups_past_the_limit_still_count_in_the_whole(feed):
    engine = sc.Engine()
    history = History(engine, 2000, pool=2**10)
    feed(engine, 2000, group=np.arange(2000) % 500)
    history.collect()
    assert history.thinned(ALL).bins["count"].sum() == 2000
    assert [history.thinned(group).bins["count"].sum() for group in (0, 499)] == [4, 0]


def test_healthy_coverage_stays_in_the_range_of_chance(feed):
    """Independent errors. Each run has about 150 windows that do not overlap, so the
    share of 20 runs has a standard error near 0.004. The range is cautious for a sliding window,
    which corrects itself, so the share may be above 95% but must be well short of all."""
    inside = []
    for _ in range(20):
        engine = sc.Engine()
        history = History(engine, 40_000)
        feed(engine, 40_000)
        history.collect()
        coverage, low, high = charts.rolling_coverage(history.thinned(ALL).bins, 2, engine.status())
        inside.append(np.mean((low <= coverage) & (coverage <= high)))
    assert 0.95 - 3 * 0.004 < np.mean(inside) < 0.985
