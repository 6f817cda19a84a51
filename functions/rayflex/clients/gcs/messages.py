"""GCS's messages to and from the model."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.model.cluster import Resources
from rayflex.model.gcs import (
    Failed,
    Gang,
    GcsState,
    LabelRule,
    Launches,
    Node,
    NodeId,
    NodeState,
    Request,
    Requested,
    Starting,
    Strategy,
)

# A status that we do not know counts as busy, which licenses nothing.
STATES = {2: NodeState.DEAD, 3: NodeState.IDLE, 4: NodeState.DRAINING}
RUNNING = 1
DEATH_BY_DRAIN = (3, 4)
FIRST_REPORT = 10.0  # GCS asks each second, and a raylet that has just started may be slow
NOT_IN = 2
GANG_DETAILS = re.compile(r"(\w+):(STRICT_PACK|STRICT_SPREAD|PACK|SPREAD)\b")
GANG_RESOURCE = re.compile(r".*_group_(\d+_)?[0-9a-f]{36}")


def _rule(rule: pb.LabelRule) -> LabelRule:
    return LabelRule(rule.key, tuple(sorted(rule.values)), rule.operator == NOT_IN)


def _requests(shapes: Iterable[tuple[pb.Shape, int]]) -> tuple[Request, ...]:
    """Merged and sorted, since GCS lists them in no fixed order."""
    counts = Counter[tuple[tuple[tuple[str, float], ...], tuple[tuple[LabelRule, ...], ...]]]()
    for shape, count in shapes:
        size = tuple(sorted(shape.resources.items()))
        selectors = tuple(tuple(sorted(map(_rule, each.rules))) for each in shape.selectors)
        # Work inside a gang waits for that gang, and needs no machine of its own.
        if not any(GANG_RESOURCE.fullmatch(name) for name in shape.resources):
            counts[size, selectors if all(selectors) else ()] += count
    return tuple(Request(dict(size), n, where) for (size, where), n in sorted(counts.items()) if n)


def _gangs(resources: pb.Resources) -> tuple[Gang, ...]:
    details = {detail.id.hex(): detail for detail in resources.gang_details.gangs}
    gangs = []
    for position, gang in enumerate(resources.gangs):
        named = GANG_DETAILS.match(gang.details)
        id = named[1] if named else f"gang-{position}"
        detail = details.get(id, pb.GangDetail())
        # Label selectors are only in the choices, and old releases have none.
        bundles = gang.choices[0].bundles if gang.choices else gang.bundles
        strategy = Strategy(named[2]) if named else Strategy.PACK
        shapes = _requests((bundle, 1) for bundle in bundles)
        gangs.append((detail.created_ms, id, Gang(id, strategy, shapes, detail.name)))
    return tuple(gang for *_, gang in sorted(gangs, key=lambda entry: entry[:2]))


def _own(resources: Mapping[str, float]) -> Resources:
    return {name: n for name, n in sorted(resources.items()) if not GANG_RESOURCE.fullmatch(name)}


def _state(load: pb.NodeLoad, age: float) -> NodeState:
    """GCS calls a node running until its first report, so a new spare would seem to be taken."""
    is_empty = age < FIRST_REPORT and not load.activity and load.available == load.total
    if load.status == RUNNING and is_empty:
        return NodeState.IDLE
    return STATES.get(load.status, NodeState.BUSY)


def _node(load: pb.NodeLoad, info: pb.NodeInfo, now: float) -> Node:
    state = _state(load, now - info.started_ms / 1000)
    gangs = frozenset(key[4:] for key in load.dynamic_labels if key.startswith("_PG_"))
    # GCS knows at once where it put a gang, but hears what is left of the node up to a second
    # later. Until then, the room that the gang took would be counted again.
    lags = any(f"bundle_group_{gang}" not in load.total for gang in gangs)
    return Node(
        id=NodeId(load.id.hex()),
        state=NodeState.BUSY if lags and state is NodeState.IDLE else state,
        instance=load.instance,
        ip=load.ip,
        port=info.port,
        is_head="node:__internal_head__" in load.total,
        started=info.started_ms / 1000 or None,
        idle_for=load.idle_ms / 1000,
        total=_own(load.total),
        available={} if lags else _own(load.available),
        labels=dict(sorted(load.labels.items())),
        gangs=gangs,
        drained=info.death.reason in DEATH_BY_DRAIN,
        death=info.death.message,
    )


def _legacy_floor(stored: bytes | None) -> tuple[Request, ...] | None:
    try:
        bundles = msgspec.json.decode(stored or b"", type=list[dict[str, float]])
    except msgspec.DecodeError:
        return None  # any driver can write this key; its mistake must not blind us
    counts = Counter(tuple(sorted(bundle.items())) for bundle in bundles)
    return tuple(Request(dict(size), count) for size, count in sorted(counts.items()))


def read_state(
    status: pb.ClusterStatus, infos: pb.NodeList, legacy_floor: bytes | None, now: float
) -> GcsState:
    resources, report = status.resources, status.report
    by_id = {info.id: info for info in infos.nodes}
    nodes = (_node(load, by_id.get(load.id, pb.NodeInfo()), now) for load in resources.nodes)
    floor = [(entry.shape, entry.count) for part in resources.floors for entry in part.shapes]
    return GcsState(
        session=resources.session,
        nodes=tuple(sorted(nodes, key=lambda node: node.id.hex)),
        demand=_requests((entry.shape, entry.count) for entry in resources.demand),
        gangs=_gangs(resources),
        floor=_requests(floor) if resources.floors else None,
        legacy_floor=_legacy_floor(legacy_floor),
        launches=Launches(
            tuple(Requested(r.group, r.at) for r in report.requested),
            tuple(Starting(s.group, s.name, s.ip) for s in report.starting),
            tuple(Failed(f.group, f.count, f.failed_at, f.reason) for f in report.failed),
        ),
        report_version=report.version,
    )


class _OlderReport(msgspec.Struct):
    time: float


def has_reported(state: GcsState, status: pb.ClusterStatus, older_report: bytes | None) -> bool:
    """Has Ray's own autoscaler, on this head? The newer one's report is lost with a head.

    It names the state that it is based on, which ours never does.
    """
    started = max((node.started or 0 for node in state.nodes if node.is_head), default=0)
    with suppress(msgspec.DecodeError):
        if msgspec.json.decode(older_report or b"", type=_OlderReport).time >= started:
            return True
    return status.report.state_seen > 0


def report_request(launches: Launches, version: int) -> pb.ReportRequest:
    report = pb.AutoscalerReport(version=version)
    for r in launches.requested:
        report.requested.add(group=r.group, count=1, at=r.at)
    for s in launches.starting:
        report.starting.add(group=s.group, name=s.name, ip=s.ip, details="setting up")
    for f in launches.failed:
        report.failed.add(
            group=f.group, count=f.count, reason=f.reason, started_at=f.at, failed_at=f.at
        )
    return pb.ReportRequest(report=report)
