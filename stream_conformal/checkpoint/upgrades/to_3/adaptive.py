"""The adaptive method, from version 2 to 3."""

from ...schema import Saved


def upgrade(saved: Saved) -> None:
    pass
