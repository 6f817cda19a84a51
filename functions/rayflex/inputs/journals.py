"""A journal as JSON Lines: one round a line, each with its version."""

import re
from collections.abc import Callable, Iterable, Iterator

import msgspec

from rayflex.model.errors import BadInput
from rayflex.model.plan import VERSION, Round

MARK = re.compile(r'"journal"\s*:\s*\d')


class _Line(msgspec.Struct):
    journal: int
    round: msgspec.Raw


def as_line(round: Round) -> str:
    body = msgspec.Raw(msgspec.json.encode(round, order="deterministic"))
    return msgspec.json.encode(_Line(VERSION, body)).decode()


def read_rounds(
    lines: Iterable[str], path: str, complain: Callable[[str], None]
) -> Iterator[tuple[int, Round]]:
    """With their line numbers. A damaged line is complained of, and the rest is still read."""
    for number, text in enumerate(lines, 1):
        try:
            if text.strip():
                line = msgspec.json.decode(text, type=_Line)
                if line.journal > VERSION:
                    what = f"a journal of version {line.journal}"
                    raise BadInput(f"{path} is {what}. Upgrade Rayflex.")
                yield number, msgspec.json.decode(line.round, type=Round)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            complain(f"{path}, line {number}: it is cut off or damaged: {error}")
