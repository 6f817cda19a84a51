"""Serve's route on VMs: a zonal network endpoint group, which the user makes and we fill."""

from collections.abc import Sequence

from rayflex.clients.compute.api import Zones
from rayflex.clients.google_errors import GoogleError
from rayflex.clients.serve import probe_proxies
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import Enrolment
from rayflex.model.machines import Machine, Phase, Role
from rayflex.model.route import Route
from rayflex.model.status import Finding, Severity, Unknown


def endpoint(machine: Machine, port: int) -> Json:
    return {"instance": machine.name, "ipAddress": machine.ip, "port": port}


def read_route(zones: Zones, enrolment: Enrolment, machines: Sequence[Machine]) -> Route | Unknown:
    """Endpoints that are not this cluster's are left alone. Compute drops a deleted VM's itself."""
    name, port = f"the endpoint group {enrolment.endpoint_group}", enrolment.serve_port
    members = [machine for machine in machines if machine.role is not Role.OTHER]
    places = sorted({enrolment.zone, *(machine.zone for machine in members)})
    found, faults = list[Json](), dict[str, GoogleError]()
    for zone in places:
        try:
            found += zones(zone).endpoints(enrolment.endpoint_group)
        except GoogleError as error:
            faults[zone] = error
    if len(faults) == len(places):
        return Unknown(f"Could not read {name}: {faults[places[0]]}", faults[places[0]].cause)
    # An instance is named by its name, or by its URL.
    attached = {e.get("instance", "").rpartition("/")[2] for e in found if e.get("port") == port}
    known = (machine for machine in members if machine.zone not in faults)
    running = {m.id: m.ip for m in known if m.phase is Phase.RUNNING and m.ip}
    inside = frozenset(machine.id for machine in members if machine.name in attached)
    findings = tuple(_unread(name, zone, error) for zone, error in faults.items())
    unread = frozenset(m.id for m in members if m.zone in faults and not faults[m.zone].is_final)
    return Route(name, port, inside, probe_proxies(running, port), findings=findings, unread=unread)


def _unread(name: str, zone: str, error: GoogleError) -> Finding:
    message = f"Could not read {name} in {zone}, so that zone's endpoints stay as they are: {error}"
    return Finding(error.cause, Severity.WARNING, zone, message, "Make one in each pool's zone.")
