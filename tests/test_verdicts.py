"""A verdict is never green over a failure, and says whether it is of now or of the period."""

import tracemalloc
import warnings

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.cli.summary import Summary
from stream_conformal.files.problems import Faults
from stream_conformal.formulas.shortfall import bad_stretches


def log(scales, seed=0, **columns):
    y_pred, errors = np.random.default_rng(seed).normal(size=(2, len(scales)))
    return pa.table({"y_pred": y_pred, "y": y_pred + errors * scales, **columns})


def fed(rows, **options):
    engine = sc.Engine(**options)
    engine.process(rows, group="g" if "g" in rows.column_names else ())
    return engine


def summary(engine):
    return Summary(engine, engine.status().labels, Faults(0, 0, 0, []), None, None).as_text()


def test_a_healthy_stream_is_calibrated_now_and_held():
    status = fed(log(np.ones(20_000))).status()
    assert (status.level, status.advice, status.stretches) == ("ok", "", [])
    assert status.period_verdict.startswith("Coverage held: it was")


def test_a_bad_day_long_ago_is_in_the_verdict_on_the_period():
    scales = np.repeat([1, 8, 1], [100 * 96, 96, 200 * 96])
    engine = fed(log(scales, time=np.arange(len(scales)) * 900))
    status = engine.status()
    assert (status.level, status.state) == ("ok", "ok")
    assert "The last alert has ended" in status.verdict
    [stretch] = status.stretches
    assert (stretch.start, stretch.end, stretch.labels) == (100 * 86_400, 101 * 86_400, 96)
    assert stretch.covered < 35
    assert "but not at all times" in status.period_verdict
    assert str(stretch) in summary(engine)
    assert "no harm" not in summary(engine)


@pytest.mark.parametrize("times", ["row numbers", "one moment", "only later", "long ago"])
def test_a_bad_stretch_shows_however_the_times_fall(times):
    scales, rows = np.repeat([1, 8, 1], [20_000, 150, 19_850]), np.arange(40_000)
    given = {"row numbers": rows, "one moment": rows * 0 + 1.7e9, "long ago": rows * 2}
    engine = fed(log(scales, **{"time": given[times]} if times in given else {}))
    if times in ("only later", "long ago"):
        engine.process(log(np.ones(2000), 1, time=80_000 + np.arange(2000) * 3000))
    status = sc.Engine.from_bytes(engine.to_bytes()).status()
    [stretch] = status.stretches
    unit = 2 if times == "long ago" else 1
    assert (stretch.start, stretch.end) == (20_000 * unit, 20_150 * unit)
    assert (stretch.labels, stretch.covered < 50) == (150, True)
    assert "but not at all times" in status.period_verdict


def test_the_worst_runs_are_kept_among_many():
    scales = np.ones(60_000)
    for start, length in zip(
        range(5000, 60_000, 10_000), [100, 300, 100, 200, 250, 100], strict=True
    ):
        scales[start : start + length] = 50
    status = fed(log(scales, time=np.full(60_000, 1.7e9)), window=5000).status()
    starts = [stretch.start for stretch in status.stretches]
    assert starts == pytest.approx([15_000, 45_000, 35_000], abs=100)


def test_independent_misses_seldom_make_a_stretch():
    # Each history has a chance of at most e**-9, so two in 2,000 would be a surprise.
    rng, labels = np.random.default_rng(0), np.full(300, 20)
    found = [bad_stretches(labels, missed, 0.1, 3) for missed in rng.binomial(20, 0.1, (2000, 300))]
    assert sum(map(bool, found)) <= 1


def test_stretches_are_apart_and_worst_first():
    missed = np.array([10, 50, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 90, 80, 10])
    assert bad_stretches(np.full(15, 100), missed, 0.1, 3) == [slice(12, 14), slice(1, 2)]


def test_low_coverage_is_not_green_with_the_monitor_off():
    rows = log(np.repeat([1, 2.5], [1000, 9000]))
    status = fed(rows, monitor=False, window=sc.Fixed(1000)).status()
    assert status.level == "harmed"
    assert status.period_verdict.startswith("Coverage did not hold")
    assert fed(log(np.ones(2000)), monitor=False).status().level == "unwatched"


