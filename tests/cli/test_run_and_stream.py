"""`run` and `stream` read the same events alike, and share a state."""

import csv
import datetime as dt
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from tests.traffic import counts


def stream(events, *options):
    lines = "".join(json.dumps(event) + "\n" for event in events)
    return CliRunner().invoke(main, ["stream", *options], input=lines)


def write(events):
    with Path("log.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(events[0]))
        writer.writeheader()
        writer.writerows(events)
    return "log.csv"


def both(command, events, *options):
    """Return the engines that `run` and `stream` leave."""
    command("run", write(events), "--state", "ran", *options)
    assert stream(events, "--state", "streamed", *options).exit_code == 0
    return sc.Engine.load("ran"), sc.Engine.load("streamed")


def labels_by_group(engine):
    return {status.group: status.labels for status in engine.statuses()}


def test_a_stream_of_numbers_carries_on_from_a_csv(command):
    command("run", write([{"id": 500, "shop": 7, "y_pred": 1}]), "--group", "shop", "--state", "s")
    events = [{"id": 500, "y": 2}, {"id": 501, "shop": 7, "y_pred": 1, "y": 2}]
    assert stream(events, "--state", "s").exit_code == 0
    engine = sc.Engine.load("s")
    assert labels_by_group(engine) == {7: 2}
    assert counts(engine, "pending", "waiting_labels") == (0, 0)


@pytest.mark.parametrize("copies", [1, 20])
def test_spellings_of_a_group(copies, command):
    shops = ["A", "A ", "Caf\u00e9", "Cafe\u0301", 1, "1"] * copies
    events = [{"shop": shop, "y_pred": 1, "y": 2} for shop in shops]
    for engine in both(command, events, "--group", "shop"):
        assert labels_by_group(engine) == dict.fromkeys(["A", "Caf\u00e9", 1], 2 * copies)


@pytest.mark.parametrize(
    ("text", "time"),
    [("2024/03/05 09:30:00", (2024, 3, 5, 9, 30)), ("2024-01-15 11:00:00 UTC", (2024, 1, 15, 11))],
)
def test_spellings_of_a_time(text, time, command):
    for engine in both(command, [{"time": text, "y_pred": 1, "y": 2}]):
        assert engine.status().last_used.replace(tzinfo=None) == dt.datetime(*time)


def test_a_group_for_each_pair(command):
    events = [{"sku": sku, "h": h, "y_pred": 1, "y": 2} for _, sku, h in np.ndindex(10, 3, 2)]
    for engine in both(command, events, "--group", "sku", "--group", "h"):
        assert labels_by_group(engine) == dict.fromkeys(np.ndindex(3, 2), 10)


@pytest.mark.parametrize("lines", [3, 3000])
def test_a_group_that_no_line_has_is_an_error(lines, command):
    events = [{"shop": 1, "y_pred": 1, "y": 2}] * lines
    assert "'name'" in command.refuses("run", write(events), "--group", "name")
    result = stream(events, "--group", "name", "--state", "s")
    assert result.exit_code == 1
    assert "no line has the field 'name'" in result.stderr
    assert stream(events, "--group", "shop", "--state", "s").exit_code == 0
    assert labels_by_group(sc.Engine.load("s")) == {1: lines}


def test_mondays_predictions_meet_tuesdays_labels(command):
    ids = np.arange(300_000)
    command("run", command.save({"id": ids, "y_pred": 0.0 * ids}), "--state", "s")
    ys = np.random.default_rng(0).normal(size=len(ids))
    command("run", command.save({"id": ids, "y": ys}), "--state", "s")
    names = "labels", "pending", "expired", "waiting_labels"
    assert counts(sc.Engine.load("s"), *names) == (300_000, 0, 0, 0)


@pytest.mark.parametrize("state", [[], ["--state", "s"]], ids=["flushed", "saved"])
@pytest.mark.parametrize("year", [2026, 2205])
@pytest.mark.usefixtures("small_batches")
def test_run_sets_mistyped_years_aside(year, state, command):
    times = [dt.datetime(2025, 1, 1) + dt.timedelta(hours=hour) for hour in range(200)]
    for row in 50, 96, 150:
        times[row] = times[row].replace(year=year)
    path = write([{"time": time, "y_pred": 1, "y": 2} for time in times])
    status = command.json("run", path, "--window", "1d", *state)
    assert [status[name] for name in ("labels", "n_scores", "stray_times")] == [197, 24, 3]


LATE = [{"time": n, "landed": n + 30, "f": 0, "y": n * n % 17 + n} for n in range(200)]
LATE_NAMES = "--label-time", "landed", "--y-pred", "f"


def feed(command, how, events, *options):
    if how == "run":
        command("run", write(events), *options)
    else:
        assert stream(events, *options).exit_code == 0


@pytest.mark.parametrize("first", ["run", "stream"])
@pytest.mark.parametrize("second", ["run", "stream"])
def test_a_state_remembers_the_names_of_columns(first, second, command):
    feed(command, "run", LATE, "--state", "whole", *LATE_NAMES)
    feed(command, first, LATE[:100], "--state", "s", *LATE_NAMES)
    feed(command, second, LATE[100:], "--state", "s")
    whole, parts = (sc.Engine.load(name).status() for name in ("whole", "s"))
    assert (parts.labels, parts.pending, parts.width) == (whole.labels, 31, whole.width)


@pytest.mark.parametrize("second", ["run", "stream"])
def test_the_usual_names_still_serve_after_a_log_with_others(second, command):
    feed(command, "run", [{"f": 0, "actual": 1}], "--state=s", "--y-pred=f", "--y=actual")
    feed(command, second, [{"y_pred": 0, "y": 2}], "--state=s")
    assert sc.Engine.load("s").status().labels == 2


def test_a_log_that_has_lost_its_label_times_is_refused(command):
    feed(command, "run", LATE, "--state", "s", *LATE_NAMES)
    path = write([{"time": 300, "f": 0, "y": 1}])
    assert "no column 'landed', which was the label_time" in command.refuses(
        "run", path, "--state=s"
    )
    command("run", path, "--state=s", "--label-time", "")


def test_each_half_of_a_log_needs_only_its_own_columns(command):
    feed(command, "run", LATE, "--state=s", *LATE_NAMES)
    feed(command, "run", [{"id": 1, "time": 300, "f": 0, "note": "a"}], "--state=s", "--y=")
    feed(command, "run", [{"id": 1, "y": 1, "note": "a"}], "--state=s", "--y-pred=")
    feed(command, "run", [{"time": 400, "landed": 401, "f": 0, "y": 1}], "--state=s")
    assert counts(sc.Engine.load("s"), "labels", "pending") == (201, 1)


def test_the_summary_says_that_a_column_named_group_was_not_used(command):
    path = write([{"group": n % 2, "y_pred": 0, "y": n} for n in range(300)])
    remark = "The column 'group' was not used"
    assert remark in command("run", path, "--report", "r.html").stdout
    assert "was not used" in Path("r.html").read_text()
    assert remark in command.json("run", path)["remarks"][0]
    assert remark in command("compare", path, "--method", "aci").stdout
    for options in ["--group", "group"], ["--group", ""], ["--context", "group"]:
        assert remark not in command("run", path, *options).stdout
