"""What Kueue says of a cluster that it has not admitted."""

from collections.abc import Iterator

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
        reserved, admitted, finished = (
            stated(workload.status.conditions, type)
            for type in ("QuotaReserved", "Admitted", "Finished")
        )
        is_ours = any(owner.name in names for owner in workload.metadata.owner_references)
        if is_ours and not (admitted.holds or finished.holds):
            why = "It has its quota, and waits for an admission check."
            is_stuck = reserved.reason == "Inadmissible"
            message = f"Kueue holds it in the queue {workload.spec.queue_name}. "
            yield Finding(
                Cause.SCHEDULING_GATED,
                Severity.WARNING if is_stuck else Severity.INFO,
                workload.metadata.name,
                (message + (why if reserved.holds else reserved.message)).strip(),
                "Correct the queue that the message names."
                if is_stuck
                else "None: it waits its turn.",
                seconds(workload.metadata.creation_timestamp) or None,
            )
            return
