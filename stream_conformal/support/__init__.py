"""Small tools with no statistics in them: checks on values, Arrow arrays and atomic files."""
