"""Listing a cluster's VMs, in each zone where it may have some."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from rayflex.clients.compute.api import Zone, Zones
from rayflex.clients.compute.instances import read_instance
from rayflex.clients.google_errors import GoogleError
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import Enrolment
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Role
from rayflex.model.signals import Signal
from rayflex.model.status import Finding, Severity
from rayflex.ports import FanOut

# The region is searched in the last minute of every ten, which the sweep's round falls into.
SEARCH_PERIOD, SEARCH_WINDOW = 600.0, 60.0


def is_time_to_search(signals: Sequence[Signal], now: float) -> bool:
    """A search may take seconds, so a VM's event never waits for one."""
    is_due = now % SEARCH_PERIOD >= SEARCH_PERIOD - SEARCH_WINDOW
    return is_due and not any(signal.machine_id for signal in signals)


def members_nearby(zone: Zone, cluster: str, home: str) -> list[Json]:
    """Those in the region's other zones, as far as they can be read."""
    with suppress(GoogleError):
        found = zone.instances_nearby(cluster)
        return [vm for vm in found if read_instance(vm, cluster, home).role is not Role.OTHER]
    return []


def list_instances(
    zones: Zones,
    enrolment: Enrolment,
    ledger: Ledger,
    remembered: Collection[str],
    search: bool,
    fan_out: FanOut,
) -> tuple[list[Json], dict[str, GoogleError]]:
    """The VMs, and the zones that could not be listed. `remembered` are the ledger's zones.

    Raises GoogleError if none could be, or if the head's could not and has never been.
    """
    cluster, home = enrolment.cluster.name, enrolment.zone
    is_new = not ledger.records and (not ledger.conditions or ledger.unreadable_since is not None)
    unread = dict[str, GoogleError]()

    def in_zone(zone: str) -> list[Json]:
        try:
            return zones(zone).instances(cluster)
        except GoogleError as error:
            unread[zone] = error
            return []

    known = sorted({*enrolment.zones, *remembered})
    vms = [vm for found in fan_out(in_zone, known) for vm in found]
    if home in unread and (len(unread) == len(known) or not ledger.gcs_heads):
        raise unread[home]
    if is_new or search:
        nearby = members_nearby(zones(home), cluster, home)
        vms += [vm for vm in nearby if vm["zone"].rpartition("/")[2] not in known]
    return vms, unread


def unread_zone(zone: str, error: GoogleError) -> Finding:
    message = f"The VMs in {zone} cannot be listed, so none is launched or removed there: {error}"
    remedy = "Wait: its workers still count, and the other zones are served."
    return Finding(error.cause, Severity.WARNING, zone, message, remedy)
