import math
import os
import pty
import subprocess
import sys
from bisect import bisect_left
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stream_conformal as sc
from stream_conformal import sample
from stream_conformal.engine.methods import METHODS
from stream_conformal.files.writers import write

ANSWERS = ["lower", "upper", "covered", "state"]


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("name", ["log.parquet", "log.arrow", "log.csv.gz", "log.jsonl"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_every_format_gives_the_library_result(name, shuffled, command, log):
    if shuffled:
        log = log.take(np.random.default_rng(1).permutation(len(log)))
    write([log], Path(name), Path(name))
    command("run", name, "--group", "shop", "--window", 50, "--out", "out.parquet")
    expected = sc.Engine(window=50).process(log, group="shop")
    out = pq.read_table("out.parquet")
    assert out.column_names == expected.column_names
    assert out.select(["y", *ANSWERS]).to_pydict() == expected.select(["y", *ANSWERS]).to_pydict()


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        *((f"--score {name}", {"score": name}) for name in ("signed", "scaled", "relative", "cqr")),
        *((f"--method {name}", {"method": name}) for name in METHODS),
        ("--window fixed:30 --monitor off", {"window": sc.Fixed(30), "monitor": False}),
        ("--window 1.5min", {"window": sc.Timed(90)}),
        ("--window expanding --monitor signed", {"window": sc.Expanding(), "monitor": "signed"}),
    ],
)
def test_options_reach_the_engine(arguments, options, command, log):
    size = np.abs(log["y_pred"]) + 1
    columns = log.to_pydict() | {"y_pred": size, "y_scale": size, "y_low": -size, "y_high": size}
    expected = sc.Engine(**options).process(pa.table(columns))
    out = command.answers(columns, *arguments.split())
    assert [out[name] for name in ANSWERS] == [expected[name].to_pylist() for name in ANSWERS]


@pytest.mark.parametrize("score", ["lac", "aps", "raps"])
def test_a_classifier_in_csv(score, command):
    random = np.random.default_rng(0)
    p = random.dirichlet([1, 1, 1], 300)
    log = pa.table({**{f"p_{n}": p[:, n] for n in range(3)}, "y": random.integers(0, 4, 300)})
    write([log], Path("log.csv"), Path("log.csv"))
    command("run", "log.csv", "--score", score, "--class-conditional", "--out", "out.parquet")
    expected = sc.Engine(score=score, class_conditional=True).process(log)
    assert pq.read_table("out.parquet").to_pydict() == expected.to_pydict()


def test_a_wide_log_can_be_sorted(command):
    columns = {f"p_{n}": np.full(3000, 0.001) for n in range(1000)}
    path = command.save(columns | {"time": -np.arange(3000), "y": np.zeros(3000, int)})
    assert command.json("run", path, "--score", "lac")["labels"] == 3000


def test_renamed_columns(command, log):
    renamed = log.rename_columns(["key", "at", "known", "shop", "Forecast", "actual"])
    options = "--id key --time at --label-time known --y-pred forecast --y actual"
    assert command.answers(renamed, *options.split())["upper"] == command.answers(log)["upper"]


