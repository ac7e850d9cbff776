"""librdkafka's own mock cluster, which listens on 127.0.0.1 inside this process."""

import json

from confluent_kafka import Consumer, Producer, TopicPartition

PARTITIONS = 4
"""What the mock gives each topic."""


class Cluster:
    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 2, "log_level": 3})
        brokers = self.producer.list_topics(timeout=10).brokers.values()
        assert {broker.host for broker in brokers} == {"127.0.0.1"}
        self.address = ",".join(f"{broker.host}:{broker.port}" for broker in brokers)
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

    def read(self, topic):
        """Returns every message's key and answer."""
        consumer, found, ended = self.consumer(), [], set()
        consumer.assign([TopicPartition(topic, number, 0) for number in range(PARTITIONS)])
        while len(ended) < PARTITIONS:
            message = consumer.poll(30)
            if message.error():
                assert message.error().name() == "_PARTITION_EOF"
                ended.add(message.partition())
            else:
                found.append((message.key().decode(), json.loads(message.value())))
        consumer.close()
        return found
