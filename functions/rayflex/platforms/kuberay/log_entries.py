"""GKE's log entries: audit entries, exported Events, and the cluster autoscaler's decisions."""

import re
from collections.abc import Iterator
from typing import Any

from rayflex.inputs.validate import Json, moment, shaped
from rayflex.model.errors import BadInput
from rayflex.model.signals import Kind, Signal
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL

METHOD = re.compile(r"io\.(?:k8s\.core|ray)\.v\w+\.(pods|nodes|rayclusters)\.([\w.]+)")
RESOURCE = re.compile(r"[\w.]+/v\w+(?:/namespaces/([^/]+))?/\w+(?:/([^/]+))?(?:/\w+)?")
WRITES = ("create", "update", "patch", "delete")
CHANGED = {
    "pods": Kind.POD_CHANGED,
    "nodes": Kind.NODE_CHANGED,
    "rayclusters": Kind.CLUSTER_CHANGED,
}
AUDITED = {
    ("pods", "create"): Kind.POD_CREATED,
    ("pods", "delete"): Kind.POD_DELETED,
    ("nodes", "delete"): Kind.NODE_DELETED,
}
PENDING = ("FailedScheduling", "NotTriggerScaleUp", "FailedScaleUp")
Found = tuple[Kind, str, str, str]  # a kind, a namespace, a subject, and its RayCluster if known


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object, *keys: str) -> str:
    found = _at(value, *keys)
    return found if isinstance(found, str) else ""


def gke_signals(entry: Json) -> Iterator[Signal]:
    if not _text(entry, "resource", "type").startswith("k8s_"):
        return
    place = (
        _text(entry, "resource", "labels", k) for k in ("project_id", "location", "cluster_name")
    )
    context, payload = "_".join(("gke", *place)), entry.get("jsonPayload")
    found = (*_audited(entry.get("protoPayload")), *_event(payload), *_autoscaler(payload))
    for kind, namespace, subject, cluster in dict.fromkeys(found):
        stamp = _text(entry, "timestamp")
        time = moment(stamp, "the log entry's timestamp") if stamp else None
        id = _text(entry, "insertId")
        yield Signal(
            kind, subject, id, time, context=context, namespace=namespace, ray_cluster=cluster
        )


def _audited(audit: object) -> Iterator[Found]:
    method = METHOD.fullmatch(_text(audit, "methodName"))
    if not method or not method[2].endswith(WRITES) or _at(audit, "status", "code"):
        return
    if method[1] == "pods" and method[2].startswith(("exec", "attach", "portforward", "proxy")):
        return
    if not (path := RESOURCE.fullmatch(_text(audit, "resourceName"))):
        raise BadInput("the log entry: protoPayload.resourceName does not name an object")
    metadata = _at(audit, "response", "metadata")
    name, cluster = _text(metadata, "name") or path[2], _text(metadata, "labels", CLUSTER_LABEL)
    is_others = _text(audit, "response", "kind") == "Pod" and not cluster
    if name and not is_others:
        kind = AUDITED.get((method[1], method[2]), CHANGED[method[1]])
        yield kind, path[1] or "", name, name if method[1] == "rayclusters" else cluster


def _event(event: object) -> Iterator[Found]:
    about = _at(event, "involvedObject")
    resource, name = _text(about, "kind").lower() + "s", _text(about, "name")
    # Rayflex's own Events are no news to it.
    if resource not in CHANGED or _text(event, "source", "component") == "rayflex":
        return
    if not name:
        raise BadInput("the log entry: jsonPayload.involvedObject has no name")
    pending = resource == "pods" and _text(event, "reason") in PENDING
    cluster = name if resource == "rayclusters" else ""
    yield (
        Kind.POD_PENDING if pending else CHANGED[resource],
        _text(about, "namespace"),
        name,
        cluster,
    )


def _autoscaler(payload: object) -> Iterator[Found]:
    where = "the cluster autoscaler's entry"
    unhandled = _at(payload, "noDecisionStatus", "noScaleUp", "unhandledPodGroups") or []
    pods = [_at(group, "podGroup", "samplePod") for group in shaped(unhandled, list[Json], where)]
    pods += shaped(_at(payload, "decision", "scaleUp", "triggeringPods") or [], list[Json], where)
    for pod in pods:
        if _text(pod, "controller", "kind") == "RayCluster":
            cluster = _text(pod, "controller", "name")
            yield Kind.POD_PENDING, _text(pod, "namespace"), _text(pod, "name"), cluster
