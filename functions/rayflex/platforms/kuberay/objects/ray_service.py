"""A RayService, as far as it can overwrite its cluster.

The operator gives the cluster the service's whole spec and annotations when its own version
changes, or a worker group is appended. It then deletes any pods that are over the count.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import field

from rayflex.inputs.validate import Json
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.objects.annotations import SETTINGS
from rayflex.platforms.kuberay.objects.kinds import Metadata, Part, read
from rayflex.platforms.kuberay.objects.spec import ClusterSpec, Sizes


class _Template(Part):
    worker_group_specs: list[Sizes] = []


class _Spec(Part):
    ray_cluster_config: _Template = field(default_factory=_Template)


class _Cluster(Part):
    ray_cluster_name: str = ""


class _Status(Part):
    active_service_status: _Cluster = field(default_factory=_Cluster)
    pending_service_status: _Cluster = field(default_factory=_Cluster)


class _Writer(Part):
    manager: str = ""
    fields_v1: dict[str, dict[str, Any]] = {}


class _Writers(Part):
    managed_fields: list[_Writer] = []


def copied_annotations(metadata: Json) -> frozenset[str]:
    """Those that Rayflex copied from the cluster. Whoever changes one becomes its writer."""
    writers = read(metadata, _Writers, "its RayService").managed_fields
    ours = (w.fields_v1.get("f:metadata", {}) for w in writers if w.manager == "rayflex")
    written = {key for fields in ours for key in fields.get("f:annotations", ())}
    return frozenset(key for key in SETTINGS if f"f:{key}" in written)


class RayService(Part):
    metadata: Metadata
    copies: frozenset[str] = frozenset()
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    @property
    def groups(self) -> dict[str, Sizes]:
        return {g.group_name: g for g in self.spec.ray_cluster_config.worker_group_specs}

    def stands_for(self, cluster: str) -> bool:
        """In an upgrade its spec is the new cluster's, and the old one is left alone."""
        active, pending = self.status.active_service_status, self.status.pending_service_status
        return (pending.ray_cluster_name or active.ray_cluster_name) in ("", cluster)


def disagreements(service: RayService, own: Metadata, spec: ClusterSpec) -> Iterator[Finding]:
    """What the user has set on both, and differently."""
    name, theirs = service.metadata.name, service.metadata.annotations
    differing = [
        f"the annotation {key}"
        for key in SETTINGS
        if key in theirs.keys() - service.copies
        and own.annotations.get(key, theirs[key]) != theirs[key]
    ]
    for group in spec.worker_group_specs:
        other = service.groups.get(group.group_name, group)
        if (other.min_replicas, other.max_replicas) != (group.min_replicas, group.max_replicas):
            differing.append(f"the limits of group {group.group_name}")
    if differing:
        yield Finding(
            Cause.MISCONFIGURED,
            Severity.WARNING,
            name,
            f"RayService {name} and its RayCluster differ in {', '.join(differing)}. The cluster's "
            "values apply until the operator next overwrites it, but Rayflex keeps to the lower "
            "maximum.",
            "Set them alike. Lower a maxReplicas on the RayService first, and on the RayCluster "
            "only once the group has shrunk.",
        )
