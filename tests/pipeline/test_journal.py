"""What `serve` has acknowledged outlives it, and nothing is learnt twice."""

import concurrent.futures
import errno
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import stream_conformal as sc
from stream_conformal.cli.state import open_engine
from stream_conformal.service import journal, receipts
from stream_conformal.service.posts import ONE, Post, Reply
from tests.pipeline.support import by_calls, steps, wait_for, without_notes

STATE, FIRST = Path("state"), Path("state.journal-000001")
RECORDS = [b"heading", b"one", b"two" * 9, b"three"]


def recovered():
    with open_engine(STATE, {}) as engine:
        return engine


def written(records=RECORDS):
    log = journal.Journal(STATE, records[0])
    for record in records[1:]:
        log.append(record)
    log.cut()
    return FIRST.read_bytes()


def test_a_tear_anywhere_loses_only_what_follows():
    data, counts = written(), set()
    ends = [data.index(record) + len(record) for record in RECORDS]
    for size in range(len(data) + 1):
        # A power cut can leave zeros where the rest should be.
        for rest in (b"", bytes(40) * (size == 0 or size >= journal.START.size)):
            FIRST.write_bytes(data[:size] + rest)
            records = list(journal.read(FIRST, is_last=True))
            assert records == RECORDS[: sum(end <= size for end in ends)]
            counts.add(len(records))
    assert counts == {0, 1, 2, 3, 4}


def test_damage_before_the_last_record_is_refused():
    data = written()
    for place in range(data.rindex(journal.MARK)):
        FIRST.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not a journal|format version"):
            list(journal.read(FIRST, is_last=True))
    FIRST.write_bytes(data[:-1])
    with pytest.raises(ValueError, match="damaged"):
        list(journal.read(FIRST, is_last=False))


def test_a_record_that_was_not_synced_is_taken_back(monkeypatch):
    log, failures, sync = journal.Journal(STATE, b"heading"), [], os.fsync

    def sync_or_fail(file):
        if failures:
            raise OSError(failures.pop(), "failed")
        sync(file)

    monkeypatch.setattr(os, "fsync", sync_or_fail)
    log.append(b"one")
    failures.append(errno.ENOSPC)
    with pytest.raises(OSError, match="failed"):
        log.append(b"refused")
    log.append(b"two")
    assert list(journal.read(FIRST, is_last=False)) == [b"heading", b"one", b"two"]
    failures += [errno.EIO] * 2
    with pytest.raises(journal.UnsureError):
        log.append(b"unknown")


def test_any_command_replays_a_journal_as_it_was_read(serve, stream, caplog):
    events = [{"a": {"f": 1, "shop": "x"}, "y": e["y"], "time": "02/01/2024"} for e in steps(30)]
    with serve("--y-pred", "a.f", "--group", "a.shop", "--dates", "day-first") as server:
        server.post(events)
        assert FIRST.stat().st_mode & 0o077 == 0
    assert sc.Engine.load("state").status().labels == 0
    assert "lacks the latest events" in caplog.text
    [answer] = stream([{"id": 1, "a": {"f": 1, "shop": "x"}}], "--state", "state")
    assert "Recovered 30 events from the journal." in stream.said
    reference = sc.Engine()
    by_calls(reference, steps(30, group="x", time=1704153600))
    assert [answer] == by_calls(reference, [{"id": 1, "y_pred": 1, "group": "x"}])
    assert not FIRST.exists()


def test_a_replay_ends_in_the_same_state_and_happens_once(serve):
    options = "--stamp", "--window", "1h", "--expire-idle", "0.001s"
    with serve(*options) as server:
        for start in range(0, 1500, 100):
            server.post(
                [{"y_pred": 0, "y": n % 9, "group": n // 50} for n in range(start, 1500)][:100]
            )
        before = server.status()
    kept = FIRST.read_bytes()
    engine = recovered()
    assert engine.status().groups == before["groups"] < 30
    assert engine.status().last_used == before["last_used"]
    FIRST.write_bytes(kept)  # as if killed between the save and the deletion
    assert without_notes(recovered()) == without_notes(engine)


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (STATE.unlink, "the state itself is missing"),
        (lambda: sc.Engine().save(STATE), "belongs to another state"),
        (lambda: FIRST.rename("state.journal-000002"), "state.journal-000001 is missing"),
        (lambda: FIRST.write_bytes(FIRST.read_bytes().replace(b"first", b"other")), "damaged"),
    ],
)
def test_a_journal_that_cannot_be_used_is_refused_and_kept(serve, stream, mishap, reason):
    with serve() as server:
        server.post({"id": "first", "y_pred": 1})
        server.post({"id": "second", "y_pred": 1})
    mishap()
    files = {path: path.read_bytes() for path in Path().iterdir()}
    assert reason in stream.refuses(steps(1), "--state", "state")
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_a_retry_with_a_key_gets_the_first_response(serve):
    events = [{"y_pred": 1, "y": event["y"]} for event in steps(30)]
    with serve() as server, concurrent.futures.ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(lambda _: server.post(events, Idempotency_Key="a"), range(6))
        assert others == [first] * 5
        assert server.post(events[1:], Idempotency_Key="a")[0] == 422
    with serve() as server:  # from the journal
        assert server.post(events, Idempotency_Key="a") == first
        second = server.post(events, Idempotency_Key="b")
        assert second != first
        assert server.end() == 0
    with serve() as server:  # from the checkpoint
        assert [server.post(events, Idempotency_Key=key) for key in "ab"] == [first, second]
        assert server.status()["labels"] == 60


