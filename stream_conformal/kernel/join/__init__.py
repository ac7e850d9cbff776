"""What waits: predictions for labels, labels for predictions, and outcomes for their time.

Each is an *entry*. Entries that share an id form a *chain*, which the `index` finds by the id's
*key*. The `queue` finds them by time, and `sample` decides which stay when there are too many.
"""
