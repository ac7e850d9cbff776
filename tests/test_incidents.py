"""What an engine does with an alarm: its state, its messages, recovery and the signal of harm."""

import datetime as dt
import itertools

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from benchmarks.changes import autoregressive

QUIET = 3000


def changing(factor, after=3000, seed=0):
    errors = np.random.default_rng(seed).normal(size=QUIET + after)
    errors[QUIET:] *= factor
    return errors


def run(engine, errors, **columns):
    table = pa.table({"y_pred": np.zeros(len(errors)), "y": errors, **columns})
    return engine.process(table, group="g" if "g" in columns else None)


def stretches(table):
    return [
        (state, len(list(rows))) for state, rows in itertools.groupby(table["state"].to_pylist())
    ]


def test_one_change_is_one_alarm_and_a_sliding_window_heals():
    engine = sc.Engine()
    states = stretches(run(engine, changing(2)))
    [alarm] = engine.status().alarms
    assert [state for state, _ in states] == ["warming_up", "ok", "broken", "ok"]
    assert (states[0][1], states[0][1] + states[1][1]) == (128, alarm.index)
    assert QUIET + 1000 <= alarm.index + states[2][1] <= QUIET + 1030
    assert [alarm.index] == [a.index for a in sc.Monitor().extend(np.abs(changing(2)))]


def test_a_small_window_stays_broken_for_the_warm_up_and_the_quiet_stretch():
    assert stretches(run(sc.Engine(window=50), changing(2)))[2] == ("broken", 128 + 256)


@pytest.mark.parametrize("window", [sc.Fixed(1000), sc.Expanding()], ids=str)
def test_a_window_that_keeps_old_scores_waits_for_recalibration(window):
    engine = sc.Engine(window=window)
    assert stretches(run(engine, changing(2)))[-1][0] == "broken"
    assert engine.status().incident.kind == "grew"
    engine.recalibrate()
    assert (engine.status().state, engine.status().n_scores) == ("warming_up", 0)
    answered = run(engine, 2 * changing(1, seed=1))
    assert [state for state, _ in stretches(answered)] == ["warming_up", "ok"]
    assert answered["upper"][-1].as_py() == pytest.approx(2 * 1.645, rel=0.1)


def test_dependence_is_never_trimmed_and_needs_a_full_quiet_window():
    rng, engine = np.random.default_rng(1), sc.Engine(on_alarm="trim", window=2000)
    errors = np.r_[rng.normal(size=QUIET), autoregressive(0.9)(rng, 90)]
    run(engine, errors)
    [alarm] = engine.status().alarms
    assert (alarm.kind, engine.status().n_scores) == ("serial", 2000)
    state, length = stretches(run(engine, rng.normal(size=4000)))[0]
    assert state == "broken"
    assert len(errors) + length >= alarm.index + 128 + 2000


def test_an_alarm_reaches_status_the_callback_and_the_log(caplog):
    caplog.set_level("INFO", "stream_conformal")
    heard, harms, start = [], [], dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    engine = sc.Engine(alarm_callback=heard.append, harm_callback=harms.append)
    for index, y in enumerate(changing(3, after=200)):
        engine.step(0.0, y, group="UA", time=start + dt.timedelta(minutes=index))
    status = engine.status()
    [alarm] = heard
    assert (status.alarms, status.incident, [status.harm]) == (heard, alarm, harms)
    assert alarm.time == start + dt.timedelta(minutes=alarm.index - 1)
    assert alarm.change_time == start + dt.timedelta(minutes=alarm.change_index)
    assert str(alarm).startswith(
        f"Errors grew in group 'UA', from about score {alarm.change_index + 1:,} (2024-01-03 "
    )
    assert str(alarm) in caplog.text
    assert status.harmed
    assert status.verdict.startswith("Alert: Errors are")


def test_a_failing_callback_loses_no_label(caplog):
    engine = sc.Engine(alarm_callback=lambda alarm: 1 / 0)
    run(engine, changing(2))
    assert engine.status().labels == 6000
    assert "ZeroDivisionError" in caplog.text


def test_a_stream_that_stays_broken_is_one_incident_with_a_bounded_history():
    heard = []
    engine = sc.Engine(alarm_callback=heard.append)
    run(engine, autoregressive(0.99)(np.random.default_rng(2), 400_000))
    status = engine.status()
    assert (len(heard), status.incidents, status.state) == (1, 1, "broken")
    assert status.n_alarms > 2000
    assert len(status.alarms) == 1001
    assert status.alarms[0] == status.incident == heard[0]


