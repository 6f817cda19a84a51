"""Each machine's stage in life, from the platform, GCS and the ledger together."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from rayflex.model.cluster import FIRST_HOST, Cluster, Group, Resources
from rayflex.model.gcs import GcsState, Node, NodeState
from rayflex.model.ledger import Ledger, Notice, Record, Stage
from rayflex.model.machines import Inventory, Machine, Phase, Role
from rayflex.model.plan import Snapshot
from rayflex.model.status import Unknown
from rayflex.rules.state.node_matching import match

# Where the platform's word settles the stage, whatever GCS says.
BY_PHASE = {
    Phase.STARTING: Stage.JOINING,
    Phase.SUSPENDED: Stage.SUSPENDED,
    Phase.STOPPING: Stage.STOPPING,
    Phase.STOPPED: Stage.STOPPED,
    Phase.GONE: Stage.GONE,
}
NOTICE_MARGIN = 60.0  # a noticed machine may go this long after its deadline
ABANDONED = 120.0  # a removal that is not tried again this long after its time is no longer wanted
UNLISTED = "node-"  # starts the id of a machine that only its node tells of
ENDED = frozenset({Stage.STOPPING, Stage.STOPPED, Stage.GONE})


@dataclass(frozen=True)
class Member:
    """A machine of the cluster, with all that is known of it."""

    machine: Machine
    record: Record  # as of this round
    previous: Record | None  # as of the last one, if this boot was seen then
    nodes: tuple[Node, ...]  # of this boot, dead ones too, oldest first
    notice: Notice | None
    predates_ray: bool = False  # it booted before any head node that this GCS knows

    @property
    def stage(self) -> Stage:
        return self.record.stage

    @property
    def started(self) -> float:
        """Its time in a queue does not count."""
        return max(self.machine.started, self.record.granted or 0)

    @property
    def is_queued(self) -> bool:
        return self.stage is Stage.JOINING and self.machine.queued_until is not None

    @cached_property
    def live_nodes(self) -> list[Node]:
        return [node for node in self.nodes if node.alive]

    @property
    def holds_slot(self) -> bool:
        return self.stage not in ENDED

    @cached_property
    def has_work(self) -> bool:
        return any(node.has_work for node in self.nodes)

    @cached_property
    def idle_for(self) -> float | None:
        """None unless it is ready and runs nothing."""
        if self.stage is not Stage.READY or self.has_work:
            return None
        return min((node.idle_for for node in self.live_nodes), default=None)

    @property
    def lost_at(self) -> float | None:
        """From when nothing can be running on it. A stopping machine may run a while yet."""
        if self.stage is Stage.STOPPING:
            return self.record.off_by
        return self.record.since if self.stage in ENDED else None


def _stage_in_ray(nodes: list[Node], has_joined: bool, noticed: bool) -> Stage:
    states = {node.state for node in nodes if node.alive}
    if states:
        return Stage.LEAVING if noticed or NodeState.DRAINING in states else Stage.READY
    if has_joined or nodes:
        return Stage.DETACHED
    return Stage.LEAVING if noticed else Stage.JOINING


def _is_light(node: Node) -> bool:
    return node.state is NodeState.BUSY and all(
        node.available.get(name, 0) >= total / 2 for name, total in node.total.items()
    )


def _remembered(machine_id: str, record: Record, phase: Phase) -> Machine:
    return Machine(
        machine_id,
        record.name,
        record.role,
        record.group,
        phase,
        record.started,
        record.zone,
        spot=record.spot,
        other_market=record.other_market,
        queued_until=record.queued_until,
        is_being_made=record.is_being_made,
    )


def _of_any_host(group: Group) -> Resources:
    names = (n for n in group.resources if n not in group.detected and not FIRST_HOST.fullmatch(n))
    return {name: group.resources[name] for name in names}


def _behind(node: Node, cluster: Cluster, zone: str) -> Machine:
    """A node of no known machine may run in a zone that cannot be listed, and so it counts."""
    alike = (g.name for g in cluster.groups if _of_any_host(g).items() <= node.total.items())
    group = node.labels.get("ray.io/node-group") or next(alike, "")
    name, started = node.instance or node.ip, node.started or 0
    return Machine(UNLISTED + node.id.short, name, Role.WORKER, group, Phase.RUNNING, started, zone)


def members(
    snapshot: Snapshot, inventory: Inventory, ledger: Ledger
) -> tuple[list[Member], list[Node]]:
    """The cluster's machines by name, and the live nodes that belong to none."""
    machines = {machine.id: machine for machine in inventory.machines}
    unread = set()
    for machine_id, record in ledger.records.items():
        if machine_id in inventory.gone:
            machines[machine_id] = _remembered(machine_id, record, Phase.GONE)
        elif machine_id not in machines:
            machines[machine_id] = _remembered(machine_id, record, Phase.RUNNING)
            unread.add(machine_id)
    gcs = snapshot.gcs if isinstance(snapshot.gcs, GcsState) else None
    owned, unmatched_nodes = match(
        machines.values(), gcs.nodes if gcs else (), ledger.records, snapshot.time
    )

    hidden = sorted(inventory.unread) or sorted(inventory.unread_groups)
    for node in [node for node in unmatched_nodes if hidden and not node.is_head]:
        machine = _behind(node, snapshot.cluster, hidden[0])
        if not inventory.is_unread(machine.group, machine.zone):
            continue
        machines[machine.id], owned[machine.id] = machine, [node]
        unread.add(machine.id)
        unmatched_nodes.remove(node)

    gcs_is_unread = isinstance(snapshot.gcs, Unknown) and not snapshot.ray_is_too_old
    born = min((node.started or 0 for node in gcs.nodes if node.is_head), default=0) if gcs else 0
    found, groups = [], {group.name: group for group in snapshot.cluster.groups}
    for machine in sorted(machines.values(), key=lambda machine: (machine.name, machine.id)):
        nodes = owned.get(machine.id, [])
        if machine.role is Role.OTHER:
            unmatched_nodes += [node for node in nodes if node.alive]
            continue
        previous = ledger.records.get(machine.id)
        if previous and previous.started != machine.started:
            previous = None
        notice = ledger.notices.get(machine.id)
        if notice and notice.at < machine.started:
            notice = None
        if machine.doomed is not None:
            notice = Notice(machine.started, machine.doomed)
        # A worker that outlives its notice goes once idle. A head stays, and so is trusted again.
        if notice and machine.role is Role.HEAD and snapshot.time > notice.deadline + NOTICE_MARGIN:
            notice = None
        if machine.phase in BY_PHASE:
            stage = BY_PHASE[machine.phase]
        elif machine.id in unread or gcs_is_unread:
            is_drained = any(node.state is NodeState.DRAINING for node in nodes)
            stage = Stage.LEAVING if is_drained else Stage.UNSURE
        elif gcs is None:
            stage = Stage.READY if machine.ready or machine.probes_proxy else Stage.JOINING
        else:
            stage = _stage_in_ray(nodes, bool(previous and previous.node), notice is not None)
        record = _record(machine, stage, nodes, previous, snapshot)
        if group := groups.get(machine.group):
            offering = group.offering_in(machine.zone, machine.market)
            is_offered = offering.pool or not group.pools
            if offering.price not in (None, record.cost) and (is_offered or record.cost is None):
                record = replace(record, cost=offering.price)
        if record.light_since or snapshot.cluster.policy.may_move(machine.group):
            is_light = stage is Stage.READY and all(_is_light(n) for n in nodes if n.alive)
            record = replace(
                record, light_since=(record.light_since or snapshot.time) if is_light else None
            )
        if group and group.is_slice and machine.replica:
            record = replace(record, slice=machine.replica)
        if machine.price is not None:
            record = replace(record, cost=machine.price)
        found.append(
            Member(machine, record, previous, tuple(nodes), notice, machine.started < born)
        )
    return found, unmatched_nodes


