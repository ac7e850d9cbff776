"""The responses to requests that had an Idempotency-Key, so that a retry is learnt once."""

import collections
from collections.abc import Iterable
from typing import Any

import msgspec
import xxhash

from .posts import Post, RefusedError, Reply

MOST_KEYS = 100_000
MOST_BYTES = 32 * 2**20
"""Of responses. Past it the oldest go, but their keys stay."""

_NOTE = "receipts"


class _Receipt(msgspec.Struct, array_like=True, gc=False):
    key: bytes
    digest: int
    status: int
    body: bytes | None


class Receipts:
    """Starts from those in an engine's notes."""

    def __init__(self, notes: dict[str, Any]) -> None:
        self._notes = notes
        self._by_key: dict[bytes, _Receipt] = {}
        self._bare: collections.deque[_Receipt] = collections.deque()
        self._whole: collections.deque[_Receipt] = collections.deque()
        """Oldest first. Those in `_bare` are older, and have lost their bodies."""
        self._size = 0
        if _NOTE in notes:
            for receipt in msgspec.msgpack.decode(notes[_NOTE], type=list[_Receipt]):
                self._add(receipt)
        self._has_changed = False

    def __contains__(self, key: bytes) -> bool:
        return key in self._by_key

    def keep(self, posts: Iterable[Post], replies: Iterable[Reply]) -> None:
        for post, reply in zip(posts, replies, strict=True):
            if post.key is not None:
                self._add(_Receipt(post.key, _digest(post), *reply))

    def repeat(self, post: Post) -> Reply | RefusedError:
        """Return the response to a request whose key has been seen."""
        receipt = self._by_key.get(post.key or b"")
        if receipt is not None and receipt.digest != _digest(post):
            return RefusedError(422, "this Idempotency-Key was used for another body")
        if receipt is None or receipt.body is None:
            return RefusedError(409, "this request has been learnt, but its response is gone")
        return Reply(receipt.status, receipt.body)

    def put_in_notes(self) -> None:
        """Ready them for a checkpoint."""
        if self._has_changed:
            self._notes[_NOTE] = msgspec.msgpack.encode([*self._bare, *self._whole])
            self._has_changed = False

    def _add(self, receipt: _Receipt) -> None:
        self._by_key[receipt.key], self._has_changed = receipt, True
        (self._bare if receipt.body is None else self._whole).append(receipt)
        self._size += len(receipt.body or b"")
        while self._size > MOST_BYTES or len(self._whole) > MOST_KEYS:
            oldest = self._whole.popleft()
            self._size -= len(oldest.body or b"")
            oldest.body = None
            self._bare.append(oldest)
        if len(self._by_key) > MOST_KEYS:
            del self._by_key[self._bare.popleft().key]


def _digest(post: Post) -> int:
    return xxhash.xxh3_64_intdigest(post.body, post.form)
