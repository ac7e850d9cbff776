"""Each kind of alert fires, says what it found and ends; and healthy streams stay quiet."""

import datetime as dt
import json
import logging
import re
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import METHODS
from stream_conformal.engine import alerts as history
from tests import traffic


def log(count, *changes, groups=1, seed=0):
    """Each change is a row, a factor on the errors from then on, and a group or None for all."""
    rng, rows = np.random.default_rng(seed), np.arange(count)
    group, errors = rows % groups, rng.normal(size=count)
    for row, factor, which in changes:
        errors[(rows >= row) & (which is None or group == which)] *= factor
    scales = 1000 ** rng.random(groups)[group]
    y_pred = scales * rng.normal(10, 1, size=count)
    return {"y_pred": y_pred, "y": y_pred + scales * errors, "group": group}


def run(columns, **options):
    """Return the alerts as they stand at the end, having checked that each paged once."""
    pages, table = [], pa.table(columns)
    engine = sc.Engine(**{"method": "adaptive", "alert_callback": pages.append} | options)
    is_grouped = "group" in table.column_names and table["group"].to_numpy().any()
    engine.process(table, group="group" if is_grouped else None)
    alerts = engine.status().alerts
    assert [(a.kind, a.start) for a in alerts] == [(page.kind, page.start) for page in pages]
    return alerts


def figure(alert, pattern):
    return float(re.search(pattern, str(alert))[1])


@pytest.mark.parametrize("method", METHODS)
def test_larger_errors_page_once_and_end_with_the_repair(method):
    [alert] = run(log(12_000, (5000, 3, None), (6000, 1 / 3, None)), method=method)
    assert (alert.groups, alert.slice) == ((), None)
    assert alert.kind == "errors" or (alert.kind, method) == ("coverage", "split")
    assert 5000 < alert.start < 5200
    assert 6000 < alert.end < 7500
    assert 2 < figure(alert, r"([\d.]+) times their usual size") < 4


@pytest.mark.parametrize("score", ["signed", "scaled", "relative", "cqr", traffic.Cubed()], ids=str)
def test_every_score_is_watched(score):
    columns = log(5600, (5000, 3, None))
    y_pred = columns["y_pred"]
    width = y_pred.mean() / 10
    inputs = {"y_scale": y_pred, "y_low": y_pred - width, "y_high": y_pred + width}
    [alert] = run(columns | inputs, score=score)
    assert alert.kind == "errors"
    assert alert.start > 5000


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize(("fault", "kind"), [("labels", "errors"), ("model", "frozen")])
def test_a_classifier_is_watched(fault, kind, by_class):
    rng = np.random.default_rng(0)
    p = rng.beta(0.3, 0.3, 6000)
    y = rng.random(6000) < p
    if fault == "labels":
        y[5000:] = rng.random(1000) < 0.5
    else:
        p[5000:], y[5000:] = 0.93, True
    columns = {"p_0": 1 - p, "p_1": p, "y": y * 1}
    alert = run(columns, score="lac", class_conditional=by_class)[0]
    assert alert.kind == kind
    assert 5000 < alert.start < 5300


def test_a_bias_is_given_its_side():
    columns = log(5600)
    columns["y"][5000:] += columns["y_pred"].mean() / 5
    [alert] = run(columns)
    assert "predictions too low" in str(alert)


def test_tenfold_errors_page_within_thirty_labels():
    delays = [run(log(5100, (5003, 10, None), seed=seed))[0].labels - 5003 for seed in range(10)]
    assert 0 < min(delays) <= np.median(delays) <= 30
    assert max(delays) <= 48


def test_a_young_stream_sees_a_gross_fault_as_soon():
    delays = [run(log(1100, (1000, 9, None), seed=seed))[0].labels - 1000 for seed in range(10)]
    assert 0 < min(delays) <= max(delays) <= 48


def test_errors_that_wander_do_not_hide_a_fault():
    for seed in range(5):
        columns, errors = log(5500, seed=seed), np.random.default_rng(seed).normal(size=6000)
        errors = np.convolve(errors, 0.98 ** np.arange(501), "valid")
        errors[5000:] *= 3
        alerts = run(columns | {"y": columns["y_pred"] + errors})
        assert [alert.labels > 5000 for alert in alerts] == [True]