def _record(
    machine: Machine, stage: Stage, nodes: list[Node], previous: Record | None, snapshot: Snapshot
) -> Record:
    now = snapshot.time
    record = previous or Record(machine.name, "", machine.zone, machine.started, stage, now)
    if stage is not record.stage:
        removal = None if stage is Stage.READY else record.removal
        record = replace(record, stage=stage, since=now, removal=removal)
    if stage is Stage.READY and record.removal:
        is_busy = any(node.state is NodeState.BUSY for node in nodes)
        if is_busy or now > record.removal.retry_at + ABANDONED:
            record = replace(record, removal=None)
    # A pod may have been stopping long before its VM is.
    off_by = None
    if stage is Stage.STOPPING and machine.shutdown_time is not None:
        left = machine.shutdown_time and machine.shutdown_time + snapshot.read_for
        off_by = record.off_by or now + left
    node = nodes[-1].id.short if nodes else record.node
    is_granted = record.queued_until and not machine.queued_until
    is_made = record.is_being_made and not machine.is_being_made
    return replace(
        record,
        spot=machine.spot,
        other_market=machine.other_market,
        queued_until=machine.queued_until,
        ends=machine.ends or record.ends,  # a platform may forget it as the machine stops
        is_being_made=machine.is_being_made,
        granted=now if is_granted or is_made else record.granted,
        group=machine.group,
        role=machine.role,
        node=node,
        off_by=off_by,
        has_answered=bool(off_by) and (record.has_answered or any(n.answers for n in nodes)),
        host=machine.host or record.host,
        sees_host=record.sees_host if machine.sees_host is None else machine.sees_host,
    )
