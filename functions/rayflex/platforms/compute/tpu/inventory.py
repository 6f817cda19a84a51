"""Reading a cluster's slices, and the launches of them."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rayflex.clients.compute.instances import CLUSTER_LABEL
from rayflex.clients.google_errors import GoogleError
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import Enrolment
from rayflex.model.ledger import Intent, Ledger
from rayflex.model.machines import Inventory, Machine, Operation, Phase
from rayflex.model.status import Cause, Finding, Severity, Unknown
from rayflex.platforms.compute.expected import Progress, read_expected
from rayflex.platforms.compute.launch.failed_steps import FAILED_KEY, with_failed_steps
from rayflex.platforms.compute.tpu.hosts import LAUNCH_LABEL, Seen, slice_name
from rayflex.platforms.unlisted import ask_directly, confirmed_gone, unlisted
from rayflex.ports import FanOut

if TYPE_CHECKING:
    from rayflex.clients.tpu import TpuZone

Tpus = Callable[[str], "TpuZone"]  # by zone
NO_NODE_YET = ("CREATING", "ACCEPTED", "WAITING_FOR_RESOURCES", "FAILED")
NOT_SERVED = "is not found or access is unauthorized"  # a 403, of a zone that has no TPUs
GRANT = "List the project in Terraform's `tpu_projects`, and enable tpu.googleapis.com in it."


def find(tpus: Tpus, zone: str, name: str) -> Seen | None:
    """The request first: its node may appear between the two calls."""
    request = tpus(zone).request(name)
    raw = tpus(zone).node(name) or request
    return Seen(zone, raw) if raw else None


def list_slices(tpus: Tpus, zone: str, cluster: str) -> list[Seen]:
    """Raises GoogleError. A request counts only if Rayflex made it, and only without its node."""
    asked = [Seen(zone, raw) for raw in tpus(zone).requests()]
    found = {each.name: each for each in (Seen(zone, raw) for raw in tpus(zone).nodes())}
    for each in asked:
        is_ours = each.labels.get(CLUSTER_LABEL) == cluster and LAUNCH_LABEL in each.labels
        if is_ours and each.name not in found:
            node = None if each.state in NO_NODE_YET else tpus(zone).node(each.name)
            found[each.name] = Seen(zone, node) if node else each
    return [each for each in found.values() if each.labels.get(CLUSTER_LABEL) == cluster]


def read_slices(
    tpus: Tpus, enrolment: Enrolment, ledger: Ledger, now: float, fan_out: FanOut
) -> tuple[Inventory, dict[str, Json]]:
    """The inventory, and each host's node by its id. `ledger` has only slices in it.

    Raises GoogleError only if the head is a TPU node, and its zone cannot be listed.
    """
    home, groups = enrolment.zone, [group for group in enrolment.cluster.groups if group.naming]
    operations, zone_of, due = read_expected(ledger, home, now, partial(_operation, tpus))
    zones = {*zone_of.values(), *(pool.zone for group in groups for pool in group.pools)}
    zones.update(enrolment.slice_zones)  # the TPU API has no search, and a ledger may be lost
    if enrolment.head_is_tpu or not all(group.pools for group in groups):
        zones.add(home)
    unread = dict[str, GoogleError]()

    def in_zone(zone: str) -> list[Seen]:
        try:
            return list_slices(tpus, zone, enrolment.cluster.name)
        except GoogleError as error:
            if zone in zones or NOT_SERVED not in str(error):
                unread[zone] = error
            return []

    by_zone = fan_out(in_zone, sorted({home, *zones}))  # Ray launches only in the head's
    slices = {each.name: each for found in by_zone for each in found}
    if enrolment.head_is_tpu and home in unread:
        raise unread[home]
    listed = {host.id for each in slices.values() for host in each.hosts(enrolment)}
    missing = unlisted(ledger, listed)
    unseen = {name for name in due if slice_name(name) not in slices}
    places = {slice_name(name): zone_of[name] for name in unseen.union(missing.values())}
    asked = (name for name, zone in places.items() if zone not in unread)
    answers = ask_directly(asked, lambda name: find(tpus, places[name], name), fan_out)
    found = [each for each in (slices | answers).values() if each]

    def failed_steps(host: Machine) -> list[str]:
        return tpus(host.zone).guest_attributes(slice_name(host.name), FAILED_KEY)

    hosts = [(_since(host, ledger), each) for each in found for host in each.hosts(enrolment)]
    machines = sorted((host for host, _ in hosts), key=lambda host: (host.started, host.name))
    answered = {name for name in zone_of if slice_name(name) in answers}
    return Inventory(
        machines=tuple(with_failed_steps(machines, failed_steps, now, fan_out)),
        gone=confirmed_gone(missing, answered, {host.id for host in machines}),
        absent=frozenset(unseen & answered) - {host.name for host in machines},
        operations=operations,
        unread_groups={zone: tuple(group.name for group in groups) for zone in sorted(unread)},
        notes=tuple(_unread(zone, unread[zone]) for zone in sorted(unread)),
    ), {host.id: each.node for host, each in hosts}


def together(vms: Inventory, slices: Inventory) -> Inventory:
    return replace(
        vms,
        machines=(*vms.machines, *slices.machines),
        gone=vms.gone | slices.gone,
        absent=vms.absent | slices.absent,
        operations=vms.operations | slices.operations,
        unread_groups=slices.unread_groups,
        notes=(*vms.notes, *slices.notes),
    )


def _operation(tpus: Tpus, zone: str, intent: Intent) -> Progress:
    """A launch whose answer was lost has no operation to ask about, so its name is asked for."""
    try:
        if intent.operation:
            return tpus(zone).operation(intent.operation)
        return Operation("", done=True) if find(tpus, zone, slice_name(intent.names[0])) else None
    except GoogleError as error:
        return Unknown(str(error), error.cause)


def _since(host: Machine, ledger: Ledger) -> Machine:
    """A request that has outlived its node stands for the same boot."""
    record, has_ended = ledger.records.get(host.id), host.phase in (Phase.STOPPING, Phase.STOPPED)
    return (
        replace(host, started=max(host.started, record.started)) if record and has_ended else host
    )


def _unread(zone: str, error: GoogleError) -> Finding:
    message = (
        f"The slices in {zone} cannot be listed, so none is launched or removed there: {error}"
    )
    wait = "Wait: their hosts still count, and the rest of the cluster is served."
    remedy = GRANT if error.cause == Cause.PERMISSION_DENIED else wait
    return Finding(error.cause, Severity.WARNING, zone, message, remedy)
