"""What Kueue says of a cluster that it has not admitted."""

import msgspec

from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.objects.kinds import Metadata, Part, Stated, seconds, stated


class _Queueing(Part):
    queue_name: str = ""
    conditions: list[Stated] = []


class Workload(Part):
    metadata: Metadata
    spec: _Queueing = msgspec.field(default_factory=_Queueing)
    status: _Queueing = msgspec.field(default_factory=_Queueing)

    def is_for(self, namespace: str, names: set[str]) -> bool:
        owners = {owner.name for owner in self.metadata.owner_references}
        return self.metadata.namespace == namespace and not owners.isdisjoint(names)

    @property
    def finding(self) -> Finding | None:
        """Waiting one's turn is no fault; a queue that can never admit it is."""
        reserved, admitted, finished = (
            stated(self.status.conditions, type)
            for type in ("QuotaReserved", "Admitted", "Finished")
        )
        if admitted.holds or finished.holds:
            return None
        why = (
            "It has its quota, and waits for an admission check."
            if reserved.holds
            else reserved.message
        )
        is_stuck = reserved.reason == "Inadmissible"
        return Finding(
            Cause.SCHEDULING_GATED,
            Severity.WARNING if is_stuck else Severity.INFO,
            self.metadata.name,
            f"Kueue holds it in the queue {self.spec.queue_name}. {why}".strip(),
            "Correct the queue that the message names." if is_stuck else "None: it waits its turn.",
            seconds(self.metadata.creation_timestamp) or None,
        )
