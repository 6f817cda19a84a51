"""JSON to and from the messages of Google's clients."""

from typing import Any

from google.protobuf import json_format

from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput


def as_json(message: Any) -> Json:
    return json_format.MessageToDict(type(message).pb(message))


def as_message(kind: Any, value: Json) -> Any:
    return kind.wrap(json_format.ParseDict(value, kind.pb()()))


def check_message(kind: Any, value: Json, what: str) -> None:
    """Finds at enrolment what would be rejected at the first launch."""
    try:
        as_message(kind, value)
    except (json_format.ParseError, TypeError) as error:
        package = kind.pb().DESCRIPTOR.file.package
        problem = str(error).partition("\n")[0].replace(f"{package}.", "")
        raise BadInput(f"{what} cannot take this: {problem} Correct or remove it.") from None
