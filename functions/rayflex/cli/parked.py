"""`rayflex parked`."""

import os

from rayflex.cli.output.terminal import AsJson, print_json, rows, say
from rayflex.model.times import format_time
from rayflex.wiring import wire


def parked(as_json: AsJson = False) -> None:
    """List the malformed events that were acknowledged and put aside. --json has their bodies.

    Example: rayflex parked
    """
    found = wire(os.environ).store.parked()
    if as_json:
        print_json(
            [
                {
                    "time": format_time(p.time),
                    "reason": p.reason,
                    "body": p.body.decode(errors="replace"),
                }
                for p in found
            ]
        )
    elif found:
        rows(*(((format_time(p.time), "dim"), p.reason) for p in found), indent=0)
    else:
        say("No event is parked.")