def test_a_fault_shows_in_a_stream_of_mostly_zeros():
    rng = np.random.default_rng(0)
    rain = rng.exponential(size=6001) * np.repeat(rng.random(1001) < 0.08, 6)[:6001]
    y_pred, y = rain[:-1].copy(), rain[1:]
    y_pred[5000:] = (y - 3 * (y - y_pred))[5000:]
    assert [5000 < alert.labels < 5600 for alert in run({"y_pred": y_pred, "y": y})] == [True]


def test_an_open_alert_follows_its_worst_figures_across_a_restart():
    pages, table = [], pa.table(log(9000))
    engine = sc.Engine(method="adaptive", alert_callback=pages.append)
    engine.process(table[:2000])
    engine.process(table[2000:3000].set_column(1, "y", [np.full(1000, np.nan)]))
    engine = sc.Engine.from_bytes(engine.to_bytes())
    engine.process(table[3000:].set_column(1, "y", [np.full(6000, np.nan)]))
    [page], [alert] = pages, engine.status().alerts
    assert figure(page, r"during (\d+)") < 300
    assert 6600 < int(re.search(r"during ([\d,]+)", str(alert))[1].replace(",", "")) <= 7000


def test_worsening_pages_again_and_a_new_normal_ends():
    first, second = run(log(12_000, (5000, 2, None), (6000, 3, None)))
    assert 5000 < first.start < 6000 < second.start < 6300
    assert first.end == second.start
    assert second.end < 9000


def test_low_coverage_pages_though_no_error_is_unusual_and_lasts_until_it_is_mended():
    columns = log(30_000)
    columns["y"][:500] = (columns["y"][:500] + columns["y_pred"][:500]) / 2
    engine, table = sc.Engine(window=sc.Fixed(500)), pa.table(columns)
    covered = engine.process(table[:10_000])["covered"].to_numpy()[500:]
    [alert] = engine.status().alerts
    assert (alert.kind, alert.end) == ("coverage", None)
    # It gives the worst of many spans, each with a deviation of 1.6 points.
    assert 0 < 100 * covered.mean() - figure(alert, r"coverage is ([\d.]+)%") < 6
    engine.recalibrate()
    engine.process(table[10_000:])
    assert [10_000 < each.end < 10_100 for each in engine.status().alerts] == [True]


@pytest.mark.parametrize("method", ["split", "adaptive"])
def test_short_groups_that_break_together_give_one_alert_that_names_the_worst(method):
    [alert] = run(log(30_000, (25_500, 2, None), groups=300), method=method)
    assert (alert.kind, len(alert.groups) >= 3) == ("errors", True)
    [alert] = run(log(27_000, (25_500, 2, None), (25_500, 50, 17), groups=300), method=method)
    assert alert.groups[0] == 17
    assert "worst in groups 17, " in str(alert)


@pytest.mark.parametrize("method", ["split", "adaptive"])
def test_they_give_one_alert_in_a_log_sorted_by_group_too(method):
    columns = log(30_000, (25_500, 2, None), groups=300)
    order = np.argsort(columns["group"], kind="stable")
    [alert] = run({name: values[order] for name, values in columns.items()}, method=method)
    assert (alert.kind, len(alert.groups)) == ("errors", 3)
    assert "grown by the last labels" in str(alert)


