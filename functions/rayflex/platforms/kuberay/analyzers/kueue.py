"""What Kueue says of a cluster that it has not admitted."""

from collections.abc import Iterator
from functools import partial

import msgspec

from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import Metadata, Part, Stated, seconds, stated
from rayflex.platforms.kuberay.objects.unsupported import KUEUE_LABEL


class _Queueing(Part):
    queue_name: str = ""
    conditions: list[Stated] = []


class Workload(Part):
    metadata: Metadata
    spec: _Queueing = msgspec.field(default_factory=_Queueing)
    status: _Queueing = msgspec.field(default_factory=_Queueing)


def waiting_workload(bundle: Bundle) -> Iterator[Finding]:
    """Waiting one's turn is no fault; a queue that can never admit it is."""
    ray, is_gated = bundle.ray, any(pod.spec.scheduling_gates for pod in bundle.pods)
    if not (is_gated or ray.cluster.resource.suspended or ray.metadata.label(KUEUE_LABEL)):
        return
    names = {ray.cluster.name, ray.metadata.owner.name if ray.metadata.owner else ""}
    names |= {pod.metadata.name for pod in bundle.pods}
    for workload in bundle.others(Workload):
        condition = partial(stated, workload.status.conditions)
        is_ours = any(owner.name in names for owner in workload.metadata.owner_references)
        if is_ours and not (condition("Admitted").holds or condition("Finished").holds):
            reserved = condition("QuotaReserved")
            checked = "It has its quota, and waits for an admission check."
            why = checked if reserved.holds else reserved.message
            message = f"Kueue holds it in the queue {workload.spec.queue_name}. {why}".strip()
            severity, remedy = Severity.INFO, "None: it waits its turn."
            if reserved.reason == "Inadmissible":
                severity, remedy = Severity.WARNING, "Correct the queue that the message names."
            name, since = workload.metadata.name, seconds(workload.metadata.creation_timestamp)
            yield Finding(Cause.SCHEDULING_GATED, severity, name, message, remedy, since or None)
            return