def test_the_sample_matches_a_naive_oracle(command):
    result = command.json("run", sample.FLIGHTS, "--group", "carrier", "--out", "out.parquet")
    for _, rows in pq.read_table("out.parquet").to_pandas().groupby("carrier"):
        landed = rows.sort_values("label_time", kind="stable")
        errors, arrivals = (landed.y - landed.y_pred).abs().to_numpy(), list(landed.label_time)
        for row in rows[::20].itertuples():
            window = np.sort(errors[: bisect_left(arrivals, row.time)][-1000:])
            q = [*window, math.inf][-(-9 * (len(window) + 1) // 10) - 1]
            assert row.upper == pytest.approx(row.y_pred + q)
    assert result["labels"] == result["rows"] == 51_520
    assert result["n_alarms"] > 0


def test_demo(command):
    text = command("demo").stdout
    for words in (
        "51,520",
        "target 90%",
        "Worst groups (3 of 3)",
        "EWR",
        "Worst stretches",
        "alerts",
        "but not at all times",
        "--method adaptive",
        "--method adaptive",
    ):
        assert words in text


@pytest.mark.usefixtures("small_batches")
def test_a_bad_row_is_placed_in_the_users_file(command):
    rows = [f"{time},1,2" for time in range(300, 0, -1)]
    rows[4], rows[250] = "296,,2", "50,#REF!,2"
    Path("log.csv").write_text("\n".join(["Title", "time,y_pred,y", "", *rows]))
    result = command.json("run", "log.csv", "--out", "out.parquet")
    missing, unreadable = result["faults"]["examples"]
    assert missing.startswith("line 8: y_pred")
    assert unreadable.startswith("line 254: y_pred is '#REF!'")
    assert (result["bad_rows"], result["labels"]) == (2, 298)
    upper = pq.read_table("out.parquet")["upper"].to_pylist()
    assert [row for row, end in enumerate(upper) if end is None] == [4, 250]


def test_a_log_with_no_usable_row_is_an_error(command):
    path = command.save({"y_pred": [1, 1], "y_scale": [0, -1], "y": [1, 1]})
    error = command.refuses("run", path, "--score", "scaled", "--out", "out.csv")
    assert "row 1: y_scale must be above zero" in error
    assert list(command.files()) == [path]


@pytest.mark.parametrize("out", ["out.parquet", "out.arrow", "out.csv", "out.jsonl"])
def test_a_log_of_no_rows(out, command):
    Path("log.csv").write_text("id,time,y_pred,y\n")
    assert command.json("run", "log.csv", "--out", out)["rows"] == 0
    assert Path(out).exists()


def test_an_input_column_is_never_overwritten(command):
    path = command.save({"State": ["NY"], "y_pred": [1], "y": [1]})
    assert "conformal_state" in command("run", path, "--out", "out.parquet").stderr
    [row] = pq.read_table("out.parquet").to_pylist()
    assert (row["State"], row["conformal_state"]) == ("NY", "warming_up")


def test_groups_spelt_alike_are_pointed_out(command):
    path = command.save({"shop": ["Oslo", "oslo."], "y_pred": [1, 1], "y": [1, 1]})
    assert "kept apart: 'Oslo' and 'oslo.'" in command("run", path, "--group", "shop").stdout


def test_users_text_does_not_drive_the_terminal(command):
    path = command.save({"shop": ["\x1b[2J[bold]:pig:"], "y_pred": [1], "y": [1]})
    assert r"\x1b[2J[bold]:pig:" in command("run", path, "--group", "shop").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "does not exist"),
        ("log.parquet --group region", "no column 'region' among 'id', 'time'"),
        ("log.parquet --window soon", "not a window such as"),
        ("log.parquet --window 0", "at least 1"),
        ("log.parquet --window 7d --time= --label-time=", "needs a time column"),
        ("log.parquet --y-scale shop", "does not read --y-scale"),
        ("log.parquet --encoding morse", "unknown encoding"),
        ("log.parquet --out out.xlsx", "does not tell its format"),
        ("log.parquet --out absent/out.csv", "no folder absent"),
        ("log.parquet --out ./log.parquet", "would replace the log"),
        ("log.parquet --out link.parquet", "would replace the log"),
        ("log.parquet --state log.parquet", "would replace the log"),
        ("log.parquet --out x.csv --state x.csv", "would replace the --out file"),
        (". --out out.parquet", "inside the log"),
    ],
)
def test_refusals_name_the_cause_and_touch_nothing(arguments, cause, command, log):
    Path("link.parquet").symlink_to(command.save(log))
    assert cause in command.refuses("run", *arguments.split())
    assert sorted(command.files()) == ["link.parquet", "log.parquet"]
    assert pq.read_table("log.parquet") == log


def test_a_terminal_gets_a_progress_bar(command, log):
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "stream_conformal.cli", "run", command.save(log)]
    with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs) as terminal:
        subprocess.run(arguments, stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
        assert b"Reading" in screen.read(4096)


@pytest.mark.parametrize(
    ("arguments", "slow"),
    [
        ("run --help", {"numba", "pyarrow", "duckdb", "rich", "scipy"}),
        ("run log.csv --group shop --out out.csv", {"pandas", "duckdb", "scipy.stats"}),
    ],
)
def test_slow_imports_are_avoided(arguments, slow, command):
    Path("log.csv").write_text("time,shop,y_pred,y\n2024-01-31 10:00:00,a,1.5,2\n")
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    result = command.apart(*arguments.split(), before=report)
    assert result.returncode == 0
    assert slow.isdisjoint(result.stderr.split())
