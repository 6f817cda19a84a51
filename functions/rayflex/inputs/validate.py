"""Checking raw data against a declared shape."""

import difflib
from collections.abc import Collection, Iterable
from typing import Annotated, Any, TypeVar

import msgspec

from rayflex.model.cluster import Resources
from rayflex.model.errors import BadInput
from rayflex.model.times import parse_time

T = TypeVar("T")
Json = dict[str, Any]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e24)]


def shaped(value: object, shape: type[T], where: str) -> T:
    """`value` as a `shape`, or an error that names the field. Numbers may be quoted."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        problem, _, path = str(error).partition(" - at ")
        path = path.rpartition("$")[2].strip("`")
        # A `where` that has a key of its own is continued by the path.
        place = f"{where}{path}" if ": " in where or not path else f"{where}: {path.lstrip('.')}"
        raise BadInput(f"{place}: {problem}.") from None


def resources(raw: dict[str, object], where: str) -> Resources:
    return {name: shaped(amount, Amount, f"{where}.{name}") for name, amount in raw.items()}


def json_value(data: bytes, where: str) -> object:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"{where} is not JSON: {error}") from None


def moment(text: str, where: str) -> float:
    try:
        return parse_time(text)
    except (ValueError, OverflowError):
        raise BadInput(f"{where} is not a time such as 2026-03-02T10:42:31Z") from None


def without_nulls(value: Any) -> Any:
    """A key with nothing after it is a key left out."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def nearest(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word.lower(), sorted(known), 1)
    return f"Did you mean {near[0]}?" if near else ""


def not_among(word: str, known: Collection[str], noun: str) -> str:
    fix = nearest(word, known) or f"There are: {', '.join(known) or 'none'}."
    return f"there is no {noun} {word!r}. {fix}"
