"""The numeric steps, written once. Single events and the batch loop call the same machine code."""
