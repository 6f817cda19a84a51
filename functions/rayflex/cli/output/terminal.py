"""Printing. Text from files, labels and services stays text: no markup, no escape codes."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, TypeVar

import msgspec
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

T = TypeVar("T")
PROGRESS_EVERY = 3.0
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Part = str | tuple[str, str]  # text, with or without a style
# Escape codes, line breaks, and what changes the direction of writing.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


def text(*parts: Part) -> Text:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((CONTROL.sub(" ", words), style) for words, style in styled))


def say(*parts: Part, to: Console = console) -> None:
    to.print(text(*parts), soft_wrap=True)


def complain(message: str) -> None:
    say(("error: ", "bold red"), message, to=errors)


def rows(*lines: tuple[Part | Text, ...], indent: int = 2) -> None:
    """In columns, of which the last wraps."""
    if not lines:
        return
    table = Table.grid(padding=(0, 2))
    for column in range(len(lines[0])):
        table.add_column(no_wrap=column < len(lines[0]) - 1, overflow="fold")
    for line in lines:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in line))
    # Rendered line by line, so that none ends in padding.
    options = console.options.update_width(console.width - indent)
    for segments in console.render_lines(table, options, pad=False):
        rendered = Text.assemble(" " * indent, *((s.text, s.style or "") for s in segments))
        rendered.rstrip()
        console.print(rendered, soft_wrap=True)


def columns(lines: Sequence[Sequence[str]], words: int) -> list[str]:
    """Unlike `rows`, it folds and crops nothing. After that many columns, the rest align right."""
    cells = [[text(cell) for cell in line] for line in lines]
    for index, column in enumerate(zip(*cells, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left" if index < words else "right", width)
    return [Text("  ").join(line).plain.rstrip() for line in cells]


def print_json(value: object) -> None:
    """Into a pipe it is one line, so that `status --watch` gives JSON Lines."""
    indent = 2 if sys.stdout.isatty() else None
    print(json.dumps(msgspec.to_builtins(value), indent=indent), flush=True)


class Complaints:
    """For faults in the input that stop nothing. Each is told once."""

    def __init__(self) -> None:
        self.made: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self.made:
            self.made.add(message)
            complain(message)


def with_progress(items: Iterable[T], what: str) -> Iterator[T]:
    due = time.monotonic() + PROGRESS_EVERY
    for count, item in enumerate(items):
        if time.monotonic() >= due:
            say((f"{count:,} {what} so far", "dim"), to=errors)
            due = time.monotonic() + PROGRESS_EVERY
        yield item
