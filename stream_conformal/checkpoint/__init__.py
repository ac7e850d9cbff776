"""Saved engines: a versioned, checksummed format with no pickle. See docs/checkpoints.md."""

from .disk import read, save
from .format import VERSION, from_bytes, refusing, to_bytes

__all__ = ["VERSION", "from_bytes", "read", "refusing", "save", "to_bytes"]
