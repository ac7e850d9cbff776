"""Tables in, tables out: reading a log's columns, and running them through the batch loop."""
