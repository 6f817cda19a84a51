"""`rayflex history`."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from rayflex.cli.clusters import the_one
from rayflex.cli.history.anonymous import Anonymiser
from rayflex.cli.history.summary import summary
from rayflex.cli.history.timeline import Entry, entries, print_entry
from rayflex.cli.options import YAML, time_option
from rayflex.cli.output.terminal import (
    CONTROL,
    AsJson,
    Complaints,
    console,
    errors,
    print_json,
    say,
)
from rayflex.inputs.files import opened
from rayflex.inputs.journals import as_line, read_rounds
from rayflex.model.errors import BadInput
from rayflex.model.plan import Round
from rayflex.wiring import wire

NOTHING = "Nothing is recorded there. Only reconciles that changed something or failed are kept."


def _source(
    name: str, since: float, until: float, complain: Complaints
) -> Callable[[], Iterator[Round]]:
    """It can be read twice."""
    if name == "-":
        raise BadInput("An exported journal is read twice, so give it as a file.")
    if name.endswith(".jsonl") or (Path(name).is_file() and not name.endswith(YAML)):

        def from_file() -> Iterator[Round]:
            with opened(name) as lines:
                found = (round for _, round in read_rounds(lines, name, complain))
                yield from (round for round in found if since <= round.time <= until)

        return from_file
    store = wire(os.environ).store
    key = the_one(store.journaled(), name, "None has a history yet. The functions write it.")
    return lambda: store.rounds(key, since, until, complain)


def history(
    cluster: Annotated[str, typer.Argument(help="A name or key, or an exported journal.")],
    since: Annotated[
        str, typer.Option(metavar="TIME", help="A date or time, or so long ago: 90m, 2h, 1d.")
    ] = "",
    until: Annotated[str, typer.Option(metavar="TIME", help="Likewise.")] = "",
    machine: Annotated[str, typer.Option(help="Only what concerns names that contain this.")] = "",
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Export the journal, for `replay`.")
    ] = False,
    html: Annotated[
        bool, typer.Option("--html", help="Print one page that draws it all. Add: > FILE")
    ] = False,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Replace every name, address and foreign word.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what Rayflex saw and did, and why.

    Example: rayflex history train --since 12h --machine 1a2b3c4d
    """
    if html + jsonl + as_json > 1 or (machine and (html or anonymous)):
        raise BadInput(
            "--html, --json and --jsonl exclude each other; "
            "--machine excludes --html and --anonymous."
        )
    complain = Complaints()
    read = _source(
        cluster, time_option(since, "--since", 0), time_option(until, "--until", math.inf), complain
    )

    def is_asked_for(entry: Entry) -> bool:
        return not machine or any(machine in name for name in entry.machines + entry.replaced)

    rounds = map(Anonymiser(read()), read()) if anonymous else read()
    if as_json:
        print_json(summary(rounds, is_asked_for))
    elif jsonl:
        _export(each for each in rounds if not machine or any(map(is_asked_for, entries(each))))
    elif next(read(), None) is None:
        say(NOTHING, to=errors if html else console)
        raise typer.Exit(2 if complain.made else int(html))
    elif html:
        from rayflex.cli.history.page import page

        print(page(rounds).encode("ascii", "xmlcharrefreplace").decode())
    else:
        shown = (entry for each in rounds for entry in entries(each) if is_asked_for(entry))
        _print(shown, f"No recorded machine has {machine!r} in its name." if machine else NOTHING)
    raise typer.Exit(2 if complain.made else 0)


def _export(rounds: Iterable[Round]) -> None:
    for round in rounds:
        line = CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", as_line(round))
        sys.stdout.buffer.write(line.encode() + b"\n")


def _print(shown: Iterable[Entry], otherwise: str) -> None:
    entry = None
    for entry in shown:
        print_entry(entry)
    if entry is None:
        say(otherwise)
