"""Nested and passed fields, and where bad events and alerts go."""

import base64
import contextlib
import http.server
import json
import re
import threading
import urllib.request
from pathlib import Path

import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.pipeline import outlets, rejects
from tests.pipeline.serving import metric_in
from tests.pipeline.support import Process, as_text, by_calls, steps, wait_for

ALERTING = steps(1500) + [{"id": f"z{n}", "y_pred": 1.0, "y": 50.0 + n} for n in range(300)]


def test_dotted_names_reach_nested_fields_and_literal_keys(stream):
    shapes = [
        lambda value: {"a": {"b": {"c": value}}},
        lambda value: {"a.b.c": value},
        lambda value: {"a.b": {"c": value}, "a": 7},
        lambda value: {"a": {"b.c": value, "b": {"c": 99}}},
        lambda value: {"a": {"b": {"c": 99}}, "a.b.c": value},
        lambda value: {"a": {"b": {"c": value, "d": float("nan")}}},
    ]
    events = [
        {"id": e["id"], "y_pred": 1, "m": {"shop": "x"}, **shapes[e["id"] % 6](e["y"])}
        for e in steps(60)
    ]
    answers = stream(events, "--y", "a.b.c", "--group", "m.shop", "--state", "state")
    assert answers == by_calls(sc.Engine(), steps(60))
    assert sc.Engine.load("state").status("x").labels == 60
    stream([{"y_pred": 1, "a": {"b": {"c": "x"}}}, [1], events[0]], "--y", "a.b.c")
    assert ["'a.b.c' is not a number" in stream.skipped[0], "an array" in stream.skipped[1]] == [
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("y_pred", "options"), [(b"1", ["--alphas", "0.5"]), (b'{"a": 1}', ["--score", "lac"])]
)
def test_passed_fields_are_untouched(stream, y_pred, options):
    kept = b'{"n": 123456789012345678901234567890, "f": 1.50, "t": "\\u00e9"}'
    lines = [
        b'{"id": 1, "y_pred": %s, "x": %s, "m": {"t": null}, "other": 1}' % (y_pred, kept),
        b'{"id": 2, "y_pred": %s, "x": "\xff"}' % y_pred,
        b'{"id": 9, "y": 1, "x": 5}',
        b'{"id": 3, "y_pred": %s}' % y_pred,
        b'{"id": 4, "y_pred": %s, "x": [NaN,\r1]}' % y_pred,
    ]
    arguments = ["stream", "--pass-through", "x,m.t", *options]
    output = CliRunner().invoke(main, arguments, input=b"\n".join(lines)).stdout_bytes
    first, absent, not_finite = output.splitlines()
    [plain] = stream(lines[0], *options)
    assert first.endswith(b',"x":%s,"m.t":null}' % kept)
    assert (list(json.loads(first))[:-2], json.loads(absent)) == (list(plain), plain | {"id": 3})
    assert not_finite.endswith(b'"x":[null,1]}')
    assert "an answer has its own" in stream.refuses([], "--pass-through", "state", *options)


def test_bad_events_go_to_a_file_with_their_reasons(stream, serve):
    long = b"x" * (rejects.MOST_BYTES + 1)
    stream(b'{"y_pred": 1}\n{"y": 1}\n\0\xff\n' + long, "--bad-file", "bad")
    with serve("--bad-file", "bad") as server:
        server.post([{"y_pred": 1}, {"y": 2}])
        server.end()
    label, binary, cut, posted = map(json.loads, Path("bad").read_text().splitlines())
    reason = "a label needs 'id' or 'y_pred' beside it"
    assert label == {"position": "line 2", "reason": reason, "event": '{"y": 1}'}
    assert base64.b64decode(binary["event_base64"]) == b"\0\xff"
    assert (cut["event"], cut["truncated"]) == (long[:-1].decode(), True)
    assert posted == {"position": "event 2 of a request", "reason": reason, "event": '{"y": 2}'}
    assert "must not be" in stream.refuses([], "--bad-file", "state", "--state", "./state")


def test_bad_events_and_alerts_go_to_topics(stream, cluster):
    cluster.send([b"{", *ALERTING])
    topics = "--bad-topic", "labels", "--alert-topic", "answers"
    stream([], *cluster.options(), *topics, "--until-end")
    [(key, bad)] = cluster.read("labels")
    assert (key, bad["position"], bad["event"]) == ("events/0@0", "events/0@0", "{")
    sent = [alert["message"] for _, alert in cluster.read("answers")]
    assert sent
    assert set(sent) <= set(stream.said)
    assert "must not be one of" in stream.refuses([], *cluster.options(), "--bad-topic", "events")


@contextlib.contextmanager
def webhook(answer):
    """Yields a URL with secrets in it, and the bodies posted. `answer` gives each one's status."""
    bodies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            with contextlib.suppress(OSError):
                self.send_response(answer(len(bodies)))
                self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://me:hush@127.0.0.1:{server.server_port}/hush?key=hush", bodies
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def _quick_and_direct(monkeypatch):
    monkeypatch.setattr(outlets, "WEBHOOK_BACKOFF", 0)
    monkeypatch.setenv("no_proxy", "*")


def test_a_webhook_is_tried_again(stream):
    with webhook(lambda count: 503 if count < 3 else 200) as (url, bodies):
        stream(ALERTING, "--alert-webhook", url)
    assert bodies[0] == bodies[2]
    assert bodies[0]["message"] in stream.said
    assert not any("deliver" in line for line in stream.said)


