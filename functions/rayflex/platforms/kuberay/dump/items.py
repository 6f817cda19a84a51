"""Saved Kubernetes objects, checked and read."""

from typing import Any

from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.analyzers.ray_job import why_no_cluster
from rayflex.platforms.kuberay.analyzers.table import KINDS
from rayflex.platforms.kuberay.objects.kinds import KubeEvent, KubeNode, Metadata, Service, read
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import OWNED_SPECS, RayCluster, read_ray_cluster

SHAPES: dict[str, Any] = {"Pod": Pod, "Event": KubeEvent, "Node": KubeNode, "Service": Service}
SHAPES |= {kind.__name__: kind for kind in KINDS}


def read_object(kind: str, raw: Json, path: str) -> tuple[Metadata, object] | None:
    where = f"{path}: {'an' if kind == 'Event' else 'a'} {kind}"
    if kind in SHAPES:
        value = read(raw, SHAPES[kind], where)
        return value.metadata, value
    is_owner = kind in OWNED_SPECS and isinstance(raw.get("spec"), dict)
    if not is_owner and kind not in ("RayCluster", "Namespace"):
        return None
    metadata = read(raw.get("metadata"), Metadata, f"{where}: metadata")
    if kind == "RayCluster":
        ray_cluster_in(raw, path)  # so that its faults are told with its file's name
        return metadata, (raw, None)
    if not is_owner or not (spec := raw["spec"].get(OWNED_SPECS[kind])):
        return metadata, None
    owner = {"kind": kind, "name": metadata.name or metadata.generate_name, "uid": metadata.uid}
    cluster = {"metadata": raw["metadata"] | {"ownerReferences": [owner]}, "spec": spec}
    return metadata, (cluster, why_no_cluster(kind, raw, path))


def ray_cluster_in(raw: Json, path: str) -> RayCluster:
    try:
        return read_ray_cluster(raw, f"namespace {raw['metadata'].get('namespace', 'default')}")
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
