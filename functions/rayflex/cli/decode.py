"""`rayflex decode`."""

from typing import Annotated

import typer

from rayflex.cli.output.terminal import AsJson, Complaints, print_json, say
from rayflex.cli.replay.saved_events import items_in, saved_events
from rayflex.inputs.files import read_text
from rayflex.model.errors import BadInput
from rayflex.model.signals import Signal
from rayflex.model.times import format_time


def decode(
    files: Annotated[list[str], typer.Argument(help="Saved events, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Show what saved events mean, however they are wrapped.

    \b
    Example: gcloud logging read 'resource.type="gce_instance"' --format json | rayflex decode -
    """
    complain, signals = Complaints(), list[Signal]()
    for path in files:
        try:
            for saved in saved_events(items_in(read_text(path), path, complain), complain):
                signals += saved.signals
        except BadInput as error:
            complain(str(error))

    timed = [(format_time(s.time) if s.time else None, s.kind, s.subject) for s in signals]
    if as_json:
        print_json([{"kind": kind, "subject": subject, "time": at} for at, kind, subject in timed])
    elif signals:
        for at, kind, subject in timed:
            say((f"{at or '':24}  ", "dim"), f"{kind:18}  {subject}")
    elif not complain.made:
        say("None of these events is one that Rayflex reacts to.")
    raise typer.Exit(2 if complain.made else 0)
