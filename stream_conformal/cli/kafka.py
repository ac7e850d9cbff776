"""The options that connect a command to Kafka."""

import functools
from pathlib import Path
from typing import Any

import click

from .options import gathered
lazy from ..pipeline.kafka import Clients, TopicSink, TopicSource, parse_settings

kafka_options = gathered(
    "kafka",
    [
        click.Option(
            ["--brokers"], metavar="HOST:PORT,...", help="The addresses of the Kafka brokers."
        ),
        click.Option(
            ["--kafka", "settings"],
            metavar="KEY=VALUE",
            multiple=True,
            help="Pass a setting to librdkafka, the Kafka client. Repeat it for more.",
        ),
        click.Option(
            ["--kafka-config", "config"],
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="Read such settings from this file, one a line. Keep passwords here.",
        ),
        click.Option(
            ["--schema-registry", "registry"],
            metavar="URL",
            help="Use this registry to read and write messages in Avro or JSON Schema.",
        ),
    ],
)
"""Gives a command ``kafka``: keywords for ``Kafka``."""


class Kafka:
    """Connects only when a topic is asked for."""

    def __init__(
        self,
        brokers: str | None = None,
        settings: tuple[str, ...] = (),
        config: Path | None = None,
        registry: str | None = None,
    ) -> None:
        self._settings, self._config = settings, config
        named = {"bootstrap.servers": brokers, "schema.registry.url": registry}
        self._addresses = {key: value for key, value in named.items() if value}
        self.is_named = bool(self._addresses or settings or config)

    @functools.cached_property
    def _clients(self) -> Clients:
        lines = self._config.read_text("utf-8-sig").splitlines() if self._config else []
        settings = parse_settings(lines, str(self._config))
        settings |= parse_settings(self._settings, "--kafka")
        return Clients(settings | self._addresses)

    def sink(self, topic: str) -> TopicSink:
        return TopicSink(self._clients, topic)

    def source(
        self, topics: tuple[str, ...], notes: dict[str, Any], until_end: bool
    ) -> TopicSource:
        return TopicSource(self._clients, topics, notes, until_end)
