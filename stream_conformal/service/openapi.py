"""The OpenAPI description, with the fields that this engine reads and writes."""

from importlib import metadata
from typing import Any

import msgspec

from ..dashboard.guard import HEALTH_PATH
from ..pipeline.responder import Responder
from .posts import JSON, JSON_LINES, MAX_BODY_BYTES, MAX_EVENTS, MAX_KEY_LENGTH

_POST_REFUSALS = {
    400: "The body is empty or its events cannot be told apart, or a header is wrong.",
    403: "The request came from a web page.",
    408: "The body came too slowly.",
    409: "The request was learnt before under this Idempotency-Key, and its response is gone.",
    413: f"Over {MAX_BODY_BYTES:,} bytes or {MAX_EVENTS:,} events.",
    415: "The body is of another type, or compressed.",
    422: "The one event is bad, or the Idempotency-Key was used for another body.",
    503: "Nothing was learnt: the service is busy, stopping or out of disk. Send it again.",
}


def describe(responder: Responder, has_token: bool) -> dict[str, Any]:
    refusals = {400: "The host name is unknown.", 503: "Too many connections are open."}
    refusals |= {401: "The token is missing or wrong."} if has_token else {}

    def get(id: str, summary: str, content: dict[str, Any]) -> dict[str, Any]:
        return {"get": _operation(id, summary, content, refusals)}

    health = _operation(
        "getHealth",
        "Whether events can be taken.",
        {JSON: _object(status={"const": "ok"})},
        {400: refusals[400], 503: "The journal cannot be written, or the server is full."},
    )
    status = _object(
        **{name: {"type": "string"} for name in ("state", "level", "verdict", "advice")},
        **{name: {"type": "integer"} for name in ("labels", "covered", "pending")},
        **{name: {"type": ["number", "null"]} for name in ("coverage", "width")},
        alerts={"type": "array", "items": {"type": "object"}},
    )
    description = {
        "openapi": "3.1.0",
        "info": {"title": "stream-conformal", "version": metadata.version("stream-conformal")},
        "paths": {
            "/v1/events": {"post": _post(refusals | _POST_REFUSALS)},
            "/v1/status": get("getStatus", "The engine's Status.to_dict().", {JSON: status}),
            HEALTH_PATH: {"get": health | {"security": []}},
            "/metrics": get("getMetrics", "Prometheus metrics.", {"text/plain": _TEXT}),
            "/": get("getPage", "The dashboard.", {"text/html": _TEXT}),
        },
        "components": {
            "schemas": {
                "Event": responder.reader.schema(),
                "Answer": _answer(responder),
                "Accepted": _object(accepted={"const": True}),
                "Error": _object(error=_TEXT),
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    return description | ({"security": [{"token": []}]} if has_token else {})


_TEXT = {"type": "string"}


def _post(refusals: dict[int, str]) -> dict[str, Any]:
    result = {"anyOf": [_named("Answer"), _named("Accepted"), _named("Error")]}
    events = {"type": "array", "items": _named("Event"), "maxItems": MAX_EVENTS}
    lines = dict.fromkeys(JSON_LINES, _TEXT)
    operation = _operation(
        "postEvents",
        "A result for each event, in the form and order of the request. All are on disk.",
        {JSON: {"anyOf": [result, {"type": "array", "items": result}]}, **lines},
        refusals,
    )
    key = {
        "name": "Idempotency-Key",
        "in": "header",
        "description": "Unique to the request. A retry that has it gets the first response.",
        "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
    }
    body = _content({JSON: {"anyOf": [_named("Event"), events]}, **lines})
    return operation | {"parameters": [key], "requestBody": {"required": True, "content": body}}


def _answer(responder: Responder) -> dict[str, Any]:
    kind = responder.answer_kind
    schema: dict[str, Any] = msgspec.json.schema(kind)["$defs"][kind.__name__]
    for name, field in schema["properties"].items():
        if field == {"type": "number"}:
            schema["properties"][name] = {"type": ["number", "null"]}  # an end may be unbounded
    schema["properties"] |= {name: {} for name in responder.reader.passed}
    return schema | {"title": "Answer", "description": "An interval or a set of labels."}


def _operation(
    id: str, summary: str, content: dict[str, Any], refusals: dict[int, str]
) -> dict[str, Any]:
    responses = {"200": {"description": summary, "content": _content(content)}}
    for status, reason in sorted(refusals.items()):
        responses[str(status)] = {
            "description": reason,
            "content": _content({JSON: _named("Error")}),
        }
    return {"operationId": id, "summary": summary, "responses": responses}


def _content(schemas: dict[str, Any]) -> dict[str, Any]:
    return {kind: {"schema": schema} for kind, schema in schemas.items()}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _named(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}
