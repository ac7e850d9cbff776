"""Labels that are no class, predictions with no class, and changes of a classifier's options."""

import json

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main


def binary(negative=0, size=3000):
    random = np.random.default_rng(0)
    p = random.random(size)
    return {"y_pred": p, "y": np.where(random.random(size) < p, 1, negative)}


def stream(lines, *options):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    return CliRunner().invoke(main, ["stream", "--score", "lac", *options], input=text)


@pytest.mark.parametrize("count", [4, 150])
def test_labels_counted_from_one_refuse_the_table(count):
    engine = sc.Engine(score="lac")
    table = {"y_pred": np.full((3000, count), 1 / count), "y": np.arange(3000) % count + 1}
    with pytest.raises(ValueError, match=rf"of 3,000 labels \({count}\).*classes="):
        engine.process(table)
    assert engine.to_bytes() == sc.Engine(score="lac").to_bytes()


def test_typos_stay_bad_rows():
    engine = sc.Engine(score="lac")
    engine.process({"y_pred": [0.5] * 3, "y": [1, 7, 7]})
    engine.process(binary())
    assert (engine.status().bad_rows, engine.status().labels) == (2, 3001)
    assert "Coverage held" in engine.status().period_verdict


def test_run_judges_the_whole_file(command, small_batches):
    log = command.save(binary(-1))
    before = command.files()
    error = command.refuses("run", log, "--score", "lac", "--out", "out.csv")
    assert "1,535 of 3,000 labels (-1)" in error
    assert "--classes" in error
    assert command.files() == before
    assert command.json("run", log, "--score", "lac", "--classes=-1,1")["labels"] == 3000
    burst = binary()
    burst["y"][:20] = 7
    assert command.json("run", command.save(burst), "--score", "lac")["labels"] == 2980


def test_a_stream_that_refuses_a_class_is_not_green(command):
    stream(pa.table(binary(-1)).to_pylist(), "--state", "s")
    status = sc.Engine.load("s").status()
    assert status.level == "warming_up"
    assert "1,535 rows were refused" in status.verdict
    assert "Coverage held" not in status.period_verdict


def test_an_empty_mapping_is_bad_where_classes_are_named(command):
    engine = sc.Engine(score="lac", classes=["ok", "fraud"])
    engine.step({"ok": 1.0}, "ok")
    engine.process({"id": [1], "y": ["ok"]})
    with pytest.raises(ValueError, match="no probability for any of 'ok', 'fraud'"):
        engine.predict({})
    maps = pa.array([[], [("ok", 1.0)]], pa.map_(pa.string(), pa.float64()))
    for columns in {"y_pred": maps}, {"p_ok": [None, 0.9], "p_fraud": [None, 0.1]}:
        answers = engine.process(columns | {"y": ["ok", "ok"]})
        assert answers["labels"].is_valid().to_pylist() == [False, True]
    result = stream([{"y_pred": {}}, {"y_pred": 0.5}], "--classes", "ok,fraud")
    assert len(result.stdout.splitlines()) == 1
    assert sc.Engine(score="lac").predict({}).open


@pytest.mark.parametrize(
    ("old", "new"), [((), ["no", "yes"]), ((), [1, 0]), ([0, 1], [1, 0]), ([-1, 1], ())]
)
def test_classes_keep_their_meaning(old, new):
    engine = sc.Engine(score="lac", classes=old)
    engine.predict(0.9, id=1)
    with pytest.raises(ValueError, match="classes cannot be renamed"):
        engine.reconfigure(classes=new)
    assert engine.observe(1, 1)


def test_classes_may_be_named_as_they_are_and_added_to():
    engine = sc.Engine(score="lac")
    engine.step({"a": 0.5, "b": 0.5}, "a")
    engine.predict({"a": 0.5, "b": 0.5}, id=1)
    assert engine.reconfigure(classes=["a", "b"]) == []
    assert engine.reconfigure(classes=["a", "b", "c"]) == []
    assert engine.observe(1, "b")


def test_state_set_clears_options(command):
    log = command.save(binary(size=300))
    command("run", log, "--score", "lac", "--max-error", 0.2, "--probabilities", "--state", "s")
    command("state", "set", "s", "--alpha", 0.2)
    assert sc.Engine.load("s").settings.probabilities
    command("state", "set", "s", "--max-error", "none", "--no-probabilities")
    assert sc.Engine.load("s").settings == sc.Engine(score="lac", alpha=0.2).settings
    sc.Engine(y_min=0, y_max=1, max_age=60, tolerance=0.1, alphas=[0.5]).save("r")
    names = "y-min", "y-max", "max-age", "tolerance", "alphas"
    command("state", "set", "r", *(f"--{name}=none" for name in names))
    assert sc.Engine.load("r").settings == sc.Engine().settings
    assert "[default: 0.1]" not in command("state", "set", "--help").stdout


def test_advice_names_no_column_that_the_log_lacks():
    random, engine = np.random.default_rng(0), sc.Engine(score="lac")
    p = random.random(8000)
    engine.process(
        {"y_pred": p, "y": (random.random(8000) < np.where(abs(p - 0.5) > 0.4, 0.5, p.round())) * 1}
    )
    assert engine.status().weak_slices[0].column == "top_probability"
    assert "add a column that cuts each prediction's largest" in engine.status().advice
