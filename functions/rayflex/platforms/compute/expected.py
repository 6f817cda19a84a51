"""The machines that a ledger leads us to expect, whether they are VMs or the hosts of slices."""

from collections.abc import Callable
from typing import NamedTuple

from rayflex.model.ledger import INTENT_MARGIN, Intent, Ledger
from rayflex.model.machines import Operation
from rayflex.model.status import Unknown

Progress = Operation | Unknown | None  # of a launch; None if it never arrived


class Expected(NamedTuple):
    operations: dict[str, Progress]  # by launch
    zone_of: dict[str, str]  # by name; a pool may have been dropped while it still has machines
    due: set[str]  # the names that launches should have made by now


def sent_to(intent: Intent, home: str) -> str:
    return intent.pool.zone if intent.pool else home


def read_expected(
    ledger: Ledger, home: str, now: float, progress: Callable[[str, Intent], Progress]
) -> Expected:
    """Call it before listing: what a finished launch made is then either listed, or really gone."""
    intents = ledger.intents
    operations = {i.id: progress(sent_to(i, home), i) for i in intents}
    zone_of = {record.name: record.zone or home for record in ledger.records.values()}
    zone_of |= {name: sent_to(i, home) for i in intents for name in i.names}
    due = {name for i in intents if _is_due(i, operations[i.id], now) for name in i.names}
    return Expected(operations, zone_of, due)


def _is_due(intent: Intent, operation: Progress, now: float) -> bool:
    if isinstance(operation, Operation):
        return operation.done and not operation.fault
    # An operation that cannot be read must not hold its slots for ever.
    return operation is not None and now >= intent.deadline + INTENT_MARGIN
