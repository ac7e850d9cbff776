"""What `serve` answers, and what it refuses."""

import base64
import concurrent.futures
import contextlib
import datetime as dt
import json
import math
import socket
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.service.posts import MAX_BODY_BYTES, MAX_EVENTS
from tests.pipeline.support import as_text, by_calls, steps, wait_for

ACCEPTED = {"accepted": True}
TOKEN = "a-token-that-is-long-enough"
HEAD = b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def test_each_form_gets_the_engines_own_answers(serve):
    events = steps(200)
    with serve() as server:
        answers = [server.post(event)[1] for event in events[:20]]
        answers += server.post(events[20:120])[1]
        _, text = server.post(b"\n" + as_text(events[120:]), Content_Type="application/x-ndjson")
        answers += map(json.loads, text.splitlines())
        assert server.post([]) == (200, [])
        reference = sc.Engine()
        assert answers == by_calls(reference, events)
        assert server.status() == json.loads(json.dumps(reference.status().to_dict()))
        assert server.end() == 0
    assert sc.Engine.load("state").status().labels == 200
    assert not list(Path().glob("*journal*"))


def test_clients_at_once_each_get_their_own_results(serve):
    def talk(client):
        for turn in range(15):
            id = f"{client}-{turn}"
            status, [bad, answer, label] = server.post(
                [{"y_pred": id}, {"id": id, "y_pred": 1}, {"id": id, "y": 2}]
            )
            assert (status, list(bad), answer["id"], label) == (200, ["error"], id, ACCEPTED)
            assert server.post({"id": id})[0] == 422

    with serve() as server, concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(talk, range(8)))
        assert server.status()["labels"] == 120
        counts = [server.metric("events_total", kind=k) for k in ("prediction", "label", "bad")]
        assert counts == [120, 120, 240]
        assert server.metric("http_responses_total", status="422") == 120
        assert server.metric("unsaved_events") == 480
        assert server.metric("checkpoint_age_seconds") > 0
        assert 1 <= server.said.count("Skipped") < 100


def test_a_bad_event_fails_alone(serve):
    good = b'{"y_pred": 1, "y": 2}'
    bad = [
        b"7",
        b'{"y_pred": NaN}',
        b'{"id": "\xff"}',
        b'{"id": "\\ud800"}',
        b"[" * 200 + b"]" * 200,
    ]
    with serve() as server:
        for event in bad:
            status, results = server.post(b"[%s, %s, %s]" % (good, event, good))
            assert (status, ["error" in each for each in results]) == (200, [False, True, False])
        _, text = server.post(b"%s\n{\n%s" % (good, good), Content_Type="application/jsonl")
        assert ["not JSON" in line for line in text.splitlines()] == [False, True, False]
        assert server.status()["labels"] == 2 * len(bad) + 2


def test_refused_requests_change_nothing(serve):
    event = b'{"y_pred": 1, "y": 2}'
    refused = [
        (400, b" ", {}),
        (400, b"[%s," % event, {}),
        (400, b"[" * 100_000, {}),
        (400, event, {"Host": "other.example"}),
        (400, event, {"Idempotency_Key": "k" * 256}),
        (403, event, {"Origin": "https://other.example"}),
        (403, event, {"Origin": "null"}),
        (413, event.ljust(MAX_BODY_BYTES + 1), {}),
        (413, iter([event, b" " * MAX_BODY_BYTES]), {}),
        (413, b"[%s]" % b",".join([event] * (MAX_EVENTS + 1)), {}),
        (415, event, {"Content_Type": "text/plain"}),
        (415, event, {"Content_Type": "application/x-www-form-urlencoded"}),
        (415, event, {"Content_Encoding": "gzip"}),
    ]
    with serve() as server:
        for expected, body, headers in refused:
            status, reply = server.post(body, **headers)
            assert (status, list(reply)) == (expected, ["error"])
        assert server.request("OPTIONS", "/v1/events")[0] == 405
        assert (server.headers["Allow"], server.get("/nowhere")[0]) == ("POST", 404)
        assert (server.status()["labels"], server.status()["bad_rows"]) == (0, 0)
        assert server.post(event.ljust(MAX_BODY_BYTES))[0] == 200
        assert len(server.post(b"[%s]" % b",".join([event] * MAX_EVENTS))[1]) == MAX_EVENTS


