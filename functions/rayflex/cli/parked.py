"""`rayflex parked`."""

import os

from rayflex.cli.output.terminal import AsJson, print_json, rows, say
from rayflex.model.times import format_time
from rayflex.wiring import wire


def parked(as_json: AsJson = False) -> None:
    """List the malformed events that were acknowledged and put aside. --json has their bodies.

    Example: rayflex parked
    """
    events = wire(os.environ).store.parked()
    found = [(format_time(p.time), p.reason, p.body.decode(errors="replace")) for p in events]
    if as_json:
        print_json([{"time": at, "reason": reason, "body": body} for at, reason, body in found])
    elif found:
        rows(*(((at, "dim"), reason) for at, reason, _ in found), indent=0)
    else:
        say("No event is parked.")
