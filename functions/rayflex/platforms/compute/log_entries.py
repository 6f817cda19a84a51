"""The audit log entries of Compute Engine, and of the TPU API."""

import re

from msgspec import Struct, field

from rayflex.inputs.validate import Json, moment, shaped
from rayflex.model.errors import BadInput
from rayflex.model.signals import Kind, Signal

KINDS = {
    "preempted": Kind.INSTANCE_PREEMPTED,
    "hostError": Kind.INSTANCE_LOST,
    "terminateOnHostMaintenance": Kind.INSTANCE_LOST,
    "guestTerminate": Kind.INSTANCE_STOPPED,
    "stop": Kind.INSTANCE_STOPPED,
    "deferredStop": Kind.INSTANCE_STOPPED,  # this and the next: its time limit was reached
    "deferredDelete": Kind.INSTANCE_DELETED,
    "bulkInsert": Kind.INSTANCE_CREATED,
    "insert": Kind.INSTANCE_CREATED,
    "delete": Kind.INSTANCE_DELETED,
}
CALLS = ("insert", "bulkInsert", "delete", "stop")  # the others tell what has befallen a VM
METHOD = re.compile(r"(?:\w+\.)?compute\.instances\.(\w+)")
RESOURCE = re.compile(r"projects/([^/]+)/zones/([^/]+)/instances/([^/]+)")
TPU_KINDS = {
    "terminate": Kind.INSTANCE_LOST,  # a preemption too: its reason is often UNKNOWN
    "restart": Kind.INSTANCE_CREATED,
    "CreateNode": Kind.INSTANCE_CREATED,
    "CreateQueuedResource": Kind.INSTANCE_CREATED,
    "StopNode": Kind.INSTANCE_STOPPED,
    "DeleteNode": Kind.INSTANCE_DELETED,
    "DeleteQueuedResource": Kind.INSTANCE_DELETED,
}
TPU_METHOD = re.compile(r"(?:tpu\.nodes|google\.cloud\.tpu\.v2\w*\.Tpu)\.(\w+)")
TPU_RESOURCE = re.compile(r"projects/([^/]+)/locations/([^/]+)/(?:nodes|queuedResources)/([^/]+)")


class _Status(Struct):
    code: int = 0


class _Audit(Struct, rename="camel"):
    resource_name: str
    status: _Status | None = None


class _Resource(Struct):
    labels: dict[str, str | int] = {}


class _Operation(Struct):
    last: bool = False


class _Entry(Struct, rename="camel"):
    proto_payload: _Audit
    timestamp: str = ""
    insert_id: str = ""
    log_name: str = ""
    severity: str | int = ""
    resource: _Resource = field(default_factory=_Resource)
    operation: _Operation | None = None

    @property
    def has_failed(self) -> bool:
        status = self.proto_payload.status
        return self.severity == "ERROR" or bool(status and status.code)

    def kind_of_call(self, kind: Kind) -> Kind | None:
        """None if what was asked for has not happened, or not yet."""
        if self.has_failed:
            return Kind.INSTANCE_REFUSED if kind is Kind.INSTANCE_CREATED else None
        return None if self.operation and not self.operation.last else kind

    def signal(self, kind: Kind, path: re.Match[str], project: str, machine_id: str) -> Signal:
        return Signal(
            kind,
            subject=path[3],
            event_id=self.insert_id,
            time=moment(self.timestamp, "the log entry's timestamp") if self.timestamp else None,
            project=project,
            zone=path[2],
            machine_id=machine_id,
        )


def _method(raw: Json, pattern: re.Pattern[str]) -> str:
    audit = raw.get("protoPayload")
    found = pattern.fullmatch(str(audit.get("methodName"))) if isinstance(audit, dict) else None
    return found[1] if found else ""


def instance_signal(raw: Json) -> Signal | None:
    if (method := _method(raw, METHOD)) not in KINDS:
        return None
    entry = shaped(raw, _Entry, "the log entry")
    if not (path := RESOURCE.fullmatch(entry.proto_payload.resource_name)):
        if method == "bulkInsert":
            return None  # the request's own entry; each VM has another
        raise BadInput("the log entry: protoPayload.resourceName does not name a VM")
    kind = entry.kind_of_call(KINDS[method]) if method in CALLS else KINDS[method]
    labels = entry.resource.labels
    project = str(labels.get("project_id", path[1]))  # the path may hold its number instead
    return entry.signal(kind, path, project, str(labels.get("instance_id", ""))) if kind else None


def slice_signal(raw: Json) -> Signal | None:
    if (method := _method(raw, TPU_METHOD)) not in TPU_KINDS:
        return None
    entry = shaped(raw, _Entry, "the log entry")
    if not (path := TPU_RESOURCE.fullmatch(entry.proto_payload.resource_name)):
        return None  # a request that was turned down at once names only its zone
    kind = entry.kind_of_call(TPU_KINDS[method]) if method[0].isupper() else TPU_KINDS[method]
    logged_in = re.match(r"projects/([^/]+)/", entry.log_name)  # by its id, never its number
    # An entry has no id of a slice but its name.
    return entry.signal(kind, path, (logged_in or path)[1], path[3]) if kind else None
