"""A cross-validation frame, at several levels, through `run`, `stream` and `compare`."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import stream_conformal as sc
from tests.cli.test_run_and_stream import stream
from tests.test_panels import NAMES, frame

COLUMNS = "--group", "unique_id", "--time", "cutoff", "--target-time", "ds"
OPTIONS = "--alphas", "0.5,0.025", "--y-min", "-30", "--method", "adaptive"
ENDS = "lower", "upper", "lower_50", "upper_50", "lower_97.5", "upper_97.5"


def test_run_and_stream_answer_as_the_engine_does(command):
    log = frame(freq="MS").sort_values(["cutoff", "ds"])
    expected = sc.Engine(alphas=[0.5, 0.025], y_min=-30, method="adaptive").process(log, **NAMES)
    log.sort_index().to_csv("cv.csv", index=False)
    summary = command("run", "cv.csv", "--out", "out.parquet", *COLUMNS, *OPTIONS).stdout
    assert "(target 97.5%)" in summary
    ran = pq.read_table("out.parquet").take(log.index.to_numpy())
    events = json.loads(log.to_json(orient="records", date_format="iso", double_precision=15))
    lines = [*map(json.loads, stream(events, *COLUMNS, *OPTIONS).stdout.splitlines())]
    for end in ENDS:
        np.testing.assert_allclose(ran[end], expected[end], rtol=1e-9)
        streamed = [np.inf if line[end] is None else line[end] for line in lines]
        np.testing.assert_allclose(streamed, expected[end], rtol=1e-9)


def test_run_says_when_a_frame_would_leak(command):
    frame().to_csv("cv.csv", index=False)
    assert "has a cutoff column" in command("run", "cv.csv", "--time", "ds").stderr
    assert "cutoff" not in command("run", "cv.csv", *COLUMNS).stderr


def test_stream_says_when_a_frame_would_leak(command):
    events = json.loads(frame(cutoffs=5).to_json(orient="records", date_format="iso"))
    assert stream(events, "--time", "ds").stderr.count("has a cutoff column") == 1
    assert "cutoff column" not in stream(events, *COLUMNS).stderr


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_compare_scores_one_side_as_the_engine_does(command, side):
    y = np.random.default_rng(0).exponential(size=4000)
    log = command.save({"y_pred": 0 * y, "y": y})
    [split, _] = sorted(
        command.json("compare", log, "--side", side, "--method", "aci", "--skip", 0)["methods"],
        key=lambda result: result["method"] != "split",
    )
    assert split["unbounded"] == 0
    ran = command.json("run", log, "--side", side)
    assert split["interval_score"] == pytest.approx(ran["interval_score"])


def test_a_state_remembers_its_context(command):
    log = command.save({"y_pred": [0.0] * 9, "y": [1.0] * 9, "shop": ["a"] * 9})
    for options in ["--context", "shop"], [], ["--context", ""], []:
        command("run", log, "--state", "s", "--again", *options)
    rows = sc.Engine.load("s").slices().to_pylist()
    assert [row["labels"] for row in rows if row["column"] == "shop"] == [18]
