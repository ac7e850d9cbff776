"""Everything that waits: predictions for labels, early labels, and labels that are not yet due.

Each is an *entry*. A label that has been judged against its prediction is an *outcome*.
Entries that share an id form a *chain*, which the `index` finds by the id's *key*. The `queue`
finds entries by time, and `sample` decides which stay when there are too many.
"""
