"""`stream-conformal serve`: events over HTTP, kept in a journal. See docs/service.md."""
