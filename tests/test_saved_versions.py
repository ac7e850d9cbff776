"""Checkpoints that released versions wrote. The files never change: a new format adds new ones."""

import json
from pathlib import Path

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.checkpoint.upgrades import UPGRADES, to_4
from stream_conformal.engine import view_of
from tests.method_helpers import assert_close_intervals

SAVED = Path(__file__).parent / "saved"


def carry_on(engine):
    """Finish an outstanding prediction, join a waiting label, and answer some more events."""
    classifies = engine.settings.classifies
    y_pred = {0: 0.2, "one": 0.7, (2,): 0.1} if classifies else 10.0
    results = [engine.observe(("open", 1), "one" if classifies else 11.0, time=2000)]
    engine.predict(y_pred, id="early", group=7)
    for step in range(60):
        y = [0, "one", "one"][step % 3] if classifies else 10.0 + (step * 37 % 11 - 5) / 2
        answer = engine.step(y_pred, y, group="a", time=2000 + step)
        results += [len(answer), "one" in answer] if classifies else [answer.lower, answer.upper]
    status = engine.status()
    counts = "labels", "covered", "n_scores", "pending", "early_labels", "groups"
    return results + [getattr(status, name) for name in counts]


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("version-*/*.state")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_a_released_checkpoint_opens_and_carries_on(path):
    engine = sc.Engine.load(path)
    assert (engine.notes, engine.status("a").alarms[0].group) == ({"offset": 42}, "a")
    ours, theirs = carry_on(engine), json.loads(path.with_suffix(".json").read_text())
    if path.stem == "adaptive" and path.parent.name < "version-3":
        assert_close_intervals(ours[1:-6], theirs[1:-6])
        ours, theirs = ([each[0], each[-6], *each[-4:]] for each in (ours, theirs))  # not `covered`
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


@pytest.mark.parametrize("path", sorted(SAVED.glob("version-2/*.state")), ids=lambda p: p.stem)
def test_version_2_keeps_its_history_and_slices(path):
    engine = sc.Engine.load(path)
    shops = [row for row in engine.slices().to_pylist() if row["column"] == "shop"]
    assert sum(engine.history()["labels"].to_pylist()) == sum(row["labels"] for row in shops) == 800


def test_version_3_keeps_its_levels_series_and_decisions():
    panel = sc.Engine.load(SAVED / "version-3" / "panel.state")
    status = panel.status()
    assert (status.levels[0.5].labels, status.target, status.period_target) == (960, 0.8, 0.85)
    assert panel.status("series").labels == panel.status(("series", "step 2")).labels * 2 > 0
    decider = sc.Engine.load(SAVED / "version-3" / "decisions.state")
    assert decider.status().decisions.decided > 0


@pytest.mark.parametrize(("bad_rows", "recent"), [(10, 0), (500, 20)])
def test_version_3_keeps_its_doubt_over_bad_rows(monkeypatch, bad_rows, recent):
    def with_bad_rows(saved):
        columns = saved.columns | {"core.counts.bad_rows": np.array([bad_rows])}
        return to_4.upgrade(saved._replace(columns=columns))

    monkeypatch.setitem(UPGRADES, 3, with_bad_rows)
    assert sc.Engine.load(SAVED / "version-3" / "split.state").status().recent_bad_rows == recent


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_lasting_harm_and_the_totals_of_slices_reach_the_page(version):
    engine = sc.Engine.load(SAVED / f"version-{version}" / "split.state")
    status = engine.status()
    assert status.harmed_groups == sum(each.end is None for each in status.episodes) > 0
    for step in range(100):
        engine.step(10.0, 11.0, group="a", context={"shop": "s0"}, time=2000 + 3600 * step)
    members, rows = view_of(engine).past().by_slice()
    shop = rows["member"] == members.index(("shop", "s0"))
    [listed] = (row for row in engine.slices().to_pylist() if row["value"] == "s0")
    assert [rows[name][shop].sum() for name in ("labels", "covered")] == [367, listed["covered"]]


def test_the_current_format_has_files():
    from stream_conformal.checkpoint.schema import VERSION

    assert len(list(SAVED.glob(f"version-{VERSION}/*.state"))) >= 7
