"""HTTP as a port of the loop. Requests that wait together share one write to the journal."""

import asyncio
import contextlib
import logging
import queue
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from ..pipeline.ports import Answers, Batch
from . import posts
from .journal import Journal
from .posts import Post, RefusedError, Reply
from .receipts import Receipts
from .records import Group

_LINES_AT_ONCE = 2 * posts.MAX_EVENTS

logger = logging.getLogger("stream_conformal")


class _Request(NamedTuple):
    post: Post
    lines: list[bytes]
    reply: asyncio.Future[Reply | RefusedError]


_Outcome = tuple[_Request, Reply | RefusedError]


class Inbox:
    """A source and a sink. The server's thread calls `submit`, and the loop's thread the rest.

    The engine sees a request only once the journal has it, so a refused one changes nothing.
    """

    replays = True
    ended = False

    def __init__(self, journal: Journal, receipts: Receipts) -> None:
        self.trouble: str | None = None
        """Why events are being refused, if they are."""
        self._journal, self._receipts = journal, receipts
        self._gathering: list[_Request] = []
        self._queue: queue.SimpleQueue[list[_Request]] = queue.SimpleQueue()
        self._new: list[_Request] = []
        self._repeats: list[_Request] = []
        self._is_stopping = False

    def submit(self, post: Post) -> asyncio.Future[Reply | RefusedError]:
        if self._is_stopping:
            raise RefusedError(503, "the service is stopping")
        loop = asyncio.get_running_loop()
        request = _Request(post, post.lines(), loop.create_future())
        if not self._gathering:
            # After the other requests that are ready, so that the loop wakes once for them all.
            loop.call_soon(self._hand_over)
        self._gathering.append(request)
        return request.reply

    def _hand_over(self) -> None:
        requests, self._gathering = self._gathering, []
        self._queue.put(requests)
        if self._is_stopping:
            self._refuse_waiting()

    def read(self, timeout: float) -> Batch:
        self._new, self._repeats, keys = [], [], set()
        for request in self._take(timeout):
            key = request.post.key
            is_repeat = key is not None and (key in keys or key in self._receipts)
            (self._repeats if is_repeat else self._new).append(request)
            keys.add(key)
        group = Group(time.time(), [request.post for request in self._new])
        # In trouble even an empty group is written, to find out when the trouble is over.
        if (self._new or self.trouble) and (refusal := self._commit(group)):
            _settle([(request, refusal) for request in self._new + self._repeats])
            self._new, self._repeats = [], []
        return posts.batch_of([request.lines for request in self._new], group.arrival)

    def write(self, answers: Answers) -> None:
        new = [request.post for request in self._new]
        replies = posts.replies(new, [request.lines for request in self._new], answers)
        self._receipts.keep(new, replies)
        repeats = [(request, self._receipts.repeat(request.post)) for request in self._repeats]
        _settle([*zip(self._new, replies, strict=True), *repeats])
        self._new, self._repeats = [], []

    def stop(self) -> Batch:
        """Refuse whatever is waiting or still to come. None of it is in the journal."""
        self._is_stopping = True
        self._refuse_waiting()
        return posts.batch_of([], 0.0)

    def saved(self) -> None:
        """The checkpoints themselves shorten the journal."""

    def flush(self) -> None:
        """Events are safe before they are answered."""

    def _take(self, timeout: float) -> list[_Request]:
        requests: list[_Request] = []
        count = 0
        with contextlib.suppress(queue.Empty):
            while count < _LINES_AT_ONCE and not (requests and self._queue.empty()):
                more = self._queue.get(timeout=timeout)
                count += sum(len(request.lines) for request in more)
                requests += more
        return requests

    def _commit(self, group: Group) -> RefusedError | None:
        try:
            self._journal.append(msgspec.msgpack.encode(group))
        except OSError as error:
            trouble = f"the journal cannot be written: {error.strerror}"
            if not self.trouble:
                logger.warning("Refusing events, since %s", trouble)
            self.trouble = trouble
            return RefusedError(503, trouble)
        self.trouble = None
        return None

    def _refuse_waiting(self) -> None:
        while requests := self._take(0):
            _settle([(each, RefusedError(503, "the service is stopping")) for each in requests])


def _settle(outcomes: list[_Outcome]) -> None:
    if outcomes:
        outcomes[0][0].reply.get_loop().call_soon_threadsafe(_resolve, outcomes)


def _resolve(outcomes: Iterable[_Outcome]) -> None:
    for request, outcome in outcomes:
        if not request.reply.done():  # it is cancelled if the server closes first
            request.reply.set_result(outcome)
