"""A live page and a self-contained report that show whether an engine can be trusted."""

from .board import Dashboard, serve

__all__ = ["Dashboard", "serve"]
