"""The engine and its state."""
