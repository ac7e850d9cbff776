"""An engine for each bucket of groups, kept in Spark's own checkpoints."""
