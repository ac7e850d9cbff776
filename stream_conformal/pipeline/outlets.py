"""A file and a webhook for messages, and a thread that keeps any outlet from delaying answers."""

import collections
import errno
import logging
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import urlsplit

lazy import requests
lazy from requests.adapters import HTTPAdapter, Retry

from .ports import Message, Outlet

WEBHOOK_SECONDS = 5.0
WEBHOOK_RETRIES = 5
WEBHOOK_BACKOFF = 1.0
QUEUE_BYTES = 16 * 2**20
CLOSING_SECONDS = 5.0

logger = logging.getLogger("stream_conformal")


class FileOutlet:
    """Appends a line for each message. It opens the file each time, so that may be rotated."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.send([])

    def send(self, messages: Iterable[Message]) -> None:
        with self._path.open("ab") as file:
            file.write(b"".join(value + b"\n" for value, _ in messages))

    def flush(self) -> None:
        with self._path.open("ab") as file:
            try:
                os.fsync(file.fileno())
            except OSError as error:
                if error.errno != errno.EINVAL:  # a pipe or a terminal
                    raise


class Webhook:
    """Posts each message. Any part of the URL may be a secret, so no error repeats it."""

    def __init__(self, url: str) -> None:
        try:
            requests.Request("POST", url).prepare()
            is_valid = urlsplit(url).scheme in ("http", "https")
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError("the webhook is not an http:// or https:// URL")
        retry = Retry(
            total=WEBHOOK_RETRIES,
            backoff_factor=WEBHOOK_BACKOFF,
            allowed_methods=["POST"],
            status_forcelist=[408, 429, 500, 502, 503, 504],
            raise_on_status=False,
            respect_retry_after_header=False,  # which could hold later alerts up for hours
        )
        self._url, self._session = url, requests.Session()
        self._session.headers["Content-Type"] = "application/json"
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def send(self, messages: Iterable[Message]) -> None:
        for value, _ in messages:
            try:
                with self._session.post(
                    self._url, value, timeout=WEBHOOK_SECONDS, allow_redirects=False, stream=True
                ) as response:
                    status = response.status_code
            except (OSError, ValueError) as error:
                raise OSError(f"no answer came ({type(error).__name__})") from None
            if status >= 300:
                raise OSError(f"it answered with status {status}")

    def flush(self) -> None:
        """There is nothing to do, since `send` waits for delivery."""


class Courier:
    """Delivers in a thread, `at_once` messages at a time. What it cannot, it logs and counts.

    It calls `connect` at the start, and again after a failure.
    """

    def __init__(self, name: str, connect: Callable[[], Outlet], at_once: int = 10_000) -> None:
        self.name, self.n_lost = name, 0
        self._connect, self._at_once = connect, at_once
        self._outlet: Outlet | None = connect()
        self._queue: collections.deque[Message] = collections.deque()
        self._on_their_way: list[Message] = []
        self._count = self._size = 0
        """Of the messages that are queued or on their way."""
        self._is_full = self._is_closed = False
        self._change = threading.Condition()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def send(self, messages: Iterable[Message]) -> None:
        with self._change:
            for message in messages:
                if self._size + len(message[0]) <= QUEUE_BYTES:
                    self._queue.append(message)
                    self._count, self._size = self._count + 1, self._size + len(message[0])
                    continue
                if not self._is_full:
                    logger.warning("Dropping messages for --%s, which is far behind.", self.name)
                self._is_full, self.n_lost = True, self.n_lost + 1
            self._change.notify_all()

    def flush(self) -> None:
        """Return at once, so that a slow outlet cannot delay a checkpoint."""

    def undelivered(self) -> list[Message]:
        """Return the messages that are on their way or queued, oldest first."""
        with self._change:
            return [*self._on_their_way, *self._queue]

    def close(self) -> None:
        """Wait a few seconds for the queue to empty, and count the rest as lost."""
        with self._change:
            if not self._change.wait_for(
                lambda: self._is_closed or not self._count, CLOSING_SECONDS
            ):
                self._lose(self._count, "time ran out")
            self._is_closed = True
            self._change.notify_all()

    def _run(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._queue or self._is_closed)
                if self._is_closed:
                    return
                count = min(len(self._queue), self._at_once)
                self._on_their_way = messages = [self._queue.popleft() for _ in range(count)]
            failure = self._deliver(messages)
            with self._change:
                if failure and not self._is_closed:
                    self._lose(count, failure)
                self._on_their_way = []
                self._count -= count
                self._size -= sum(len(value) for value, _ in messages)
                self._is_full &= self._count > 0
                self._change.notify_all()

    def _deliver(self, messages: list[Message]) -> str | None:
        try:
            self._outlet = self._outlet or self._connect()
            self._outlet.send(messages)
            self._outlet.flush()
        except (OSError, ValueError) as error:
            self._outlet = None
            return str(error)
        return None

    def _lose(self, count: int, reason: str) -> None:
        self.n_lost += count
        logger.warning("Could not deliver %d to --%s: %s", count, self.name, reason)
