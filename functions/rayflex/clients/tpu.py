"""The Cloud TPU API in one zone: JSON in and out, and one kind of error."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import urlencode

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import tpu_v2
from google.protobuf import json_format

from rayflex.clients.google import Google
from rayflex.clients.google_errors import (
    ONCE,
    GoogleError,
    cause_of,
    translated,
    unless_missing,
)
from rayflex.clients.google_messages import as_json, as_message, check_message
from rayflex.inputs.validate import Json
from rayflex.model.machines import Operation
from rayflex.model.status import Cause, Fault

API = "The TPU API"
# A lack of capacity, of quota and of patience share one code, so only the words tell them apart.
EXHAUSTED = 8
SHORTAGES = {
    r"per minute|rate limit": Cause.RATE_LIMITED,
    r"quota": Cause.QUOTA_EXCEEDED,
    r"capacity|reservation|stockout": Cause.STOCKOUT,
}
FULL_RESERVATION = "Insufficient reserved capacity"  # it also comes as a failed precondition


def fault_of(code: int, message: str, otherwise: Cause = Cause.LAUNCH_FAILED) -> Fault:
    is_short = code == EXHAUSTED or FULL_RESERVATION in message
    causes = (cause for words, cause in SHORTAGES.items() if re.search(words, message, re.I))
    return Fault(next(causes, otherwise) if is_short else otherwise, message[:400])


def check_node(node: Json, where: str) -> None:
    """Ray's launcher speaks v2alpha1."""
    from google.cloud import tpu_v2alpha1

    check_message(tpu_v2alpha1.Node, node, f"{where}: a TPU node")


@cache
def _client(google: Google) -> Any:
    options = {"api_endpoint": google.endpoint("tpu")}
    return tpu_v2.TpuClient(
        credentials=google.credentials, transport="rest", client_options=options
    )


class TpuZone:
    def __init__(self, google: Google, project: str, zone: str) -> None:
        self._google, self._parent = google, f"projects/{project}/locations/{zone}"

    @contextmanager
    def _using(self) -> Iterator[Any]:
        with translated(API):
            try:
                yield _client(self._google)
            except GoogleAPICallError as error:
                # The client puts the URL first, which names the resource whatever is missing.
                said, status = re.sub(r"^[A-Z]+ http\S+: ", "", error.message), int(error.code or 0)
                fault = fault_of(EXHAUSTED * (status == 429), f"{API}: {said}", cause_of(status))
                named = (
                    re.search(r"/locations/[\w-]+/(\w+/[\w-]+)", said) if status == 404 else None
                )
                raise GoogleError(fault, status, named[1] if named else "") from None

    def _list(self, method: str, field: str) -> list[Json]:
        found = list[Json]()
        with self._using() as client:
            for page in getattr(client, method)({"parent": self._parent}, **ONCE).pages:
                if page.unreachable:
                    raise GoogleError(Fault(Cause.UNREADABLE, f"{API} could not reach the zone"))
                found += map(as_json, getattr(page, field))
        return found

    def _get(self, method: str, path: str) -> Json | None:
        def get() -> Json:
            with self._using() as client:
                found = as_json(getattr(client, method)({"name": f"{self._parent}/{path}"}, **ONCE))
            if "name" not in found:
                raise GoogleError(Fault(Cause.UNREADABLE, "The answer was not the TPU API's"))
            return found

        return unless_missing(path, get)

    def _write(self, method: str, **request: Any) -> str:
        """The name of its operation, which is not waited for."""
        with self._using() as client:
            return str(getattr(client, method)(request, **ONCE).operation.name)

    def _create(self, method: str, kind: Any, path: str, request: Json, body: Json) -> str:
        """What the client has no field for, such as flex-start, only v2alpha1 takes."""
        try:
            resource = {method: as_message(kind, body)}
        except json_format.ParseError:
            at = f"v2alpha1/{self._parent}/{path}?{urlencode(request)}"
            with self._using():
                return str(self._google.send("tpu", at, body).get("name", ""))
        return self._write(f"create_{method}", parent=self._parent, **request, **resource)

    def nodes(self) -> list[Json]:
        """All of the zone's: the API has no filter."""
        return self._list("list_nodes", "nodes")

    def requests(self) -> list[Json]:
        return self._list("list_queued_resources", "queued_resources")

    def node(self, name: str) -> Json | None:
        return self._get("get_node", f"nodes/{name}")

    def request(self, name: str) -> Json | None:
        return self._get("get_queued_resource", f"queuedResources/{name}")

    def accelerator_type(self, name: str) -> Json | None:
        return self._get("get_accelerator_type", f"acceleratorTypes/{name}")

    def guest_attributes(self, name: str, key: str) -> list[str]:
        """Of those hosts that have set it."""
        request = {"name": f"{self._parent}/nodes/{name}", "query_path": key}
        with self._using() as client:
            hosts = client.get_guest_attributes(request, **ONCE).guest_attributes
        return [item.value for host in hosts for item in host.query_value.items]

    def operation(self, name: str) -> Operation:
        with self._using() as client:
            found = client.get_operation({"name": name}, **ONCE)
        fault = fault_of(found.error.code, found.error.message) if found.error.code else None
        return Operation(name, found.done, fault)

    def create_node(self, name: str, node: Json) -> str:
        return self._create("node", tpu_v2.Node, "nodes", {"node_id": name}, node)

    def create_request(self, name: str, body: Json, request_id: str) -> str:
        request = {"queued_resource_id": name, "request_id": request_id}
        kind = tpu_v2.QueuedResource
        return self._create("queued_resource", kind, "queuedResources", request, body)

    def delete_node(self, name: str) -> str:
        return self._write("delete_node", name=f"{self._parent}/nodes/{name}")

    def delete_request(self, name: str) -> str:
        """With its node."""
        path = f"{self._parent}/queuedResources/{name}"
        return self._write("delete_queued_resource", name=path, force=True)

    def stop_node(self, name: str) -> str:
        return self._write("stop_node", name=f"{self._parent}/nodes/{name}")

    def set_labels(self, name: str, labels: dict[str, str]) -> str:
        node = {"name": f"{self._parent}/nodes/{name}", "labels": labels}
        return self._write("update_node", node=node, update_mask={"paths": ["labels"]})
