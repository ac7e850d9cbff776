"""A log and the options for each of the engine's features, for the grid."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks import streams

HORIZON, SERIES, LABEL_DELAY = 4, 25, 500


@dataclasses.dataclass
class Feature:
    log: Callable[[int], pa.Table]
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    context: tuple[str, ...] = ()

    def flags(self, log: pa.Table) -> list[str]:
        """Spell the options, and the columns that have to be named, for the command line."""
        options = self.options | ({"context": self.context} if self.context else {})
        options |= {"group": "group"} if "group" in log.column_names else {}
        flags = []
        for name, value in options.items():
            flags.append("--" + name.replace("_", "-"))
            if isinstance(value, dict):
                value = [f"{label}={alpha}" for label, alpha in value.items()]
            if isinstance(value, list | tuple):
                flags.append(",".join(map(str, value)))
            elif value is not True:
                flags.append("off" if value is False else str(value))
        return flags


def plain(count: int) -> pa.Table:
    y_pred = np.random.default_rng(3).gamma(4, 5, count)
    return pa.table({"y_pred": y_pred, "y": y_pred + streams.errors("steady", count)})


def with_incidents(count: int) -> pa.Table:
    """Errors are five times as large for the last fifth of every 10,000 rows."""
    y_pred = plain(count)["y_pred"].to_numpy()
    errors = streams.errors("steady", count) * np.where(np.arange(count) % 10_000 < 8000, 1, 5)
    return pa.table({"y_pred": y_pred, "y": y_pred + errors})


def _names(count: int, kinds: int, seed: int) -> pa.Array:
    codes = np.random.default_rng(seed).integers(kinds, size=count)
    return pa.array([f"g{code}" for code in range(kinds)]).take(codes)


def with_context(count: int) -> pa.Table:
    distances = np.random.default_rng(4).exponential(size=count)
    log = plain(count).append_column("origin", _names(count, 12, 5))
    return log.append_column("distance", pa.array(distances))


def in_groups(count: int) -> pa.Table:
    return plain(count).append_column("group", _names(count, 100, 6))


def panel(count: int) -> pa.Table:
    """Each hour, every series is forecast some hours ahead."""
    hour, place = np.divmod(np.arange(count), SERIES * HORIZON)
    times = np.datetime64("2024-01-01T00:00:00") + 3600 * hour
    log = plain(count).append_column("group", pa.array(place // HORIZON))
    log = log.append_column("time", pa.array(times))
    return log.append_column("target_time", pa.array(times + 3600 * (1 + place % HORIZON)))


def with_late_labels(count: int) -> pa.Table:
    """Rows take turns to be a prediction and the label of an earlier one."""
    row, log = np.arange(count), plain(count)
    is_label = (row % 2 == 1) & (row > 2 * LABEL_DELAY)
    source = np.where(is_label, row - 1 - 2 * LABEL_DELAY, row)
    return pa.table(
        {
            "id": pa.array(source).cast(pa.string()),
            "y_pred": pa.array(log["y_pred"].to_numpy(), mask=is_label),
            "y": pa.array(log["y"].to_numpy()[source], mask=~is_label),
        }
    )


def classes(number: int) -> Callable[[int], pa.Table]:
    return lambda count: streams.classifier_log(*streams.class_probabilities(count, number))


FEATURES = {
    "defaults": Feature(plain),
    "monitor off": Feature(plain, {"monitor": False}),
    "alerts firing": Feature(with_incidents),
    "100 groups": Feature(in_groups),
    "ids, late labels": Feature(with_late_labels),
    "context": Feature(with_context, context=("origin", "distance")),
    "context, adaptive": Feature(with_context, {"method": "adaptive"}, ("origin", "distance")),
    "two more alphas": Feature(plain, {"alphas": [0.5, 0.05]}),
    "side and limits": Feature(plain, {"side": "upper", "y_min": 0, "y_max": 100}),
    "target_time panel": Feature(panel),
    "2 classes, lac": Feature(classes(2), {"score": "lac"}),
    "2 classes, max_error": Feature(classes(2), {"score": "lac", "max_error": 0.05}),
    "10 classes, raps": Feature(classes(10), {"score": "raps"}),
    "10 classes, class_alphas": Feature(classes(10), {"score": "lac", "class_alphas": {3: 0.02}}),
    "10 classes, probabilities": Feature(classes(10), {"score": "lac", "probabilities": True}),
    "50 classes, aps": Feature(classes(50), {"score": "aps"}),
}
