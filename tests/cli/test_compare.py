import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.cli.ranking import Contest
from stream_conformal.engine.methods import METHODS


@pytest.fixture
def drifting():
    """Errors that wander and come in calm and wild spells."""
    random = np.random.default_rng(0)
    y = np.sin(np.arange(4000) / 60) * 4 + random.normal(size=4000) * np.repeat([1, 4] * 4, 500)
    return {"y_pred": 0 * y, "y": y}


@pytest.mark.usefixtures("small_batches")
def test_figures_follow_their_definitions(command, drifting):
    [result] = command.json("compare", command.save(drifting), "--method", "split")["methods"]
    out = sc.Engine().process(pa.table(drifting)).to_pandas()[200:]
    outside = (out.lower - out.y).clip(lower=0) + (out.y - out.upper).clip(lower=0)
    assert result["coverage"] == pytest.approx(out.covered.mean())
    assert result["worst_stretch"] == pytest.approx(out.covered.rolling(200).mean().min())
    assert result["width"] == pytest.approx((out.upper - out.lower).mean())
    assert result["interval_score"] == pytest.approx((out.upper - out.lower + 20 * outside).mean())


def test_every_method_is_ranked(command, drifting):
    results = command.json("compare", command.save(drifting))["methods"]
    assert sorted(result["method"] for result in results) == sorted(METHODS)
    order = [(not result["on_target"], result["interval_score"]) for result in results]
    assert order == sorted(order)
    assert (
        f"--method {results[0]['method']} has the lowest"
        in command("compare", "log.parquet").stdout
    )


def test_unbounded_ends_stop_at_the_largest_recent_error():
    y = np.array([50.0, 3.0] + [1.0] * 1001)
    ends = {"lower": 0 * y - np.inf, "upper": 0 * y + np.inf}
    answers = pa.table(ends | {"covered": y > 0, "state": ["ok"] * len(y)})
    contest = Contest(["wide"], sc.Settings(), skip=1000)
    contest.add(pa.table({"y_pred": 0 * y, "y": y}), {"wide": answers})
    [result] = contest.ranked(0.9)
    assert (result.width, result.unbounded) == ((100 + 6 + 2) / 3, 1)


def test_label_sets_are_ranked_by_size(command):
    random = np.random.default_rng(0)
    p = random.random(1000)
    log = {"p_a": p, "p_b": 1 - p, "y": np.where(random.random(1000) < p, "a", "b")}
    results = command.json("compare", command.save(log), "--score", "lac")["methods"]
    [split] = [result for result in results if result["method"] == "split"]
    sets = sc.Engine(score="lac").process(pa.table(log))["labels"].to_pylist()[200:]
    assert split["width"] == pytest.approx(np.mean(list(map(len, sets))))
    assert "smallest sets" in command("compare", "log.parquet", "--score", "lac").stdout


def test_too_short_a_log(command, log):
    assert "--skip" in command.refuses("compare", command.save(log[:100]))