@pytest.mark.parametrize("fault", ["status 404", "no answer came"])
def test_a_failing_webhook_is_reported_without_its_secrets(stream, monkeypatch, fault):
    released = threading.Event()
    if fault == "status 404":
        released.set()
    else:
        monkeypatch.setattr(outlets, "WEBHOOK_SECONDS", 0.02)
    with webhook(lambda _: released.wait() and 404) as (url, _):
        stream(ALERTING, "--alert-webhook", url)
        released.set()
    assert any("--alert-webhook" in line and fault in line for line in stream.said)
    assert "hush" not in "".join(stream.said)
    assert "hush" not in stream.refuses([], "--alert-webhook", "http://[hush")


def test_answers_do_not_wait_for_a_webhook(serve):
    released = threading.Event()
    with (
        webhook(lambda _: released.wait() and 400) as (url, bodies),
        serve(STREAM_CONFORMAL_SERVE_ALERT_WEBHOOK=url, no_proxy="*") as server,
    ):
        try:
            assert server.post(ALERTING)[0] == 200
            wait_for(lambda: bodies)
            assert server.post({"y_pred": 1})[0] == 200
            assert server.metric("undelivered_total", to="alert-webhook") == 0
        finally:
            released.set()
        wait_for(lambda: server.metric("undelivered_total", to="alert-webhook"))


def test_an_alert_that_was_waiting_at_a_kill_is_sent_once_by_the_next_run(serve, stream):
    released = threading.Event()
    with webhook(lambda _: released.wait() and 200) as (url, held):
        try:
            with serve("--alert-webhook", url, "--checkpoint-every=0s", no_proxy="*") as server:
                server.post(ALERTING)
                wait_for(lambda: held and server.metric("unsaved_events") == 0)
        finally:
            released.set()
    with webhook(lambda _: 200) as (url, bodies):
        for _ in range(2):
            stream([], "--state", "state", "--alert-webhook", url)
    assert bodies[0] == held[0]
    assert len(bodies) == sc.Engine.load("state").status().n_alerts


def test_a_courier_holds_only_so_much(monkeypatch):
    monkeypatch.setattr(outlets, "QUEUE_BYTES", 10)
    courier = outlets.Courier("bad-file", lambda: outlets.FileOutlet(Path("bad")))
    courier.send([(b"1234", None)] * 5)
    courier.close()
    assert (Path("bad").read_text(), courier.n_lost) == ("1234\n1234\n", 3)


PREDICTIONS = [{"id": event["id"], "y_pred": 1.0} for event in steps(20)]
LABELS = [{"id": event["id"], "y": event["y"]} for event in steps(20)]


@pytest.mark.parametrize("events", [PREDICTIONS, steps(20), PREDICTIONS + LABELS])
def test_a_wrong_name_saves_neither_itself_nor_the_offsets(stream, cluster, events):
    cluster.send(events)
    options = *cluster.options(), "--state", "state", "--until-end", "--checkpoint-every", "0s"
    error = stream.refuses([], *options, "--y-pred", "wrong", "--group", "wrong too")
    assert re.search("no event could be used|no line has a prediction in 'wrong'", error)
    assert stream([], *options) == by_calls(sc.Engine(), events)


def test_labels_alone_are_no_sign_of_a_wrong_name(stream, cluster):
    options = *cluster.options(), "--state", "state", "--until-end"
    cluster.send([{"id": event["id"], "f": 1} for event in PREDICTIONS])
    stream([], *options, "--y-pred", "f")
    cluster.send([b"{", *LABELS], start=20)
    stream([], *options)
    assert sc.Engine.load("state").status().labels == 20


def test_a_wrong_name_on_a_pipe_is_not_remembered(stream):
    stream.refuses(PREDICTIONS, "--state", "state", "--y-pred", "wrong")
    assert len(stream(PREDICTIONS, "--state", "state")) == 20


def test_logs_have_times_or_are_json(stream):
    events = b"{\n" + as_text(ALERTING)
    stream(events[:99])
    assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z Skipped line 1", stream.stamped[0])
    stream(events, "--log-format", "json")
    *notices, summary = map(json.loads, stream.stamped)
    skipped, alert = (next(n for n in notices if ("alert" in n) == has) for has in (False, True))
    assert (list(skipped), skipped["level"]) == (["time", "level", "message"], "warning")
    assert alert["alert"]["message"] == alert["message"]
    assert summary["message"].startswith("Read 1,801 events")
    result = CliRunner().invoke(main, ["stream", "--log-format", "json", "--alpha", "2"])
    assert (result.exit_code, json.loads(result.stderr)["level"]) == (1, "error")


@pytest.mark.system
def test_stream_has_metrics_of_its_loop(cluster):
    def scrape():
        with urllib.request.urlopen(url + "metrics", timeout=30) as response:
            return response.read().decode()

    cluster.send([*steps(20), b"{"])
    options = "--state", "state", "--dashboard", "--dashboard-port", 0
    with Process(*cluster.options(), *options) as process:
        url = next(line for line in process.stderr if b"Dashboard: " in line).split()[1].decode()
        wait_for(lambda: metric_in(scrape(), "events_total", kind="bad"))
        text = scrape()
    assert metric_in(text, "events_total", kind="prediction") == 20
    assert metric_in(text, "kafka_lag", topic="events", partition="0") == 0
    assert metric_in(text, "checkpoint_age_seconds") > 0