def test_slow_clients_are_dropped_and_hold_nobody_up(serve):
    with serve("--client-timeout", "0.4s", "--pass-through", "x") as server:
        silent, half_head = server.connect(), server.connect(HEAD)
        half_body = server.connect(HEAD + b"Content-Length: 99\r\n\r\n{")
        with server.connect(HEAD + b"Content-Length: 99999999\r\n\r\n") as huge:
            assert huge.recv(99).startswith(b"HTTP/1.1 413")
        assert server.post({"y_pred": 1})[0] == 200
        with silent, half_head, half_body:
            assert (silent.recv(1), half_head.recv(1)) == (b"", b"")
            assert half_body.recv(99).startswith(b"HTTP/1.1 408")

        body = b'{"y_pred": 1, "x": "%s"}' % (b"x" * 2**21)
        with server.connect() as deaf, pytest.raises(ConnectionError):  # noqa: PT012
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**12)
            for _ in range(99):
                deaf.sendall(HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def test_held_bodies_are_bounded_and_given_back(serve):
    limit = "from stream_conformal.service import app; app.MAX_HELD_BYTES = 1000"
    with serve(before=limit) as server:
        with server.connect(HEAD + b"Content-Length: 2000\r\n\r\n" + b" " * 995):
            wait_for(lambda: server.post({"y_pred": 1})[0] == 503)
            assert server.headers["Retry-After"] == "1"
        wait_for(lambda: server.post({"y_pred": 1})[0] == 200)


def test_a_token_guards_every_route_but_health(serve):
    password = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with serve(STREAM_CONFORMAL_TOKEN=TOKEN) as server:
        for path in ("/", "/view", "/metrics", "/v1/status", "/openapi.json"):
            assert server.get(path)[0] == 401
            assert server.headers["WWW-Authenticate"].startswith("Basic ")
            assert server.get(path, Authorization=f"Basic {password}")[0] == 200
        for wrong in ("", TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Basic a", "Bearer é"):
            assert server.post({"y_pred": 1}, Authorization=wrong)[0] == 401
        assert server.post({"y_pred": 1}, Authorization=f"bearer {TOKEN}")[0] == 200
        assert server.get("/healthz") == (200, {"status": "ok"})
        with server.connect(HEAD + b"Authorization: Bearer %s\0\r\n\r\n" % TOKEN.encode()) as odd:
            assert b" 400 " in odd.recv(99)
        assert TOKEN not in server.said
    Path("token").write_text(f"{TOKEN}2\n")
    with serve("--token-file", "token") as server:
        assert server.get("/", Authorization=f"Bearer {TOKEN}")[0] == 401
        assert server.get("/", Authorization=f"Bearer {TOKEN}2")[0] == 200


@pytest.mark.parametrize(
    ("host", "token", "reason"),
    [
        ("0.0.0.0", None, "needs a token"),
        ("::", None, "needs a token"),
        ("models.example", None, "needs a token"),
        ("127.0.0.1", "", "16 or more"),
        ("127.0.0.1", "short", "16 or more"),
    ],
)
def test_it_does_not_start_unguarded(host, token, reason):
    # The state has no folder, so that nothing would listen even if the guard failed.
    arguments = ["serve", "--state", "nowhere/state", "--host", host]
    result = CliRunner().invoke(main, arguments, env={"STREAM_CONFORMAL_TOKEN": token})
    assert result.exit_code == 1
    assert reason in result.stderr


def test_status_is_json_whatever_the_groups_and_figures(serve):
    engine = sc.Engine(arl=100)
    groups = [b"\xff", '"\n', dt.date(2025, 1, 1), frozenset({1}), ("a", math.inf)]
    for turn in range(300):
        for group in groups:
            engine.step(0.0, turn % 7 + 1.7e308 * (turn > 200), group=group)
    engine.save("state")
    assert not math.isfinite(engine.status().interval_score)
    with serve() as server:
        status = server.status()
    assert (status["labels"], status["interval_score"]) == (1500, None)
    assert {"b'\\xff'", "2025-01-01"} <= {str(alarm["group"]) for alarm in status["alarms"]}


def test_answers_go_on_during_a_checkpoint_and_a_reading(serve):
    stall = """
import pathlib, time
import stream_conformal as sc
from stream_conformal.checkpoint import disk
def stalling(work, name):
    def stalled(*arguments):
        while pathlib.Path("stall").exists():
            pathlib.Path(name).touch()
            time.sleep(0.01)
        return work(*arguments)
    return stalled
disk.write, sc.Engine.status = stalling(disk.write, "saving"), stalling(sc.Engine.status, "reading")
"""
    with (
        concurrent.futures.ThreadPoolExecutor() as pool,
        serve("--checkpoint-every", "0.01s", before=stall) as server,
    ):
        server.post({"y_pred": 1})
        Path("stall").touch()
        readings = [pool.submit(server.get, path) for path in ("/v1/status", "/metrics", "/view")]
        server.post({"y_pred": 1})
        wait_for(lambda: Path("saving").exists() and Path("reading").exists())
        assert [server.post(event)[0] for event in steps(5)] == [200] * 5
        Path("stall").unlink()
        assert [reading.result()[0] for reading in readings] == [200] * 3
        wait_for(lambda: not list(Path().glob("*journal*")))
        assert sc.Engine.load("state").status().labels == 5


@pytest.mark.parametrize("option", ["--group", "--context"])
def test_a_mistyped_field_is_told_to_the_caller_and_learns_nothing(option, serve):
    events = steps(300, region="a")
    with serve(option, "regoin") as server:
        status, answer = server.post(events[0])
        assert status == 422
        assert f"the field 'regoin', which {option} names" in answer["error"]
        assert server.post(events)[1] == [answer] * 300
        assert (server.status()["labels"], server.status()["level"]) == (0, "alert")
    with serve(option, "region") as server:
        odd = {"y_pred": 1, "y": 2}
        first, *others = server.post([odd, *events, odd])[1]
        assert ("error" in first, any("error" in each for each in others)) == (True, False)
        assert server.end() == 0
    with serve() as server:
        assert server.post(odd)[0] == 200


def test_a_calibrated_service_that_refuses_everything_pages(serve):
    engine = sc.Engine()
    by_calls(engine, [event | {"y_pred": event["id"] % 7 / 100} for event in steps(500)])
    assert engine.status().level == "ok"
    engine.save("state")
    with serve("--context", "regoin") as server:
        server.post([{"y_pred": 1, "region": "a"}] * 200)
        assert [alert["kind"] for alert in server.status()["alerts"]] == ["refused"]
        assert server.status()["level"] == "alert"
        server.post([event | {"id": None, "regoin": None} for event in steps(2000)])
        assert server.status()["alerts"][0]["end"] is not None


@pytest.mark.parametrize(
    ("y_pred", "options"), [(1, ["--alphas", "0.5"]), ({"0": 0.3, "1": 0.7}, ["--score", "lac"])]
)
def test_the_description_fits_real_events_and_answers(serve, y_pred, options):
    events = [{"id": n, "f": y_pred, "y": n % 2, "trace": [n]} for n in range(20)]
    with serve("--y-pred", "f", "--pass-through", "trace", *options) as server:
        schemas = server.get("/openapi.json")[1]["components"]["schemas"]
        answers = server.post(events)[1]
    for name, values in {"Event": events, "Answer": answers}.items():
        strict = jsonschema.Draft202012Validator(schemas[name] | {"additionalProperties": False})
        for value in values:
            strict.validate(value)


@pytest.mark.system
def test_schemathesis_finds_no_fault(serve):
    from benchmarks.service import run_schemathesis

    with serve("--alphas", "0.5", "--pass-through", "trace") as server:
        result = run_schemathesis(server.url, 20, "--phases", "fuzzing")
        assert result.returncode == 0, result.stdout
        assert server.metric("events_total", kind="bad") > 0


@pytest.mark.system
def test_memory_is_flat_among_bad_requests():
    import itertools

    from benchmarks import pipeline, service

    # With few keys, so that the soak soon passes their limit.
    program = "import stream_conformal.service.receipts as r; r.MOST_KEYS = 100; "
    program += "from stream_conformal.cli import main; main()"
    options = ["serve", "--port", "0", "--state", "state", "--max-pending", "100"]
    with contextlib.ExitStack() as stack:
        server = service.Server(stack, [service.SERVE[0], "-c", program, *options])
        requests, sizes = service.untidy_requests(), []
        for count in (6000, 24_000):
            server.load(itertools.islice(requests, count), 64, math.inf, ok=(b"2", b"4"))
            sizes.append(pipeline.megabytes(server.process))
    assert sizes[1] - sizes[0] < 8


def test_connections_past_the_limit_are_refused(serve):
    limit = "from stream_conformal.dashboard import connections; connections.MAX_CONNECTIONS = 3"
    event, body = {"y_pred": 1, "y": 2}, b'{"y_pred": 1}'
    with serve(before=limit) as server, contextlib.ExitStack() as stack:
        held = [stack.enter_context(server.connect()) for _ in range(3)]
        refused = stack.enter_context(server.connect())
        with refused.makefile("rb") as reply:
            head, _, text = reply.read().partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 503")
        assert b"Retry-After: 1" in head
        assert json.loads(text) == {"error": "over the limit of 3 open connections"}
        held[0].sendall(HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        assert held[0].recv(99).startswith(b"HTTP/1.1 200")
        stack.close()
        wait_for(lambda: server.post(event)[0] == 200)
        assert server.status()["labels"] == 1
