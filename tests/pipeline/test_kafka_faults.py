"""A broker's troubles, injected into the mock cluster."""

import math
import threading
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError

import stream_conformal as sc
from stream_conformal.pipeline.kafka import Clients, TopicSource
from stream_conformal.pipeline.responder import Responder
from tests.pipeline.cluster import needs_the_mock
from tests.pipeline.support import steps, wait_for

FETCH, FIND_COORDINATOR = 1, 10


def soon(action, *arguments):
    timer = threading.Timer(1.0, action, arguments)
    timer.start()
    return timer


@needs_the_mock
def test_a_topic_that_is_made_anew_is_noticed(stream, cluster):
    options = (*cluster.options(), "--until-end", "--state", "state")
    cluster.send(steps(100))
    stream([], *options)
    cluster.mock("topic_delete", b"events")
    cluster.mock("topic_create", b"events", 4, 1)
    cluster.send(steps(150, seed=1))
    assert "deleted and made anew" in stream.refuses([], *options)
    assert len(stream([], *options, "--kafka", "auto.offset.reset=earliest")) == 150
    assert stream([], *options) == []


@needs_the_mock
def test_no_permission_for_groups_is_needed(stream, cluster):
    cluster.send(steps(5))
    cluster.mock.fail(FIND_COORDINATOR, *[KafkaError.GROUP_AUTHORIZATION_FAILED] * 100)
    assert len(stream([], *cluster.options(), "--until-end")) == 5
    assert "authorization" not in "".join(stream.said)


@needs_the_mock
@pytest.mark.parametrize("code", [KafkaError.REQUEST_TIMED_OUT, KafkaError.NETWORK_EXCEPTION])
def test_a_passing_error_does_not_end_the_stream(stream, cluster, code):
    cluster.send(steps(5))
    cluster.mock.fail(FETCH, code, code)
    assert len(stream([], *cluster.options(), "--until-end")) == 5


@needs_the_mock
def test_a_topic_that_may_not_be_read_ends_it(stream, cluster):
    cluster.send(steps(5))
    cluster.mock.fail(FETCH, *[KafkaError.TOPIC_AUTHORIZATION_FAILED] * 20)
    assert "authorization failed" in stream.refuses([], *cluster.options(), "--until-end")


@needs_the_mock
@pytest.mark.parametrize(
    "code", [KafkaError.LEADER_NOT_AVAILABLE, KafkaError.UNKNOWN_TOPIC_OR_PART]
)
def test_it_waits_for_a_topic_that_is_being_created(stream, cluster, code):
    cluster.mock("topic_set_error", b"answers", code)
    timer = soon(cluster.mock, "topic_set_error", b"answers", 0)
    stream(steps(3), "--brokers", cluster.address, "--to-topic", "answers")
    timer.join()
    assert "Waiting for the topic 'answers'" in stream.said[0]
    assert len(cluster.read("answers")) == 3


@needs_the_mock
def test_it_says_which_partition_has_no_leader(cluster, caplog):
    cluster.send(steps(4), partition=lambda index: index)
    cluster.mock("partition_set_leader", b"events", 2, -1)
    settings = {"bootstrap.servers": cluster.address, "topic.metadata.refresh.interval.ms": "100"}
    source = TopicSource(Clients(settings), ["events"], {}, until_end=True)
    assert "Waiting for events/2, which has no leader" in caplog.text
    lines = [*source.read(0.3).lines]
    assert lines == []
    cluster.mock("partition_set_leader", b"events", 2, 1)
    wait_for(lambda: lines.extend(source.read(0.1).lines) or source.ended)
    source.close()
    assert len(lines) == 4


def test_answers_go_to_the_partitions_that_java_would_choose(stream, cluster):
    """The hashes are those of Kafka's own UtilsTest.testMurmur2."""
    hashes = {"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536}
    hashes |= {"a-little-bit-longer-string": -1486304829, "abc": 479470107}
    events = [{"id": id, "y_pred": 1} for id in hashes]
    stream(events, "--brokers", cluster.address, "--to-topic", "answers")
    found = dict(cluster.read("answers", lambda message: message.partition()))
    assert found == {id: (hash & 0x7FFFFFFF) % 4 for id, hash in hashes.items()}


def test_a_message_with_no_timestamp_has_no_time(cluster):
    cluster.send(steps(1))
    source = TopicSource(Clients({"bootstrap.servers": cluster.address}), ["events"], {}, True)
    message = SimpleNamespace(
        value=lambda: b'{"id": 1, "y_pred": 1, "y": 2}', timestamp=lambda: (0, -1)
    )
    batch, engine = source._batch([message]), sc.Engine()
    source.close()
    assert math.isnan(batch.arrival(0))
    Responder(engine, stamp=True).answer(batch)
    assert (engine.status().labels, engine.status().last_used) == (1, None)
