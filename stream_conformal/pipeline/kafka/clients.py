"""Kafka clients built from the user's settings, whose secrets stay out of every message."""

import contextlib
import functools
import logging
import re
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

lazy from .registry import Registry

_SECRET = re.compile(
    r"pass|secret|token|credential|jaas|private|key\.pem|oauthbearer\.config|user\.info"
)
_CONNECT_SECONDS, _CREATION_SECONDS, _RETRY_SECONDS = 10.0, 30.0, 0.25
_NO_TOPIC_ID = "A" * 22  # as brokers before 2.8 give

REGISTRY = "schema.registry."
"""Starts the settings that are the Schema Registry client's."""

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
        self.settings = {key: v for key, v in settings.items() if not key.startswith(REGISTRY)}
        self._of_registry = {
            key.removeprefix(REGISTRY): settings[key] for key in settings.keys() - self.settings
        }
        secrets = {value for key, value in settings.items() if value and _SECRET.search(key)}
        urls = self._of_registry.get("url", "").split(",")
        secrets.update(filter(None, (urlsplit(url).password for url in urls)))
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._last_trouble = ""
        self._connected = False

    def build(self, kind: Any, defaults: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        """Return a client with the user's settings, over `defaults` and under `fixed`."""
        hooks = {"logger": self, "error_cb": self._on_error}
        with self.explaining("Kafka refused a setting"):
            return kind({**defaults, **self.settings, **fixed, **hooks})

    @functools.cached_property
    def registry(self) -> Registry | None:
        if not self._of_registry:
            return None
        return Registry(self._of_registry, self.redact)

    def describe(self, client: Any, topic: str, passing: Container[int] = ()) -> Any:
        """Return the cluster's metadata, with the topic's. Wait out the `passing` errors."""
        deadline, has_said = time.monotonic() + _CREATION_SECONDS, False
        while error := (cluster := self._metadata(client, topic)).topics[topic].error:
            if error.code() not in passing or time.monotonic() > deadline:
                raise ConnectionError(f"cannot use the topic {topic!r}: {error.str()}")
            if not has_said:
                logger.warning("Waiting for the topic %r: %s", topic, error.str())
            has_said = True
            time.sleep(_RETRY_SECONDS)
        self._connected = True
        return cluster

    def _metadata(self, client: Any, topic: str) -> Any:
        try:
            return client.list_topics(topic, timeout=_CONNECT_SECONDS)
        except KafkaException as error:
            if not self._connected:  # later on, a poll could take an event
                client.poll(0)  # hands over the log, which has the cause
            cause = self._last_trouble or self.redact(error.args[0].str())
            raise ConnectionError(f"cannot reach Kafka: {cause}") from None

    @functools.cached_property
    def _admin(self) -> Any:
        return self.build(AdminClient, {}, {})

    def id_of(self, topic: str, cluster: Any) -> str | None:
        """Return what tells a topic from an earlier one of its name, if Kafka can say."""
        if cluster.controller_id not in cluster.brokers:  # the question would wait for one
            return None
        topics = TopicCollection([topic])
        with self.explaining(f"cannot describe the topic {topic!r}"):
            asked = self._admin.describe_topics(topics, request_timeout=_CONNECT_SECONDS)
            found = str(asked[topic].result().topic_id)
            self._admin.poll(0)  # or its log would pile up
        return None if found == _NO_TOPIC_ID else found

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
