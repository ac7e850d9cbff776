"""Large windows and awkward orders, where the band is redrawn and its blocks split and merge."""

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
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
