"""Checkpoints of version 1 that hold outstanding work. See `saved/scenes.py`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from tests.method_helpers import assert_close_intervals
from tests.saved import scenes
from tests.traffic import counts

SAVED = Path(__file__).parent / "saved" / "version-1" / "in-flight"


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", scenes.SCENES)
def test_it_carries_on_as_the_release_did(name, saved_again):
    score = scenes.SCENES[name].get("score", "absolute")
    engine = sc.Engine.load(SAVED / f"{name}.state", score=score)
    if saved_again:
        engine = sc.Engine.from_bytes(engine.to_bytes(), score=score)
    expected = json.loads((SAVED / f"{name}.json").read_text())
    ours, expected = np.array(scenes.carry_on(engine, name)), np.array(expected)
    if scenes.SCENES[name].get("method") == "adaptive":
        is_end = expected % 1 > 0
        assert_close_intervals(ours[is_end], expected[is_end])
        # Whether a label was covered may change with the ends, and nothing else may.
        counted = len(scenes.COUNTS.split())
        is_verdict = np.isin(expected, (0, 1))
        is_verdict[:counted] = is_verdict[-counted:] = False
        is_verdict[1 - counted] = True
        assert np.isfinite(ours[is_verdict]).all()
        ours, expected = ours[~is_end & ~is_verdict], expected[~is_end & ~is_verdict]
    np.testing.assert_allclose(ours, expected, rtol=1e-9)


@pytest.mark.parametrize("recalibrated", [False, True])
def test_a_clock_that_was_stuck_in_2205_is_mended(recalibrated):
    engine = sc.Engine.load(SAVED / "stuck.state")
    assert counts(engine, "last_used", "n_scores", "pending") == (scenes.IN_2205, 30, 1)
    if recalibrated:
        engine.recalibrate()
    for turn in range(60, 100):
        engine.step(0.0, 1.0, time=scenes.START + turn)
    names = "last_used", "labels", "n_scores", "pending", "expired"
    assert counts(engine, *names) == (scenes.START + 99, 100, 20, 0, 1)


@pytest.mark.parametrize("now", ["run", "stream"])
@pytest.mark.parametrize("before", ["run", "stream"])
def test_either_command_carries_on_from_the_state_of_either(before, now, tmp_path):
    state, log = shutil.copy(SAVED / f"{before}.state", tmp_path), tmp_path / "log.csv"
    log.write_text("id,shop,y_pred,y\n500,,,1\n501,,,1\n502,7,0,1\n503,A,0,1\n")
    lines = [{"id": 500, "y": 1}, {"id": "501", "y": 1}]
    lines += [{"id": id, "shop": shop, "y_pred": 0, "y": 1} for id, shop in [(502, 7), (503, "A")]]
    arguments = [now, *[str(log)] * (now == "run"), "--state", state]
    result = CliRunner().invoke(main, arguments, input="\n".join(map(json.dumps, lines)))
    assert result.exit_code == 0, result.output
    engine = sc.Engine.load(state)
    labels = {str(status.group).strip(): status.labels for status in engine.statuses()}
    assert labels == {"7": 22, "A": 2}
    assert counts(engine, "groups", "pending", "waiting_labels") == (2, 0, 0)
