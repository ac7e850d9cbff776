"""What the journal's records hold, and what a checkpoint notes of the journal."""

from typing import Any

import msgspec

from .posts import Post

NOTE = "journal"
"""In an engine's notes: the journal's `id`, and the number of the `first` file not yet saved."""


class Heading(msgspec.Struct):
    id: str
    reading: dict[str, Any]
    """The keywords of the `Responder` that answered, since a replay must read as it did."""


class Group(msgspec.Struct, array_like=True):
    """Requests that were written and answered together."""

    arrival: float
    posts: list[Post]
