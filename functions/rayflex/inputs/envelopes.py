"""Unwrapping what Pub/Sub, Eventarc and gcloud put around a log entry or a CloudEvent."""

import base64
import json
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from cloudevents.conversion import to_dict
from cloudevents.http import CloudEvent, from_http
from msgspec import Struct

from rayflex.inputs.validate import Json, json_value, shaped
from rayflex.model.errors import BadInput

DEEPEST = 8
# CloudEvents whose data is what we are after.
CARRIERS = ("google.cloud.pubsub.topic.v1.messagePublished", "google.cloud.audit.log.v1.written")


class _Message(Struct):
    data: str | None = None
    attributes: dict[str, str] | None = None


class _SavedRequest(Struct):
    headers: dict[str, str]
    body: Any


def in_request(headers: Mapping[str, str], body: bytes, where: str) -> object:
    """What a request or a Pub/Sub message carries: a CloudEvent in binary mode, or JSON."""
    given = {k[3:].lower(): v for k, v in headers.items() if k.lower().startswith("ce-")}
    return _read(headers, body, given) if "specversion" in given else json_value(body, where)


def _read(headers: Mapping[str, str], body: bytes | str, given: Json) -> list[CloudEvent]:
    """Other people's events are left unread: they need not be JSON, or well formed."""
    if not str(given.get("type")).startswith((*CARRIERS, "dev.rayflex.")):
        return []
    try:
        event = from_http(headers, body, msgspec.json.decode)
    except Exception as error:  # its words may quote the data
        raise BadInput(f"the CloudEvent is malformed ({type(error).__name__})") from None
    event["time"] = given.get("time")  # the library would make one up
    return [event]


def unwrap(value: object, depth: int = 0) -> Iterator[Json]:
    """The log entries and the CloudEvents, in structured form, that `value` carries."""
    if depth > DEEPEST:
        raise BadInput(f"the event is wrapped more than {DEEPEST} times")
    if isinstance(value, list):
        for item in value:
            yield from unwrap(item, depth + 1)
    elif isinstance(value, CloudEvent):
        yield from unwrap(value.data, depth + 1) if value["type"] in CARRIERS else [to_dict(value)]
    elif not isinstance(value, dict):
        raise BadInput("the event is not a JSON object")
    elif "specversion" in value:
        yield from unwrap(_read({}, json.dumps(value), value), depth)
    elif "logName" in value or "protoPayload" in value:
        yield value
    else:
        yield from unwrap(_inside(value), depth + 1)


def _inside(value: Json) -> object:
    if "message" in value:  # Pub/Sub's push, Eventarc's data, or gcloud's pull
        return _message(value["message"])
    if "data" in value and ("context" in value or "eventType" in value):  # 1st gen functions
        return _message(value["data"])
    if "headers" in value and "body" in value:
        request = shaped(value, _SavedRequest, "the saved request")
        return in_request(request.headers, json.dumps(request.body).encode(), "its body")
    raise BadInput("the event is neither a log entry, a CloudEvent nor a Pub/Sub message")


def _message(value: object) -> object:
    message = shaped(value, _Message, "the Pub/Sub message")
    try:  # gcloud prints the URL-safe alphabet, and this takes both
        text = message.data or ""
        data = base64.b64decode(text + "=" * (-len(text) % 4), "-_", validate=True)
    except ValueError:
        raise BadInput("the message's data is not base64") from None
    return in_request(message.attributes or {}, data, "the Pub/Sub message's data")