def test_unbounded_answers_are_not_passed_off_as_coverage():
    groups = np.random.default_rng(0).permutation(np.append(np.arange(15_000) // 5, [0] * 300))
    status = fed(log(np.ones(15_300), g=groups)).status()
    assert (status.state, status.level) == ("ok", "warming_up")
    assert status.period_verdict.startswith("98.1% of intervals were unbounded. The other 296 cov")


def test_one_warm_group_at_the_end_does_not_speak_for_the_rest():
    status = fed(log(np.ones(15_600), g=np.minimum(np.arange(15_600) // 5, 3000))).status()
    assert (status.state, status.level) == ("ok", "warming_up")
    assert "of recent intervals were unbounded" in status.verdict


def test_a_window_that_can_never_give_a_bound_is_said_to_be_too_small():
    with warnings.catch_warnings(action="ignore"):
        status = fed(log(np.ones(2000)), alpha=1e-6, window=1000).status()
    assert status.verdict.startswith("No answer can be bounded")
    assert status.advice == "Use a window of at least 999,999, or a larger alpha."


def test_labels_that_stop_are_not_calibrated():
    engine = fed(log(np.ones(1500), time=np.arange(1500) * 60))
    later = log(np.ones(8900), 1, id=np.arange(8900), time=90_000 + np.arange(8900) * 864)
    engine.process(later.drop_columns("y"))
    status = engine.status()
    assert status.verdict.startswith("Alert: Labels have stopped")
    assert "still open" in status.period_verdict
    assert "feed of labels" in status.advice


def test_dear_predictions_that_are_seldom_covered_are_named():
    rng = np.random.default_rng(0)
    y_pred = rng.lognormal(8, 1, 20_000)
    rows = pa.table({"y_pred": y_pred, "y": y_pred * rng.normal(1, 0.1, 20_000)})
    engine = fed(rows)
    status, [worst, *_] = engine.status(), engine.status().weak_slices
    assert (status.level, worst.column) == ("uneven", "y_pred")
    assert worst.covered < 0.6 * worst.labels
    assert str(worst) in summary(engine)
    assert f"y_pred is {worst.value}" in status.verdict
    assert "switch to method='adaptive'" in status.advice
    assert not fed(rows, method="adaptive").status().weak_slices


def test_a_class_that_is_seldom_covered_is_named():
    rng = np.random.default_rng(0)
    y = rng.choice(["a", "b"], 8000, p=[0.8, 0.2])
    right = rng.beta(np.where(y == "a", 5, 3.5), 2)
    p_a = np.where(y == "a", right, 1 - right)
    rows = pa.table({"p_a": p_a, "p_b": 1 - p_a, "y": y})
    status = fed(rows, score="lac").status()
    assert ("class", "b") in [(each.column, each.value) for each in status.weak_slices]
    assert status.level != "ok"
    weak = fed(rows, score="lac", class_conditional=True).status().weak_slices
    assert "class" not in [each.column for each in weak]


def test_a_slice_is_judged_now_by_its_recent_labels():
    origin = np.random.default_rng(1).choice(["a", "c"], 200_000, p=[0.95, 0.05])

    def with_broken(start, end):
        scales = np.ones(200_000)
        scales[start:end] += 30 * (origin[start:end] == "c")
        engine = sc.Engine()
        engine.process(log(scales, origin=origin), context=["origin"])
        return engine.status()

    lately, long_ago = with_broken(194_000, None), with_broken(0, 100_000)
    assert (lately.weak_slices, lately.recent_weak_slices[0].value) == ([], "c")
    assert lately.level in ("uneven", "alert")
    assert (long_ago.weak_slices[0].value, long_ago.level) == ("c", "ok")


def test_an_idle_group_is_no_part_of_recent_coverage():
    engine = fed(log(np.repeat([1, 20], [2000, 60]), g=["old"] * 2060))
    engine.recalibrate("old")
    engine.process(log(np.ones(50_000), 1, g=["new"] * 50_000), group="g")
    assert engine.status().recent_coverage == engine.status("new").recent_coverage
    assert engine.status().level == "ok"


def test_an_alert_on_all_the_traffic_is_in_each_groups_status():
    engine = fed(log(np.ones(6000), g=["a"] * 6000))
    later = log(np.ones(6000), 1, g=["a"] * 6000, id=np.arange(6000))
    engine.process(later.drop_columns("y"), group="g")
    assert engine.status("a").level == "alert"


def test_a_clock_that_stands_still_holds_back_no_page():
    pages, scales = [], np.tile(np.repeat([1, 8], [9500, 500]), 4)
    fed(log(scales, time=np.full(40_000, 1.7e9)), alert_callback=pages.append)
    assert len(pages) == fed(log(scales)).status().n_alerts >= 4


def test_short_groups_that_break_together_are_one_alert_and_not_a_warm_up():
    scales = np.repeat([1, 2], [85 * 300, 15 * 300])
    status = fed(log(scales, g=np.arange(30_000) % 300)).status()
    assert (status.state, status.n_alerts) == ("warming_up", 1)
    assert status.level in ("alert", "harmed")


def test_shifted_predictions_are_an_alert_before_their_labels():
    engine, rng = fed(log(np.ones(5000))), np.random.default_rng(1)
    engine.process(pa.table({"id": np.arange(5000), "y_pred": rng.normal(1.4, size=5000)}))
    status = engine.status()
    assert status.level == "alert"
    assert any("Predictions have shifted" in str(alert) for alert in status.alerts)


def test_the_worst_group_now_comes_first():
    names = np.tile(["well", "recovered", "mild", "severe"], 4000)
    step = np.arange(16_000) // 4
    scales = np.ones(16_000)
    scales[(names == "recovered") & (step > 1000) & (step < 1500)] = 10
    scales[(names == "mild") & (step > 3500)] = 1.7
    scales[(names == "severe") & (step > 3950)] = 30
    engine = fed(log(scales, g=names), window=sc.Fixed(900))
    assert [status.group for status in engine.statuses()][:2] == ["severe", "mild"]


def test_a_long_log_with_many_changes_gets_one_account():
    scales = np.repeat([1, 3, 1, 3, 1], [3000, 3000, 3000, 3000, 6000])
    text = summary(fed(log(scales)))
    assert "no sign of change" not in text
    assert text.endswith("Switch to --method adaptive, which follows drift.")


def test_the_advice_to_adapt_helps_and_is_not_given_twice():
    rows = log(np.exp(np.arange(6000) / 900))
    split, adaptive = fed(rows).status(), fed(rows, method="adaptive").status()
    assert "method='adaptive'" in split.advice
    assert split.coverage < 0.8 < 0.88 < adaptive.coverage
    said = [str(adaptive), *map(str, adaptive.alarms)]
    assert not any("adaptive" in text or "Recalibrate" in text for text in said)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (10, "a bound needs 9 more labels, and the monitor 118."),
        (30, "answers are bounded, and the monitor needs 98 more labels."),
    ],
)
def test_the_two_warm_ups_are_told_apart(labels, words):
    assert fed(log(np.ones(labels)), alpha=0.05).status().verdict == f"Warming up: {words}"


def test_needless_width_is_said():
    status = fed(log(np.exp(-np.arange(3000) / 500))).status()
    assert "needlessly wide" in status.period_verdict
    assert "adaptive" in status.advice


def test_further_levels_do_not_count_in_recent_coverage():
    log = {"y_pred": np.zeros(5000), "y": np.random.default_rng(0).normal(size=5000)}
    alone, with_levels = sc.Engine(), sc.Engine(alphas=[0.5])
    for engine in alone, with_levels:
        engine.process(log)
    assert with_levels.status().recent_coverage == alone.status().recent_coverage
    assert with_levels.status().level == "ok"


def test_the_status_of_many_groups_copies_none_of_them():
    engine, groups = sc.Engine(), np.arange(50_000)
    log = {"y_pred": groups * 0.0, "y": groups * 1.0, "group": groups}
    engine.process(log, group="group")
    engine.status()
    tracemalloc.start()
    labels, peak = engine.status().labels, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert labels == len(groups)
    assert peak < 30 * len(groups)  # bytes, where a group has over 1,000
