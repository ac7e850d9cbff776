"""The command `state`."""

from pathlib import Path

import numpy as np
import pytest

import stream_conformal as sc


@pytest.fixture
def saved(command):
    y = np.random.default_rng(0).normal(size=400)
    log = command.save({"y_pred": 0 * y, "y": y, "shop": [7, 8] * 200})
    command("run", log, "--state", "s", "--group", "shop")


def test_show_set_and_recalibrate(command, saved):
    assert "Dropped 200 of 400 scores" in command("state", "set", "s", "--window", 100).stderr
    command("state", "set", "s", "--method", "adaptive", "--alphas", "0.5")
    shown = command.json("state", "show", "s")
    assert (shown["n_scores"], shown["settings"]["method"]["kind"]) == (200, "adaptive")
    assert "method=Adaptive()" in command("state", "show", "s").stdout
    command("state", "recalibrate", "s", "--group", "7")
    engine = sc.Engine.load("s")
    assert (engine.status(7).n_scores, engine.status(8).n_scores) == (0, 100)
    command("state", "recalibrate", "s")
    engine = sc.Engine.load("s")
    assert (engine.status().n_scores, engine.status().labels) == (0, 400)
    assert engine.notes["group_columns"] == ["shop"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["set", "s"], "name an option"),
        (["set", "s", "--seed", 3], "cannot change"),
        (["recalibrate", "s", "--group", "9"], "no group '9'"),
        (["show", "nothing"], "does not exist"),
    ],
)
def test_mistakes_leave_the_state_alone(command, saved, arguments, cause):
    before = Path("s").read_bytes()
    assert cause in command.refuses("state", *arguments)
    assert Path("s").read_bytes() == before
