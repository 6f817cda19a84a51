"""Pods that are being taken away, or whose node is."""

import re

from msgspec.structs import replace

from rayflex.inputs.logs.telling_line import telling_line
from rayflex.model.status import Cause, Trouble
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import KubeNode, Stated, seconds, stated
from rayflex.platforms.kuberay.objects.pod import Pod

TERMINATION_TAINT = "cloud.google.com/impending-node-termination"
NOTICE = 30.0
PATIENCE = 120.0  # the operator replaces an ended pod at once, and then it is no longer listed
OVERDUE = 300.0


def _node_is_going(node: KubeNode | None) -> bool:
    return node is not None and any(taint.key == TERMINATION_TAINT for taint in node.spec.taints)


def doom(pod: Pod, node: KubeNode | None, now: float) -> float | None:
    """By when the pod will be ended, if that has been decided."""
    if pod.metadata.deletion_timestamp:
        return seconds(pod.metadata.deletion_timestamp)
    if (target := pod.condition("DisruptionTarget")).holds:
        return (target.since or now) + NOTICE
    # The taint has no time. A coarse one keeps the ledger from changing with each look.
    return (now // NOTICE + 2) * NOTICE if _node_is_going(node) else None


def _place(pod: Pod, node: KubeNode | None) -> str:
    return f"node {pod.spec.node_name}" + (f" in {node.zone}" if node and node.zone else "")


def _silence(node: KubeNode | None) -> Stated | None:
    """Its condition Ready, if that is False or Unknown."""
    ready = stated(node.status.conditions if node else [], "Ready")
    return None if ready.holds or ready.status == "" else ready


def disruption(bundle: Bundle, pod: Pod) -> Trouble | None:
    if pod.metadata.name in bundle.ray.to_delete:
        return None
    trouble = _disruption(bundle, pod)
    return trouble and replace(trouble, place=pod.spec.node_name)


def _disruption(bundle: Bundle, pod: Pod) -> Trouble | None:
    node = bundle.nodes.get(pod.spec.node_name)
    node_is_gone = bundle.has_all_nodes and bool(pod.spec.node_name) and node is None
    target, place = pod.condition("DisruptionTarget"), _place(pod, node)
    since, silence = target.since or pod.changed, _silence(node)
    said = pod.status.message or (target.message if target.holds else "")
    spot = "Spot nodes may go at any time: keep the head, and work that cannot restart, off them."

    if pod.status.reason == "Evicted":
        scarce = re.search(r"low on resource: ([\w-]+)", said)
        why = f"which was low on {scarce[1]}" if scarce else f"because: {said.rstrip('. ')}"
        what = scarce[1] if scarce else "the resource"
        remedy = f"Give it a request and limit for {what} that cover what it uses, or larger nodes."
        return Trouble(Cause.EVICTED, what, f"evicted from {place}, {why}.", remedy, since)
    if "node shutdown" in said or "shutting down" in said or (silence and _node_is_going(node)):
        return Trouble(Cause.PREEMPTED, "node", f"{place} was shut down or preempted.", spot, since)
    if target.holds and target.reason in ("PreemptionByScheduler", "PreemptionByKubeScheduler"):
        message = f"preempted on {place} by a pod of higher priority."
        remedy = "Give it a higher priorityClassName, or add nodes."
        return Trouble(Cause.PREEMPTED, "priority", message, remedy, since)
    if target.holds and target.reason == "EvictionByEvictionAPI":
        message = f"evicted from {place}, which is being drained."
        remedy = "To prevent it, add a PodDisruptionBudget, or mark the pod as not safe to evict."
        return Trouble(Cause.EVICTED, "drain", message, remedy, since, PATIENCE)
    if node_is_gone or silence:
        message = f"{place} {'no longer exists' if node_is_gone else 'is not ready'}."
        remedy = "Kubernetes takes minutes to give it up. In assist, Rayflex does not wait."
        since = (silence.since or since) if silence else since
        return Trouble(Cause.NODE_LOST, "node", message, remedy, since)
    if pod.status.phase == "Failed" and pod.status.reason and not pod.metadata.deletion_timestamp:
        message = f"turned away by {place}: {said or pod.status.reason}"
        remedy = f"See: {pod.command('describe pod')}"
        if (told := telling_line(said)) and told.cause:
            return Trouble(told.cause, pod.status.reason, message, told.remedy, since)
        return Trouble(Cause.EVICTED, pod.status.reason, message, remedy, since)
    return None


def overdue_deletion(bundle: Bundle, pod: Pod) -> Trouble | None:
    due, node = seconds(pod.metadata.deletion_timestamp), bundle.nodes.get(pod.spec.node_name)
    if not due or bundle.now < due + OVERDUE:
        return None
    if finalizers := ", ".join(pod.metadata.finalizers):
        why, place = f"held by the finalizer {finalizers}", ""
        remedy = "Find out why the finalizer's controller does not remove it."
    else:
        why, place = f"on {_place(pod, node)}", pod.spec.node_name
        why += ", which is not ready" if _silence(node) else ""
        remedy = f"Once nothing can be running there: {pod.command('delete pod')} --force"
    message = f"still terminating, {why}."
    return Trouble(Cause.STUCK_TERMINATING, finalizers, message, remedy, due, place=place)
