"""The alerts, history and slices, from version 2 to 3."""

from ...schema import Saved


def upgrade(saved: Saved) -> None:
    pass
