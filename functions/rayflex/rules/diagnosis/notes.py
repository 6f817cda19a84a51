"""What was noted while reading, and Rayflex's own faults."""

from collections.abc import Iterator

from rayflex.model.cluster import Mode
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules.modes import mode_in_force
from rayflex.rules.view import Effects, View


def lost_ledger(view: View) -> Iterator[Finding]:
    if view.ledger.damage:
        message = f"{view.ledger.damage}. It is rebuilt from the cluster; launches wait 2 minutes."
        remedy = "Find out what wrote to the store. Back-offs and timeouts start afresh."
        yield Finding(
            Cause.UNREADABLE, Severity.WARNING, "ledger", message, remedy, view.ledger.rebuilt
        )


def refused_writes(view: View) -> Iterator[Finding]:
    for kind, fault in sorted(view.ledger.refusals.items()):
        message = f"Rayflex's `{kind}` action is refused: {fault.message}"
        remedy = "Grant Rayflex what its mode needs; the manual lists it."
        # An installation may be meant to write nothing at all.
        is_meant = kind == "conditions" and view.cluster.mode is Mode.OBSERVE
        yield Finding(
            fault.cause,
            Severity.INFO if is_meant else Severity.WARNING,
            view.cluster.name,
            message,
            remedy,
        )


def obstacles(view: View) -> Effects:
    yield from mode_in_force(view.snapshot, view.ledger)[1]


def on_settings(view: View) -> Iterator[Finding]:
    yield from view.cluster.resource.notes


def on_surroundings(view: View) -> Iterator[Finding]:
    yield from (*view.snapshot.inventory.notes, *view.snapshot.notes)
