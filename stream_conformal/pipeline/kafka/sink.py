"""Answers to a Kafka topic, each keyed by its id."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException, Producer

from ..answers import Answer
from .clients import Clients

# Java's clients partition by murmur2, and a join on the id needs both sides to agree.
_DEFAULTS = {"enable.idempotence": True, "partitioner": "murmur2_random"}
_BEING_CREATED = KafkaError.LEADER_NOT_AVAILABLE, KafkaError.UNKNOWN_TOPIC_OR_PART
_WAKE_SECONDS = 0.1


class TopicSink:
    def __init__(self, clients: Clients, topic: str) -> None:
        self._clients, self._topic = clients, topic
        self._failure: KafkaError | None = None
        self._encode = msgspec.json.Encoder().encode
        self._producer = clients.build(Producer, _DEFAULTS, {"on_delivery": self._on_delivery})
        clients.describe(self._producer, topic, _BEING_CREATED)
        self._frame = clients.registry and clients.registry.writer(topic)

    def write(self, answers: Sequence[Answer]) -> None:
        self.send((self._encode(a), None if a.id is None else str(a.id)) for a in answers)

    def send(self, messages: Iterable[tuple[bytes, str | None]]) -> None:
        """Send values with their keys on their way. It waits only while the queue is full."""
        with self._clients.explaining(f"cannot deliver answers to {self._topic!r}"):
            for value, key in messages:
                framed = self._frame(value) if self._frame else value
                while not self._queue(framed, key):
                    self._poll(_WAKE_SECONDS)
            self._poll(0)

    def flush(self) -> None:
        # In short waits, so that signals are heard.
        with self._clients.explaining(f"cannot deliver answers to {self._topic!r}"):
            while self._producer.flush(_WAKE_SECONDS):
                self._poll(0)
            self._poll(0)

    def _queue(self, value: bytes, key: str | None) -> bool:
        try:
            self._producer.produce(self._topic, value, key)
        except BufferError:
            return False
        return True

    def _poll(self, timeout: float) -> None:
        self._producer.poll(timeout)
        if self._failure is not None:
            raise KafkaException(self._failure)

    def _on_delivery(self, error: KafkaError | None, message: Any) -> None:
        if self._failure is None:
            self._failure = error
