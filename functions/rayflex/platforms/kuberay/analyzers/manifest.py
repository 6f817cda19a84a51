"""What a spec alone shows to be sure to fail."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import field

from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import Metadata, Part, Scalar
from rayflex.platforms.kuberay.objects.quantities import quantity
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.objects.ray_job import RayJob
from rayflex.platforms.kuberay.objects.ray_service import RayService

LONGEST_NAMES = {"RayCluster": 53, "RayJob": 47, "RayService": 47}
GENERATED = "xxxxx"  # what Kubernetes adds to a generateName
LABEL = re.compile(r"[a-z]([a-z0-9-]*[a-z0-9])?")
POD_PREFIX = 50  # this much of CLUSTER-GROUP, in lower case, starts a pod's name
LABEL_VALUE = re.compile(r"[^\W_]([\w.-]{0,61}[^\W_])?", re.ASCII)
IN_PLACE = "or set upgradeStrategy.type to None."


class _Limits(Part):
    hard: dict[str, Scalar] = {}
    scopes: list[str] = []
    scope_selector: Part | None = None


class ResourceQuota(Part):
    metadata: Metadata
    spec: _Limits = field(default_factory=_Limits)


def mistake(subject: str, message: str, remedy: str) -> Finding:
    return Finding(Cause.MISCONFIGURED, Severity.WARNING, subject, message, remedy)


def rejected(bundle: Bundle) -> Iterator[Finding]:
    """Only before the apply: after it, the operator has the word."""
    ray, owner = bundle.ray, bundle.ray.owner
    if ray.metadata.created or bundle.pods:
        return
    kind = owner.kind if owner and ray.cluster.resource.is_owner else "RayCluster"
    name, most = ray.metadata.name or ray.metadata.generate_name + GENERATED, LONGEST_NAMES[kind]
    if len(name) > most:
        message = f"The name {name} has {len(name)} characters, and a {kind}'s may have {most}."
        yield mistake(name, message, "Shorten it.")
    elif not LABEL.fullmatch(name):
        message = f"The operator cannot name a Service after {name}."
        yield mistake(name, message, "Use lower-case letters, digits and dashes, a letter first.")
    cluster = name if kind == "RayCluster" else f"{name}-{GENERATED}"
    for group in (group for group, spec in ray.groups.items() if spec.max_replicas):
        in_pods_name = f"{cluster}-{group}"[len(cluster) : POD_PREFIX]
        if "_" in in_pods_name or not LABEL_VALUE.fullmatch(group):
            message = f"Kubernetes refuses pods that are named after the group {group}."
            yield mistake(group, message, "Use letters, digits and inner dashes, 63 at most.")
    job = owner.spec if isinstance(owner, RayJob) else None
    if job and job.suspend and not job.shutdown_after_job_finishes:
        message = "The operator rejects a suspended RayJob that would keep its cluster."
        yield mistake(name, message, "Set shutdownAfterJobFinishes to true.")


def _service(ray: RayCluster) -> RayService | None:
    return ray.service if ray.spec and not (ray.service and ray.service.is_suspended) else None


def unservable(bundle: Bundle) -> Iterator[Finding]:
    if not ((service := _service(ray := bundle.ray)) and ray.spec):
        return
    name, head = service.metadata.name, ray.spec.head_group_spec
    ports = [port.name for port in head.template.spec.containers[0].ports]
    has_port = any(port.partition("-")[0] == "serve" for port in ports)
    if ports and not has_port and service.spec.serve_service is None and not service.is_ready:
        message = (
            f"The head's container lists no port named serve, so RayService {name} gets no Service."
        )
        yield mistake(name, message, "Add a port named serve, at 8000 unless Serve uses another.")
    probed = [
        group.group_name
        for group in ray.groups.values()
        if group.max_replicas and group.template.spec.containers[0].readiness_probe is None
    ]
    pods = [pod for pod in bundle.pods if pod.role == "worker"]
    if service.proxy_location == "HeadOnly" and probed and all(pod.probes_proxy for pod in pods):
        message = (
            f"RayService {name} has proxy_location: HeadOnly, and the operator's readiness probe "
            f"asks each worker's own proxy, so no pod of group {', '.join(probed)} is ever ready."
        )
        remedy = "Set proxy_location: EveryNode, or give the workers a readinessProbe of their own."
        yield Finding(Cause.NO_PROXY, Severity.WARNING, name, message, remedy)


def _needs(ray: RayCluster) -> Counter[str]:
    """In thousandths, by a ResourceQuota's names, with each group at its starting size."""
    needs = Counter[str]()
    counts = [(group, group.clamped(group.replicas) * group.hosts) for group in ray.groups.values()]
    for group, count in [(ray.spec.head_group_spec, 1), *counts] if ray.spec else ():
        needs["pods"] += 1000 * count
        for asks in (container.resources for container in group.template.spec.containers):
            for kind, amounts in (("requests", asks.requested), ("limits", asks.limits)):
                for name, amount in amounts.items():
                    needs[f"{kind}.{name}"] += int(1000 * count * quantity(amount, name))
    return needs


def _room(bundle: Bundle) -> Iterator[tuple[str, Scalar, str, str]]:
    """Each limit: what it is on, its amount, whose it is, and the cause if it is met."""
    for quota in bundle.others(ResourceQuota, frozenset()):
        if not (quota.spec.scopes or quota.spec.scope_selector):
            whose = f"the ResourceQuota {quota.metadata.name} allows"
            for name, most in sorted(quota.spec.hard.items()):
                key = name if "." in name or name == "pods" else f"requests.{name}"
                yield key, most, whose, Cause.QUOTA_EXCEEDED
    for name in ("nvidia.com/gpu", "google.com/tpu"):
        offers = (node.status.allocatable.get(name, 0) for node in bundle.nodes.values())
        if total := sum(quantity(offer, name) for offer in offers):
            yield f"requests.{name}", str(total), "the nodes have", Cause.UNSCHEDULABLE


def no_room(bundle: Bundle) -> Iterator[Finding]:
    """An upgrade runs a second cluster beside the first. Only a manifest is held to this."""
    ray, service = bundle.ray, _service(bundle.ray)
    if ray.metadata.created or bundle.pods or ray.spec is None:
        return
    name, needs = ray.cluster.name, _needs(ray)
    is_doubled = service is not None and service.spec.upgrade_strategy.type in ("", "NewCluster")
    for key, most, whose, cause in _room(bundle):
        what, limit = key.removeprefix("requests."), 1000 * quantity(most, key)
        if needs[key] > limit and cause == Cause.QUOTA_EXCEEDED:
            message = f"It needs more {what} than the {most} that {whose}."
            yield Finding(cause, Severity.WARNING, name, message, "Raise that, or ask for less.")
        elif is_doubled and needs[key] <= limit < 2 * needs[key]:
            message = f"An upgrade's two clusters need more {what} than the {most} that {whose}."
            yield Finding(cause, Severity.WARNING, name, message, f"Make room for both, {IN_PLACE}")
    fixed = ray.spec.head_group_spec.head_service
    if is_doubled and fixed and fixed.metadata.name:
        message = f"In an upgrade, both clusters would need the Service {fixed.metadata.name}."
        yield mistake(name, message, f"Remove headService.metadata.name, {IN_PLACE}")
