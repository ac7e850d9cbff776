"""Kafka in and out, over loopback."""

import json
import socket
from pathlib import Path

import numpy as np
import pytest
from confluent_kafka import TopicPartition

import stream_conformal as sc
from stream_conformal.pipeline.kafka import Clients, TopicSource, source
from tests import oracle
from tests.pipeline.cluster import PARTITIONS, Cluster, needs_the_mock
from tests.pipeline.support import Process, by_calls, separate, steps, wait_for, without_notes


def scattered(index):
    return index * index // 7 % PARTITIONS


def test_partitions_merge_by_timestamp_and_a_restart_reads_only_what_is_new(stream, cluster):
    events = separate(oracle.random_log(np.random.default_rng(0), "absolute", 600, late=True))
    options = (*cluster.options(), "--to-topic", "answers", "--state", "state", "--until-end")
    for start, end in (0, 500), (500, None):
        cluster.send(events[start:end], start=start, partition=scattered)
        assert stream([], *options) == []
    reference = sc.Engine()
    expected = [(str(answer["id"]), answer) for answer in by_calls(reference, events)]
    assert sorted(cluster.read("answers"), key=lambda pair: pair[1]["id"]) == expected
    assert without_notes(sc.Engine.load("state")) == without_notes(reference)


def test_labels_on_a_topic_of_their_own(stream, cluster):
    events = separate(oracle.random_log(np.random.default_rng(1), "absolute", 60, late=True))
    for index, event in enumerate(events):
        cluster.send([event], "labels" if "y" in event else "events", index, scattered)
    answers = stream([], *cluster.options(), "--from-topic", "labels", "--until-end")
    assert answers == by_calls(sc.Engine(), events)


def test_positions_name_bad_messages_and_answers_with_no_id(stream, cluster):
    cluster.send([b"{", None, b'{\n"y_pred": 1, "y": 2\n}'])
    [answer] = stream([], *cluster.options(), "--until-end", "--stamp", "--state", "state")
    assert answer["id"] == "events/0@2"
    assert stream.skipped[0].startswith("Skipped events/0@0: not JSON")
    assert sc.Engine.load("state").status().last_used == 1_700_000_000.002


def test_standard_input_to_a_topic_through_a_small_queue(stream, cluster):
    small = ("--kafka", "queue.buffering.max.messages=20")
    stream(steps(200), "--brokers", cluster.address, "--to-topic", "answers", *small)
    answers = sorted((answer for _, answer in cluster.read("answers")), key=lambda a: a["id"])
    assert answers == by_calls(sc.Engine(), steps(200))


def test_an_answer_that_is_not_delivered_is_not_passed_over(stream, cluster):
    cluster.send([{"id": "a" * 1000, "y_pred": 1, "y": 2}])
    options = (*cluster.options(), "--to-topic", "answers", "--state", "state", "--until-end")
    error = stream.refuses([], *options, "--kafka", "message.max.bytes=1000")
    assert "cannot deliver answers" in error
    assert sc.Engine.load("state").status().labels == 0
    stream([], *options)
    assert len(cluster.read("answers")) == 1


def test_a_group_is_told_the_offsets_and_never_asked_for_them(stream, cluster):
    cluster.send(steps(7))
    options = (*cluster.options(), "--until-end", "--kafka", "group.id=mine")
    stream([], *options, "--state", "state")
    consumer = cluster.consumer("mine")
    assert consumer.committed([TopicPartition("events", 0)], timeout=10)[0].offset == 7
    consumer.close()
    assert len(stream([], *options, "--state", "another")) == 7


def test_starting_from_the_end_is_pinned_by_the_first_checkpoint(stream, cluster):
    options = (*cluster.options(), "--until-end", "--state", "state")
    cluster.send(steps(5))
    assert stream([], *options, "--kafka", "auto.offset.reset=latest") == []
    cluster.send(steps(3), start=5, partition=scattered)
    assert len(stream([], *options, "--kafka", "auto.offset.reset=latest")) == 3


@needs_the_mock
def test_events_lost_to_retention_stop_the_stream(stream, cluster):
    options = (*cluster.options(), "--until-end", "--state", "state")
    cluster.send(steps(1))
    stream([], *options)
    cluster.send(steps(70, padding="x" * 100_000))  # more than the mock keeps
    assert "does not hold the next event of events/0 (offset 1)" in stream.refuses([], *options)
    assert 0 < len(stream([], *options, "--kafka", "auto.offset.reset=earliest")) < 70


