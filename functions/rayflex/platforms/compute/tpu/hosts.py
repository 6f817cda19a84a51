"""A slice as the TPU API tells of it, and its hosts as machines."""

import hashlib
import re
from dataclasses import dataclass

from msgspec.structs import replace

from rayflex.clients.compute.instances import SHUTDOWN, STATUS_LABEL, read_instance
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import Enrolment
from rayflex.model.ledger import Intent, Ledger
from rayflex.model.machines import Machine, Phase, Role
from rayflex.platforms.compute.launcher.node_config import name_of
from rayflex.platforms.compute.launcher.tpu_nodes import is_spot, slice_of

ID_START = "tpu-"
LAUNCH_LABEL = "rayflex-launch"
# In a node's metadata, since the client has no field for them.
MARKET_KEY, WAIT_KEY, RUN_KEY = "rayflex-market", "rayflex-wait", "rayflex-run"
# Any other state counts as paused. After a failed repair, only Ray can tell what still works.
NODE_PHASES = {
    "CREATING": Phase.STARTING,
    "READY": Phase.RUNNING,
    "UNKNOWN": Phase.RUNNING,
    **dict.fromkeys(("STOPPING", "DELETING"), Phase.STOPPING),
    **dict.fromkeys(("STOPPED", "PREEMPTED", "TERMINATED"), Phase.STOPPED),
}
# Of a request that has no node. In any other state it waits, or has waited in vain.
REQUEST_PHASES = {
    "DELETING": Phase.STOPPING,
    **dict.fromkeys(("ACTIVE", "SUSPENDING", "SUSPENDED"), Phase.STOPPED),
}


def host_id(name: str, mark: str) -> str:
    """Less the host's number. `mark` tells a slice from an earlier one of its name."""
    return ID_START + hashlib.sha256(f"{name}/{mark}".encode()).hexdigest()[:16]


def slice_name(host: str) -> str:
    return host.rpartition("-")[0]


def is_host(machine_id: str) -> bool:
    return machine_id.startswith(ID_START)


def is_for_a_slice(intent: Intent) -> bool:
    """Its names are dropped as they are listed, and by then its operation is known."""
    is_named_so = any(re.search(r"-tpu-\d+$", name) for name in intent.names)
    return is_named_so or "/locations/" in intent.operation


def has_slices(ledger: Ledger) -> bool:
    return any(map(is_host, ledger.records)) or any(map(is_for_a_slice, ledger.intents))


def apart(ledger: Ledger) -> tuple[Ledger, Ledger]:
    """With only the machines and launches that Compute knows; and with only the others."""
    vms, slices = (
        replace(
            ledger,
            records={id: r for id, r in ledger.records.items() if is_host(id) is of_tpus},
            intents=tuple(i for i in ledger.intents if is_for_a_slice(i) is of_tpus),
        )
        for of_tpus in (False, True)
    )
    return vms, slices


def sole_node(request: Json) -> Json:
    """Empty for a queued resource of several slices, which is not one slice's to delete."""
    specs = request.get("tpu", {}).get("nodeSpec", [])
    return dict(specs[0].get("node", {})) if len(specs) == 1 and specs[0].get("nodeId") else {}


@dataclass(frozen=True)
class Seen:
    """A node, or else the queued resource from which one is to come or has gone."""

    zone: str
    raw: Json

    @property
    def name(self) -> str:
        return name_of(self.raw["name"])

    @property
    def is_request(self) -> bool:
        return "/queuedResources/" in self.raw["name"]

    @property
    def node(self) -> Json:
        return sole_node(self.raw) if self.is_request else self.raw

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.node.get("labels", {}))

    @property
    def state(self) -> str:
        return str((self.raw.get("state", {}) if self.is_request else self.raw).get("state", ""))

    def hosts(self, enrolment: Enrolment) -> list[Machine]:
        ips = [each.get("ipAddress", "") for each in self.node.get("networkEndpoints", [])]
        shape, first = slice_of(self.node), self._whole(enrolment)
        # Only a head's first host is the head.
        count = 1 if first.role is Role.HEAD else max(len(ips), shape.hosts if shape else 1)
        return [
            replace(
                first,
                id=f"{first.id}-{number}",
                name=f"{self.name}-{number}",
                ip=ips[number] if ips[number:] else "",
                replica=self.name if count > 1 else "",
                cannot_stop=count > 1 or first.spot or "queuedResource" in self.node,
            )
            for number in range(count)
        ]

    def _whole(self, enrolment: Enrolment) -> Machine:
        """A node has a VM's labels, and no time of its last start."""
        mark = self.labels.get(LAUNCH_LABEL) or self.node.get("id", "")
        as_vm = {"id": host_id(self.name, mark), "name": self.name, "status": self.state}
        as_vm |= {"zone": self.zone, "creationTimestamp": self.raw.get("createTime", "")}
        cluster, metadata = enrolment.cluster, self.node.get("metadata", {})
        machine = replace(
            read_instance(as_vm | {"labels": self.labels}, cluster.name, enrolment.zone),
            spot=is_spot(self.node),
            other_market=metadata.get(MARKET_KEY, ""),
            shutdown_time=SHUTDOWN if self.state == "STOPPING" else 0,
        )
        if self.is_request:
            return self._as_request(
                machine, _seconds(metadata, WAIT_KEY), cluster.policy.join_timeout
            )
        is_ready, runs_for = self.state == "READY", _seconds(metadata, RUN_KEY)
        return replace(
            machine,
            phase=NODE_PHASES.get(self.state, Phase.SUSPENDED),
            is_being_made=self.state == "CREATING",
            preempted=self.state in ("PREEMPTED", "TERMINATED"),
            detail=self.labels.get(STATUS_LABEL, self.state) if is_ready else self.state,
            said=self.node.get("healthDescription", "") * (not machine.ready),
            ends=machine.started + runs_for if runs_for else None,
        )

    def _as_request(self, machine: Machine, waits: float, takes: float) -> Machine:
        state = self.raw.get("state", {})
        if phase := REQUEST_PHASES.get(self.state):
            is_taken = phase is Phase.STOPPED and state.get("stateInitiator") == "SERVICE"
            return replace(machine, phase=phase, preempted=is_taken)
        # One that has been granted is given the time that a set-up may take.
        waits = {"FAILED": 0, "PROVISIONING": waits + takes}.get(self.state, waits)
        said = state.get("failedData", {}).get("error", {}).get("message", "")
        return replace(
            machine, phase=Phase.STARTING, queued_until=machine.started + waits, said=said
        )


def _seconds(metadata: Json, key: str) -> float:
    text = str(metadata.get(key, ""))
    return float(text) if re.fullmatch(r"[0-9]{1,9}", text) else 0
