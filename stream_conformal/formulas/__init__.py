"""Ranks, windows, scores and planning: the arithmetic that needs no engine."""
