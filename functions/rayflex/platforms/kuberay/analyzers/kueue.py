"""What Kueue, and the ProvisioningRequest behind it, say of what is not admitted."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec

from rayflex.inputs.logs.telling_line import telling_line
from rayflex.inputs.masking import quoted
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import Metadata, Part, Stated, stated
from rayflex.platforms.kuberay.objects.unsupported import KUEUE_LABEL

REFUSED = re.compile(r"(?i)\b(?:error|denied|failed|invalid)\b")
LONG_QUEUE = 86_400.0


class _Check(Part):
    name: str = ""
    state: str = ""
    message: str = ""


class _Queueing(Part):
    queue_name: str = ""
    active: bool = True
    conditions: list[Stated] = []
    admission_checks: list[_Check] = []


class Workload(Part):
    metadata: Metadata
    spec: _Queueing = msgspec.field(default_factory=_Queueing)
    status: _Queueing = msgspec.field(default_factory=_Queueing)


class ProvisioningRequest(Workload):
    """Only its conditions are read."""


def _owned(bundle: Bundle, kind: type[Workload], *names: str) -> list[Workload]:
    found = bundle.others(kind, owners := frozenset(names))
    return [w for w in found if any(o.name in owners for o in w.metadata.owner_references)]


def is_queued(bundle: Bundle) -> bool:
    ray, is_gated = bundle.ray, any(pod.spec.scheduling_gates for pod in bundle.pods)
    is_suspended = ray.cluster.resource.suspended or (ray.owner and ray.owner.is_suspended)
    return bool(is_gated or is_suspended or ray.metadata.label(KUEUE_LABEL))


def waiting_workload(bundle: Bundle) -> Iterator[Finding]:
    """Waiting one's turn is no fault; a queue that can never admit it is."""
    ray = bundle.ray
    if not is_queued(bundle) or ray.cluster.resource.has_ended:
        return
    names = {ray.cluster.name, ray.metadata.owner_name, *(p.metadata.name for p in bundle.pods)}
    for workload in _owned(bundle, Workload, *names):
        condition = partial(stated, workload.status.conditions)
        is_through = condition("Admitted").holds or condition("Finished").holds
        if not is_through:
            yield _finding(bundle, workload)
            return


def _reasons(bundle: Bundle, workload: Workload) -> Iterator[tuple[str, bool]]:
    """Each with whether it is a refusal. The root cause comes first."""
    checks = [check for check in workload.status.admission_checks if check.state != "Ready"]
    own = _owned(bundle, ProvisioningRequest, workload.metadata.name) if checks else []
    if request := max(own, key=lambda request: request.metadata.created, default=None):
        failed = stated(request.status.conditions, "Failed")
        last = failed if failed.holds else stated(request.status.conditions, "Provisioned")
        if said := last.message:
            yield f"Its ProvisioningRequest {request.metadata.name} says: {said}", failed.holds
    reserved = stated(workload.status.conditions, "QuotaReserved")
    for check in (check for check in checks if check.message):
        is_refused = check.state == "Rejected" or bool(REFUSED.search(check.message))
        yield f"The admission check {check.name} says: {check.message}", is_refused
    if not workload.spec.active:
        evicted = stated(workload.status.conditions, "Evicted")
        yield f"It is deactivated. {evicted.message}", True
    waits = "It has its quota, and waits for an admission check."
    yield waits if reserved.holds else reserved.message, reserved.reason == "Inadmissible"


def _finding(bundle: Bundle, workload: Workload) -> Finding:
    name, since = workload.metadata.name, workload.metadata.created
    why, is_refused = max(_reasons(bundle, workload), key=lambda reason: reason[1])
    cause, remedy = str(Cause.SCHEDULING_GATED), "None: it waits its turn."
    look = f"kubectl -n {workload.metadata.namespace} describe workload {name}"
    if (told := telling_line(why)) and told.cause:
        cause, remedy, is_refused = told.cause, told.remedy, True
    elif is_refused:
        remedy = f"Correct what the message names. See: {look}"
    elif is_refused := bool(since) and bundle.now > since + LONG_QUEUE:
        remedy = f"See what holds the queue's quota: {look}"
    words = " ".join(map(quoted, why.splitlines()[:3]))
    message = f"Kueue holds it in the queue {workload.spec.queue_name}. {words}".strip()
    severity = Severity.WARNING if is_refused else Severity.INFO
    return Finding(cause, severity, name, message, remedy, since or None)
