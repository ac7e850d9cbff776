"""Reading and writing users' files. Nothing here knows any statistics."""
