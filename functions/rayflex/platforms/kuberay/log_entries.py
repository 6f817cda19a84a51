"""GKE's log entries: audit entries, exported Events, and the cluster autoscaler's decisions."""

import re
from collections.abc import Iterator

from msgspec import field
from msgspec.structs import replace

from rayflex.inputs.validate import Json, moment
from rayflex.model.errors import BadInput
from rayflex.model.signals import Kind, Signal
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL, Metadata, Part, Reference, read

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


class _Resource(Part):
    labels: dict[str, str] = {}


class _Entry(Part):
    resource: _Resource
    timestamp: str = ""
    insert_id: str = ""


class _Status(Part):
    code: int = 0


class _Object(Part):
    kind: str = ""
    metadata: Metadata = field(default_factory=Metadata)


class _Audit(Part):
    resource_name: str = ""
    status: _Status = field(default_factory=_Status)
    response: _Object = field(default_factory=_Object)


class _Event(Part):
    involved_object: Reference
    reason: str = ""
    source: dict[str, str] = {}


class _WaitingPod(Reference):
    controller: Reference = field(default_factory=Reference)


class _PodGroup(Part):
    sample_pod: _WaitingPod


class _Unhandled(Part):
    pod_group: _PodGroup


class _Pods(Part):
    unhandled_pod_groups: list[_Unhandled] = []
    triggering_pods: list[_WaitingPod] = []


class _Decision(Part):
    scale_up: _Pods = field(default_factory=_Pods)
    no_scale_up: _Pods = field(default_factory=_Pods)


def gke_signals(raw: Json) -> Iterator[Signal]:
    match raw:
        case {"resource": {"type": str(type)}} if not type.startswith("k8s_"):
            return
        case {"resource": _, "protoPayload": {"methodName": str(method)} as audit}:
            found = _audited(method, audit)
        case {"resource": _, "jsonPayload": {"involvedObject": _} as event}:
            found = _event(read(event, _Event, "the log entry: jsonPayload"))
        case {"resource": _, "jsonPayload": {"decision": said} | {"noDecisionStatus": said}}:
            found = _autoscaler(read(said, _Decision, "the cluster autoscaler's entry"))
        case _:
            return
    for kind, namespace, subject, cluster in dict.fromkeys(found):
        entry = read(raw, _Entry, "the log entry")
        labels = entry.resource.labels
        place = (labels.get(key, "") for key in ("project_id", "location", "cluster_name"))
        time = moment(entry.timestamp, "the log entry's timestamp") if entry.timestamp else None
        signal, context = Signal(kind, subject, entry.insert_id, time), "_".join(("gke", *place))
        yield replace(signal, context=context, namespace=namespace, ray_cluster=cluster)


def _audited(name: str, raw: Json) -> Iterator[Found]:
    if not (method := METHOD.fullmatch(name)) or not method[2].endswith(WRITES):
        return
    resource, verb, audit = method[1], method[2], read(raw, _Audit, "the log entry: protoPayload")
    if audit.status.code or verb.startswith(("exec", "attach", "portforward", "proxy")):
        return
    if not (path := RESOURCE.fullmatch(audit.resource_name)):
        raise BadInput("the log entry: protoPayload.resourceName does not name an object")
    metadata = audit.response.metadata
    name, cluster = metadata.name or path[2], metadata.label(CLUSTER_LABEL)
    if name and (cluster or audit.response.kind != "Pod"):
        kind = AUDITED.get((resource, verb), CHANGED[resource])
        yield kind, path[1] or "", name, name if resource == "rayclusters" else cluster


def _event(event: _Event) -> Iterator[Found]:
    about, resource = event.involved_object, f"{event.involved_object.kind.lower()}s"
    # Rayflex's own Events are no news to it.
    if resource not in CHANGED or event.source.get("component") == "rayflex":
        return
    if not about.name:
        raise BadInput("the log entry: jsonPayload.involvedObject has no name")
    kind = Kind.POD_PENDING if resource == "pods" and event.reason in PENDING else CHANGED[resource]
    yield kind, about.namespace, about.name, about.name if resource == "rayclusters" else ""


def _autoscaler(said: _Decision) -> Iterator[Found]:
    unhandled = (each.pod_group.sample_pod for each in said.no_scale_up.unhandled_pod_groups)
    for pod in (*unhandled, *said.scale_up.triggering_pods):
        if pod.controller.kind == "RayCluster":
            yield Kind.POD_PENDING, pod.namespace, pod.name, pod.controller.name
