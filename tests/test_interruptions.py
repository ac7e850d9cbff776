"""Ctrl-C, signal handlers and a lack of memory leave an engine sound, or say that it is not."""

import contextlib
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from tests.traffic import Cubed, counts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs timers and RLIMIT_AS")


@contextlib.contextmanager
def timer(handler, seconds):
    usual = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


def apart(program, *arguments, cwd):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize(
    ("score", "size"), [("absolute", 5_000_000), ("lac", 4000), (Cubed(), 4000)], ids=str
)
def test_ctrl_c_stops_a_table_at_a_row_from_which_it_can_carry_on(score, size):
    rng = np.random.default_rng(0)
    p, y = (
        rng.random(size),
        pa.array(rng.integers(2, size=size), mask=np.arange(size) >= size - 1000),
    )
    predictions = {"p_0": p, "p_1": 1 - p} if score == "lac" else {"y_pred": p}
    table = pa.table({"id": np.arange(size), "y": y, **predictions})
    unbroken, engine, pressed = sc.Engine(score=score), sc.Engine(score=score), []
    expected = unbroken.process(table)

    def press_once_under_way(*_):
        if engine._state.store.core["rows_done"]:
            raise KeyboardInterrupt
        pressed.append(time.process_time())
        signal.setitimer(signal.ITIMER_REAL, 0.002)

    pressed.append(time.process_time())
    with pytest.raises(KeyboardInterrupt) as caught, timer(press_once_under_way, 0.002):
        engine.process(table)
    assert np.diff([*pressed, time.process_time()]).max() < 0.5
    done = caught.value.rows_done
    assert 0 < done < size - 1000
    assert counts(engine, "labels", "pending") == (done, 0)
    assert f"{done:,}" in caught.value.__notes__[0]
    assert engine.process(table[done:]) == expected[done:]
    assert engine.status() == unbroken.status()
    assert counts(engine, "labels", "pending") == (size - 1000, 1000)


@pytest.mark.parametrize("score", ["absolute", "lac"])
def test_a_save_in_a_signal_handler_is_sound_or_refused(score, tmp_path):
    engine, copies, turn = sc.Engine(score=score), [], 0
    y_pred = {0: 0.3, 1: 0.7} if score == "lac" else 0.0

    def save(*_):
        with contextlib.suppress(RuntimeError):
            engine.save(tmp_path / "state")
            copies.append(sc.Engine.load(tmp_path / "state"))
        signal.setitimer(signal.ITIMER_REAL, 0.0005)

    engine.step(y_pred, 0, id="first")
    with timer(save, 0.0005):
        while len(copies) < 25:
            engine.predict(y_pred, id=turn, group=turn // 3)
            engine.observe(turn, turn % 2)
            turn += 1
    assert counts(engine, "labels", "pending") == (turn + 1, 0)
    for each in copies:
        labels, pending = counts(each, "labels", "pending")
        assert (each.observe(labels - 1, 0) is not None) == pending
        assert counts(each, "labels", "pending", "repeated_labels") == (labels + pending, 0, 0)


SAVE_WHILE_LOADING = """
import faulthandler, signal
import stream_conformal as sc
from stream_conformal.jit import cache

faulthandler.dump_traceback_later(100, exit=True)
engine, read = sc.Engine(), cache.read
engine.predict(0.0, id=1)
signal.signal(signal.SIGTERM, lambda *_: engine.save("state"))

def signalled(*arguments):
    cache.read = read
    signal.raise_signal(signal.SIGTERM)
    return read(*arguments)

cache.read = signalled
engine.status()
print(sc.Engine.load("state").status().pending)
"""

OUT_OF_MEMORY = """
import contextlib, resource
import numpy as np, pyarrow as pa
import stream_conformal as sc

def by_calls(engine, turn):
    engine.predict(0.0, id=turn)
    return 1

def by_queueing(engine, turn):
    times = np.arange(turn, turn + 5000)
    columns = {"id": times, "y_pred": 0.0 * times, "y": 1.0 * times, "time": times}
    engine.process(pa.table(columns | {"label_time": times + 10**7}))
    return 5000

usual = resource.getrlimit(resource.RLIMIT_AS)
for feed in by_calls, by_queueing:
    engine = sc.Engine(max_pending=10**8)
    taken = feed(engine, 0)
    engine.save("state")
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**23, usual[1]))
    with contextlib.suppress(MemoryError):
        while True:
            taken += feed(engine, taken)
    resource.setrlimit(resource.RLIMIT_AS, usual)
    try:
        engine.save("state")
    except MemoryError as error:
        assert "load its last checkpoint" in str(error)
        assert sc.Engine.load("state").status().pending == 5000
        with contextlib.suppress(MemoryError):
            engine.step(0.0, 1.0)
            raise AssertionError("it carried on")
        print("refused")
    else:
        engine = sc.Engine.load("state")
        assert engine.status().pending == taken
        taken += feed(engine, taken)
        assert (engine.status().pending, engine.status().duplicates) == (taken, 0)
        print("sound")
"""


@pytest.fixture
def folder(tmp_path, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    return tmp_path


def test_a_signal_handler_may_save_while_compiled_code_is_loading(folder):
    assert apart(SAVE_WHILE_LOADING, cwd=folder) == "1"


def test_out_of_memory_a_single_event_changes_nothing_and_a_table_is_sound_or_refused(folder):
    assert apart(OUT_OF_MEMORY, cwd=folder).split() in (["sound", "sound"], ["sound", "refused"])
