"""Saved engines: a versioned, checksummed format with no pickle. See docs/checkpoints.md."""
