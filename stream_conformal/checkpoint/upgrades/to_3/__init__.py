"""Version 3 added levels, steps ahead, a model of context and a classifier's decisions.

What is new starts at zero, unless one of this package's modules says otherwise.
"""

from ...schema import Saved
from ..blanks import filled
from . import adaptive, alerts, classifiers


def upgrade(saved: Saved) -> Saved:
    saved = filled(saved, 3)
    saved.values.update(series={}, past_targets=[])
    for topic in (alerts, adaptive, classifiers):
        topic.upgrade(saved)
    return saved
