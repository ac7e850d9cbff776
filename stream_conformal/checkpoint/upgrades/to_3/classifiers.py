"""Classifiers, from version 2 to 3."""

from ...schema import Saved


def upgrade(saved: Saved) -> None:
    """Keep `aps` and `raps` as they were, since their windows hold scores with no random share."""
    settings = saved.values["settings"]
    if settings["score"].get("kind") in ("aps", "raps"):
        saved.values["settings"] = settings | {"score": settings["score"] | {"randomised": False}}
