"""A RayCluster's pods, Events and Nodes, as its machines and what is wrong with them."""

from msgspec.structs import replace

from rayflex.model.machines import ROLES, Inventory, Machine, Phase, Role
from rayflex.model.status import Cause, Severity
from rayflex.platforms.kuberay.analyzers import pod_disruptions
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.service import read_route
from rayflex.platforms.kuberay.analyzers.table import OF_A_POD, OF_MISSING_PODS, notes_on
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL, GROUP_LABEL, ROLE_LABEL, seconds
from rayflex.platforms.kuberay.objects.pod import Pod


def read_inventory(bundle: Bundle) -> Inventory:
    ray, now, to_delete, groups = bundle.ray, bundle.now, bundle.to_delete, bundle.ray.groups
    heads = (p for p in bundle.pods if p.metadata.label(ROLE_LABEL) == "head" and p.is_ready)
    head_ready = max((seconds(p.condition("Ready").last_transition_time) for p in heads), default=0)

    machines = []
    for pod in bundle.pods:
        metadata, node = pod.metadata, bundle.nodes.get(pod.spec.node_name)
        is_member = metadata.label(CLUSTER_LABEL) == ray.cluster.name
        role = ROLES.get(metadata.label(ROLE_LABEL), Role.OTHER) if is_member else Role.OTHER
        group = groups.get(metadata.label(GROUP_LABEL))
        trouble = next(filter(None, (analyze(bundle, pod) for analyze in OF_A_POD)), None)
        if trouble and trouble.follows_head and trouble.patience:
            trouble = replace(trouble, since=max(trouble.since, head_ready))
        is_lost = trouble is not None and trouble.cause in (Cause.NODE_LOST, Cause.PREEMPTED)
        machines.append(
            Machine(
                id=pod.id,
                name=metadata.name,
                role=role,
                group=metadata.label(GROUP_LABEL),
                phase=_phase(pod, is_going=bundle.is_going(pod)),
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
    found = [finding for analyze in OF_MISSING_PODS for finding in analyze(bundle, machines)]
    findings = tuple(finding for finding in found if finding.severity is not Severity.INFO)
    notes = tuple(finding for finding in found if finding not in findings)
    return Inventory(
        tuple(machines),
        findings=findings,
        notes=(*notes, *notes_on(bundle)),
        route=read_route(bundle),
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
