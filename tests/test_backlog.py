"""Backlogs of labels: whole below `max_pending`, and a fair sample past it."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import stream_conformal as sc
from stream_conformal.engine import view_of
from tests.traffic import counts, interleaved

LIMIT, SIZE = 4000, 400_000
UNLIKELY = 1e-4
"""A fair sample fails each statistical check here with about this chance."""


def errors(size=SIZE, seed=0):
    return np.random.default_rng(seed).exponential(size=size)


def until(table, predictions):
    """Split a table before the prediction with this id."""
    row = np.flatnonzero(table["y_pred"].to_numpy() == 0)[predictions]
    return table[:row], table[row:]


def learnt_in_second_half(table, **options):
    """Return the labels learnt once the backlog has settled, those that came, and the shares."""
    engine = sc.Engine(max_pending=LIMIT, window=sc.Expanding(), monitor=False, **options)
    first, second = until(until(table, SIZE - 1)[0], SIZE // 2)
    engine.process(first)
    before, shares = engine.status().labels, []
    for start in range(0, len(second), LIMIT):
        engine.process(second[start : start + LIMIT])
        status = engine.status()
        assert max(status.pending, status.waiting_labels) <= LIMIT
        shares.append(status.share_used)
    came = second["y"].to_numpy()
    return view_of(engine).window(None)[before:], came[came == came], np.mean(shares)


def check_fair(learnt, came, share):
    assert stats.ks_2samp(learnt, came).pvalue > UNLIKELY
    # Four standard errors, and a twentieth since the share is only read now and then.
    assert len(learnt) == pytest.approx(share * len(came), rel=0.05 + 4 / len(learnt) ** 0.5)


def test_labels_that_lag_by_101_000_predictions():
    engine = sc.Engine()
    engine.process(interleaved(errors(200_000), np.full(200_000, 101_000)))
    assert counts(engine, "labels", "expired", "share_used", "state") == (200_000, 0, 1, "ok")


def test_labels_whose_delay_grows_with_the_error():
    ys = errors(600_000)
    table = until(interleaved(ys, 150_000 * ys), 599_999)[0]
    engine, unlimited = sc.Engine(), sc.Engine(max_pending=10**8)
    assert engine.process(table)["upper"] == unlimited.process(table)["upper"]
    assert engine.status() == unlimited.status()
    assert counts(engine, "expired", "harmed", "level") == (0, True, "alert")
    # The errors that arrive now are those below 4, whose 90% point covers 0.9 (1 - e^-4) of all.
    assert 1 - np.exp(-engine.predict(0.0).upper) == pytest.approx(0.8835, abs=0.03)


def test_a_prediction_that_is_waiting_takes_at_most_100_bytes():
    def table(start):
        ids = [f"order-{10**9 + id}" for id in range(start, start + 10_000)]
        return pa.table({"id": ids, "y_pred": np.zeros(10_000)})

    engine, tables, sizes = sc.Engine(), list(map(table, range(0, 200_000, 10_000))), []
    sc.Engine().process(tables[0])
    tracemalloc.start()
    for count, each in enumerate(tables, 1):
        engine.process(each)
        sizes.append(tracemalloc.get_traced_memory()[0] / (10_000 * count))
    tracemalloc.stop()
    assert engine.status().pending == 200_000
    assert 50 < max(sizes[5:]) <= 100


def test_delays_that_depend_on_the_error_give_the_coverage_of_no_limit():
    ys = errors()
    learnt, came, share = learnt_in_second_half(interleaved(ys, 5 * LIMIT * ys))
    check_fair(learnt, came, share)
    assert len(learnt) > 2000
    assert np.mean(came <= np.quantile(learnt, 0.9)) == pytest.approx(
        0.9, abs=4 * 0.3 / len(learnt) ** 0.5
    )


def test_it_learns_every_label_for_ever_when_nine_in_ten_never_come():
    rng = np.random.default_rng(1)
    delays = np.where(rng.random(SIZE) < 0.1, rng.uniform(0, 200, SIZE), np.inf)
    learnt, came, share = learnt_in_second_half(interleaved(errors(), delays))
    assert (share, sorted(learnt)) == (1, sorted(came))


def test_a_constant_lag_far_past_the_limit():
    learnt, came, share = learnt_in_second_half(interleaved(errors(), np.full(SIZE, 20 * LIMIT)))
    check_fair(learnt, came, share)
    assert 0.5 / 20 < share <= 1 / 20


def test_half_prompt_and_half_very_slow():
    ys = errors()
    table = interleaved(ys, np.where(ys < np.log(2), 3, 10 * LIMIT))
    learnt, came, share = learnt_in_second_half(table)
    check_fair(learnt, came, share)
    assert 0.5 / 5 < share <= 1 / 5


def test_labels_far_ahead_of_their_predictions():
    ys = errors()
    table = interleaved(ys, np.where(ys < np.log(2), -3, -10 * LIMIT))
    learnt, _, share = learnt_in_second_half(table)
    check_fair(learnt, ys[SIZE // 2 : -1], share)
    assert share > 0.5 / 5


@pytest.mark.parametrize("with_ids", [False, True])
def test_labels_queued_by_their_time(with_ids):
    ys, times = errors(), np.arange(SIZE)
    dues = times + 5 * LIMIT * ys
    columns = {"y_pred": 0 * ys, "y": ys, "time": times, "label_time": dues}
    learnt, _, share = learnt_in_second_half(
        pa.table(columns | {"id": times} if with_ids else columns)
    )
    check_fair(learnt, ys[(dues >= SIZE // 2) & (dues < SIZE)], share)
    assert len(learnt) > 2000


def test_the_share_returns_to_one_after_a_backlog():
    size, engine = 4 * SIZE, sc.Engine(max_pending=LIMIT)
    table = interleaved(errors(size), np.where(np.arange(size) < 40_000, 20_000, 3))
    during, after = until(table, 40_000)
    engine.process(during)
    assert 0.1 < engine.status().share_used <= 0.2
    engine.process(after[:-10_000])
    before = engine.status()
    engine.process(after[-10_000:])
    assert (before.share_used, engine.status().pending) == (1, 0)
    assert engine.status().labels - before.labels == (after[-10_000:]["y"].to_numpy() > 0).sum()
