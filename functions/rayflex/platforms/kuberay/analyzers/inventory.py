"""A RayCluster's pods, Events and Nodes, as its machines and what is wrong with them."""

from msgspec.structs import replace

from rayflex.model.machines import Inventory, Machine, Phase
from rayflex.model.status import Cause, Severity, Unknown
from rayflex.platforms.kuberay.analyzers import pod_disruptions
from rayflex.platforms.kuberay.analyzers.bundle import Bundle, newest_warning
from rayflex.platforms.kuberay.analyzers.pods import trouble_of
from rayflex.platforms.kuberay.analyzers.service import read_route
from rayflex.platforms.kuberay.analyzers.table import OF_MISSING_PODS, notes_on
from rayflex.platforms.kuberay.objects.kinds import is_spot
from rayflex.platforms.kuberay.objects.pod import Pod


def read_inventory(bundle: Bundle) -> Inventory:
    heads = (pod for pod in bundle.pods if pod.role == "head" and pod.is_ready)
    head_ready = max((p.condition("Ready").since for p in heads), default=0)
    machines = tuple(_machine(bundle, pod, head_ready) for pod in bundle.pods)
    found = [finding for analyze in OF_MISSING_PODS for finding in analyze(bundle)]
    findings = tuple(finding for finding in found if finding.severity is not Severity.INFO)
    notes = (*(finding for finding in found if finding not in findings), *notes_on(bundle))
    return Inventory(machines, findings=findings, notes=notes, route=read_route(bundle))


def no_cluster(bundle: Bundle) -> Unknown | None:
    """Why its owner has none; None if it should have one by its own word."""
    if (owner := bundle.ray.owner) is None:
        return None
    reasons = (
        (owner.has_succeeded, Cause.NO_CLUSTER, "has succeeded"),
        (owner.ended is not None, Cause.NO_CLUSTER, "has ended"),
        (owner.never_started and not owner.clusters, Cause.NO_CLUSTER, "was given up"),
        (owner.is_suspended, Cause.SUSPENDED, "is suspended, as one is while it queues"),
        (owner.is_elsewhere, Cause.NO_CLUSTER, "is run by another controller"),
        (owner.selected, Cause.NO_CLUSTER, f"uses the RayCluster {owner.selected}"),
        (owner.metadata.created and not owner.clusters, Cause.NO_CLUSTER, "has not made one"),
    )
    found = (Unknown(f"its {owner.kind} {why}.", c, "None.") for holds, c, why in reasons if holds)
    return next(found, None)


def _machine(bundle: Bundle, pod: Pod, head_ready: float) -> Machine:
    node, is_named = bundle.nodes.get(pod.spec.node_name), pod.metadata.name in bundle.ray.to_delete
    group, trouble = bundle.ray.groups.get(pod.group), trouble_of(bundle, pod)
    if trouble and trouble.follows_head and trouble.patience:
        trouble = replace(trouble, since=max(trouble.since, head_ready))
    is_lost = trouble is not None and trouble.cause in (Cause.NODE_LOST, Cause.PREEMPTED)
    waits = (status.state.waiting.reason for status in pod.statuses if status.state.waiting)
    return Machine(
        id=pod.id,
        name=pod.metadata.name,
        role=bundle.role_of(pod),
        group=pod.group,
        phase=_phase(pod, is_going=bundle.is_going(pod)),
        started=pod.placed,
        stopped=pod.ended,
        runs=pod.runs,
        zone=node.zone if node else "",
        spot=is_spot(node.metadata.labels if node else pod.spec.node_selector),
        ip=pod.status.pod_ip,
        ready=pod.runs_ray and not is_lost,
        probes_proxy=bundle.probes_proxy(pod) and not trouble,
        detail=next(waits, pod.status.phase),
        tells_name=any(v.name == "RAY_CLOUD_INSTANCE_ID" for v in pod.spec.containers[0].env),
        replica=pod.replica if group and group.hosts > 1 else "",
        host=node.vm if node else "",
        said="" if trouble or pod.runs_ray else _said(bundle, pod),
        ray_ended="its Ray container has ended" * (pod.role == "head" and pod.outlives_ray),
        named=is_named,
        doomed=None if is_named else pod_disruptions.doom(pod, node, bundle.now),
        trouble=trouble,
    )


def _said(bundle: Bundle, pod: Pod) -> str:
    return bundle.ray.hide(newest_warning(bundle.events_about("Pod", pod.metadata)))


def _phase(pod: Pod, *, is_going: bool) -> Phase:
    if pod.has_ended:
        return Phase.STOPPED
    if is_going:
        return Phase.STOPPING
    return Phase.STARTING if pod.status.phase == "Pending" else Phase.RUNNING
