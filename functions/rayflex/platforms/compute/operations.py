"""What a zone's operations say: how a launch went, and which VMs were preempted."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from rayflex.clients.compute.api import Zone, Zones
from rayflex.clients.compute.instances import read_operation
from rayflex.clients.google_errors import GoogleError
from rayflex.model.ledger import Intent
from rayflex.model.machines import Machine, Operation, Phase
from rayflex.model.status import Cause, Fault, Unknown
from rayflex.model.times import CLOCK_SKEW, parse_time

LONGEST_PREEMPTION = 300.0  # from its operation to the VM's stop
FURTHEST_BACK = 900.0  # beyond a zone's newest page: a VM may stay stopped for months
UNTRIED = "Compute made only some of the VMs, for lack of capacity or of quota."


def launch_operation(zone: Zone, intent: Intent) -> Operation | Unknown | None:
    try:
        if intent.operation:
            if found := zone.operation(intent.operation):
                return read_operation(found)
            # Not knowing an operation is no word that it has ended.
            return Unknown("Compute does not find its operation")
        # The round that saved this intent may have died before or after sending it.
        for each in zone.operations(intent.created - CLOCK_SKEW):
            if each.get("clientOperationId") == intent.id and each["operationType"] == "bulkInsert":
                return read_operation(each)
        return None
    except GoogleError as error:
        return Unknown(str(error), error.cause)


def shortfall(zone: Zone, intent: Intent, launch: str, absent: Collection[str]) -> Fault | None:
    """Why a launch that ended without an error did not make these VMs, if it did not.

    Each VM that was tried has an operation of its own, and only that has the cause.
    """
    try:
        recent = zone.operations(intent.created - CLOCK_SKEW)
    except GoogleError:
        return None
    group = next((each.get("operationGroupId") for each in recent if each["name"] == launch), None)
    tried = {
        each.get("targetLink", "").rpartition("/")[2]: read_operation(each).fault
        for each in recent
        if group and each.get("operationGroupId") == group and each["operationType"] == "insert"
    }
    fault = next(filter(None, map(tried.get, sorted(absent))), None)
    if fault is None and tried and any(name not in tried for name in absent):
        return Fault(Cause.STOCKOUT, UNTRIED)
    return fault


def with_preemptions(zones: Zones, machines: list[Machine], now: float) -> list[Machine]:
    """A stopped VM does not say why it stopped, and an event may be false. Operations say."""
    stopped = [machine for machine in machines if machine.phase is Phase.STOPPED]
    last: dict[str, float] = {}
    for zone in sorted({machine.zone for machine in stopped}):
        first = min(m.stopped or m.started for m in stopped if m.zone == zone)
        since = max(first - LONGEST_PREEMPTION, now - FURTHEST_BACK)
        with suppress(GoogleError):
            for each in zones(zone).operations(since):
                if each["operationType"] == "compute.instances.preempted":
                    last.setdefault(each["targetId"], parse_time(each["insertTime"]))
    preempted = {m.id for m in stopped if last.get(m.id, 0) >= m.started}
    return [replace(m, preempted=True) if m.id in preempted else m for m in machines]
