"""A function's look at the drill's VM."""

import socket

from rayflex.clients.compute.api import Zone
from rayflex.clients.google import Google
from rayflex.model.control import Drill, Sight
from rayflex.model.errors import Unavailable
from rayflex.model.times import CLOCK_SKEW

CONNECT = 3.0


def sight(google: Google, drill: Drill) -> Sight:
    zone = Zone(google, drill.project, drill.zone)
    try:
        vm = zone.instance(drill.name) or {}
    except Unavailable as error:
        return Sight(fault=str(error))
    status, unreached = vm.get("status", ""), "not running"
    if status == "RUNNING":
        unreached = _unreached(vm["networkInterfaces"][0]["networkIP"], drill.port)
    try:
        recent = zone.operations(drill.began - CLOCK_SKEW)
    except Unavailable as error:  # the role for RayClusters reads only VMs
        return Sight(status, unreached=unreached, fault=str(error))
    own = (each for each in recent if each.get("targetLink", "").endswith(f"/{drill.name}"))
    return Sight(status, tuple(each["operationType"] for each in own), unreached)


def _unreached(ip: str, port: int) -> str:
    """Nothing listens there. A firewall drops what it forbids, so a refusal is the VM's own."""
    try:
        socket.create_connection((ip, port), CONNECT).close()
    except ConnectionRefusedError:
        pass
    except OSError as error:
        return f"{ip}:{port}: {error}"
    return ""