@pytest.mark.parametrize("tails", [30, 2])
def test_a_healthy_log_sorted_by_group_is_quiet(tails):
    y_pred, errors = np.random.default_rng(0).standard_t(tails, (2, 400_000))
    assert run({"y_pred": y_pred, "y": y_pred + errors, "group": np.arange(400_000) // 40}) == []


@pytest.mark.parametrize("method", ["split", "adaptive"])
def test_one_sick_group_neither_hides_the_next_nor_lasts_for_ever(method):
    first, second = run(log(60_000, (27_000, 10, 3), (30_000, 30, 7), groups=50), method=method)
    assert [(a.kind, a.groups) for a in (first, second)] == [("group", (3,)), ("group", (7,))]
    assert 27_000 < first.start < 30_000 < second.start < 31_500
    assert None not in (first.end, second.end)
    assert str(second).startswith("Group 7 has broken")


def test_a_group_lists_the_alerts_that_name_it_and_they_end_if_it_is_dropped():
    engine = sc.Engine()
    columns = log(6000, (5000, 30, 7), groups=50) | {"time": np.arange(6000) * 60}
    engine.process(pa.table(columns), group="group")
    [alert] = engine.status(7).alerts
    assert (alert.end, engine.status(8).alerts) == (None, [])
    assert engine.expire_groups(1) == 49
    for _ in range(16):
        engine.step(0.0, 1.0)
    assert engine.status().alerts[0].end is not None


@pytest.mark.parametrize("method", ["split", "adaptive"])
@pytest.mark.parametrize("groups", [1, 10_000])
def test_healthy_streams_stay_within_the_budget(groups, method):
    assert len(run(log(1_000_000, groups=groups), method=method)) <= 1


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize(
    ("factor", "kind"), [(0, "frozen"), (100, "shifted"), (1 / 60, "shifted")], ids=str
)
def test_bad_predictions_page_with_no_labels_and_end(factor, kind, with_ids):
    y_pred = log(8000)["y_pred"]
    y_pred[5000:5400] *= factor
    columns = {"id": np.arange(8000)} if with_ids else {"y": np.full(8000, np.nan)}
    engine = sc.Engine()
    engine.process(pa.table(columns | {"y_pred": y_pred, "time": np.arange(8000) * 60}))
    alert = engine.status().alerts[0]
    assert (alert.kind, alert.labels) == (kind, 0)
    assert 5000 < alert.predictions <= 5300
    assert alert.end > 5400 * 60


def temperatures(count):
    rng, hours = np.random.default_rng(0), np.arange(count)
    return 12 + 10 * np.sin(hours / 300) + 4 * np.sin(hours / 3.8) + rng.normal(size=count)


def test_other_units_page_though_the_predictions_swing_widely_and_do_so_again():
    y_pred = temperatures(12_000)
    for start in 5000, 11_000:
        y_pred[start : start + 300] = 1.8 * y_pred[start : start + 300] + 32
    first, second = run({"y_pred": y_pred, "y": np.full(12_000, np.nan)})
    assert 5000 < first.predictions < 5100 < 11_000 < second.predictions < 11_100
    assert "outside their past range" in str(first)
    assert first.end is not None


def test_predictions_may_leave_their_range_with_the_labels_or_by_a_trend():
    y = temperatures(6001) + 40 * (np.arange(6001) > 5000)
    assert not any("range" in str(alert) for alert in run({"y_pred": y[:-1], "y": y[1:]}))
    trend = np.arange(20_000) + np.random.default_rng(0).normal(size=20_000)
    assert not any("range" in str(a) for a in run({"y_pred": trend, "y": trend * np.nan}))


@pytest.mark.parametrize(("share", "kind"), [(0.0, "stopped"), (0.4, "lost")])
def test_missing_labels_page_and_end_when_they_return(share, kind):
    columns, rows = log(8000), np.arange(8000)
    is_lost = (rows > 1500) & (rows < 4000) & (np.random.default_rng(1).random(8000) >= share)
    columns["y"][is_lost] = np.nan
    [alert] = run(columns | {"time": rows * 60})
    assert alert.kind == kind
    assert 1500 < alert.predictions < 2300
    assert 4000 * 60 < alert.end < 5500 * 60


def test_predictions_alone_show_that_labels_have_stopped():
    engine, columns = sc.Engine(), log(2000)
    engine.process(pa.table(columns)[:1500])
    for y_pred in columns["y_pred"][1500:]:
        engine.predict(y_pred)
    assert [(alert.kind, alert.end) for alert in engine.status().alerts] == [("stopped", None)]


def by_rows(engine, y_pred, y):
    engine.process({"y_pred": y_pred, "y": y})


def by_rows_with_a_few_labels_missing(engine, y_pred, y):
    ids = np.arange(len(y))
    engine.process({"id": ids, "y_pred": y_pred, "y": np.where(ids % 100 == 3, np.nan, y)})


def by_predict_and_observe(engine, y_pred, y):
    for id in range(len(y)):
        engine.predict(y_pred[id], id=id)
        engine.observe(id, y[id])


def warmed(warm_up, delay, count=20_000, lost_from=None):
    """Labels come at once for 2,000 rows, and then by id, so many predictions late."""
    engine, columns = sc.Engine(), log(count + 2000)
    warm_up(engine, columns["y_pred"][:2000], columns["y"][:2000])
    ids, none = np.arange(2000, count + 2000), np.full(count, np.nan)
    y = np.where(ids < (lost_from or np.inf), columns["y"][2000:], np.nan)
    events = {"id": [ids, ids], "y_pred": [columns["y_pred"][2000:], none], "y": [none, y]}
    order = np.argsort(np.append(ids, ids + delay), kind="stable")
    order = order[np.append(none == none, y != y)[order] == 0]
    engine.process(pa.table({name: np.concatenate(both)[order] for name, both in events.items()}))
    return engine.status().alerts


@pytest.mark.parametrize("warm_up", [by_rows, by_rows_with_a_few_labels_missing])
def test_going_live_with_late_labels_is_no_fault_unless_they_never_come(warm_up):
    delays = np.random.default_rng(0).exponential(700, 20_000)
    assert warmed(warm_up, 1000) == warmed(warm_up, delays) == []
    assert warmed(warm_up, np.where(np.arange(20_000) % 5 == 2, 1.5, 1000)) == []
    [alert] = warmed(warm_up, 0.5, lost_from=2000)
    assert (alert.kind, 4000 < alert.predictions < 4500) == ("stopped", True)
    [alert] = warmed(warm_up, 50, lost_from=12_000)
    assert (alert.kind, 12_000 < alert.predictions < 12_400) == ("stopped", True)


def test_prompt_labels_by_id_that_turn_late_page_once_and_the_user_is_told_why(caplog):
    """Until the first late label, this is the same input as labels that have stopped."""
    [alert] = warmed(by_predict_and_observe, 1000)
    assert (alert.kind, alert.end is None) == ("stopped", False)
    assert caplog.text.count("No label has been late before") == 1
    caplog.clear()
    [alert] = warmed(by_predict_and_observe, 50, lost_from=12_000)
    assert (alert.kind, "No label has been late" in caplog.text) == ("stopped", False)


@pytest.mark.parametrize(("max_age", "kinds"), [(None, ["stopped"]), (10 * traffic.DAY, [])])
def test_the_first_late_labels_are_awaited_for_a_day_or_else_for_max_age(max_age, kinds):
    times = np.arange(8000) * 600
    delays = np.where(times < 2000 * 600, 0, 7 * traffic.DAY)
    alerts = run(log(8000) | {"time": times, "label_time": times + delays}, max_age=max_age)
    assert [alert.kind for alert in alerts] == kinds
    assert all(alert.end is not None for alert in alerts)


@pytest.mark.parametrize("row", [0, 5, 15])
@pytest.mark.parametrize("wild", [1e9, -1e300])
def test_a_wild_early_value_does_not_blind_the_alerts(wild, row):
    columns = log(4000)
    columns["y_pred"][row] = wild
    columns["y_pred"][3000:] += 5 * columns["y_pred"][20:].std()
    columns["y"][3000:] = np.nan
    assert run(columns)[0].kind == "shifted"

    columns = log(12_000, (9000, 10, 0), groups=30)
    columns["y"][30 * row] = wild
    [alert] = run(columns)
    assert (alert.kind, alert.groups) == ("group", (0,))


def test_the_verdict_is_not_green_while_the_first_late_labels_are_awaited():
    engine, columns = sc.Engine(), log(2400)
    engine.process(pa.table(columns)[:2000])
    for id, y_pred in enumerate(columns["y_pred"][2000:]):
        engine.predict(y_pred, id=id)
    status = engine.status()
    assert (status.level, status.alerts) == ("warming_up", [])
    assert status.verdict.startswith("Waiting for labels")
    assert 400 - 16 <= status.unanswered <= 400  # they are counted in blocks
    for id, y in enumerate(columns["y"][2000:]):
        engine.observe(id, y)
    assert (engine.status().level, engine.status().unanswered) == ("ok", 0)


def test_labels_that_come_in_batches_have_not_stopped():
    rows = np.arange(20_000)
    assert run(log(20_000) | {"time": rows * 60, "label_time": (rows // 1000 + 1) * 60_000}) == []


def test_labels_from_before_a_recalibration_still_count_as_having_come():
    engine, rows = sc.Engine(), np.arange(10_000)
    table = traffic.interleaved(np.random.default_rng(0).normal(size=10_000), rows * 0 + 2000.0)
    engine.process(table[:12_000])
    engine.recalibrate()
    engine.process(table[12_000:])
    assert engine.status().alerts == []


def test_two_thousand_events_a_second_page_by_the_clock():
    count = 2000 * 600
    bursts = [
        (row + lag, factor, None)
        for row in range(20_000, 900_000, 40_000)
        for lag, factor in ((0, 3), (400, 1 / 3))
    ]
    columns = log(count, *bursts, (1_000_000, 3, None))
    assert len(run(columns, method="split")) > 20
    engine = sc.Engine()
    engine.process(pa.table(columns | {"time": np.arange(count) / 2000}))
    *earlier, last = engine.status().alerts
    assert len(earlier) <= 1
    assert last.kind == "errors"
    assert 500 < last.start < 560


def test_a_page_that_is_due_soon_after_another_waits():
    pages, rows = [], np.arange(16_000)
    table = pa.table(log(16_000, (5000, 3, None), (6000, 10, None)) | {"time": rows * 0.5})
    engine = sc.Engine(alert_callback=pages.append)
    engine.process(table[:6500])
    assert (len(pages), len(engine.status().alerts)) == (1, 2)
    engine.process(table[6500:])
    assert 900 <= (pages[1].labels - pages[0].labels) * 0.5 < 920


def test_duplicates_do_not_feed_the_rules():
    columns = log(3000) | {"id": np.arange(3000)}
    engine, table = sc.Engine(), pa.table(columns)
    engine.process(table)
    engine.process(pa.table({"id": [-1], "y_pred": [1e6], "y": [0.0]}).take([0] * 1000))
    engine.process(pa.table({"id": [-2], "y_pred": [1.0]}).take([0] * 1000))
    engine.process(table.select(["id", "y"]))
    assert (engine.status().duplicates, engine.status().alerts) == (4998, [])


def test_only_alerts_are_warnings(caplog):
    with caplog.at_level(logging.INFO, "stream_conformal"):
        [alert] = run(log(6000, (5000, 3, None)), method="split")
    records = [record for record in caplog.records if record.name == "stream_conformal"]
    [warning] = [record for record in records if record.levelno >= logging.WARNING]
    assert warning.alert.start == alert.start
    assert {"grew", "coverage"} <= {r.alarm.kind for r in records if r is not warning}


def test_no_monitor_means_no_alerts():
    assert run(log(6000, (5000, 10, None)), monitor=False) == []


def test_a_loaded_engine_calls_back_with_its_lock_free():
    seen, table = [], pa.table(log(6000, (5000, 10, None)))

    def page(alert):
        reader = threading.Thread(target=lambda: seen.append(engine.status().alerts[0].start))
        reader.start()
        reader.join(10)
        seen.append(alert.start)

    engine = sc.Engine()
    engine.process(table[:4000])
    engine = sc.Engine.from_bytes(engine.to_bytes(), alert_callback=page)
    engine.process(table[4000:])
    assert seen == [5008, 5008] or seen == [5024, 5024]


def test_an_alert_is_frozen_and_spells_its_times_as_the_events_did():
    times = np.datetime64("2025-01-01", "s") + np.arange(5100) * 60
    engine = sc.Engine()
    engine.process(pa.table(log(5100, (5000, 10, None)) | {"time": times}))
    [alert] = engine.status().alerts
    assert alert.start == dt.datetime(2025, 1, 1) + dt.timedelta(minutes=alert.labels - 1)
    [plain] = json.loads(json.dumps(engine.status().to_dict()))["alerts"]
    assert (plain["start"], plain["message"]) == (alert.start.isoformat(), str(alert))
    with pytest.raises(AttributeError):
        alert.end = 0


def test_past_alerts_are_bounded_and_one_that_lasts_is_kept(monkeypatch):
    monkeypatch.setattr(history, "HISTORY", 3)
    columns, rows = log(70_000), np.arange(70_000)
    columns["y"][1500:] = np.nan
    columns["y_pred"][(rows > 5000) & (rows % 12_000 < 300)] = 0
    engine = sc.Engine()
    engine.process(pa.table(columns))
    alerts = engine.status().alerts
    assert (len(alerts), alerts[0].kind, alerts[0].end) == (3, "stopped", None)
    assert alerts[-1].predictions > 60_000


def test_a_state_from_before_alerts_starts_them_afresh():
    engine = sc.Engine.load(Path(__file__).parent / "saved/version-1/split.state")
    assert engine.status().alerts == []
    engine.process(pa.table(log(5100, (5000, 10, None))))
    assert engine.status().alerts[-1].labels > 5000


def test_a_state_of_version_2_keeps_its_past_and_raises_no_false_alert():
    """It was saved after the first 6,000 of these rows, 250 of which had far larger errors."""
    engine = sc.Engine.load(Path(__file__).parent / "saved/alerts-2.state")
    table = pa.table(
        log(40_000, (2000, 8, None), (2250, 1 / 8, None), (39_900, 10, None), groups=3)
    )
    [earlier], stretches = engine.status().alerts, engine.status().stretches
    assert engine.history()["labels"].to_pylist() == [500] * 12
    assert [(each.start, each.end) for each in stretches] == [(2000, 2500)]
    timed = table.append_column("time", [np.arange(40_000) * 60])
    engine.process(timed[6000:39_900], group="group")
    assert (engine.status().alerts, engine.status().stretches) == ([earlier], stretches)
    engine.process(timed[39_900:], group="group")
    assert engine.status().alerts[-1].labels > 39_900


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("rows_at_once", [333, 3450, 9000])
def test_a_model_that_returns_nulls_for_half_its_cases_pages_once(timed, rows_at_once):
    rng, n, pages = np.random.default_rng(0), np.arange(9000), []
    y_pred = np.where((n >= 3000) & (n < 5000) & (n % 2 == 1), np.nan, rng.normal(size=len(n)))
    log = {"y_pred": y_pred, "y": np.nan_to_num(y_pred) + rng.normal(size=len(n))}
    engine, levels = sc.Engine(alert_callback=pages.append), set()
    for batch in pa.table(log | {"time": n} if timed else log).to_batches(rows_at_once):
        engine.process(batch, on_bad_row=lambda *_: None)
        engine = sc.Engine.from_bytes(engine.to_bytes(), alert_callback=pages.append)
        levels.add(engine.status().level)
    [alert] = engine.status().alerts
    # Each pair of rows adds 8 towards 1,800, and then each good row takes 1 away.
    expected = (3448, 6799) if timed else (3225, 5800)
    assert (alert.kind, alert.start, alert.end, len(pages)) == ("refused", *expected, 1)
    assert (alert.labels, alert.predictions) == (3225, 3225)
    seen = {333: {"ok", "alert", "warming_up"}, 3450: {"ok", "alert"}, 9000: {"ok"}}
    assert levels - {"broken"} == seen[rows_at_once]
    assert "in doubt" in engine.status().period_verdict
    assert "rows were refused" in engine.status().advice
    assert "classes" not in engine.status().advice


def test_single_events_end_an_alert_on_refused_rows():
    engine = sc.Engine()
    engine.process({"y_pred": [np.nan] * 200 + [0.0], "y": [0.0] * 201}, on_bad_row=lambda *_: None)
    assert [alert.kind for alert in engine.status().open_alerts] == ["refused"]
    for y in np.random.default_rng(0).normal(size=2000):
        engine.step(0.0, y)
    assert engine.status().level == "ok"


def rare_class_log(count, seed, strength):
    """One label in twenty is class 2, to which the model then gives about this probability."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, count, p=[0.5, 0.45, 0.05])
    weights = rng.gamma(1, size=(count, 3))
    weights[np.arange(count), y] += np.where(y == 2, 2 * strength / (1 - strength), 6)
    return weights, y


def alerts_on(weights, y):
    engine = sc.Engine(score="lac")
    engine.process({"y_pred": weights / weights.sum(1, keepdims=True), "y": y})
    return engine.status().alerts


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_that_the_model_stops_predicting_pages(seed):
    weights, y = rare_class_log(8000, seed, 0.8)
    weights[5000:, 2] = 0
    alerts = alerts_on(weights, y)
    named = next(alert for alert in alerts if alert.slice == ("class", "2"))
    assert 5000 < alerts[0].start <= named.start < 6000  # 50 labels of that class


@pytest.mark.parametrize("strength", [0.01, 0.5, 0.65, 0.8])
def test_a_rare_class_does_not_page_for_being_always_hard(strength):
    assert alerts_on(*rare_class_log(60_000, 0, strength)) == []


def test_refused_rows_are_recent_by_their_times_and_not_their_places():
    rng, (shop, day) = np.random.default_rng(0), np.mgrid[:10, :600].reshape(2, -1)
    y_pred = np.where((shop == 3) & (day >= 550), np.nan, rng.normal(size=len(day)))
    table = pa.table({"y_pred": y_pred, "y": rng.normal(size=len(day)), "time": day})
    statuses = []
    for rows in (table, table.sort_by("time")):
        engine = sc.Engine()
        engine.process(rows, on_bad_row=lambda *_: None)
        statuses.append(engine.status())
    assert statuses[0] == statuses[1]
    assert "in doubt" in statuses[0].verdict
