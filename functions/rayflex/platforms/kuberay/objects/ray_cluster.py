"""A RayCluster, as a cluster."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Annotated, Any

from msgspec import Meta, to_builtins
from msgspec.structs import replace

from rayflex.inputs.prices import with_prices
from rayflex.inputs.validate import Json, shaped
from rayflex.model.cluster import GCS_PORT, Cluster, Group, Mode, Operator, Policy
from rayflex.model.errors import BadInput
from rayflex.model.status import Cause, Condition, ConditionType, Finding, Severity, Status, Unknown
from rayflex.platforms.kuberay.objects import annotations
from rayflex.platforms.kuberay.objects.annotations import CONDITIONS, MAX_REPLICAS, PREFIX, PRICES
from rayflex.platforms.kuberay.objects.fault_tolerance import RedisSources, read_fault_tolerance
from rayflex.platforms.kuberay.objects.group_resources import (
    detected_resources,
    group_labels,
    group_resources,
)
from rayflex.platforms.kuberay.objects.head_settings import HeadSettings
from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    ROLE_LABEL,
    Metadata,
    Stated,
    is_spot,
    read,
    stated,
)
from rayflex.platforms.kuberay.objects.owner import Owner
from rayflex.platforms.kuberay.objects.ray_service import RayService, disagreements
from rayflex.platforms.kuberay.objects.secret_values import hiding
from rayflex.platforms.kuberay.objects.spec import ClusterSpec, ClusterStatus, GroupSpec
from rayflex.platforms.kuberay.objects.unsupported import advice, obstacles, remedies

UNREADABLE_SPEC = Unknown("its spec cannot be read.", Cause.MISCONFIGURED, "Correct the spec.")
WHAT_A_POD_IS = ("template", "rayStartParams", "resources", "labels")
Count = Annotated[int, Meta(ge=0)]


@dataclass(frozen=True)
class RayCluster:
    cluster: Cluster
    metadata: Metadata
    status: ClusterStatus
    spec: ClusterSpec | None  # None if it is malformed; a note of the cluster's says how
    head: HeadSettings
    redis: RedisSources
    service: RayService | None  # the one that may overwrite it
    owner: Owner | None  # while that has a use for it
    hide: Callable[[str], str]  # masks the secrets that its spec has written out

    @cached_property
    def groups(self) -> dict[str, GroupSpec]:
        return {g.group_name: g for g in self.spec.worker_group_specs} if self.spec else {}

    @property
    def head_selector(self) -> str:
        return f"{CLUSTER_LABEL}={self.cluster.name},{ROLE_LABEL}=head"

    @property
    def provisioned(self) -> float:
        """When all of its pods were first ready; 0 if that is not known."""
        condition = stated(self.status.conditions, "RayClusterProvisioned")
        return condition.since if condition.holds else 0

    @cached_property
    def to_delete(self) -> set[str]:
        return {n for group in self.groups.values() for n in group.scale_strategy.workers_to_delete}


def read_ray_cluster(
    raw: dict[str, Any],
    key: str,
    ancestors: Sequence[Metadata] = (),
    unread: str = "",
    parent: Owner | None = None,
    is_made: bool = True,
) -> RayCluster:
    """A spec or an annotation that cannot be used gives a note, and the mode `observe`.

    `unread` says why an ancestor is missing. Unless it `is_made`, it stands for its parent.
    """
    metadata = read(raw.get("metadata"), Metadata, "the RayCluster: metadata")
    name, owner = metadata.name or metadata.generate_name, metadata.owner
    lineage = [*reversed(ancestors), metadata]
    if parent and is_made and name not in (parent.clusters or [name]):
        parent = None
    service = parent if isinstance(parent, RayService) and parent.stands_for(name) else None
    status = read(raw.get("status") or {}, ClusterStatus, f"RayCluster {name}: status")
    spec, groups, port, notes = None, tuple[Group, ...](), GCS_PORT, []
    mode, policy = Mode.OBSERVE, Policy()
    head, storage, redis = HeadSettings(), None, RedisSources()
    try:
        checked = read(raw.get("spec"), ClusterSpec, f"RayCluster {name}: spec")
        groups = tuple(_groups(checked, raw["spec"], f"RayCluster {name}"))
        head = HeadSettings.of(raw["spec"]["headGroupSpec"], f"RayCluster {name}: the head")
        if isinstance(written := head.parameter("port"), str):
            port = shaped(written, int, f"RayCluster {name}: the head's port")
        storage, redis = read_fault_tolerance(metadata, checked, head)
        spec = checked
        names = [group.name for group in groups]
        for message in annotations.unknown_groups(metadata, names):
            if not owner:  # otherwise it may be a copy, from before the group was renamed
                raise BadInput(message)
            remedy = f"Correct it here, and on {owner.kind} {owner.name}."
            notes.append(Finding(Cause.MISCONFIGURED, Severity.WARNING, name, message, remedy))
        prices = annotations.per_group(lineage, PRICES, names)
        groups = with_prices(groups, prices, f"The annotation {PRICES}")
        groups = tuple(_within_maximums(groups, lineage, service))
        mode, policy = annotations.mode_and_policy(lineage, spec)
    except BadInput as error:
        remedy = "Correct it. Until then, Rayflex only observes."
        notes.append(Finding(Cause.MISCONFIGURED, Severity.ERROR, name, str(error), remedy))
    if spec and mode is Mode.MANAGE and not spec.enable_in_tree_autoscaling:
        notes += advice(metadata, spec)
        notes += disagreements(service, metadata, spec) if service else ()
    cluster = Cluster(
        key,
        name,
        groups,
        max_workers=None,
        mode=mode,
        policy=policy,
        gcs_port=port,
        revision=metadata.uid,
        obstacles=tuple(obstacles(metadata, spec, ancestors, unread, is_made)) if spec else (),
        scales_itself=bool(spec and spec.enable_in_tree_autoscaling),
        operator=replace(
            _operator(metadata, spec, status, notes),
            has_ended=parent is not None and parent.ended is not None,
            is_owner=not is_made,
        ),
        owner=f"{owner.kind} {owner.name}" if owner else "",
        storage=storage,
    )
    specs = [raw.get("spec"), to_builtins(parent.spec) if parent else None]
    hider = cache(partial(hiding, specs, only_named=True))
    return RayCluster(
        cluster, metadata, status, spec, head, redis, service, parent, lambda text: hider()(text)
    )


def _operator(
    metadata: Metadata, spec: ClusterSpec | None, status: ClusterStatus, notes: Sequence[Finding]
) -> Operator:
    ours, suspend = tuple(_stated(metadata, status)), spec.suspend if spec else None
    theirs = [condition for condition in status.conditions if not condition.type.startswith(PREFIX)]
    is_ready = any((c.type, c.status) == (ConditionType.CLUSTER_READY, Status.TRUE) for c in ours)
    is_held = any(stated(theirs, f"RayClusterSuspend{end}").holds for end in ("ed", "ing"))
    # Once it has said so in a condition, only an explicit false resumes a cluster.
    suspended = is_held if suspend is None else suspend
    resuming = not suspended and (is_held or status.state == "suspended")
    changed = max((condition.since for condition in theirs), default=None)
    return Operator(
        uid=metadata.uid,
        created=metadata.created or None,
        changed=None if resuming and is_held else changed,
        suspended=suspended,
        deleted=metadata.deletion_timestamp is not None,
        says_ready=status.state == "ready",
        was_ready=is_ready or (not ours and stated(theirs, "RayClusterProvisioned").holds),
        stated=ours,
        notes=tuple(notes),
        resuming=resuming,
        remedies=remedies(metadata, spec, status) if spec else {},
        awaits_deletions=bool(theirs) or status.last_update_time is None,  # both came with 1.3
    )


def _groups(spec: ClusterSpec, raw: Json, where: str) -> Iterator[Group]:
    names = [group.group_name for group in spec.worker_group_specs]
    as_written = raw.get("workerGroupSpecs") or ()
    for group, written in zip(spec.worker_group_specs, as_written, strict=True):
        name, hosts = group.group_name, group.hosts
        here = f"{where}: group {name}"
        if not name or names.count(name) > 1:
            raise BadInput(f"{where}: each worker group needs a groupName of its own.")
        if not 0 <= group.min_replicas <= group.max_replicas:
            raise BadInput(f"{here}: minReplicas must lie between 0 and maxReplicas.")
        resources = group_resources(group, here)
        selector = group.template.spec.node_selector
        template = json.dumps([written.get(key) for key in WHAT_A_POD_IS])
        yield Group(
            name,
            resources,
            min=group.clamped(0) * hosts,
            max=group.clamped(group.max_replicas) * hosts,
            labels=group_labels(group, HeadSettings.of(written, here), resources),
            idle_timeout=group.idle_timeout_seconds,
            hosts=hosts,
            wanted=group.clamped(group.replicas) * hosts,
            detected=detected_resources(group),
            zone=str(selector.get("topology.kubernetes.io/zone", "")),
            spot=is_spot(selector),
            revision=hashlib.sha256(template.encode()).hexdigest()[:4],
        )


def _within_maximums(
    groups: Sequence[Group], lineage: Sequence[Metadata], service: RayService | None
) -> Iterator[Group]:
    """Under a lower `maxReplicas` the operator deletes any pods. To these, Rayflex drains first."""
    written = annotations.per_group(lineage, MAX_REPLICAS, [group.name for group in groups])
    for group in groups:
        most = [group.max // group.hosts]
        if group.name in written:
            where = f"The annotation {MAX_REPLICAS}: {group.name}"
            most.append(shaped(written[group.name], Count, where))
        if service and group.name in service.groups:
            most.append(service.groups[group.name].max_replicas)
        yield replace(group, max=max(group.min, min(most) * group.hosts))


def _stated(metadata: Metadata, status: ClusterStatus) -> Iterator[Condition]:
    found = [each for each in status.conditions if each.type.startswith(PREFIX)]
    if not found:
        with suppress(ValueError, BadInput):  # if it was spoilt, it is simply written again
            found = read(json.loads(str(metadata.annotations.get(CONDITIONS))), list[Stated], "")
    for each in found:
        with suppress(ValueError):  # one that a later release wrote
            kind, holds = ConditionType(each.type.removeprefix(PREFIX)), Status(str(each.status))
            yield Condition(kind, holds, each.reason, each.message, each.since)
