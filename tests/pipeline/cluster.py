"""A Kafka cluster: librdkafka's own mock, which listens on 127.0.0.1 inside this process.

With STREAM_CONFORMAL_TEST_BROKERS set, it is that real one. Each test then makes and deletes the
`TOPICS`, so run them in one process, and none may exist before.
"""

import ctypes
import json
import os

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition, cimpl
from confluent_kafka.admin import AdminClient, NewTopic

PARTITIONS = 4
"""What the mock gives each topic."""

TOPICS = "events", "labels", "answers"
REAL_BROKERS = os.environ.get("STREAM_CONFORMAL_TEST_BROKERS")

needs_the_mock = pytest.mark.skipif(REAL_BROKERS is not None, reason="it injects a fault")


class Mock:
    """The functions of rdkafka_mock.h, which confluent-kafka does not wrap."""

    def __init__(self):
        self._library = library = ctypes.CDLL(cimpl.__file__)
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(library.rd_kafka_conf_new())
        no_message = None, ctypes.c_size_t(0)
        library.rd_kafka_conf_set(settings, b"log_level", b"3", *no_message)
        self._client = ctypes.c_void_p(library.rd_kafka_new(0, settings, *no_message))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._client, 2))
        self("set_controller_id", 1)
        self.address = self("cluster_bootstraps").decode()

    def __call__(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)

    def fail(self, request, *codes):
        """Answer the next requests of one kind, by its API key, with these errors."""
        errors = (ctypes.c_int * len(codes))(*codes)
        self("push_request_errors_array", request, ctypes.c_size_t(len(codes)), errors)

    def close(self):
        self("cluster_destroy")
        self._library.rd_kafka_destroy(self._client)


class Cluster:
    def __init__(self):
        self.mock = None if REAL_BROKERS else Mock()
        self.address = REAL_BROKERS or self.mock.address
        settings = {"bootstrap.servers": self.address, "log_level": 3}
        if REAL_BROKERS:
            self._admin = AdminClient(settings)
            assert not self._admin.list_topics(timeout=10).topics.keys() & TOPICS
            new = [NewTopic(name, PARTITIONS, config={"retention.ms": "-1"}) for name in TOPICS]
            for made in self._admin.create_topics(new, operation_timeout=30).values():
                made.result()
        self.producer = Producer(settings)
        self._watcher = self.consumer()

    def options(self, topic="events"):
        return "--brokers", self.address, "--from-topic", topic

    def send(self, events, topic="events", start=0, partition=lambda index: 0):
        """Timestamps rise by a millisecond an event."""
        for index, event in enumerate(events, start):
            value = event if event is None or isinstance(event, bytes) else json.dumps(event)
            timestamp = 1_700_000_000_000 + index
            self.producer.produce(topic, value, partition=partition(index), timestamp=timestamp)
        assert self.producer.flush(30) == 0

    def consumer(self, group="tests"):
        settings = {"bootstrap.servers": self.address, "group.id": group, "fetch.wait.max.ms": 10}
        return Consumer(settings | {"enable.partition.eof": True, "enable.auto.commit": False})

    def end_offsets(self, topic):
        self.producer.list_topics(topic, timeout=10)  # which creates it
        partitions = (TopicPartition(topic, number) for number in range(PARTITIONS))
        return [self._watcher.get_watermark_offsets(each, timeout=10)[1] for each in partitions]

    def close(self):
        self._watcher.close()
        self.producer.close()
        if self.mock:
            self.mock.close()
        else:
            for deleted in self._admin.delete_topics(list(TOPICS), operation_timeout=30).values():
                deleted.result()

    def read(self, topic, decode=lambda message: json.loads(message.value())):
        """Returns every message's key and answer."""
        consumer, found, ended = self.consumer(), [], set()
        consumer.assign([TopicPartition(topic, number, 0) for number in range(PARTITIONS)])
        while len(ended) < PARTITIONS:
            message = consumer.poll(30)
            if message.error():
                assert message.error().name() == "_PARTITION_EOF"
                ended.add(message.partition())
            else:
                found.append((message.key().decode(), decode(message)))
        consumer.close()
        return found
