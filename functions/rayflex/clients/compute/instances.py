"""Compute Engine's instances and operations, as JSON."""

import re

from msgspec import Struct, field

from rayflex.clients.google_errors import known_fault
from rayflex.inputs.pricing.markets import other_market
from rayflex.inputs.validate import Json, moment, shaped
from rayflex.model.machines import ROLES, Machine, Operation, Phase, Role
from rayflex.model.status import Cause, Fault

CLUSTER_LABEL = "ray-cluster-name"
ROLE_LABEL = "ray-node-type"
GROUP_LABEL = "ray-user-node-type"
STATUS_LABEL = "ray-node-status"
OWN_LABEL, LAUNCHED = "rayflex", "launched"
HEAD_ZONE_LABEL = "rayflex-head-zone"
WAIT_LABEL, LONGEST_QUEUE = "rayflex-wait", 7200  # in seconds, for capacity
SET_UP = "up-to-date"

# Any other status counts as paused: a state that we do not know licenses nothing.
PHASES = {
    "PENDING": Phase.STARTING,
    "PROVISIONING": Phase.STARTING,
    "STAGING": Phase.STARTING,
    "RUNNING": Phase.RUNNING,
    "PENDING_STOP": Phase.RUNNING,  # a graceful shutdown: work goes on for up to an hour
    "STOPPING": Phase.STOPPING,
    "DEPROVISIONING": Phase.STOPPING,
    "STOPPED": Phase.STOPPED,
    "TERMINATED": Phase.STOPPED,
}
# How long Compute lets the guest shut down.
SPOT_SHUTDOWN, SHUTDOWN = 30, 120
WITH_TPUS = re.compile(r"-\d+t(-tpu)?$")  # a machine type


class _Interface(Struct):
    ip: str = field(default="", name="networkIP")


class _Duration(Struct):
    seconds: int | str = 0


class _Scheduling(Struct, rename="camel"):
    max_run_duration: _Duration | None = None
    termination_time: str = ""
    termination_timestamp: str = ""  # only in its status
    preemptible: bool = False
    provisioning_model: str = ""
    skip_guest_os_shutdown: bool = False


class _Status(Struct):
    scheduling: _Scheduling = field(default_factory=_Scheduling)


class _Instance(Struct, rename="camel"):
    id: str
    name: str
    status: str
    creation_timestamp: str
    zone: str = ""
    machine_type: str = ""
    last_start_timestamp: str = ""
    last_stop_timestamp: str = ""
    labels: dict[str, str] = {}
    network_interfaces: list[_Interface] = []
    scheduling: _Scheduling = field(default_factory=_Scheduling)
    resource_status: _Status = field(default_factory=_Status)


class _Error(Struct):
    code: str = ""
    message: str = ""


class _Errors(Struct):
    errors: list[_Error] = []


class _Operation(Struct):
    name: str
    status: str
    error: _Errors | None = None


def _ends(vm: _Instance, started: float) -> float | None:
    """A run duration counts from each start. A reservation's end shows only in the status."""
    if (
        told := vm.resource_status.scheduling.termination_timestamp
        or vm.scheduling.termination_time
    ):
        return moment(told, f"{vm.name}'s end")
    seconds = str((vm.scheduling.max_run_duration or _Duration("")).seconds)
    return started + int(seconds) if seconds.isdecimal() else None


def read_instance(raw: object, cluster: str, home: str = "") -> Machine:
    """Clusters in two zones may share a name, so `home` is the zone of this one's head."""
    vm = shaped(raw, _Instance, "the instance")
    labels, phase = vm.labels, PHASES.get(vm.status, Phase.SUSPENDED)
    # A TPU node brings a VM of its own, which only the TPU API may touch.
    is_member = labels.get(CLUSTER_LABEL) == cluster and "tpu_cores" not in labels
    zone = vm.zone.rpartition("/")[2]
    is_member &= not home or labels.get(HEAD_ZONE_LABEL, zone) in ("", home)
    is_spot = vm.scheduling.preemptible or vm.scheduling.provisioning_model == "SPOT"
    shutdown = SPOT_SHUTDOWN if is_spot else SHUTDOWN
    is_ours = labels.get(OWN_LABEL) == LAUNCHED
    has_stopped = phase is Phase.STOPPED and vm.last_stop_timestamp
    started = moment(vm.last_start_timestamp or vm.creation_timestamp, f"{vm.name}'s start")
    ends, wait = _ends(vm, started) if phase is Phase.RUNNING else None, labels.get(WAIT_LABEL, "")
    until = started + (int(wait) if wait.isdecimal() else LONGEST_QUEUE)
    return Machine(
        id=vm.id,
        name=vm.name,
        role=ROLES.get(labels.get(ROLE_LABEL, ""), Role.OTHER) if is_member else Role.OTHER,
        group=labels.get(GROUP_LABEL, ""),
        phase=phase,
        started=started,
        zone=zone,
        ip=vm.network_interfaces[0].ip if vm.network_interfaces else "",
        stopped=moment(vm.last_stop_timestamp, f"{vm.name}'s stop") if has_stopped else None,
        shutdown_time=0 if vm.scheduling.skip_guest_os_shutdown else shutdown,
        ready=labels.get(STATUS_LABEL) == SET_UP,
        detail=labels.get(STATUS_LABEL, vm.status) if vm.status == "RUNNING" else vm.status,
        spot=is_spot,
        other_market=other_market(raw),
        queued_until=until if vm.status == "PENDING" else None,
        ends=ends,
        end_is_fixed=bool(ends) and vm.scheduling.max_run_duration is None,
        config=labels.get("ray-runtime-config", "") if labels.get(ROLE_LABEL) == "head" else "",
        launched_by_us=is_ours,
        cannot_stop=bool(WITH_TPUS.search(vm.machine_type)),
        tells_name=is_ours,
    )


def read_metadata(vm: Json) -> dict[str, str]:
    items = vm.get("metadata", {}).get("items", [])
    return {item.get("key", ""): item.get("value", "") for item in items}


def read_operation(raw: object) -> Operation:
    operation = shaped(raw, _Operation, "the operation")
    errors = [(e.code, e.message) for e in operation.error.errors] if operation.error else []
    # A bulk launch puts a summary, VM_MIN_COUNT_NOT_REACHED, before the cause.
    other = Fault(Cause.LAUNCH_FAILED, "; ".join(message or code for code, message in errors))
    fault = (known_fault(errors) or other) if errors else None
    return Operation(operation.name, operation.status == "DONE", fault)
