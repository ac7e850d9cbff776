"""Tables in, tables out: reading a log's columns, and running them through the batch loop."""

from .process import process

__all__ = ["process"]
