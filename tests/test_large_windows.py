"""P-values and other levels from a window that is ranked in arrays."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import large_windows, whole_windows


def feed(engine, ys, **times):
    engine.process(pa.table({"y_pred": np.zeros(len(ys)), "y": ys} | times))


@pytest.mark.parametrize("digits", [0, 2, 12])
@pytest.mark.parametrize(
    "options",
    [
        {"window": 3000},
        {"window": 3000, "score": "signed"},
        {"window": sc.Expanding()},
        {"window": sc.Timed(3000)},
        {"window": 3000, "on_alarm": "trim"},
    ],
    ids=str,
)
def test_the_answers_are_those_of_a_calibrator(options, digits, monkeypatch):
    def answers(large):
        monkeypatch.setattr(whole_windows, "LARGE", large)
        rng, engine, found, now = np.random.default_rng(digits), sc.Engine(**options), [], 0
        for turn in range(80):
            count = 4000 if turn == 0 else rng.choice([1, 1, 2, 5, 9, 20, 300])
            ys = rng.normal(size=count) * (1 + 3 * (turn > 60))
            times = now + np.cumsum(rng.integers(3, size=count))
            feed(engine, ys.round(digits), time=times)
            now = times[-1]
            found += [engine.p_value(0.0, y) for y in (*ys[:2].round(digits), 0.0, 99.0)]
            if turn > 5:
                found += engine.predict_levels(0.0, alphas=[0.0005, 0.02, 0.5, 0.999]).values()
        return found

    assert answers(1000) == answers(10**9)


def test_p_values_take_no_more_memory_than_they_need():
    size = 1_000_000
    ys, engine = np.random.default_rng(0).normal(size=size), sc.Engine(window=size, monitor=False)
    feed(engine, ys[:100])
    engine.p_value(0.0, 1.0)  # so that its code is loaded
    feed(engine, ys)
    engine.predict(0.0)
    expected = (np.count_nonzero(abs(ys) >= 1.0) + 1) / (size + 1)
    tracemalloc.start()
    try:
        assert engine.p_value(0.0, 1.0) == expected
        first = tracemalloc.get_traced_memory()[1]
        for _ in range(large_windows.SCANS + 1):
            assert engine.p_value(0.0, 1.0) == expected
        later = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert first < 2 * size  # in bytes, where one copy of the window takes 8 a score
    assert later < 10 * size
