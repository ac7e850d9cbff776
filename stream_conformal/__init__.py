"""Exact conformal intervals and label sets for streams."""
