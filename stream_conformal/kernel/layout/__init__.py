"""The records that compiled steps read and write, by topic."""
