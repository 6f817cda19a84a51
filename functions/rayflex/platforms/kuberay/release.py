"""Leaving a RayCluster as if Rayflex had never been there."""

from collections.abc import Callable, Mapping

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Mode
from rayflex.model.control import Released
from rayflex.model.ledger import Ledger
from rayflex.platforms.kuberay.actions.conditions import DEPLOYED, LOCAL, apply_conditions
from rayflex.platforms.kuberay.actions.route_label import POINTER
from rayflex.platforms.kuberay.api import (
    TRIES,
    Kubernetes,
    edit,
    patch_as_read,
    path,
)
from rayflex.platforms.kuberay.objects.annotations import CONDITIONS, PREFIX
from rayflex.platforms.kuberay.objects.kinds import ROUTE_LABEL
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.owners import owner_path
from rayflex.rules import wording


def _pointer(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def _edit(
    api: Kubernetes, at: str, uid: str, edits_for: Callable[[Json], list[Json]]
) -> list[Json]:
    """Until nothing is left to do: an edit leaves a record of its writer, which goes in turn."""

    def if_same(raw: Json | None) -> list[Json]:
        return edits_for(raw) if raw and raw["metadata"]["uid"] == uid else []

    made: list[Json] = []
    for _ in range(TRIES):
        if not (edits := patch_as_read(api, at, if_same)):
            break
        made += edits
    return made


def _unmanaged(raw: Json) -> list[Json]:
    """The API server's record of who wrote what. A list of one empty entry clears it."""
    entries = raw["metadata"].get("managedFields", [])
    others = [entry for entry in entries if entry.get("manager") not in (DEPLOYED, LOCAL)]
    return [edit("replace", "/metadata/managedFields", others or [{}])] if others != entries else []


def release(api: Kubernetes, ray: RayCluster, pods: Mapping[str, Pod], ledger: Ledger) -> Released:
    namespace, name, uid = ray.metadata.namespace, ray.metadata.name, ray.metadata.uid
    at, done, remains = path("rayclusters", namespace, name), [], []

    def pod_edits(raw: Json) -> list[Json]:
        is_ours = _unmanaged(raw) and raw["metadata"].get("labels", {}).get(ROUTE_LABEL) == "false"
        return [edit("add", POINTER, "true")] if is_ours else _unmanaged(raw)

    labelled = [pod for pod in pods.values() if pod.metadata.label(ROUTE_LABEL)]
    for pod in labelled:
        made = _edit(api, path("pods", namespace, pod.metadata.name), pod.id, pod_edits)
        if any(each["op"] == "add" for each in made):
            done.append(f"Put {pod.metadata.name} back in the route.")
    if labelled:
        remains.append(f"The label {ROUTE_LABEL} of your templates, and its Service. They work on.")

    if any(condition.type.startswith(PREFIX) for condition in ray.status.conditions):
        for manager in (DEPLOYED, LOCAL):
            apply_conditions(api, ray, None, manager)
        done.append("Removed its conditions.")

    # Otherwise the names are a user's, or those of Ray's autoscaler, which clears them itself.
    is_managed = ray.cluster.mode is Mode.MANAGE
    has_scaled = not ray.cluster.scales_itself and (ledger.to_delete or is_managed)

    def cluster_edits(raw: Json) -> list[Json]:
        ours = (key for key in raw["metadata"].get("annotations", {}) if key.startswith(PREFIX))
        edits = [{"op": "remove", "path": f"/metadata/annotations/{_pointer(k)}"} for k in ours]
        for n, group in enumerate(raw["spec"].get("workerGroupSpecs") or []):
            named = (group.get("scaleStrategy") or {}).get("workersToDelete")
            if named is not None and has_scaled:
                place = f"/spec/workerGroupSpecs/{n}/scaleStrategy"
                waiting = [pod for pod in named if pod in pods]
                if not waiting:
                    edits.append({"op": "remove", "path": place})
                elif waiting != named:
                    edits.append(edit("add", f"{place}/workersToDelete", waiting))
        return edits or _unmanaged(raw)

    paths = " ".join(each["path"] for each in _edit(api, at, uid, cluster_edits))
    for key, value in sorted(ray.metadata.annotations.items()):
        if key.startswith(PREFIX) and key != CONDITIONS:
            done.append(f"Removed the annotation {key}: {value}")
    if "/scaleStrategy" in paths:
        done.append("Cleared workersToDelete of pods that are gone.")
    if waiting := ray.to_delete & pods.keys():
        remains.append(f"In workersToDelete, until their pods go: {wording.some(waiting)}.")
    if ray.service and ray.service.copies:
        gone = {"metadata": {"annotations": dict.fromkeys(ray.service.copies)}}
        api.call("PATCH", owner_path(ray.metadata), gone, kind="merge-patch+json")
        done.append(f"Removed their copies from {ray.cluster.owner}.")
    if ray.cluster.owner:
        remains.append(f"Any annotations of Rayflex's that you set on {ray.cluster.owner}.")
    remains.append("Each group's replicas, as they are now; and past Events, which expire.")
    way_back = f"For the steps back to Ray's autoscaler: rayflex handover {ray.cluster.key} --back"
    return Released(tuple(done), tuple(remains), way_back)
