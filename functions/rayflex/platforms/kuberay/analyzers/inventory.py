"""A RayCluster's pods, Events and Nodes, as its machines and what is wrong with them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from rayflex.clients.compute.instances import ROLES
from rayflex.model.machines import Inventory, Machine, Phase, Role
from rayflex.model.status import Cause, Severity, Trouble
from rayflex.platforms.kuberay.analyzers import pod_disruptions
from rayflex.platforms.kuberay.analyzers.pod_containers import container_trouble
from rayflex.platforms.kuberay.analyzers.pod_scheduling import SCALE_UP, scheduling_trouble
from rayflex.platforms.kuberay.analyzers.ray_cluster import (
    refused_pods,
    rejected_spec,
    stuck_deletion,
)
from rayflex.platforms.kuberay.analyzers.service import read_route, spread_control_ports
from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    GROUP_LABEL,
    ROLE_LABEL,
    KubeEvent,
    KubeNode,
    Pod,
    Service,
    seconds,
)
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster


@dataclass(frozen=True, slots=True)
class Objects:
    """What was read beside the RayCluster."""

    pods: Sequence[Pod]
    events: Sequence[KubeEvent] = ()
    nodes: Mapping[str, KubeNode] = field(default_factory=dict)
    has_all_nodes: bool = False
    services: Sequence[Service] = ()
    rivals: Sequence[Pod] = ()  # other clusters' pods behind the same route


def read_inventory(ray: RayCluster, objects: Objects, now: float) -> Inventory:
    events: dict[str, list[KubeEvent]] = defaultdict(list)
    for event in sorted(objects.events, key=lambda event: event.last_seen):
        events[event.about.name].append(event)
    to_delete, groups, nodes = ray.to_delete, ray.groups, list(objects.nodes.values())

    # The cluster autoscaler does not tell every pod what it tells one of a kind.
    scale_ups = {
        pod.metadata.label(GROUP_LABEL): told
        for pod in sorted(objects.pods, key=lambda pod: pod.created)
        if not pod.spec.node_name
        and (
            told := [
                e
                for e in events[pod.metadata.name]
                if e.reason in SCALE_UP and e.is_about("Pod", pod.metadata)
            ]
        )
    }
    heads = (p for p in objects.pods if p.metadata.label(ROLE_LABEL) == "head" and p.is_ready)
    head_ready = max((seconds(p.condition("Ready").last_transition_time) for p in heads), default=0)

    machines = []
    for pod in objects.pods:
        metadata, node = pod.metadata, objects.nodes.get(pod.spec.node_name)
        is_member = metadata.label(CLUSTER_LABEL) == ray.cluster.name
        role = ROLES.get(metadata.label(ROLE_LABEL), Role.OTHER) if is_member else Role.OTHER
        group = groups.get(metadata.label(GROUP_LABEL))
        is_going = metadata.deletion_timestamp is not None or metadata.name in to_delete
        own = [event for event in events[metadata.name] if event.is_about("Pod", metadata)]
        node_is_gone = objects.has_all_nodes and bool(pod.spec.node_name) and node is None

        trouble: Trouble | None = pod_disruptions.overdue_deletion(pod, node, now)
        if not trouble and metadata.name not in to_delete:
            trouble = pod_disruptions.disruption_trouble(pod, node, node_is_gone=node_is_gone)
        if not trouble and not is_going:
            is_told = any(event.reason in SCALE_UP for event in own)
            alike = [] if is_told else scale_ups.get(metadata.label(GROUP_LABEL), [])
            trouble = scheduling_trouble(pod, own + alike, nodes, now) or container_trouble(
                pod, own, now
            )
        if trouble and trouble.follows_head and trouble.patience:
            trouble = replace(trouble, since=max(trouble.since, head_ready))
        is_lost = trouble is not None and trouble.cause in (Cause.NODE_LOST, Cause.PREEMPTED)
        machines.append(
            Machine(
                id=pod.id,
                name=metadata.name,
                role=role,
                group=metadata.label(GROUP_LABEL),
                phase=_phase(pod, is_going=is_going),
                started=pod.placed,
                runs=pod.runs,
                zone=node.zone if node else "",
                ip=pod.status.pod_ip,
                ready=pod.runs_ray and not is_lost,
                probes_proxy=pod.probes_proxy and not trouble,
                detail=_detail(pod),
                tells_name=any(
                    v.name == "RAY_CLOUD_INSTANCE_ID" for v in pod.spec.containers[0].env
                ),
                replica=pod.replica if group and group.hosts > 1 else "",
                host=node.vm if node else "",
                named=metadata.name in to_delete,
                doomed=None if metadata.name in to_delete else pod_disruptions.doom(pod, node, now),
                trouble=trouble,
            )
        )
    own = [e for e in events[ray.cluster.name] if e.is_about("RayCluster", ray.metadata)]
    found = (
        *stuck_deletion(ray, objects.pods, now),
        *rejected_spec(ray, machines, own),
        *refused_pods(ray, machines, own, now),
    )
    findings = tuple(finding for finding in found if finding.severity is not Severity.INFO)
    notes = tuple(finding for finding in found if finding not in findings)
    return Inventory(
        tuple(machines),
        findings=findings,
        notes=(*notes, *spread_control_ports(ray, objects.services, objects.pods)),
        route=read_route(ray, objects.services, objects.pods, objects.rivals),
    )


def _phase(pod: Pod, *, is_going: bool) -> Phase:
    if pod.has_ended:
        return Phase.STOPPED
    if is_going:
        return Phase.STOPPING
    return Phase.STARTING if pod.status.phase == "Pending" else Phase.RUNNING


def _detail(pod: Pod) -> str:
    statuses = (*pod.status.init_container_statuses, *pod.status.container_statuses)
    return next((s.state.waiting.reason for s in statuses if s.state.waiting), pod.status.phase)
