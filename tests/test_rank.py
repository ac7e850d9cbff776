import math
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stream_conformal as sc
from stream_conformal.formulas.rank import exact_level, rank, scores_needed
from stream_conformal.kernel.ends import widen

# With scores 1 to m, the threshold is the rank itself.
RANKS = [
    (19, 0.1, 18),
    (149, 0.18, 123),
    (9, 0.3, 7),
    (9, 1 - 0.9, 9),
    (8, 1 / 3, 6),
    (99, np.float32(0.01), 99),
    (199, 0.005, 199),
    (5, 0.1, math.inf),
    (0, 0.5, math.inf),
]


@pytest.mark.parametrize(("size", "alpha", "threshold"), RANKS)
def test_ranks_that_floats_get_wrong(size, alpha, threshold):
    labels = np.arange(1.0, size + 1)
    calibrator, engine = sc.Calibrator(), sc.Engine(alpha=alpha)
    calibrator.extend(labels)
    for y in labels:
        engine.step(0, y)
    table = sc.Engine(alpha=alpha).process(
        pa.table({"y_pred": [0] * (size + 1), "y": [*labels, 0.0]})
    )
    assert calibrator.threshold(alpha) == threshold
    assert engine.predict(0).upper == pytest.approx(threshold)
    assert engine.predict_levels(0, alphas=[alpha])[alpha].upper == pytest.approx(threshold)
    assert table["upper"][-1].as_py() == pytest.approx(threshold)


@pytest.mark.parametrize("alpha", [0, 1, -0.05, 90, math.nan, "0.1", None, [0.1]])
def test_a_level_outside_zero_to_one_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha"):
        sc.Engine(alpha=alpha)


@given(
    st.integers(0, 10**9), st.fractions(0, 1, max_denominator=10_000).filter(lambda a: 0 < a < 1)
)
def test_rank_agrees_with_rational_arithmetic(size, alpha):
    level = exact_level(float(alpha))
    assert rank(size, *level) == math.ceil((size + 1) * (1 - alpha))
    assert scores_needed(*level) == max(1, math.ceil(1 / alpha) - 1)


def test_a_level_near_a_simple_fraction_is_not_rounded_to_it():
    assert rank(9, *exact_level(0.1 - 1e-12)) == 10
    assert rank(9, *exact_level(0.1 + 1e-12)) == 9
    assert exact_level(Fraction(1, 7)) == (1, 7)


@given(st.floats(-1e300, 1e300))
def test_widening_always_steps_outwards_and_by_little(value):
    low, high = widen(value, value)
    assert low < value < high
    assert high - low <= 4 * math.ulp(value)