@needs_the_mock
def test_offsets_are_not_used_on_another_cluster(stream, cluster):
    cluster.send(steps(1))
    stream([], *cluster.options(), "--until-end", "--state", "state")
    other = Cluster()
    other.send(steps(2))
    assert "offsets for the Kafka cluster" in stream.refuses(
        [], *other.options(), "--until-end", "--state", "state"
    )
    other.close()


def test_a_partition_that_is_far_ahead_is_paused(cluster, monkeypatch):
    monkeypatch.setattr(source, "BUFFER_BYTES", 0)
    monkeypatch.setattr(source, "_LEAST_BUFFER_BYTES", 10_000)
    monkeypatch.setattr(source, "_MESSAGES_AT_ONCE", 20)
    events = steps(900)
    cluster.send(events, partition=lambda index: index // 300)
    clients = Clients({"bootstrap.servers": cluster.address})
    topic, lines, held = TopicSource(clients, ["events"], {}, until_end=True), [], []

    def read():
        lines.extend(topic.read(0.1).lines)
        held.extend(len(partition.messages) for partition in topic._partitions.values())
        return topic.ended

    wait_for(read)
    topic.close()
    assert list(map(json.loads, lines)) == events
    assert 20 < max(held) < 50


def test_a_partition_added_later_is_read_from_its_start(cluster, monkeypatch):
    monkeypatch.setattr(source, "DISCOVERY_SECONDS", 0)
    cluster.send(steps(2), partition=lambda index: index)
    clients, lines = Clients({"bootstrap.servers": cluster.address}), []
    with monkeypatch.context() as earlier:  # the mock cannot add one, so it is hidden at first
        known = cluster.producer.list_topics("events", timeout=10)
        known.topics["events"].partitions = {0: known.topics["events"].partitions[0]}
        earlier.setattr(clients, "describe", lambda *_: known)
        topic = TopicSource(clients, ["events"], {}, until_end=False)
    wait_for(lambda: lines.extend(topic.read(0.1).lines) or len(lines) == 2)
    topic.close()
    assert list(map(json.loads, lines)) == steps(2)


def test_secrets_reach_no_message_and_no_checkpoint(stream, cluster):
    Path("client").write_text("# mine\nsasl.username=me\nsasl.password = hunter2=\n")
    cluster.send(steps(1))
    options = (*cluster.options(), "--until-end", "--kafka-config", "client", "--state", "state")
    assert len(stream([], *options, "--kafka", "debug=conf,security")) == 1
    said = [*stream.said]
    assert any("sasl.password" in line for line in said)
    said.append(stream.refuses([], *options, "--kafka", "security.protocol=hunter2="))
    assert 'Invalid value "[hidden]"' in said[-1]
    said.append(stream.refuses([], *options, "--kafka", "sasl.password: hunter2="))
    assert "setting 1 of --kafka" in said[-1]
    assert "hunter2" not in "".join(said)
    assert b"hunter2" not in Path("state").read_bytes()


@pytest.mark.system
def test_live_events_are_answered_and_a_signal_saves_the_offsets(cluster):
    cluster.send(steps(1))
    with Process(*cluster.options(), "--state", "state", "--checkpoint-every", "1h") as process:
        for index in range(1, 6):
            assert process.answer()["id"] == 0
            cluster.send(steps(1), start=index, partition=lambda index: index % PARTITIONS)
        process.answer()
        process.terminate()
        assert process.wait(30) == 0
    assert sum(sc.Engine.load("state").notes["kafka"]["offsets"].values()) == 6


def test_a_broker_that_is_down(stream, monkeypatch):
    monkeypatch.setattr("stream_conformal.pipeline.kafka.clients._CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        error = stream.refuses([], "--brokers", address, "--from-topic", "events")
    assert stream.said == [error]
    assert "cannot reach Kafka" in error
    assert "refused" in error


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--from-topic", "a"], "--brokers"),
        (["--kafka", "acks=1"], "need --from-topic or --to-topic"),
        (["--from-topic", "a", "--to-topic", "a"], "must not be one of"),
    ],
)
def test_bad_options(stream, arguments, reason):
    assert reason in stream.refuses([], *arguments)
