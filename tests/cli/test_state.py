"""Carrying on from one day's file to the next."""

import errno
import signal
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import stream_conformal as sc
from stream_conformal.cli.state import open_engine

STATE = ("--state", "state")
ALL_FILES = (*STATE, "--out", "out.csv", "--report", "report.html")


@pytest.fixture
def second_day(command, log):
    """The rest of the log, after the first day has been learnt."""
    command("run", command.save(log[:400], "1.parquet"), *STATE, "--group", "shop", "--window", 50)
    return command.save(log[400:], "2.parquet")


@pytest.mark.parametrize("as_csv", [False, True])
def test_two_days_give_what_one_run_would(as_csv, second_day, command, log):
    if as_csv:  # whose groups are text, where the first day's were integers
        pyarrow.csv.write_csv(log[400:], second_day := "2.csv")
    assert command.json("run", second_day, *STATE, "--out", "day.parquet")["groups"] == 3
    whole = command.answers(log, "--group", "shop", "--window", 50)
    day = pq.read_table("day.parquet").to_pydict()
    assert (day["upper"], day["state"]) == (whole["upper"][400:], whole["state"][400:])


@pytest.mark.parametrize(
    ("predictions", "labels", "options"),
    [
        ("id,y_pred\n1,5\n2,5\n", "id,y\n2,6\n1,7\n", []),
        ("id,p_0,p_1\n1,.2,.8\n2,.2,.8\n", "id,y\n2,1\n1,0\n", ["--score", "lac"]),
    ],
)
def test_labels_may_come_in_a_later_file(predictions, labels, options, command):
    Path("predictions.csv").write_text(predictions)
    Path("labels.csv").write_text(labels)
    assert command.json("run", "predictions.csv", *STATE, *options)["pending"] == 2
    result = command.json("run", "labels.csv", *STATE)
    assert (result["pending"], result["labels"]) == (0, 2)
    if options:
        assert sc.Engine.load("state").predict_levels({0: 0.1, 1: 0.9}, alphas=[0.5])[0.5] == {1}


def test_rows_are_not_learnt_twice(second_day, command, log):
    before = Path("state").read_bytes()
    pyarrow.csv.write_csv(log[:400], "copy.csv")
    for path in ("1.parquet", "copy.csv", command.save(log, "grown.parquet")):
        assert "400 rows have been learnt already, from '1.parquet'" in command.refuses(
            "run", path, *STATE
        )
    assert Path("state").read_bytes() == before


def test_rows_with_no_ids_are_learnt_again_on_request(command):
    path = command.save({"y_pred": [1, 2], "y": [2, 4]})
    command("run", path, *STATE)
    assert "learnt already" in command.refuses("run", path, *STATE)
    assert command.json("run", path, *STATE, "--again")["labels"] == 4


def test_rows_that_overlap_by_id_are_learnt_once(command, log):
    log = log.drop_columns("label_time").drop_null()
    command("run", command.save(log[:400]), *STATE)
    assert command.json("run", command.save(log[300:]), *STATE)["labels"] == len(log)


def test_an_overlap_is_reported(second_day, command, log):
    text = command("run", command.save(log[300:].drop_columns("id")), *STATE).stdout
    assert "Rows timed before others that the state had already seen" in text


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--alpha=0.2", "alpha"), ("--window=1000", "window"), ("--group=id", "--group 'shop'")],
)
def test_contradicting_options_are_refused(option, cause, second_day, command):
    assert cause in command.refuses("run", second_day, *STATE, option)
    command("run", second_day, *STATE, "--alpha=0.1", "--window=50", "--group=shop")


def test_a_class_may_be_a_number_one_day_and_text_the_next(command):
    day = {"p_0": [0.3] * 40, "p_1": [0.7] * 40, "y": [0, 1] * 20}
    command("run", command.save(day), *STATE, "--score", "lac", "--class-conditional")
    day = {"p_0": [0.01], "p_1": [0.99], "y": ["1"]}
    assert command.answers(day, *STATE)["labels"] == [["1"]]


def test_a_damaged_state_is_kept(second_day, command):
    Path("state").write_bytes(damaged := Path("state").read_bytes()[:-9])
    assert "state" in command.refuses("run", second_day, *STATE)
    assert Path("state").read_bytes() == damaged


def test_two_processes_cannot_share_a_state(second_day, command):
    Path("alias").symlink_to("state")
    with open_engine(Path("state"), {}):
        result = command.apart("run", second_day, "--state", "alias")
    assert (result.returncode, result.stderr) == (1, "Error: alias is in use by another process\n")
    command("run", second_day, *STATE)


@pytest.mark.parametrize("failing", [(sc.Engine, "save"), (pq.ParquetWriter, "write_table")])
def test_a_full_disk_changes_neither_output_nor_state(failing, second_day, command, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.parquet").write_text("yesterday's")
    before = command.files()
    monkeypatch.setattr(*failing, fail)
    assert "No space left" in command.refuses("run", second_day, *STATE, "--out", "out.parquet")
    assert command.files() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_summary_that_cannot_be_printed_changes_no_file(second_day, command, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    before = command.files()
    full = "import os; os.dup2(os.open('/dev/full', os.O_WRONLY), 1)"
    result = command.apart("run", second_day, *ALL_FILES, before=full)
    assert command.files() == before
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1] == "Error: [Errno 28] No space left on device"


def test_the_next_run_clears_up_after_a_killed_one(
    second_day, command, monkeypatch, tmp_path_factory
):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("scratch")))
    before = set(command.files())
    kill = "import os, signal; os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)"
    assert command.apart("run", second_day, *ALL_FILES, before=kill).returncode == -signal.SIGKILL
    left = {path.name.lstrip(".").partition(".")[0] for path in Path().glob("*.partial")}
    assert left == {"state", "out", "report"}
    command("run", second_day, *ALL_FILES)
    assert set(command.files()) == before | {"out.csv", "report.html"}


def test_termination_leaves_nothing_behind(second_day, command, monkeypatch):
    monkeypatch.setenv("TMPDIR", ".")
    before = command.files()
    stop = "import signal, stream_conformal.engine.tables.process as tables; "
    stop += "tables.process = lambda *_, **__: signal.raise_signal(signal.SIGTERM)"
    result = command.apart("run", second_day, *STATE, "--out", "out.csv", before=stop)
    assert (result.returncode, result.stderr.strip()) == (1, "Aborted!")
    assert command.files() == before
