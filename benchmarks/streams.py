"""Synthetic errors and logs for the speed benchmarks."""

import numpy as np
import pyarrow as pa

SHAPES = ("steady", "drifting", "tied", "rising", "falling", "rising with noise")


def errors(shape: str, count: int, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=count)
    if shape == "drifting":  # the scale swings sevenfold and back every 20,000 events
        return noise * np.exp(np.sin(np.arange(count) * (2 * np.pi / 20_000)))
    if shape == "rising with noise":  # the trend outruns the noise within some hundreds of rows
        return np.sort(np.abs(noise)) + noise * (100 / count)
    if shape in ("rising", "falling"):
        return np.sort(np.abs(noise))[:: 1 if shape == "rising" else -1]
    return np.round(noise) if shape == "tied" else noise


def regression_log(
    count: int, shape: str = "steady", groups: int = 1, late: bool = False, timed: bool = False
) -> pa.Table:
    """A log with the columns of every regression score. Late labels trail by 150 rows or so."""
    rng = np.random.default_rng(1)
    y_pred = np.full(count, 64.0)
    columns = {"y_pred": y_pred, "y": y_pred + errors(shape, count)}
    columns |= {"y_scale": np.ones(count), "y_low": y_pred - 1, "y_high": y_pred + 1}
    if groups > 1:
        columns["group"] = pa.array([f"g{n}" for n in range(groups)]).take(
            rng.integers(groups, size=count)
        )
    if late or timed:
        columns["time"] = np.arange(count).astype("datetime64[s]")
    if late:
        columns["label_time"] = columns["time"] + rng.integers(300, size=count)
    return pa.table(columns)


def class_probabilities(count: int, classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Calibrated probabilities, and labels drawn from them."""
    rng = np.random.default_rng(2)
    probabilities = rng.dirichlet(np.full(classes, 0.15), count)
    labels = (probabilities.cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)
    return probabilities, labels


def classifier_log(probabilities: np.ndarray, labels: np.ndarray) -> pa.Table:
    columns = {f"p_{label}": column for label, column in enumerate(probabilities.T)}
    return pa.table(columns | {"y": labels})
