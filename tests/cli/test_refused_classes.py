"""Labels that are no class, predictions with no class, and changes of a classifier's options."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.pipeline.ports import Batch
from stream_conformal.pipeline.responder import Responder
from tests.pipeline.support import as_lines


def binary(negative=0, size=3000):
    random = np.random.default_rng(0)
    p = random.random(size)
    return {"y_pred": p, "y": np.where(random.random(size) < p, 1, negative)}


def batch_of(events):
    return Batch(as_lines(events), str, float)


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
    assert [alert.kind for alert in status.open_alerts] == ["refused"]
    assert "1,535 rows were refused" in status.period_verdict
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


@pytest.mark.parametrize("y_pred", [0.25, 1e-7, [0.75, 0.25]])
def test_a_lone_column_of_probabilities_beside_another_is_refused(y_pred, command):
    rows = [{"y_pred": y_pred, "p_1": 0.9, "y": 1}] * 3
    table, cause = pa.Table.from_pylist(rows), "p_1 and y_pred both hold probabilities"
    with pytest.raises(ValueError, match=cause):
        sc.Engine(score="lac").process(table)
    assert len(sc.Engine(score="lac").process(table, y_pred="y_pred", strict=True)) == 3
    Path("log.csv").write_text(f'Y Pred,p_1,y\n"{y_pred}",0.9,1\n')
    for path in command.save(table), "log.csv":
        assert cause in command.refuses("run", path, "--score", "lac")
        assert command.json("run", path, "--score", "lac", "--y-pred", "y_pred")["bad_rows"] == 0
    assert cause in stream(rows).stderr
    assert len(stream(rows, "--y-pred", "y_pred").stdout.splitlines()) == 3


def test_the_predicted_class_may_stand_beside_a_lone_column(command):
    rows = [{"y_pred": 1.0, "p_1": 0.9, "y": 1}] * 3
    assert (
        command.json("run", command.save(pa.Table.from_pylist(rows)), "--score=lac")["labels"] == 3
    )
    assert len(stream(rows).stdout.splitlines()) == 3


@pytest.mark.parametrize("units", ["-,-,-", ",,", "%,%,", "share,share,class", "0.3,#DIV/0!,1"])
def test_a_row_with_no_readable_prediction_is_a_bad_row(units, command):
    Path("log.csv").write_text(f"shop,p_0,p_1,y\nname,{units}\n" + "a,0.3,0.7,1\n" * 30)
    result = command.json("run", "log.csv", "--score", "lac", "--group", "shop")
    assert (result["groups"], result["labels"], result["faults"]["bad_rows"]) == (1, 30, 1)
    assert result["faults"]["examples"][0].startswith("line 2: ")


def test_the_doubt_over_refused_labels_follows_the_recent_ones():
    engine = sc.Engine(score="lac", monitor=False)
    engine.process(binary(size=200_000))
    responder = Responder(engine)
    responder.answer(batch_of(pa.table(binary(-1, 60)).to_pylist()))
    assert "Coverage is in doubt" in engine.status().verdict
    responder.answer(batch_of(pa.table(binary(-1, 6000)).to_pylist()))
    responder.answer(batch_of([{"y_pred": p} for p in binary(size=2000)["y_pred"]]))
    engine = sc.Engine.from_bytes(engine.to_bytes())
    assert "Coverage is in doubt" in engine.status().verdict
    engine.process(binary(size=500))
    for case in pa.table(binary(size=500)).to_pylist():
        engine.step(**case)
    assert "Coverage is in doubt" not in engine.status().verdict
    assert "Coverage is in doubt" in engine.status().period_verdict


def test_recent_refusals_do_not_depend_on_batches():
    table = binary(size=900)
    table["y"][300:400:8] = 7
    rows, found = pa.table(table).to_pylist(), set()
    for size in 1, 77, 900:
        responder = Responder(sc.Engine(score="lac"))
        for start in range(0, len(rows), size):
            responder.answer(batch_of(rows[start : start + size]))
        found.add(responder.engine.status().recent_bad_rows)
    assert found == {8}  # 13 refusals, less one for each 99 of the 587 labels since the first
