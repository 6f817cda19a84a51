"""A RayCluster's owner and namespace: what it inherits, and what its RayService must be told."""

from collections import Counter
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Mode
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, edit, path
from rayflex.platforms.kuberay.objects.annotations import SETTINGS
from rayflex.platforms.kuberay.objects.kinds import Metadata, read
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS, Owner, read_owner
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.objects.ray_service import RayService


def owner_path(metadata: Metadata) -> str:
    owner = metadata.owner
    return path(f"{owner.kind.lower()}s", metadata.namespace, owner.name) if owner else ""


def ancestors(api: Kubernetes, raw: Json) -> tuple[list[Metadata], str, Owner | None]:
    """The nearest first; the refusal that ended the list, if one did; and its owner."""
    metadata = read(raw.get("metadata"), Metadata, "the RayCluster: metadata")
    found, owner = list[Metadata](), None
    for place in filter(None, [owner_path(metadata), path("namespaces", name=metadata.namespace)]):
        try:
            ancestor = api.get(place)
        except KubernetesError as error:
            if error.status != 403:
                raise
            return found, str(error), owner
        if ancestor and (kind := ancestor.get("kind")) in OWNED_SPECS:
            owner = read_owner(kind, ancestor, f"its {kind}")
            copies = owner.copies if isinstance(owner, RayService) else ()
            own = {k: v for k, v in owner.metadata.annotations.items() if k not in copies}
            found.append(replace(owner.metadata, annotations=own))
        elif ancestor:
            found.append(read(ancestor["metadata"], Metadata, "its Namespace: metadata"))
    return found, "", owner


def owners_counts(
    ray: RayCluster, pods: Collection[str], growth: Mapping[str, int]
) -> Counter[str]:
    """By group, how far its RayService's `replicas` must move, for an overwrite to cost no pod.

    An overwrite also empties `workersToDelete`, so a named pod counts for as long as it is there.
    """
    moves = Counter[str]()
    if ray.service is None or ray.cluster.mode is not Mode.MANAGE:
        return moves
    for name, theirs in ray.service.groups.items():
        if (own := ray.groups.get(name)) and not own.suspend:
            named = sum(pod in pods for pod in own.scale_strategy.workers_to_delete)
            count = own.clamped(own.replicas) + growth.get(name, 0) - (-named // own.hosts)
            count = min(count, theirs.max_replicas)
            if max(count, theirs.min_replicas) != max(theirs.replicas, theirs.min_replicas):
                moves[name] = count - theirs.replicas
    return moves


def stale_copies(ray: RayCluster) -> set[str]:
    if ray.service is None:
        return set()
    theirs, own = ray.service.metadata.annotations, ray.metadata.annotations
    return {key for key in ray.service.copies if own.get(key) != theirs[key]}


def owners_patch(ray: RayCluster, moves: Mapping[str, int]) -> list[Json]:
    """The counts, and the settings that only the cluster has. Neither starts an upgrade."""
    if (service := ray.service) is None:
        return []
    at = "/spec/rayClusterConfig/workerGroupSpecs"
    edits = [
        edit("add", f"{at}/{index}/replicas", group.replicas + moves[name])
        for index, (name, group) in enumerate(service.groups.items())
        if name in moves
    ]
    theirs, own = service.metadata.annotations, ray.metadata.annotations
    lacking = (own.keys() & SETTINGS) - theirs.keys() if ray.cluster.mode is Mode.MANAGE else set()
    guard = edit("test", "/metadata/generation", service.metadata.generation)
    # A user may set these at any moment, with no new generation.
    if changed := stale_copies(ray) | lacking:
        guard = edit("test", "/metadata/resourceVersion", service.metadata.resource_version)
        after = {k: v for k, v in theirs.items() if k not in changed}
        after |= {k: v for k, v in own.items() if k in changed}
        edits.append(edit("add", "/metadata/annotations", after))
    return [edit("test", "/metadata/uid", service.metadata.uid), guard, *edits] if edits else []
