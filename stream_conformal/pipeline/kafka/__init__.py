"""Kafka topics as a stream's input and output. It needs the `kafka` extra."""

import importlib.util

if importlib.util.find_spec("confluent_kafka") is None:
    raise ValueError("Kafka needs the extra stream-conformal[kafka]: pip install confluent-kafka")

from .clients import Clients, parse_settings
from .sink import TopicSink
from .source import TopicSource

__all__ = ["Clients", "TopicSink", "TopicSource", "parse_settings"]
