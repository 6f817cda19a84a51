"""Starting a head that Compute stopped: first its startup script, and then the VM."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from rayflex.clients.compute.api import Zones
from rayflex.clients.compute.instances import read_instance, read_metadata, read_operation
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import Enrolment
from rayflex.model.machines import Inventory, Machine, Phase, Role
from rayflex.model.status import Cause, Fault
from rayflex.platforms.compute.launch.head_script import claim, head_metadata
from rayflex.platforms.compute.operations import with_stops

# A script that outlasted a failed start for long would meet a boot that a person caused.
SCRIPT_LIFE, LONGEST_BOOT = 420.0, 300.0
NO_COMMANDS = "it was enrolled without its start commands; enroll it again."
NOT_IN_PLACE = Fault(Cause.UNREADABLE, "The head's startup script is not yet in its metadata.")


def with_no_restart(inventory: Inventory, enrolment: Enrolment) -> Inventory:
    is_lost = any(m.role is Role.HEAD and m.preempted for m in inventory.machines)
    if enrolment.head or not is_lost:
        return inventory
    return replace(inventory, no_restart=enrolment.no_restart or NO_COMMANDS)


def with_script(zones: Zones, machines: Sequence[Machine]) -> list[str]:
    """The names of the heads that have Rayflex's startup script, as far as they can be read."""
    names = []
    for head in (machine for machine in machines if machine.role is Role.HEAD):
        with suppress(GoogleError):
            if claim(read_metadata(zones(head.zone).instance(head.id) or {}))[0]:
                names.append(head.name)
    return names


def start_again(
    zones: Zones, enrolment: Enrolment, google: Google, head: Machine, now: float
) -> Json | None:
    """The start's operation; None if the head is no longer as it was seen. Raises GoogleError."""
    zone, stop = zones(head.zone), f"{head.id}-{head.started:.0f}"

    def still_stopped() -> Json | None:
        if (vm := zone.instance(head.id)) is None:
            return None
        machine = read_instance(vm, enrolment.cluster.name, enrolment.zone)
        seen = (machine.role, machine.phase, machine.started)
        return vm if seen == (Role.HEAD, Phase.STOPPED, head.started) and is_alone() else None

    def is_alone() -> bool:
        """`ray up` may have made another since the cluster was read."""
        name = enrolment.cluster.name
        listed = (read_instance(vm, name, enrolment.zone) for vm in zone.instances(name))
        live = (m for m in listed if m.phase in (Phase.STARTING, Phase.RUNNING))
        return not any(m.role is Role.HEAD and m.id != head.id for m in live)

    def has_script(vm: Json) -> bool:
        made_for, until = claim(read_metadata(vm))
        return made_for == stop and until >= now + LONGEST_BOOT

    if enrolment.head is None or (vm := still_stopped()) is None:
        return None
    if not has_script(vm):
        until = now + SCRIPT_LIFE
        items = head_metadata(read_metadata(vm), enrolment, enrolment.head, google, stop, until)
        sent = zone.set_metadata(head.id, items, vm.get("metadata", {}).get("fingerprint", ""))
        written = read_operation(zone.wait_briefly(sent["name"]))
        if written.fault:
            raise GoogleError(written.fault)
        if (vm := still_stopped()) is None:
            return None
        if not (written.done and has_script(vm)):
            raise GoogleError(NOT_IN_PLACE)
    # A person can stop a VM that has stopped already, and only an operation shows that.
    (checked,), _ = with_stops(zones, [replace(head, preempted=False)], now)
    return zone.start(head.id) if checked.preempted else None
