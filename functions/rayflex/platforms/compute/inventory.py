"""Reading a cluster's launches and machines."""

from collections.abc import Sequence

from msgspec.structs import replace

from rayflex.clients.compute.api import Zones
from rayflex.clients.compute.instances import read_instance
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import Enrolment
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Machine, Operation
from rayflex.model.signals import Signal
from rayflex.platforms.compute.expected import read_expected, sent_to
from rayflex.platforms.compute.launch.failed_steps import (
    FAILED_KEY,
    with_console,
    with_failed_steps,
)
from rayflex.platforms.compute.listing import is_time_to_search, list_instances, unread_zone
from rayflex.platforms.compute.operations import launch_operation, shortfall, with_stops
from rayflex.platforms.unlisted import ask_directly, confirmed_gone, unlisted
from rayflex.ports import FanOut


def read_inventory(
    zones: Zones,
    enrolment: Enrolment,
    ledger: Ledger,
    signals: Sequence[Signal],
    now: float,
    fan_out: FanOut,
) -> tuple[Inventory, dict[str, Json]]:
    """The inventory, and the instances in it by id. Raises GoogleError for a needed zone."""
    cluster, home = enrolment.cluster.name, enrolment.zone
    operations, zone_of, due = read_expected(
        ledger, home, now, lambda zone, intent: launch_operation(zones(zone), intent)
    )
    search = is_time_to_search(signals, now)
    listed, unread = list_instances(zones, enrolment, ledger, zone_of.values(), search, fan_out)
    by_name = {vm["name"]: vm for vm in listed}

    missing = unlisted(ledger, {vm["id"] for vm in by_name.values()})
    unseen = due - by_name.keys()
    asked = (name for name in unseen.union(missing.values()) if zone_of[name] not in unread)
    answers = ask_directly(asked, lambda name: zones(zone_of[name]).instance(name), fan_out)
    for name, vm in answers.items():
        by_name.pop(name, None)
        if vm:
            by_name[name] = vm

    absent = frozenset(name for name in unseen if name in answers and name not in by_name)
    for intent in ledger.intents:
        operation, lacked = operations[intent.id], set(intent.names) - by_name.keys()
        # A fault ends the intent, so each of its names must be accounted for first.
        if isinstance(operation, Operation) and lacked and lacked <= absent:
            fault = shortfall(zones(sent_to(intent, home)), intent, operation.name, lacked)
            operations[intent.id] = replace(operation, fault=fault)

    def failed_steps(vm: Machine) -> list[str]:
        return [zones(vm.zone).guest_attribute(vm.id, FAILED_KEY)]

    instances = {vm["id"]: vm for vm in by_name.values()}
    machines = [read_instance(vm, cluster, home) for vm in instances.values()]
    machines = with_failed_steps(machines, failed_steps, now, fan_out)
    machines = with_console(zones, machines, now - enrolment.cluster.policy.join_timeout / 2)
    machines, failed_starts = with_stops(zones, machines, now)
    return Inventory(
        machines=tuple(machines),
        gone=confirmed_gone(missing, answers, instances),
        absent=absent,
        operations=operations,
        unread=frozenset(unread),
        notes=(*failed_starts, *(unread_zone(zone, unread[zone]) for zone in sorted(unread))),
    ), instances
