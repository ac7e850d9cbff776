"""Times that are numbers have one unit, the same through every interface."""

import datetime as dt
import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main

DAYS = [dt.datetime(2023, 12, 1) + dt.timedelta(days=day) for day in range(100)]
ERRORS = np.random.default_rng(0).normal(size=1000).round(3)
FORTNIGHT = {"window": sc.Timed(dt.timedelta(days=14))}


def log_of(times, **more):
    return pa.table({"time": times, "y_pred": [0.0] * len(times), "y": ERRORS[: len(times)]} | more)


def processed(log, parts=1, **options):
    engine, size = sc.Engine(**options), len(log) // parts
    answers = [engine.process(log.slice(start, size)) for start in range(0, len(log), size)]
    return pa.concat_tables(answers)["upper"].to_pylist()


def ran(command, log, *options, name="log.csv"):
    (pyarrow.csv.write_csv if name.endswith("csv") else pq.write_table)(log, name)
    command("run", name, "--out", "out.parquet", *options)
    return pq.read_table("out.parquet")["upper"].to_pylist()


def stream(log, *options):
    lines = "".join(json.dumps(row) + "\n" for row in log.to_pylist())
    return CliRunner().invoke(main, ["stream", *options], input=lines)


def streamed(log, *options):
    return [json.loads(line)["upper"] or np.inf for line in stream(log, *options).stdout.split()]


@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_digits_are_dates(form, kind, command):
    log, right = log_of([kind(day.strftime(form)) for day in DAYS]), log_of(DAYS)
    right = processed(right, **FORTNIGHT)
    assert right != processed(log_of(DAYS))
    assert processed(log, **FORTNIGHT) == processed(log, 100, **FORTNIGHT) == right
    assert ran(command, log, "--window", "14d") == right
    assert ran(command, log, "--window", "14d", name="log.parquet") == right
    assert streamed(log, "--window", "14d") == right
    engine = sc.Engine(**FORTNIGHT)
    rows = log.to_pylist()
    assert [engine.step(0.0, row["y"], time=int(row["time"])).upper for row in rows] == right
    assert engine.status().last_used == DAYS[-1]


@pytest.mark.parametrize(
    ("form", "times", "days"),
    [
        ("%Y%m%d%H", DAYS, 14),
        ("%Y%m", [dt.datetime(2015 + n // 12, n % 12 + 1, 1) for n in range(100)], 400),
    ],
)
def test_hours_and_months_need_a_column_or_the_option(form, times, days, command):
    log, window = log_of([int(time.strftime(form)) for time in times]), f"--window={days}d"
    options = {"window": sc.Timed(dt.timedelta(days=days))}
    right = processed(log_of(times), **options)
    assert processed(log, **options) == ran(command, log, window) == right
    assert streamed(log, window, "--time-unit", "digits") == right


def test_digits_that_are_no_date_are_named(command):
    times = [int(day.strftime("%Y%m%d")) for day in DAYS]
    times[70] = 20240231
    reasons = {}
    sc.Engine().process(log_of(times), on_bad_row=reasons.__setitem__)
    assert [*reasons] == [70]
    assert "20240231 is no date" in reasons[70]
    assert "row 71: 20240231 is no date" in command("run", command.save(log_of(times))).stdout
    assert "line 71: 20240231 is no date" in stream(log_of(times)).stderr
    engine = sc.Engine()
    engine.step(0.0, 1.0, time=20240228)
    with pytest.raises(ValueError, match="20240231 is no date"):
        engine.step(0.0, 1.0, time=20240231)


def test_seconds_that_pass_through_a_date_stay_seconds(command):
    log, options = log_of(np.arange(20_240_050, 20_240_150)), {"window": sc.Timed(20)}
    right = processed(log_of(np.arange(100)), **options)
    assert processed(log, **options) == processed(log, 100, **options) == right
    assert ran(command, log, "--window", "20s") == streamed(log, "--window", "20s") == right


@pytest.mark.parametrize("first", [0, 45_261])
def test_day_numbers_are_asked_about_where_it_matters(first, command):
    log, right = log_of(first + np.arange(100)), processed(log_of(DAYS), **FORTNIGHT)
    assert ran(command, log) == streamed(log) == processed(log) == processed(log_of(DAYS))
    assert "--time-unit" in command.refuses("run", "log.csv", "--window", "14d")
    result = stream(log, "--window", "14d")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--time-unit" in result.stderr
    with pytest.raises(ValueError, match=r"may be days or seconds.*durations"):
        processed(log, **FORTNIGHT)
    options = "--window", "14d", "--time-unit", "d"
    assert ran(command, log, *options) == streamed(log, *options) == right
    assert (
        processed(log_of(log["time"].to_numpy().astype("m8[D]").astype("m8[s]")), **FORTNIGHT)
        == right
    )


def test_a_state_remembers_the_unit(command):
    log, right = log_of(np.arange(100)), processed(log_of(DAYS), **FORTNIGHT)
    answers = ran(command, log[:40], "--window", "14d", "--time-unit", "d", "--state", "s")
    answers += streamed(log[40:70], "--state", "s") + ran(command, log[70:], "--state", "s")
    assert answers == right


@pytest.mark.parametrize("step", [10**9, 10**12, 10**15])
def test_nanoseconds_from_zero_keep_their_order(step, command):
    rows = np.arange(1000)
    right = processed(log_of(rows, label_time=rows + 5))
    log = log_of(rows * step, label_time=(rows + 5) * step)
    assert right[0] == np.inf
    assert processed(log) == ran(command, log) == streamed(log, "--time-unit", "ns") == right
    assert "--time-unit" in stream(log).stderr
    assert "--time-unit" in command.refuses("run", "log.csv", "--window", "1min")


def test_a_count_carries_on_in_its_unit(command):
    rows = np.arange(1000)
    right = processed(log_of(rows, label_time=rows + 5))
    log = log_of(rows * 4 * 10**8, label_time=(rows + 5) * 4 * 10**8)
    assert processed(log, 2) == right
    answers = ran(command, log[:400], "--state", "s") + ran(command, log[400:700], "--state", "s")
    assert answers + streamed(log[700:], "--state", "s") == right


def test_epoch_numbers_may_mix_units(command):
    seconds = 1_700_000_000 + 86_400 * np.arange(100)
    log = log_of(seconds * np.resize([1, 1000], 100))
    right = processed(log_of(DAYS), **FORTNIGHT)
    assert processed(log, **FORTNIGHT) == ran(command, log, "--window", "14d") == right
    assert streamed(log, "--window", "14d") == right


def test_digits_beside_epoch_numbers(command):
    due = [day + dt.timedelta(days=3) for day in DAYS]
    seconds = [day.replace(tzinfo=dt.UTC).timestamp() for day in due]
    log = log_of([int(day.strftime("%Y%m%d")) for day in DAYS], label_time=seconds)
    right = processed(log_of(DAYS, label_time=due))
    assert processed(log) == ran(command, log) == streamed(log) == right


@pytest.mark.usefixtures("small_batches")
def test_a_long_log_of_day_numbers_is_sorted(command):
    days = np.random.default_rng(0).permutation(300)
    right = processed(log_of(days * 86_400), **FORTNIGHT)
    assert ran(command, log_of(days), "--window", "14d", "--time-unit", "d") == right
    assert pq.read_table("out.parquet")["time"].to_pylist() == list(map(str, days))
