"""Rayflex's conditions on a RayCluster, beside the operator's; and an Event for each transition."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace as with_fields
from functools import partial

from msgspec.structs import replace

from rayflex.inputs.validate import Json
from rayflex.model.actions import DONE, SKIPPED, Outcome, Result
from rayflex.model.status import Condition, Status
from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import TRIES, Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.annotations import CONDITIONS, PREFIX
from rayflex.platforms.kuberay.objects.kinds import Write
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster

# As field managers. By the first, a local installation knows to leave a cluster alone.
DEPLOYED, LOCAL = "rayflex-deployed", "rayflex"
KIND = {"apiVersion": "ray.io/v1", "kind": "RayCluster"}


def _whole_seconds(time: float) -> str:
    return format_time(int(time)).replace(".000", "")


def as_seen_by(ray: RayCluster, manager: str) -> RayCluster:
    """A deployed installation writes its conditions once even if they are there, as its mark."""
    is_marked, operator = any(w.manager == DEPLOYED for w in _writers(ray)), ray.cluster.resource
    if is_marked == (manager == DEPLOYED):
        return ray
    seen = replace(operator, served_elsewhere=True) if is_marked else replace(operator, stated=())
    return with_fields(ray, cluster=replace(ray.cluster, operator=seen))


def write_conditions(
    api: Kubernetes, ray: RayCluster, conditions: Sequence[Condition], now: float, manager: str
) -> Outcome:
    entries = [
        {
            "type": PREFIX + c.type,
            "status": c.status.value,
            "reason": c.reason,
            "message": c.message,
            "lastTransitionTime": _whole_seconds(c.since),
        }
        for c in conditions
    ]
    try:
        outcome = apply_conditions(api, ray, entries, manager)
        if manager == DEPLOYED and Write(LOCAL, "status") in _writers(ray):
            apply_conditions(api, ray, None, LOCAL)  # or it would keep those that we drop
    except KubernetesError as error:
        outcome = error.outcome
    if outcome.result in (Result.DONE, Result.FAILED):
        before = {(c.type, c.status, c.reason) for c in ray.cluster.resource.stated}
        for c in conditions:
            if (c.type, c.status, c.reason) not in before:
                with suppress(KubernetesError):  # 409 if an earlier round made this very Event
                    api.call("POST", path("events", ray.metadata.namespace), _event(ray, c, now))
    return outcome


def _writers(ray: RayCluster) -> list[Write]:
    return [Write(write.manager, write.subresource) for write in ray.metadata.managed_fields]


def apply_conditions(
    api: Kubernetes, ray: RayCluster, entries: list[Json] | None, manager: str
) -> Outcome:
    """Server-side apply owns only our entries. It ignores a wrong uid, so it names a version."""
    namespace, name, uid = ray.metadata.namespace, ray.metadata.name, ray.metadata.uid
    at, version = path("rayclusters", namespace, name), ray.metadata.resource_version
    status = {"status": {"conditions": entries}} if entries else {}
    patch = partial(api.call, "PATCH", fieldManager=manager)
    for tries_left in reversed(range(TRIES)):
        metadata = {"name": name, "namespace": namespace, "resourceVersion": version}
        body = KIND | {"metadata": metadata} | status
        try:
            patch(f"{at}/status", body, kind="apply-patch+yaml", force="true")
            break
        except KubernetesError as error:
            if "field not declared in schema" in str(error):  # KubeRay before 1.2
                annotated = {"uid": uid, "annotations": {CONDITIONS: json.dumps(entries)}}
                patch(at, {"metadata": annotated}, kind="merge-patch+json")
                break
            if error.status != 409 or not tries_left:
                raise
        current = api.get(at)
        if current is None or current["metadata"]["uid"] != uid:
            return SKIPPED
        version = current["metadata"]["resourceVersion"]
    return DONE


def _event(ray: RayCluster, condition: Condition, now: float) -> Json:
    metadata, c = ray.metadata, condition
    identity = f"{metadata.uid}/{c.type}/{c.status}/{c.reason}/{int(c.since)}"
    about = {"name": metadata.name, "namespace": metadata.namespace, "uid": metadata.uid}
    is_normal = c.status is not Status.FALSE or c.reason in ("Starting", "Suspended")
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return {
        "metadata": {"name": f"{metadata.name}.{digest}"},
        "involvedObject": KIND | about,
        "type": "Normal" if is_normal else "Warning",
        "reason": c.reason,
        "message": f"{c.type} is {c.status}. {c.message}"[:1024],
        "source": {"component": "rayflex"},
        "firstTimestamp": _whole_seconds(now),
        "lastTimestamp": _whole_seconds(now),
        "count": 1,
    }