def test_a_retry_with_ids_needs_no_key_even_when_stamped(serve):
    events = [{"id": "a", "y_pred": 1}, {"id": "b", "y": 2}, {"id": "c", "y_pred": 1, "y": 2}]
    events += [{"id": "a", "y": 2}, {"id": "b", "y_pred": 1}]
    with serve("--stamp") as server:
        for sent in (*([event, event] for event in events), events):
            for event in sent:
                server.post(event)
        status = server.status()
    assert (status["labels"], status["pending"], status["waiting_labels"]) == (3, 0, 0)


def test_receipts_lose_their_responses_before_their_keys(monkeypatch):
    monkeypatch.setattr(receipts, "MOST_KEYS", 4)
    monkeypatch.setattr(receipts, "MOST_BYTES", 20)
    notes, posts = {}, [Post(ONE, b"%d" % n, b"{}") for n in range(6)]
    kept = receipts.Receipts(notes)
    kept.keep(posts, [Reply(200, bytes(10))] * 6)
    kept.put_in_notes()
    for each in (kept, receipts.Receipts(notes)):
        statuses = [each.repeat(post).status if post.key in each else None for post in posts]
        assert statuses == [None, None, 409, 409, 200, 200]


def test_a_full_disk_refuses_until_there_is_room(serve):
    def allow(size):
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    events = steps(30)
    with serve() as server:
        answers = server.post(events[:10])[1]
        allow(FIRST.stat().st_size + 5)  # writes fail part of the way, as on a full disk
        assert server.post(steps(5, seed=1), Idempotency_Key="a")[0] == 503
        assert (server.get("/healthz")[0], server.status()["labels"]) == (503, 10)
        allow(resource.RLIM_INFINITY)
        wait_for(lambda: server.get("/healthz")[0] == 200)
        answers += server.post(events[10:], Idempotency_Key="a")[1]
    assert answers == by_calls(sc.Engine(), events)
    assert recovered().status().labels == 30


def test_failed_checkpoints_keep_the_journal(serve):
    with serve("--checkpoint-every", "0.01s") as server:
        server.post([])
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (9000, resource.RLIM_INFINITY))
        for count, event in enumerate(steps(3), 1):
            assert server.post(event)[0] == 200
            wait_for(lambda: server.metric("checkpoint_failures_total") >= count)  # noqa: B023
        assert server.end() == 1
    assert recovered().status().labels == 3


CLIENT = """
import http.client, itertools, json, pathlib, sys, time
name, port = sys.argv[1:]
client, retries = http.client.HTTPConnection("127.0.0.1", int(port), timeout=30), 0

def post(events, **headers):
    global retries
    while True:
        try:
            client.request("POST", "/v1/events", json.dumps(events), headers)
            response = client.getresponse()
            assert response.status == 200, response.read()
            return response.read()
        except (OSError, http.client.HTTPException) as error:
            retries += not isinstance(error, ConnectionRefusedError)
            client.close()
            time.sleep(0.01)

for turn in itertools.count():
    if pathlib.Path("enough").exists():
        break
    id, headers = f"{name}-{turn}", {"Content-Type": "application/json"}
    post([{"y_pred": 0, "y": 1, "group": id}] * 3, **headers, **{"Idempotency-Key": id})
    post({"id": id, "y_pred": 0, "group": id}, **headers)
    post({"id": id, "y": 1}, **headers)
print(turn, retries)
"""


def is_saving():
    return any(Path().glob(".state.*.partial"))


@pytest.mark.system
def test_fifty_kills_lose_nothing_and_double_nothing(serve):
    draw, replays, during_a_save = random.Random(0), 0, 0
    with socket.socket() as reserved:  # so that no other program gets the port between two servers
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = str(reserved.getsockname()[1])
        options = "--port", port, "--checkpoint-every", "0.02s"
        command = [sys.executable, "-c", CLIENT]
        clients = [subprocess.Popen([*command, n, port], stdout=subprocess.PIPE) for n in "abcd"]
        try:
            for turn in range(50):
                is_early = turn % 5 == 4  # as it starts and recovers
                with serve(*options, waits=not is_early) as server:
                    time.sleep(draw.uniform(0, 0.15))
                    deadline = time.monotonic() + 2
                    while turn % 5 == 2 and not is_saving() and time.monotonic() < deadline:
                        time.sleep(0.0002)
                    assert server.end(signal.SIGKILL) == -signal.SIGKILL
                replays += "Recovered" in server.said
                during_a_save += is_saving()
            with serve(*options):
                Path("enough").touch()
                counts = [map(int, client.communicate(timeout=60)[0].split()) for client in clients]
        finally:
            for client in clients:
                client.kill()
    turns, retries = zip(*counts, strict=True)
    expected = {
        f"{name}-{n}": 4 for name, last in zip("abcd", turns, strict=True) for n in range(last)
    }
    engine = recovered()
    assert {status.group: status.labels for status in engine.statuses()} == expected
    assert (engine.status().pending, engine.status().waiting_labels) == (0, 0)

    # The kills fell where they could do harm.
    assert min(replays, sum(retries)) >= 15
    assert during_a_save >= 3
    assert engine.status().duplicates + engine.status().repeated_labels > 0
