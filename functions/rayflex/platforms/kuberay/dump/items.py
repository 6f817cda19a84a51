"""Saved Kubernetes objects, checked and read."""

from typing import Any

from rayflex.inputs.validate import Json
from rayflex.platforms.kuberay.analyzers.table import KINDS
from rayflex.platforms.kuberay.objects.kinds import KubeEvent, KubeNode, Metadata, Service, read
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS, read_owner, would_be_cluster
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.spec import ClusterStatus

SHAPES: dict[str, Any] = {"Pod": Pod, "Event": KubeEvent, "Node": KubeNode, "Service": Service}
SHAPES |= {kind.__name__: kind for kind in KINDS}


def read_object(kind: str, raw: Json, path: str) -> tuple[Metadata, object] | None:
    where = f"{path}: {'an' if kind == 'Event' else 'a'} {kind}"
    if kind in SHAPES:
        value = read(raw, SHAPES[kind], where)
        return value.metadata, value
    if kind in OWNED_SPECS:
        owner = read_owner(kind, raw, where)
        return owner.metadata, (would_be_cluster(owner, raw), owner)
    if kind not in ("RayCluster", "Namespace"):
        return None
    metadata = read(raw.get("metadata"), Metadata, f"{where}: metadata")
    if kind == "RayCluster":
        # Checked here, where its file's name is known. A spec that cannot be read is a finding.
        read(raw.get("status") or {}, ClusterStatus, f"{path}: RayCluster {metadata.name}: status")
        return metadata, (raw, None)
    return metadata, None
