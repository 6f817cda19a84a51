"""Every analyzer, but for those of a pod, which are in `pods.py`."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from rayflex.model.status import Finding, Severity
from rayflex.platforms.kuberay.analyzers import kueue, manifest, ray_cluster, service, versions
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.owners import any_owner, ray_job, ray_service

Analyzer = Callable[[Bundle], Iterator[Finding]]
# Their alarms say why pods are missing, so conditions give them as the reason.
OF_MISSING_PODS: list[Analyzer] = [
    ray_cluster.stuck_deletion,
    ray_cluster.rejected_spec,
    ray_cluster.refused_pods,
    ray_cluster.heads_made_again,
]
# These also run for a cluster whose pods are not known, or that is not made yet.
OF_SURROUNDINGS: list[Analyzer] = [
    manifest.rejected,
    manifest.unservable,
    manifest.no_room,
    versions.unlike_groups,
    kueue.waiting_workload,
    service.spread_control_ports,
]
OwnerAnalyzers = list[Callable[[Bundle, Any], Iterator[Finding]]]
OF_ANY_OWNER: OwnerAnalyzers = [
    any_owner.refusal,
    any_owner.vanished_pods,
    any_owner.vanished_cluster,
]
OF_AN_OWNER: dict[str, OwnerAnalyzers] = {
    "RayJob": [ray_job.no_such_cluster, ray_job.submitter_trouble, ray_job.failure, ray_job.loss],
    "RayService": [ray_service.failure, ray_service.stale_route],
}
# Whatever lasts too long gets a finding from these, unless an owner's analyzer has an alarm.
LAST_RESORTS: dict[str, OwnerAnalyzers] = {
    "RayJob": [any_owner.unseen, ray_job.long_wait],
    "RayService": [any_owner.unseen, ray_service.long_wait],
}
# The further kinds that analyzers may ask a bundle for, with the versions that may be served.
KINDS: dict[type, tuple[str, ...]] = {
    kueue.Workload: ("kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1beta2"),
    kueue.ProvisioningRequest: ("autoscaling.x-k8s.io/v1", "autoscaling.x-k8s.io/v1beta1"),
    manifest.ResourceQuota: (),  # only beside a manifest
}


def places_of(kind: type, namespace: str) -> list[str]:
    """Where the API may list one of the `KINDS`."""
    return [f"/apis/{v}/namespaces/{namespace}/{kind.__name__.lower()}s" for v in KINDS[kind]]


def _on_owner(bundle: Bundle) -> list[Finding]:
    if (owner := bundle.ray.owner) is None:
        return []
    if owner.metadata.deletion_timestamp:
        return list(any_owner.stuck_deletion(bundle, owner))
    found = [f for each in (*OF_ANY_OWNER, *OF_AN_OWNER[owner.kind]) for f in each(bundle, owner)]
    if all(finding.severity is Severity.INFO for finding in found):
        found += (f for analyze in LAST_RESORTS[owner.kind] for f in analyze(bundle, owner))
    return found


def notes_on(bundle: Bundle) -> tuple[Finding, ...]:
    around = (finding for analyze in OF_SURROUNDINGS for finding in analyze(bundle))
    return tuple(
        replace(f, message=bundle.ray.hide(f.message)) for f in (*around, *_on_owner(bundle))
    )
