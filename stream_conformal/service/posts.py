"""A request's events as lines for the loop, and their results as its response."""

import bisect
import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from ..pipeline.events import MAX_LINE_BYTES
from ..pipeline.ports import Answers, Batch

MAX_BODY_BYTES = MAX_LINE_BYTES
MAX_EVENTS = 10_000
MAX_KEY_LENGTH = 255

JSON, JSON_LINES = "application/json", ("application/x-ndjson", "application/jsonl")

ONE, ARRAY, LINES = 0, 1, 2
"""The forms of a body, and of its response."""

_ACCEPTED = msgspec.Raw(b'{"accepted":true}')
_LEADING = b"\xef\xbb\xbf \t\r\n"
_encoder = msgspec.json.Encoder()
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class RefusedError(Exception):
    """A whole request is refused, and none of its events is learnt."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Reply(NamedTuple):
    status: int
    body: bytes


class Post(msgspec.Struct, array_like=True, gc=False):
    """A request, as the journal keeps it."""

    form: int
    key: bytes | None
    """The digest of its Idempotency-Key."""
    body: bytes

    def lines(self) -> list[bytes]:
        """Return the text of each event, or refuse the request."""
        if self.form == ONE:
            return [self.body]
        if self.form == ARRAY:
            return list(map(bytes, _few(_elements(self.body))))
        return _few(list(filter(bytes.strip, self.body.split(b"\n"))))


def _few(events: list[Any]) -> list[Any]:
    if len(events) > MAX_EVENTS:
        raise RefusedError(413, f"more events than the limit of {MAX_EVENTS:,}")
    return events


def form_of(document: bytes) -> int:
    """Say whether a body of JSON is one event or an array."""
    first = document.lstrip(_LEADING)[:1]
    if not first:
        raise RefusedError(400, "the body is empty")
    return ARRAY if first == b"[" else ONE


def _elements(array: bytes) -> list[msgspec.Raw] | list[bytes]:
    try:
        try:
            return _split_array(array)
        except msgspec.DecodeError:
            # Python's json writes NaN, which only it reads. Such an event must fail alone.
            events = json.loads(array.decode("utf-8-sig", "surrogateescape"))
            return [json.dumps(event).encode() for event in events[: MAX_EVENTS + 1]]
    except RecursionError:
        raise RefusedError(400, "the array is nested too deeply to find its events") from None
    except ValueError as error:
        raise RefusedError(400, f"the array is not JSON: {error}") from None


def batch_of(lines: Sequence[list[bytes]], arrival: float) -> Batch:
    """Join the lines of several requests."""
    starts = [0, *itertools.accumulate(map(len, lines))]

    def position(index: int) -> str:
        return f"event {index - starts[bisect.bisect(starts, index) - 1] + 1} of a request"

    return Batch([*each for each in lines], position, lambda index: arrival)


def replies(posts: Sequence[Post], lines: Sequence[list[bytes]], answers: Answers) -> list[Reply]:
    """Share out the answers to `batch_of(lines)`, with a result for each event."""
    results: list[Any] = answers
    if len(answers) < (count := sum(map(len, lines))):
        results = [_ACCEPTED] * count
        for index, answer in zip(answers.indices, answers, strict=True):
            results[index] = answer
        for index, reason in answers.refused.items():
            results[index] = {"error": reason}
    found, start = [], 0
    for post, own in zip(posts, lines, strict=True):
        if post.form == ONE:
            reply = Reply(422 if start in answers.refused else 200, _encoder.encode(results[start]))
        else:
            encode = _encoder.encode if post.form == ARRAY else _encoder.encode_lines
            reply = Reply(200, encode(results[start : start + len(own)]))
        found.append(reply)
        start += len(own)
    return found
