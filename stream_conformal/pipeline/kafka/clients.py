"""Kafka clients built from the user's settings, whose secrets stay out of every message."""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from confluent_kafka import KafkaError, KafkaException

_SECRET = re.compile(r"pass|secret|token|credential|jaas|private|key\.pem|oauthbearer\.config")
_CONNECT_SECONDS = 10.0

logger = logging.getLogger("stream_conformal")


def parse_settings(lines: Iterable[str], origin: str) -> dict[str, str]:
    """Read `key=value` lines, as in the settings file of any librdkafka client."""
    settings = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            key, equals, value = line.partition("=")
            if not (equals and re.fullmatch(r"[\w.]+", key.strip())):
                # The line itself may be a password.
                raise ValueError(f"setting {number} of {origin} is not of the form key=value")
            settings[key.strip()] = value.strip()
    return settings


class Clients:
    """Builds consumers and producers, and puts their errors in plain words."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        if not settings.keys() & {"bootstrap.servers", "metadata.broker.list"}:
            raise ValueError("Kafka needs an address: pass --brokers HOST:PORT")
        self.settings = dict(settings)
        secrets = {value for key, value in settings.items() if value and _SECRET.search(key)}
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._last_trouble = ""
        self._connected = False

    def build(self, kind: Any, defaults: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        """Return a client with the user's settings, over `defaults` and under `fixed`."""
        hooks = {"logger": self, "error_cb": self._on_error}
        with self.explaining("Kafka refused a setting"):
            return kind({**defaults, **self.settings, **fixed, **hooks})

    def describe(self, client: Any, topic: str) -> tuple[str, list[int]]:
        """Return the cluster's id and the topic's partitions."""
        try:
            cluster = client.list_topics(topic, timeout=_CONNECT_SECONDS)
        except KafkaException as error:
            if not self._connected:  # later on, a poll could take an event
                client.poll(0)  # hands over the log, which has the cause
            cause = self._last_trouble or self.redact(error.args[0].str())
            raise ConnectionError(f"cannot reach Kafka: {cause}") from None
        if error_found := cluster.topics[topic].error:
            raise ConnectionError(f"cannot use the topic {topic!r}: {error_found.str()}")
        self._connected = True
        return cluster.cluster_id, sorted(cluster.topics[topic].partitions)

    @contextlib.contextmanager
    def explaining(self, what: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            cause = error.args[0]
            text = cause.str() if isinstance(cause, KafkaError) else str(cause)
            raise ConnectionError(f"{what}: {self.redact(text)}") from None

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def log(self, level: int, template: str, *parts: Any) -> None:
        """Take a line of librdkafka's log, as a `logging.Logger` would."""
        # One set of settings serves both clients, and each would warn of the other's.
        if parts[0] != "CONFWARN" and (level >= logging.WARNING or "debug" in self.settings):
            self._last_trouble = self.redact(str(parts[-1]))
            if self._connected or "debug" in self.settings:
                logger.warning("Kafka: %s", self._last_trouble)

    def _on_error(self, error: KafkaError) -> None:
        if error.fatal():  # the client retries after any other, and has logged it
            raise KafkaException(error)
