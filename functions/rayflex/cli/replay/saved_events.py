"""Saved events, unwrapped and in the order in which they happened."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from rayflex.inputs.envelopes import unwrap
from rayflex.inputs.files import json_in
from rayflex.inputs.validate import Json, json_value
from rayflex.model.errors import BadInput
from rayflex.model.signals import Signal
from rayflex.platforms.events import decode


@dataclass(frozen=True, slots=True)
class SavedEvent:
    event: Json
    signals: list[Signal]

    @property
    def time(self) -> float:
        return self.signals[0].time or 0


def items_in(text: str, path: str, complain: Callable[[str], None]) -> Iterator[tuple[str, object]]:
    """Each with its place. In JSON Lines, one damaged line spoils no other."""
    try:
        items = [e for d in json_in(text, path) for e in (d if isinstance(d, list) else [d])]
        for number, item in enumerate(items, 1):
            yield f"{path}, event {number}" if len(items) > 1 else path, item
    except BadInput as error:
        lines = list(enumerate(text.split("\n"), 1))
        if not any(line.startswith("{") and line.rstrip().endswith("}") for _, line in lines):
            complain(str(error))
            return
        for number, line in ((n, line) for n, line in lines if line.strip()):
            try:
                yield f"{path}, line {number}", json_value(line.encode(), "it")
            except BadInput as error:
                complain(f"{path}, line {number}: {error}")


def saved_events(
    items: Iterable[tuple[str, object]], complain: Callable[[str], None]
) -> Iterator[SavedEvent]:
    """Only those that Rayflex reacts to."""
    for place, item in items:
        try:
            if isinstance(item, dict) and item.keys() >= {"reason", "body"}:  # `parked --json`
                item = str(item["body"]).encode()
            document = json_value(item, "the parked event") if isinstance(item, bytes) else item
            for event in unwrap(document):
                if signals := decode(event):
                    yield SavedEvent(event, signals)
        except BadInput as error:
            complain(f"{place}: {error}")
