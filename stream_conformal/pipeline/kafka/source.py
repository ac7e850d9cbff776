"""Events from Kafka topics, starting at the offsets in the engine's notes."""

import contextlib
import math
import time
from collections.abc import Sequence
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from ..ports import Batch
from .clients import Clients, logger
from .merge import Key, Partition, merge

BUFFER_BYTES = 64 * 2**20
"""Shared among the partitions that are ahead, while they wait for one that is behind."""
DISCOVERY_SECONDS = 30.0

PATIENCE_SECONDS = 10.0
"""How long one partition may hold the others back before that is said."""

_LEAST_BUFFER_BYTES = 2 * 2**20
_MESSAGES_AT_ONCE, _MOST_WARNINGS = 5000, 100
_FROM_THE_END = ("latest", "largest", "end")
_FROM_THE_START = ("earliest", "smallest", "beginning")
_FRAMED = b"\0"
_LASTING = (  # to go on would pass over events, or wait for ever
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
)
_DEFAULTS = {
    "group.id": "stream-conformal",  # the client insists on one, though it is never joined
    "auto.offset.reset": "error",  # any other choice would skip or repeat events
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
}
_FIXED = {"enable.auto.commit": False, "enable.partition.eof": True}


class TopicSource:
    """Reads every partition of some topics, and keeps its offsets up to date in `notes`.

    It joins no consumer group, because one engine must see both a prediction and its label.
    """

    replays = True

    def __init__(
        self, clients: Clients, topics: Sequence[str], notes: dict[str, Any], until_end: bool
    ) -> None:
        self.ended = False
        self._clients, self._topics, self._until_end = clients, topics, until_end
        self._notes = notes.setdefault("kafka", {"cluster": None, "offsets": {}})
        self._offsets: dict[Key, int] = self._notes["offsets"]
        self._ids: dict[str, str] = self._notes.setdefault("ids", {})
        self._registry, self._said, self._moved_at = clients.registry, set[str](), time.monotonic()
        self._partitions: dict[Key, Partition] = {}
        self._lag: dict[Key, int] = {}
        self._ends: dict[Key, int] = {}
        self._consumer = clients.build(Consumer, _DEFAULTS, _FIXED)
        try:
            with clients.explaining("cannot read from Kafka"):
                self._discover()
        except BaseException:
            self.close()
            raise

    def read(self, timeout: float) -> Batch:
        with self._clients.explaining("cannot read from Kafka"):
            if time.monotonic() >= self._discovery_due:
                with contextlib.suppress(
                    ConnectionError, KafkaException
                ):  # an outage is waited out
                    self._discover()
            self._fetch(timeout)
            messages = merge(self._partitions)
            self._throttle()
        batch = self._batch(messages)  # first, since the registry may fail
        self._explain_wait(bool(messages))
        for message in messages:
            self._offsets[message.topic(), message.partition()] = message.offset() + 1
        self._lag = {
            key: max(end - self._offsets.get(key, 0), 0) for key, end in self._ends.items()
        }
        self.ended = self._until_end and all(
            partition.caught_up and not partition.messages
            for partition in self._partitions.values()
        )
        return batch

    def stop(self) -> Batch:
        return self._batch([])

    def saved(self) -> None:
        """Show the user's group how far the state has got, for monitors of lag."""
        reached = [TopicPartition(*key, offset) for key, offset in self._offsets.items()]
        if reached and "group.id" in self._clients.settings:
            with self._clients.explaining("cannot commit to Kafka"):
                self._consumer.commit(offsets=reached, asynchronous=True)

    def lag(self) -> dict[Key, int]:
        """Return the messages not yet answered in each partition, as of the last fetch."""
        return dict(self._lag)

    def close(self) -> None:
        self._consumer.close()

    def _discover(self) -> None:
        """Start on any partition that is not being read yet."""
        self._discovery_due = time.monotonic() + DISCOVERY_SECONDS
        for topic in self._topics:
            passing = () if self._partitions else (KafkaError.LEADER_NOT_AVAILABLE,)
            found = self._clients.describe(self._consumer, topic, passing)
            cluster, numbers = found.cluster_id, found.topics[topic].partitions
            if self._offsets and self._notes["cluster"] != cluster:
                raise ValueError(
                    f"the state has offsets for the Kafka cluster {self._notes['cluster']!r}, "
                    f"and this is {cluster!r}"
                )
            self._notes["cluster"] = cluster
            self._check_id(topic, self._clients.id_of(topic, found))
            new = [(topic, n) for n in sorted(numbers) if (topic, n) not in self._partitions]
            for _, number in new:
                if numbers[number].leader < 0:
                    self._say(f"Waiting for {topic}/{number}, which has no leader.")
            from_the_end = self._clients.settings.get("auto.offset.reset") in _FROM_THE_END
            if from_the_end and not any(name == topic for name, _ in self._offsets):
                for key in new:
                    self._offsets[key] = self._consumer.get_watermark_offsets(TopicPartition(*key))[
                        1
                    ]
            if new:
                starts = [TopicPartition(*k, self._offsets.get(k, OFFSET_BEGINNING)) for k in new]
                self._consumer.incremental_assign(starts)
                self._partitions |= {key: Partition() for key in new}

    def _check_id(self, topic: str, id: str | None) -> None:
        if id is not None and self._ids.get(topic, id) != id:
            is_reading = any(name == topic for name, _ in self._partitions)
            reset = self._clients.settings.get("auto.offset.reset")
            if is_reading or reset not in _FROM_THE_START + _FROM_THE_END:
                raise ValueError(
                    f"the topic {topic!r} has been deleted and made anew, so the offsets are "
                    "void. To read it from its start, run with --kafka auto.offset.reset=earliest"
                )
            for key in [key for key in self._offsets if key[0] == topic]:
                del self._offsets[key]
        if id is not None:
            self._ids[topic] = id

    def _say(self, warning: str) -> None:
        """Warn once for each outage."""
        if warning not in self._said and len(self._said) < _MOST_WARNINGS:
            self._said.add(warning)
            logger.warning("%s", warning)

    def _explain_wait(self, has_moved: bool) -> None:
        now = time.monotonic()
        awaited = [key for key, partition in self._partitions.items() if partition.awaited]
        if has_moved and now - self._moved_at > PATIENCE_SECONDS:
            self._said.clear()
        if has_moved or not awaited:
            self._moved_at = now
        elif now - self._moved_at > PATIENCE_SECONDS:
            self._say(
                "Waiting for {}/{}, whose next event may be the earliest.".format(*awaited[0])
            )

    def _fetch(self, timeout: float) -> None:
        consumer = self._consumer
        # `consume` waits until it has its fill, so `poll` does the waiting.
        first = consumer.poll(timeout)
        if first is None:
            return
        latest = {}
        for message in (first, *consumer.consume(_MESSAGES_AT_ONCE, 0)):
            key = message.topic(), message.partition()
            if (error := message.error()) is None:
                self._partitions[key].add(message)
                latest[key] = message
            else:
                self._on_error(key, error)
        for key, message in latest.items():
            # The notice of a partition's end comes a fetch later, which would delay the others.
            end = consumer.get_watermark_offsets(TopicPartition(*key), cached=True)[1]
            self._ends[key] = end
            self._partitions[key].caught_up |= 0 <= end <= message.offset() + 1

    def _on_error(self, key: Key, error: KafkaError) -> None:
        settings = self._clients.settings
        if error.code() == KafkaError._PARTITION_EOF:
            self._partitions[key].caught_up = True
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise ValueError(
                f"Kafka does not hold the next event of {key[0]}/{key[1]} "
                f"(offset {self._offsets.get(key, 0)}). To go on from the oldest that it has, "
                "pass --kafka auto.offset.reset=earliest"
            )
        elif error.fatal() or error.code() in _LASTING:
            raise KafkaException(error)
        elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED or "group.id" in settings:
            self._say(f"Kafka: {self._clients.redact(error.str())}")

    def _throttle(self) -> None:
        share = max(_LEAST_BUFFER_BYTES, BUFFER_BYTES // len(self._partitions))
        for key, partition in self._partitions.items():
            full = partition.weight > (share // 2 if partition.paused else share)
            if full != partition.paused:
                (self._consumer.pause if full else self._consumer.resume)([TopicPartition(*key)])
                partition.paused = full

    def _batch(self, messages: list[Any]) -> Batch:
        def position(index: int) -> str:
            message = messages[index]
            return f"{message.topic()}/{message.partition()}@{message.offset()}"

        def arrival(index: int) -> float:
            milliseconds = messages[index].timestamp()[1]
            return milliseconds / 1000 if milliseconds >= 0 else math.nan

        values = (message.value() or b"" for message in messages)
        lines = [
            self._unframed(value, message.topic()) if value[:1] == _FRAMED else value
            for value, message in zip(values, messages, strict=True)
        ]
        return Batch(lines, position, arrival, durable=True)

    def _unframed(self, value: bytes, topic: str) -> bytes:
        """Return a message as JSON, or else as it is, to be skipped as any bad line is."""
        try:
            if self._registry is None:
                raise ValueError("it seems framed for a Schema Registry; pass --schema-registry")
            return self._registry.read(value, topic)
        except ValueError as error:
            self._say(f"Skipping a message: {error}")
            return value
