"""Avro and JSON Schema messages, with a small Schema Registry on loopback."""

import datetime as dt
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import fastavro
import pytest

import stream_conformal as sc
from tests.pipeline.support import by_calls, steps


def record(**fields):
    return {
        "type": "record",
        "name": "R",
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }


MILLISECONDS = {"type": "long", "logicalType": "timestamp-millis"}
EVENT = record(id="long", y_pred="double", y=["null", "double"], time=MILLISECONDS)
ANSWER = record(id="long", lower=["null", "double"], upper=["null", "double"], state="string")
SCHEMAS = {
    1: {"schema": json.dumps(EVENT)},
    2: {"schema": json.dumps({"type": "object", "required": ["id"]}), "schemaType": "JSON"},
    3: {"schema": json.dumps(ANSWER)},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.server.pages.get(urlsplit(self.path).path)
        status = self.server.failure or (200 if found else 404)
        body = found if status == 200 else {"error_code": status * 100 + 1, "message": "no"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages = {f"/schemas/ids/{id}": schema for id, schema in SCHEMAS.items()}
        server.failure = None
        server.options = "--schema-registry", f"http://me:hunter2@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def framed(id, event):
    body = io.BytesIO()
    if id == 1:
        fastavro.schemaless_writer(body, EVENT, event | {"time": 1000 * event["time"]})
    return b"\0" + id.to_bytes(4) + (body.getvalue() or json.dumps(event).encode())


def timed(count):
    return [event | {"time": 1_700_000_000 + event["id"]} for event in steps(count)]


def test_framed_and_plain_messages_read_alike_and_a_bad_one_fails_alone(stream, cluster, registry):
    events = timed(60)
    cluster.send([framed(n % 3, event) if n % 3 else event for n, event in enumerate(events)])
    cluster.send([framed(9, {}), framed(2, {}), b"\0\0\0\0\1\xff\xff"], start=60)
    answers = stream([], *cluster.options(), "--until-end", "--state", "s", *registry.options)
    assert answers == by_calls(sc.Engine(), events)
    assert len(stream.skipped) == 3
    assert "no such Avro or JSON schema" in "".join(stream.said)
    last = sc.Engine.load("s").status().last_used
    assert last == dt.datetime.fromtimestamp(1_700_000_059, dt.UTC)


@pytest.mark.parametrize("id", [2, 3])
def test_answers_are_framed_by_the_schema_of_their_topic(stream, cluster, registry, id):
    subject = {"subject": "answers-value", "id": id, "version": 1, **SCHEMAS[id]}
    registry.pages["/subjects/answers-value/versions/latest"] = subject

    def decode(message):
        head, body = message.value()[:5], message.value()[5:]
        assert head == b"\0" + id.to_bytes(4)
        return json.loads(body) if id == 2 else fastavro.schemaless_reader(io.BytesIO(body), ANSWER)

    stream(steps(20), "--brokers", cluster.address, "--to-topic", "answers", *registry.options)
    answers = sorted(
        (answer for _, answer in cluster.read("answers", decode)), key=lambda a: a["id"]
    )
    assert answers == by_calls(sc.Engine(), steps(20))


def test_a_registry_that_fails_loses_no_event(stream, cluster, registry):
    cluster.send([framed(1, event) for event in timed(5)])
    options = *cluster.options(), "--until-end", "--state", "s", *registry.options
    registry.failure = 401
    assert "the Schema Registry failed" in stream.refuses([], *options)
    assert "hunter2" not in "".join(stream.said)
    registry.failure = None
    assert len(stream([], *options)) == 5


def test_framed_messages_with_no_registry_are_named(stream, cluster):
    cluster.send([framed(1, event) for event in timed(5)])
    stream.refuses([], *cluster.options(), "--until-end")
    assert "pass --schema-registry" in stream.said[0]
