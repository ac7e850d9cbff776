"""The per-event path: checks, the join on id, and routing to lanes."""
