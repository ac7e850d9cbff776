"""Large windows and awkward orders, where the band is redrawn and its blocks split and merge."""

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import batches
from stream_conformal.engine.bands import Bands

COUNT = 30_000
RAMP = np.linspace(0, 1, COUNT)
SHAPES = {
    "steady": lambda noise: noise,
    "rising": lambda noise: RAMP,
    "falling": lambda noise: 1 - RAMP,
    "sawtooth": lambda noise: RAMP * 7 % 1 + noise / 50,
    "tied": lambda noise: np.round(noise * (1 + 30 * RAMP)),
    "converging": lambda noise: np.where(RAMP < 0.3, noise, 1.6 + noise / 1e6),
    "mostly zero": lambda noise: np.maximum(noise - 1.3, 0),
}


@pytest.mark.parametrize("window", [sc.Sliding(700), sc.Sliding(9000), sc.Expanding()], ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_thresholds_match_a_plain_sorted_list(shape, window):
    ys = SHAPES[shape](np.random.default_rng(0).normal(size=COUNT))
    above, below, expected = sc.Calibrator(window), sc.Calibrator(window), []
    for y in ys.tolist():
        expected.append((-below.threshold(0.15), above.threshold(0.15)))
        above.add(y)
        below.add(-y)

    engine = sc.Engine(alpha=0.3, window=window, score="signed")
    table = engine.process(pa.table({"y_pred": np.zeros(COUNT), "y": ys}))
    np.testing.assert_allclose(
        np.c_[table["lower"], table["upper"]], expected, rtol=1e-15, atol=1e-300
    )
    engine = sc.Engine(alpha=0.3, window=window, score="signed")
    intervals = [engine.step(0.0, y) for y in ys.tolist()]
    assert [interval.lower for interval in intervals] == table["lower"].to_pylist()
    assert [interval.upper for interval in intervals] == table["upper"].to_pylist()


PASSES = {
    "defaults": {},
    "monitor off": {"monitor": False, "window": 9000},
    "tiny window": {"window": 5},
    "median, limits": {"alpha": 0.5, "window": 700, "y_min": 2.0, "y_max": 3.5},
    "scaled": {"score": "scaled", "window": 60},
    "cqr": {"score": "cqr", "window": 3000},
}


@pytest.mark.parametrize("options", PASSES)
@pytest.mark.parametrize("shape", SHAPES)
def test_passes_give_the_answers_and_state_of_the_row_loop(shape, options, monkeypatch):
    rng = np.random.default_rng(2)
    y_pred = rng.integers(1, 5, COUNT).astype(float)
    y = y_pred + SHAPES[shape](rng.normal(size=COUNT))
    y[[12_345, 12_346]] = np.nan
    inputs = {"y_scale": y_pred / 2, "y_low": y_pred - 1, "y_high": y_pred + 1}
    log, used, compiled = pa.table({"y_pred": y_pred, "y": y} | inputs), set(), batches.compiled
    monkeypatch.setattr(batches, "compiled", lambda entry: used.add(entry) or compiled(entry))
    monkeypatch.setattr(batches, "ROWS_AT_ONCE", 2000)

    def outcome(least):
        monkeypatch.setattr(batches, "LEAST_FOR_PASSES", least)
        engine = sc.Engine(**PASSES[options])
        first = engine.process(log.slice(0, 20_000))
        between = [engine.step(**event) for event in events]
        rest = engine.process(log.slice(20_000))
        answers = pa.concat_tables([first, rest]).select(["lower", "upper", "covered", "state"])
        return answers, between, engine.to_bytes()

    names = "y_pred", "y", *sc.Engine(**PASSES[options]).settings.score.inputs
    events = log.slice(0, 30).select(names).to_pylist()
    by_row = outcome(2 * COUNT)
    assert batches.passes.intervals not in used
    assert outcome(1) == by_row
    assert batches.passes.intervals in used


@pytest.mark.parametrize("method", ["split", "aci"])
def test_single_events_seldom_return_to_python_and_match_a_table(method, monkeypatch):
    reads, read_mail = [], Bands.read_mail
    monkeypatch.setattr(Bands, "read_mail", lambda bands: reads.append(read_mail(bands)))
    ys, engine = np.random.default_rng(3).normal(size=6000), sc.Engine(method=method)
    uppers = [engine.step(0.0, y).upper for y in ys.tolist()[:2000]]
    reads.clear()
    uppers += [engine.step(0.0, y).upper for y in ys.tolist()[2000:]]
    assert len(reads) < 4000 * (0.1 if method == "split" else 0.6)
    table = sc.Engine(method=method).process(pa.table({"y_pred": 0 * ys, "y": ys}))
    assert uppers == table["upper"].to_pylist()


def test_an_interrupt_before_the_sorted_list_is_updated_does_no_harm(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    engine, calibrator, interrupts = sc.Engine(window=50), sc.Calibrator(50), 0
    for index, y in enumerate(np.random.default_rng(1).random(400).tolist()):
        calibrator.add(y)
        engine.predict(0.0)
        with monkeypatch.context() as patch:
            if index % 7 == 6:
                patch.setattr(Bands, "read_mail", interrupt)
            try:
                engine.step(0.0, y)
            except KeyboardInterrupt:
                interrupts += 1
        assert engine.predict(0.0).upper == pytest.approx(calibrator.threshold(0.1))
    assert interrupts > 5


def test_a_long_run_of_misses_leaves_no_subnormal_coverage():
    ys = np.arange(160_000.0)
    engine = sc.Engine(monitor=False)
    engine.process(pa.table({"y_pred": 0 * ys, "y": ys}))
    assert engine.status().recent_coverage == 0.0
