"""A RayJob or a RayService, and the cluster that it would make."""

from msgspec.structs import replace

from rayflex.inputs.validate import Json
from rayflex.platforms.kuberay.objects.kinds import read
from rayflex.platforms.kuberay.objects.ray_job import RayJob
from rayflex.platforms.kuberay.objects.ray_service import RayService, copied_annotations

Owner = RayJob | RayService
# Where an owner keeps the spec of the cluster that it makes.
OWNED_SPECS = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}
BARE_GROUP: Json = {"template": {"spec": {"containers": [{}]}}}


def read_owner(kind: str, raw: Json, where: str) -> Owner:
    if kind == RayJob.kind:
        return read(raw, RayJob, where)
    service = read(raw, RayService, where)
    return replace(service, copies=copied_annotations(raw["metadata"]))


def would_be_cluster(owner: Owner, raw: Json) -> Json:
    metadata = owner.metadata
    spec = (raw.get("spec") or {}).get(OWNED_SPECS[owner.kind]) or {"headGroupSpec": BARE_GROUP}
    reference = {"kind": owner.kind, "name": metadata.name or metadata.generate_name}
    references = [reference | {"uid": metadata.uid}]
    return {"metadata": raw["metadata"] | {"ownerReferences": references}, "spec": spec}
