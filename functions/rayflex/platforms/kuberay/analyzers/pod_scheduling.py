"""Why a pod has no node, from the scheduler, the cluster autoscaler and the nodes themselves."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rayflex.model.status import Cause, Trouble
from rayflex.platforms.kuberay.analyzers.bundle import SCALE_UP, Bundle, Nodes
from rayflex.platforms.kuberay.analyzers.kueue import waiting_workload
from rayflex.platforms.kuberay.objects.kinds import KubeEvent, Taint
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.quantities import quantity

PATIENCE = 120.0  # the cluster autoscaler speaks well within this
NEW_NODE = 900.0  # and gives up on a node after this long
GATE_PATIENCE = 300.0
TAIL = re.compile(r"\.? (no new claims|preemption:).*|\. not found$", re.DOTALL)
ZONE = re.compile(r"\b[a-z]+-[a-z]+\d+-[a-z]\b")
# What the cluster autoscaler says, and what follows from it.
REFUSALS = (
    (r"quota", Cause.QUOTA_EXCEEDED, "Raise the project's quota in that region, or ask for less."),
    (
        r"out of resources|RESOURCE_POOL_EXHAUSTED|stockout",
        Cause.STOCKOUT,
        "Add a node pool in another zone or of another machine type, or wait.",
    ),
    (
        r"max .*(size|limit).* reached",
        Cause.UNSCHEDULABLE,
        "Raise the node pool's maximum, or ask for fewer or smaller pods.",
    ),
)
# By what the scheduler says; the first that matches.
REMEDIES = (
    (
        r"PersistentVolumeClaim|persistentvolumeclaim|volume",
        "Check the claim and its storage class: kubectl -n {namespace} get pvc",
    ),
    (r"^no nodes", "Add nodes, or turn on the node pool's autoscaling."),
    (r"Insufficient|Too many pods", "Ask for less, or add nodes that have enough."),
    (r"taint", "Add a toleration to the pod's template, or use other nodes."),
    (r"affinity|selector", "Correct the nodeSelector or affinity, or add nodes that match."),
    (r"were unschedulable", "Uncordon the nodes."),
)


def unscheduled(bundle: Bundle, pod: Pod) -> Trouble | None:
    scheduled = pod.condition("PodScheduled")
    if pod.spec.node_name or scheduled.holds or bundle.is_going(pod):
        return None
    if pod.spec.scheduling_gates or scheduled.reason == "SchedulingGated":
        gates = ", ".join(gate.name for gate in pod.spec.scheduling_gates) or "a gate"
        remedy = "Whoever set the gate must lift it."
        if "kueue" in gates:
            remedy = f"See why Kueue holds it: kubectl -n {pod.metadata.namespace} get workloads"
        message = f"held back from the scheduler by {gates}."
        # Kueue's own word replaces our guess of how long a gate may hold a pod.
        patience = 1e9 if any(waiting_workload(bundle)) else GATE_PATIENCE
        return Trouble(Cause.SCHEDULING_GATED, gates, message, remedy, pod.created, patience)

    events = bundle.events_about("Pod", pod.metadata)
    if not pod.job and not any(event.reason in SCALE_UP for event in events):
        events += bundle.scale_ups.get(pod.group, [])
    refusals = [event.text for event in events if event.reason == "FailedScheduling"]
    said = TAIL.sub("", scheduled.message or (refusals or [""])[-1]).rstrip(". ")
    since = scheduled.since or pod.created
    if not said:
        remedy = "Check that the scheduler named in its schedulerName runs, and has admitted it."
        message = "no scheduler has placed it."
        return Trouble(Cause.UNSCHEDULABLE, "", message, remedy, since, PATIENCE)
    particulars = list(_particulars(pod, said, bundle.nodes))
    message = " ".join([f"cannot be scheduled: {said}.", *particulars])
    cause, patience = Cause.UNSCHEDULABLE, PATIENCE
    remedy = next((fix for words, fix in REMEDIES if re.search(words, said)), "")
    remedy = remedy.format(namespace=pod.metadata.namespace)
    if scaler := _autoscalers_word(events):
        message += f" The cluster autoscaler says: {scaler.text.rstrip('.')}."
        if scaler.reason == "TriggeredScaleUp":
            patience = scaler.last_seen - since + NEW_NODE
            remedy = "Wait: a node is on its way." if bundle.now < since + patience else remedy
        else:
            known = ((c, fix) for words, c, fix in REFUSALS if re.search(words, scaler.text, re.I))
            (cause, remedy), patience = next(known, (cause, remedy)), 0
    kind = " ".join([re.sub("[0-9]+", "", said), *particulars])  # the counts vary with the moment
    remedy = remedy or f"See: {pod.command('describe pod')}"
    return Trouble(cause, kind, message, remedy, since, patience)


def _autoscalers_word(events: Sequence[KubeEvent]) -> KubeEvent | None:
    """Its last, except that backing off, or trying yet again, only follows from a failure."""
    said = [event for event in events if event.reason in SCALE_UP]
    failures = [event for event in said if event.reason == "FailedScaleUp"]
    if not failures:
        return said[-1] if said else None
    last, failed_in = said[-1], {zone for event in failures for zone in ZONE.findall(event.text)}
    follows = "backoff" in last.text or last.last_seen < failures[-1].last_seen + NEW_NODE
    return failures[-1] if follows and failed_in.issuperset(ZONE.findall(last.text)) else last


def _tolerated(taint: Taint, tolerations: Iterable[Taint]) -> bool:
    return taint.effect == "PreferNoSchedule" or any(
        each.effect in ("", taint.effect)
        and each.key in ("", taint.key)
        and (each.operator == "Exists" or (each.key and each.value == taint.value))
        for each in tolerations
    )


def _particulars(pod: Pod, said: str, nodes: Nodes) -> Iterator[str]:
    """What the scheduler's message leaves out."""
    needs = [c.resources.requested for c in pod.spec.containers]
    asks, beyond = [], []
    for resource in re.findall(r"Insufficient ([^\s,]+)", said):
        amounts = [each[resource] for each in needs if resource in each]
        if amounts:
            asks.append(f"{' + '.join(map(str, amounts))} {resource}")
        most = nodes.most(resource)
        if nodes and most < sum(quantity(amount, resource) for amount in amounts):
            beyond.append(f"No node has {'that much' if most else 'any'} {resource}.")
    if asks:
        yield f"It asks for {', '.join(asks)}."
    yield from beyond
    if "taint(s)" in said:
        taints = {
            text: node
            for text, (taint, node) in nodes.taints.items()
            if not _tolerated(taint, pod.spec.tolerations)
        }
        if named := [f"{taint} (on {node})" for taint, node in sorted(taints.items())[:3]]:
            yield f"It does not tolerate {', '.join(named)}."
    if "selector" in said and pod.spec.node_selector:
        selector = ", ".join(f"{key}={value}" for key, value in pod.spec.node_selector.items())
        yield f"It selects nodes with {selector}."