def coverage_after_doubling(**options):
    runs = (run(sc.Engine(seed=seed, **options), changing(2, 500, seed)) for seed in range(150))
    return np.mean([table["covered"].to_numpy()[QUIET:].mean() for table in runs])


@pytest.mark.parametrize("window", [sc.Sliding(1000), sc.Fixed(1000)], ids=str)
def test_recovery_restores_coverage(window):
    # Each mean has a standard error of 0.0012.
    assert coverage_after_doubling(window=window) < 0.75
    assert coverage_after_doubling(window=window, on_alarm="trim") >= 0.88
    assert coverage_after_doubling(window=window, on_alarm="reset") >= 0.88


def test_watching_signs_finds_bias_that_sizes_hide():
    errors = changing(1, after=400)
    errors[QUIET:] = np.abs(errors[QUIET:])
    engines = sc.Engine(), sc.Engine(monitor="signed")
    for engine in engines:
        run(engine, errors)
    assert [[alarm.kind for alarm in e.status().alarms] for e in engines] == [[], ["bias"]]


@pytest.mark.parametrize("window", [sc.Sliding(1000), sc.Fixed(1000)], ids=str)
def test_harm_is_signalled_when_errors_grow_and_not_when_they_shrink(window):
    def share_signalled(factor):
        harms = []
        for seed in range(100):
            run(sc.Engine(window=window, harm_callback=harms.append), changing(factor, 1000, seed))
        return len(harms) / 100

    assert share_signalled(1.5) >= 0.97
    assert share_signalled(0.5) == 0


def test_harm_ends_when_the_window_has_caught_up():
    engine, errors = sc.Engine(), changing(2)
    run(engine, errors[: QUIET + 200])
    assert engine.status().harmed
    run(engine, errors[QUIET + 200 :])
    assert (engine.status().harmed, engine.status().harm) == (False, None)


def test_false_harm_stays_within_the_bound_at_the_tolerated_rate_itself():
    # A huge window holds the threshold still, so each label misses with a chance of just 0.12.
    rng, harms = np.random.default_rng(3), []
    engine = sc.Engine(window=sc.Fixed(100_000), arl=5000, harm_callback=harms.append)
    run(engine, np.ones(100_000))
    run(engine, 1.0 + (rng.random(2_000_000) < 0.12))
    assert 100 < len(harms) <= 2_000_000 / 5000


@pytest.mark.parametrize("window", [sc.Sliding(20), sc.Sliding(1000), sc.Fixed(30)], ids=str)
@pytest.mark.parametrize("groups", [1, 100, 10_000])
def test_the_false_alarm_budget_is_the_engines_however_many_groups(groups, window):
    rng, harms, count = np.random.default_rng(4), [], 2_000_000
    engine = sc.Engine(window=window, arl=10_000, harm_callback=harms.append)
    run(engine, rng.normal(size=count), g=rng.integers(groups, size=count))
    # Each bound allows 200, and twice that for harm in a fixed window; chance varies them by 11.
    assert engine.status().n_alarms <= count / 10_000
    assert len(harms) <= count / 10_000 * (1 + window.freezes)


def test_the_worst_group_comes_first_and_the_others_stay_well():
    errors, names = changing(1, after=900), np.tile(["a", "b", "<c>"], 1300)
    errors[QUIET + 2 :: 3] *= 3
    engine = sc.Engine()
    run(engine, errors, g=names)
    worst = engine.statuses()[0]
    assert (worst.group, worst.state) == ("<c>", "broken")
    assert (engine.status("a").state, engine.status("a").alarms) == ("ok", [])
    assert engine.status().verdict == "Coverage is below target in 1 of 3 groups."


@pytest.mark.parametrize(("window", "batch"), [(50, 500), (100, 2000), (200, 5000)])
def test_labels_that_come_in_large_batches_are_not_taken_for_harm(window, batch):
    # The bound allows 2 signals on average, and a Poisson count with that mean stays below 7.
    harms, time = [], np.arange(2_000_000) // batch
    engine = sc.Engine(window=window, harm_callback=harms.append)
    run(engine, np.random.default_rng(1).normal(size=len(time)), time=time, label_time=time)
    assert len(harms) < 7


def test_a_checkpoint_taken_in_a_callback_counts_each_label_once():
    saved = []
    engine = sc.Engine(alarm_callback=lambda alarm: saved.append(engine.to_bytes()))
    for id, y in enumerate(changing(5, after=50)):
        engine.observe(id, y)
        engine.predict(0.0, id=id)
    status = sc.Engine.from_bytes(saved[0]).status()
    assert (status.waiting_labels, status.labels) == (0, status.alarms[0].index)
