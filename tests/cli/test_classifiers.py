"""A classifier's files and lines, in every form."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main

RNG = np.random.default_rng(0)
CHANCES = RNG.integers(1, 64, 120) / 64  # so that text and complements are exact
LABELS = (RNG.random(120) < CHANCES).astype(int).tolist()
ROWS = [(1 - p, p, y) for p, y in zip(CHANCES.tolist(), LABELS, strict=True)]
OPTIONS = ["--score", "aps", "--max-error", "0.3", "--probabilities"]
NAMES = ["fine", "fraud"]


def expected(labels=(0, 1)):
    engine = sc.Engine(score="aps", max_error=0.3, probabilities=True, classes=labels)
    answers = [engine.step(p, labels[y]) for _, p, y in ROWS]
    return [(sorted(map(str, a)), str(a.decision), a.probabilities[labels[1]]) for a in answers]


def text(label):
    return str(int(label) if isinstance(label, bool) else label)


def run(command, name, *options, positive=1):
    command("run", name, "--out", "out.parquet", *OPTIONS, *options)
    return [
        (sorted(map(text, row["labels"])), text(row["decision"]), row[f"calibrated_p_{positive}"])
        for row in pq.read_table("out.parquet").to_pylist()
    ]


def stream(lines, *options):
    result = CliRunner().invoke(main, ["stream", *options], input=lines)
    assert result.exit_code == 0, result.output
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize(
    ("line", "labels", "options"),
    [
        (lambda q, p, y: {"y_pred": p, "y": y}, (0, 1), []),
        (lambda q, p, y: {"score": p, "y": bool(y)}, (0, 1), ["--y-pred", "score"]),
        (lambda q, p, y: {"y_pred": [q, p], "y": y}, (0, 1), []),
        (lambda q, p, y: {"y_pred": {"0": q, "1": p}, "y": y}, (0, 1), []),
        (lambda q, p, y: {"p_1": p, "y": y}, (0, 1), []),
        (lambda q, p, y: {"p_0": q, "p_1": p, "y_pred": round(p), "y": bool(y)}, (0, 1), []),
        (lambda q, p, y: {"y_pred": {"fine": q, "fraud": p}, "y": NAMES[y]}, NAMES, []),
        (lambda q, p, y: {"p_fine": q, "p_fraud": p, "y": NAMES[y]}, NAMES, []),
        (lambda q, p, y: {"y_pred": p, "y": NAMES[y]}, NAMES, ["--classes", "fine,fraud"]),
        (lambda q, p, y: {"p_fraud": p, "y": NAMES[y]}, NAMES, ["--classes", "fine,fraud"]),
    ],
)
def test_run_and_stream_read_every_form_of_line(command, line, labels, options):
    lines = "".join(json.dumps(line(*row)) + "\n" for row in ROWS)
    Path("log.jsonl").write_text(lines)
    assert run(command, "log.jsonl", *options, positive=labels[1]) == expected(labels)
    assert expected(labels) == [
        (sorted(map(str, a["labels"])), str(a["decision"]), a["probabilities"][str(labels[1])])
        for a in stream(lines, *OPTIONS, *options)
    ]


@pytest.mark.parametrize(
    ("header", "line", "options"),
    [
        ("p_1,y", "{p},{y}", []),
        ("prob1,prob1_outcome", "{p},{y}", ["--y-pred", "prob1", "--y", "prob1_outcome"]),
        ("p_0,p_1,y", "{q},{p},{flag}", []),
        ("y_pred,y", "{p},{shout}", []),
        ("y_pred,y", '"[{q}, {p}]",{y}', []),
        ("y_pred,y", "[{q} {p}],{y}", []),
        ("y_pred,y", '"{{0: {q}, 1: {p}}}",{y}', []),
    ],
)
def test_run_reads_every_form_of_csv(command, header, line, options):
    lines = (
        line.format(q=q, p=p, y=y, flag=bool(y), shout=str(bool(y)).upper()) for q, p, y in ROWS
    )
    Path("log.csv").write_text("\n".join([header, *lines]))
    assert run(command, "log.csv", *options) == expected()


def test_predictions_and_labels_may_come_in_separate_files(command):
    ids, options = np.arange(120), [*OPTIONS, "--state", "state"]
    command("run", command.save({"id": ids, "y_pred": CHANCES}), *options)
    Path("labels.csv").write_text("id,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(LABELS)))
    result = command.json("run", "labels.csv", *options)
    assert (result["labels"], result["pending"], result["bad_rows"]) == (120, 0, 0)


def test_labels_that_are_not_the_classes_name_the_option(command):
    Path("log.csv").write_text("y_pred,y\n" + "0.9,yes\n0.2,no\n" * 10)
    assert "--classes" in command.refuses("run", "log.csv", "--score", "lac")
    name = command.save({"y_pred": [0.9, 0.2], "y": ["yes", "no"]})
    assert "--classes" in command.refuses("run", name, "--score", "lac")


def test_the_summary_has_each_class_and_the_decisions(command):
    name = command.save({"y_pred": CHANCES, "y": LABELS})
    options = ["--score", "lac", "--class-alphas", "1=0.05", "--max-error", "0.3"]
    figures, words = command.json("run", name, *options), command("run", name, *options).stdout
    [first, second] = figures["classes"]
    assert (first["target"], second["target"], second["labels"]) == (0.9, 0.95, sum(LABELS))
    assert f"Decided   {figures['decisions']['share']:.1%} of 120" in words
    assert f"1 {sum(LABELS)} {second['coverage']:.1%} 95%" in " ".join(words.split())
    assert command.json("compare", name, "--skip", "0", *options)["target"] == figures["target"]


def test_an_open_set_shows_in_the_rows_and_the_summary(command):
    name = command.save({"p_a": [0.9] * 40, "p_b": [None] * 40, "y": ["a", "b"] * 20})
    words = command("run", name, "--score", "lac", "--out", "out.csv").stdout
    assert "20 (50.0%) labels had no probability" in words
    assert Path("out.csv").read_text().splitlines()[-1].endswith('"[""a""]",true,true,"warming_up"')
