"""Which Ray node belongs to which boot of which machine. Names and IPs are both reused."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rayflex.model.gcs import Node
from rayflex.model.ledger import Record, Stage
from rayflex.model.machines import Machine, Phase
from rayflex.model.times import CLOCK_SKEW


def _started_during(node: Node, machine: Machine, record: Record | None, now: float) -> bool:
    if machine.phase is Phase.STARTING:
        return False
    ended = machine.phase in (Phase.STOPPED, Phase.GONE)
    if node.started is None:
        return not ended
    if machine.phase is Phase.STOPPING and machine.shutdown_time is not None:
        # It may have gone since it was listed, and its address be another's.
        seen = record.since if record and record.stage is Stage.STOPPING else now
        return machine.started - CLOCK_SKEW <= node.started <= seen + CLOCK_SKEW
    until = machine.stopped if ended and machine.stopped else now
    return machine.started - CLOCK_SKEW <= node.started and (not ended or node.started <= until)


def match(
    machines: Iterable[Machine], nodes: Iterable[Node], records: Mapping[str, Record], now: float
) -> tuple[dict[str, list[Node]], list[Node]]:
    """Each machine's nodes, oldest first, by machine id; and the live nodes that are nobody's."""
    seen_on: dict[str, Machine] = {}
    by_name: dict[str, list[Machine]] = defaultdict(list)
    by_ip: dict[str, list[Machine]] = defaultdict(list)
    for machine in machines:
        record = records.get(machine.id)
        if record and record.node and record.started == machine.started:
            seen_on[record.node] = machine
        by_name[machine.name].append(machine)
        # An ended pod keeps its address, which by now may be another's.
        if machine.ip and (machine.stopped or machine.phase is not Phase.STOPPED):
            by_ip[machine.ip].append(machine)

    owned: dict[str, list[Node]] = defaultdict(list)
    unmatched_nodes = []
    for node in sorted(nodes, key=lambda node: node.started or 0):
        # A start command may give Ray an instance id of its own making.
        by_address = by_ip[node.ip] if not node.instance or len(by_ip[node.ip]) == 1 else []
        claimants = by_name[node.instance] or by_address
        owner = seen_on.get(node.id.short) or max(
            (m for m in claimants if _started_during(node, m, records.get(m.id), now)),
            key=lambda machine: machine.started,
            default=None,
        )
        if owner:
            owned[owner.id].append(node)
        elif node.alive:
            unmatched_nodes.append(node)
    return owned, unmatched_nodes
