"""The fields of a RayService that Rayflex reads, and how it can overwrite its cluster.

The operator gives the cluster the service's whole spec and annotations when its own version
changes, or a worker group is appended. It then deletes any pods that are over the count.
"""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec import field

from rayflex.inputs.validate import Json
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.objects.annotations import SETTINGS
from rayflex.platforms.kuberay.objects.kinds import (
    Metadata,
    Part,
    Stated,
    Time,
    read,
    seconds,
    stated,
)
from rayflex.platforms.kuberay.objects.spec import ClusterSpec, Sizes

PROXY_LOCATION = re.compile(r"""(?m)(?:^|[{,])\s*["']?proxy_location["']?\s*:\s*["']?(\w+)""")


class _Template(Part):
    worker_group_specs: list[Sizes] = []


class _Strategy(Part):
    type: str = ""


class _Spec(Part):
    ray_cluster_config: _Template = field(default_factory=_Template)
    serve_config_v2: str = ""
    serve_service: Part | None = None
    upgrade_strategy: _Strategy = field(default_factory=_Strategy)
    suspend: bool = False

    def __repr__(self) -> str:
        return "_Spec()"  # Serve's config may hold secrets


class Deployed(Part):
    """An application, or one of its deployments."""

    status: str = ""
    message: str = ""
    serve_deployment_statuses: dict[str, "Deployed"] = {}


class ServeCluster(Part):
    ray_cluster_name: str = ""
    application_statuses: dict[str, Deployed] = {}
    last_traffic_migrated_time: Time | None = None


class _Status(Part):
    active_service_status: ServeCluster = field(default_factory=ServeCluster)
    pending_service_status: ServeCluster = field(default_factory=ServeCluster)
    conditions: list[Stated] = []
    service_status: str = ""
    observed_generation: int = 0
    last_update_time: Time | None = None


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
    kind: ClassVar = "RayService"
    ended: ClassVar = None
    is_elsewhere: ClassVar = False
    has_succeeded: ClassVar = False
    selected: ClassVar = ""
    metadata: Metadata
    copies: frozenset[str] = frozenset()
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    @property
    def groups(self) -> dict[str, Sizes]:
        return {g.group_name: g for g in self.spec.ray_cluster_config.worker_group_specs}

    @property
    def parts(self) -> list[ServeCluster]:
        """In an upgrade, the new cluster's comes first."""
        both = (self.status.pending_service_status, self.status.active_service_status)
        return [part for part in both if part.ray_cluster_name or part.application_statuses]

    @property
    def clusters(self) -> list[str]:
        return [part.ray_cluster_name for part in self.parts if part.ray_cluster_name]

    def stands_for(self, cluster: str) -> bool:
        """In an upgrade its spec is the new cluster's, and the old one is left alone."""
        return self.clusters[:1] in ([], [cluster])

    @property
    def proxy_location(self) -> str:
        return found[1] if (found := PROXY_LOCATION.search(self.spec.serve_config_v2)) else ""

    @property
    def ready(self) -> Stated:
        return stated(self.status.conditions, "Ready")

    @property
    def changed(self) -> float:
        """When its status last did."""
        return seconds(self.status.last_update_time)

    @property
    def upgrading_since(self) -> float:
        return stated(self.status.conditions, "UpgradeInProgress").since or self.changed

    @property
    def is_ready(self) -> bool:
        """Before 1.3 it has no conditions. A cluster becomes the active one by serving."""
        active = self.status.active_service_status.ray_cluster_name
        return self.ready.holds if self.ready.status != "" else bool(active)

    @property
    def uses(self) -> str:
        return next(iter(self.clusters), "")

    @property
    def never_started(self) -> bool:
        """And never will."""
        return self.ready.reason == "InitializingTimeout"

    @property
    def is_seen(self) -> bool:
        return bool(self.status.conditions or self.status.service_status or self.parts)

    @property
    def is_suspended(self) -> bool:
        return self.spec.suspend

    @property
    def is_well(self) -> bool:
        """By its own word."""
        states = {app.status for part in self.parts for app in part.application_statuses.values()}
        is_current = self.status.observed_generation >= self.metadata.generation
        return self.is_ready and is_current and not self.clusters[1:] and states <= {"RUNNING"}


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
