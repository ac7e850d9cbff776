"""What is compiled, when it is loaded, and where it is kept."""

import contextlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from river import dummy, stats

import stream_conformal as sc
from stream_conformal.engine import intake_of
from stream_conformal.jit import need, slots
from stream_conformal.river import ConformalRegressor
from tests import traffic
from tests.test_one_result_untidy import scenario

PACKAGE = Path(sc.__file__).parent
SMALL_JOB = "import stream_conformal as sc, numpy; print(*sc.APS().scores(numpy.eye(2))[0])"


@contextlib.contextmanager
def watched_loads(engine):
    """Unload every part, and list those that are loaded again. None may be in mid-event."""
    loaded, core = [], intake_of(engine).state.store.core
    slots.open_slots()
    before = {part: (slot.address, slot.fill) for part, slot in slots.SLOTS.items()}

    def load(part):
        assert not core["unfinished"], f"nothing needed {slots.symbol_of(part)} in time"
        loaded.append(slots.symbol_of(part).removeprefix("stream_conformal.kernel."))
        need(part)

    for part, slot in slots.SLOTS.items():
        if not part.__module__.endswith(("followers", "advice")):  # loaded as an engine is made
            slot.address, slot.fill = None, lambda part=part: load(part)
    try:
        yield loaded
    finally:
        for part, slot in slots.SLOTS.items():
            slot.address, slot.fill = before[part]


@pytest.mark.parametrize("way", [traffic.by_calls, traffic.by_tables])
@pytest.mark.parametrize("seed", [*range(8), 100, 102, 104, 200, 201])
def test_no_part_is_loaded_in_the_middle_of_an_event(seed, way):
    rng, options, events = scenario(seed)
    engine, start = sc.Engine(**options), 0
    while start < len(events):
        end = start + (1 if way is traffic.by_calls else int(rng.choice([1, 3, 60])))
        with watched_loads(engine):
            way(engine, events[start:end])
        start = end
    with watched_loads(engine):
        engine.flush()


def test_a_river_loop_loads_no_part_in_the_middle_of_an_event():
    model = ConformalRegressor(dummy.StatisticRegressor(stats.Mean()))
    for y in range(40):
        with watched_loads(model.engine):
            model.predict_one({}, with_interval=True)
        with watched_loads(model.engine) as loaded:
            model.learn_one({}, float(y))
    assert "intake.outcomes.learn" in loaded


ROWS = {"y_pred": np.zeros(500), "y": np.ones(500)}


@pytest.mark.parametrize(
    ("options", "job", "parts"),
    [
        ({}, lambda engine: engine.predict(0.0), []),
        ({}, lambda engine: engine.predict(0.0, id=1), ["intake.join"]),
        ({}, lambda engine: engine.step(0.0, 1.0), ["intake.outcomes.learn"]),
        ({"monitor": False}, lambda engine: (engine.process(ROWS), engine.flush()), []),
        (
            {},
            lambda engine: engine.process(ROWS),
            ["alerts._judge_predictions", "alerts._judge_labels"],
        ),
    ],
)
def test_a_job_loads_only_the_parts_that_it_uses(options, job, parts):
    engine = sc.Engine(**options)
    with watched_loads(engine) as loaded:
        job(engine)
    assert loaded == parts


def test_an_interrupt_while_a_part_loads_changes_nothing(monkeypatch):
    def interrupt(part):
        raise KeyboardInterrupt

    engine = sc.Engine()
    engine.predict(0.0, id=1)
    before = engine.to_bytes()
    with watched_loads(engine), monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setitem(globals(), "need", interrupt)
        engine.observe(1, 1.0)
    assert engine.to_bytes() == before
    engine.observe(1, 1.0)
    assert engine.status().labels == 1


@pytest.fixture
def small_job(tmp_path):
    """Runs a job with a cache of its own, and returns what it said."""
    folders = {"NUMBA_CACHE_DIR": tmp_path / "cache", "XDG_CACHE_HOME": tmp_path / "home"}

    def run(job=SMALL_JOB, **changes):
        changes = {"PYTHONPATH": PACKAGE.parent, "HOME": tmp_path / "home"} | folders | changes
        environment = os.environ | {name: str(value) for name, value in changes.items()}
        result = subprocess.run(
            [sys.executable, "-c", job],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert result.stdout == "1.0 1.0\n", result.stderr
        return result.stderr

    return run


def test_a_damaged_cache_is_replaced(small_job, tmp_path):
    assert "Compiling" in small_job()
    [path] = (tmp_path / "cache/stream_conformal").iterdir()
    content = path.read_bytes()
    for damaged in b"", content[:900] + bytes([content[900] ^ 1]) + content[901:]:
        path.write_bytes(damaged)
        assert "Compiling" in small_job()
    assert small_job() == ""


def test_it_works_where_nothing_can_be_cached(small_job, tmp_path):
    (nowhere := tmp_path / "file").touch()
    said = small_job(NUMBA_CACHE_DIR=nowhere, XDG_CACHE_HOME=nowhere, HOME=nowhere)
    assert "No folder takes the compiled code" in said


def test_it_works_and_is_cached_when_imported_from_a_zip(small_job, tmp_path):
    with zipfile.ZipFile(tmp_path / "package.zip", "w") as archive:
        for path in PACKAGE.rglob("*.py"):
            archive.write(path, path.relative_to(PACKAGE.parent))
    said = [small_job(PYTHONPATH=tmp_path / "package.zip", NUMBA_CACHE_DIR="") for _ in range(2)]
    assert ("Compiling" in said[0], said[1]) == (True, "")


def test_it_works_with_numbas_jit_disabled(small_job):
    job = (
        "from stream_conformal import jit; from stream_conformal.kernel import batch, store; "
        "made = store.Store(); jit.compiled(batch.make_room)(made.address, 1, 1); print(1.0, 1.0)"
    )
    assert "Compiling" in small_job(job, NUMBA_DISABLE_JIT=1)
