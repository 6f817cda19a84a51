"""Unwrapping what Pub/Sub, Eventarc and gcloud put around a log entry or a CloudEvent."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any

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


def binary_event(headers: Mapping[str, str]) -> Json | None:
    """The attributes of a CloudEvent that travels in headers, or in a message's attributes."""
    found = {k[3:].lower(): v for k, v in headers.items() if k.lower().startswith("ce-")}
    return found if "specversion" in found else None


def unwrap(value: object, depth: int = 0) -> Iterator[Json]:
    """The log entries and the CloudEvents, in structured form, that `value` carries."""
    if depth > DEEPEST:
        raise BadInput(f"the event is wrapped more than {DEEPEST} times")
    if isinstance(value, list):
        for item in value:
            yield from unwrap(item, depth + 1)
    elif not isinstance(value, dict):
        raise BadInput("the event is not a JSON object")
    elif "specversion" in value:
        if isinstance(value.get("data_base64"), str):
            value = value | {"data": _base64(value["data_base64"])}
        if value.get("type") in CARRIERS:
            yield from unwrap(payload(value), depth + 1)
        else:
            yield value
    elif "logName" in value or "protoPayload" in value:
        yield value
    else:
        yield from unwrap(_inside(value), depth + 1)


def payload(event: Json) -> object:
    """A CloudEvent's data. It is parsed only now, since other people's need not be JSON."""
    data = event.get("data")
    return json_value(data, "the event's data") if isinstance(data, bytes) else data


def _inside(value: Json) -> object:
    if "message" in value:  # Pub/Sub's push, Eventarc's data, or gcloud's pull
        return _message(value["message"])
    if "data" in value and ("context" in value or "eventType" in value):  # 1st gen functions
        return _message(value["data"])
    if "headers" in value and "body" in value:
        request = shaped(value, _SavedRequest, "the saved request")
        event = binary_event(request.headers)
        return event | {"data": request.body} if event else request.body
    raise BadInput("the event is neither a log entry, a CloudEvent nor a Pub/Sub message")


def _message(value: object) -> object:
    message = shaped(value, _Message, "the Pub/Sub message")
    data = _base64(message.data or "")
    if event := binary_event(message.attributes or {}):
        return event | {"data": data}
    return json_value(data, "the Pub/Sub message's data")


def _base64(text: str) -> bytes:
    """Either alphabet: gcloud prints the URL-safe one."""
    try:
        standard = text.replace("-", "+").replace("_", "/").rstrip("=")
        return base64.b64decode(standard + "=" * (-len(standard) % 4), validate=True)
    except ValueError:
        raise BadInput("the message's data is not base64") from None
