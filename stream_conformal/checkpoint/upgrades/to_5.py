"""Version 5 added the run of labels that equal their predictions, and each group's gaps."""

import numpy as np

from ..schema import Saved
from .blanks import filled

_EARLIER_CAUSES = 11


def upgrade(saved: Saved) -> Saved:
    saved = filled(saved, 5)
    columns = saved.columns
    columns["core.alerts.told"] = np.insert(columns["core.alerts.told"], _EARLIER_CAUSES, 0.0)
    # No group's own gaps were kept. Its share of the whole stream's longest is the best guess.
    share = columns["lane.habits.labels"] / max(columns["core.alerts.labels"][0], 1)
    columns["lane.habits.longest_gap"] = share * columns["core.alerts.backlog.longest"][0]
    return saved
