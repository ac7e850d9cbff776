"""How ids, groups, labels, times and numbers are spelt, for files and lines alike."""
