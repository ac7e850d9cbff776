"""Engines with much in flight, and how to carry on from each.

Version 0.1.0 ran this file in `version-1/in-flight`, and wrote the states and what it made of them.
"""

import json
import math
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

import stream_conformal as sc

START, IN_2205 = 1_735_689_600, 7_415_884_800
CLASSES = "a", "b", "c"


class Ratio(sc.Score):
    inputs = ("unit",)

    def residual(self, y, y_pred, inputs):
        return (y - y_pred) / inputs[0]

    def bounds(self, low, high, y_pred, inputs):
        return y_pred + low * inputs[0], y_pred + high * inputs[0]


SCENES = {
    "queued": {"method": "adaptive"},
    "max-age": {"max_age": 30, "window": sc.Timed(100)},
    "cqr": {"score": "cqr", "method": "pid"},
    "scaled": {"score": "scaled", "method": "adaptive"},
    "custom": {"score": Ratio(), "method": "aci"},
    "classes": {"score": "aps", "class_conditional": True, "method": "aci"},
    "classes-queued": {"score": "lac", "class_conditional": True, "method": "dtaci"},
}


def noise(turn):
    return (turn * 37 % 101 - 50) / 20


def prediction(name, turn):
    if name.startswith("classes"):
        p = (turn * 13 % 17 + 1) / 20
        return {"y_pred": dict(zip(CLASSES, (p, (1 - p) * 0.7, (1 - p) * 0.3), strict=True))}
    if name == "cqr":
        return {"y_low": turn % 5 - 1.0, "y_high": turn % 5 + 1.5}
    inputs = {"scaled": {"y_scale": 1.0 + turn % 3}, "custom": {"unit": 1.0 + turn % 3}}
    return {"y_pred": float(turn % 5), **inputs.get(name, {})}


def label(name, turn):
    return CLASSES[turn * 7 % 11 % 3] if name.startswith("classes") else turn % 5 + noise(turn)


def play(engine, name, turns):
    """Labels come 10 turns late, apart from some that come early, twice, very late or never."""
    results = []
    for turn in turns:
        time, group, given = START + turn, "xy"[turn % 2], prediction(name, turn)
        if name.endswith("queued"):
            if name.startswith("classes"):
                given = {f"p_{each}": p for each, p in given["y_pred"].items()}
            row = given | {"y": label(name, turn), "time": time, "label_time": time + turn % 23}
            engine.process(pa.Table.from_pylist([row | {"group": group}]), group="group")
            given = prediction(name, turn)
        answer = engine.predict(id=f"case-{turn}", group=group, time=time, **given)
        is_set = isinstance(answer, sc.LabelSet)
        results += [each in answer for each in CLASSES] if is_set else [answer.lower, answer.upper]
        for case in turn + 5, turn - 10, turn - 20, turn - 45:
            delays = {0: [-5], 1: [10, 20], 2: [45], 3: []}.get(case % 9, [10])
            if case >= 0 and turn - case in delays:
                results.append(engine.observe(f"case-{case}", label(name, case), time=time))
    return results


COUNTS = "labels covered n_scores pending expired groups waiting_labels unknown_ids"
COUNTS += " repeated_labels late_labels early_labels"


def figures(engine):
    return [getattr(engine.status(), name) for name in COUNTS.split()]


def carry_on(engine, name):
    results = figures(engine) + play(engine, name, range(90, 150))
    engine.flush()
    return [math.nan if each is None else float(each) for each in results + figures(engine)]


def command(*arguments, lines=()):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    program = [sys.executable, "-m", "stream_conformal.cli", *arguments]
    subprocess.run(program, input=text, text=True, check=True, capture_output=True)


def write_all():
    for name, options in SCENES.items():
        engine = sc.Engine(**{"alpha": 0.25, "window": 30, "monitor": False} | options)
        play(engine, name, range(90))
        engine.save(f"{name}.state")
        Path(f"{name}.json").write_text(json.dumps(carry_on(engine, name)) + "\n")

    engine = sc.Engine(window=sc.Timed(20), max_age=30, monitor=False)
    for turn in range(60):
        engine.step(0.0, noise(turn), time=IN_2205 if turn == 30 else START + turn)
    engine.predict(0.0, id="open", time=START + 60)
    engine.save("stuck.state")

    # Shop 7 has 20 labels, and ids 500 and 501 wait for theirs.
    rows = [(id, 7, 0, noise(id)) for id in range(20)] + [(500, 7, 0, ""), (501, "A ", 0, "")]
    Path("log.csv").write_text(
        "id,shop,y_pred,y\n" + "".join("{},{},{},{}\n".format(*r) for r in rows)
    )
    command("run", "log.csv", "--group", "shop", "--state", "run.state")
    lines = [{"id": id, "shop": "7", "y_pred": 0, "y": noise(id)} for id in range(20)]
    lines += [{"id": "500", "shop": "7", "y_pred": 0}, {"id": 501, "shop": "A ", "y_pred": 0}]
    command("stream", "--group", "shop", "--state", "stream.state", lines=lines)
    for leftover in Path("log.csv"), *Path().glob("*.lock"):
        leftover.unlink()


if __name__ == "__main__":
    write_all()
