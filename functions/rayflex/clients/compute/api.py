"""Compute's API in one zone: JSON in and out, and one kind of error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from rayflex.clients.compute import sdk
from rayflex.clients.compute.instances import CLUSTER_LABEL
from rayflex.clients.google import Google
from rayflex.clients.google_errors import ONCE, GoogleError, translated, unless_missing
from rayflex.clients.google_messages import as_json, as_message, check_message
from rayflex.inputs.validate import Json
from rayflex.model.enrolment import region_of
from rayflex.model.status import Cause, Fault
from rayflex.model.times import parse_time

# Disks and metadata, with its scripts, are most of an instance.
INSTANCE_FIELDS = (
    "id,name,zone,status,creationTimestamp,lastStartTimestamp,lastStopTimestamp,"
    "labels,labelFingerprint,networkInterfaces,scheduling,machineType,guestAccelerators,disks(type),"
    "reservationAffinity,resourceStatus(scheduling)"
)
OPERATION_FIELDS = (
    "name,status,error,insertTime,operationType,operationGroupId,clientOperationId,"
    "targetId,targetLink"
)
BRIEF_WAIT = 5.0


def check_properties(properties: Json, where: str) -> None:
    rest = {key: value for key, value in properties.items() if key != "params"}
    what = f"{where}: a bulk launch"
    check_message(sdk.message("InstanceProperties"), rest, what)
    check_message(sdk.message("InstanceParams"), properties.get("params", {}), what)


@cache
def _client(service: str, google: Google) -> Any:
    options = {"api_endpoint": google.endpoint("compute")}
    return sdk.client_class(service)(credentials=google.credentials, client_options=options)


@contextmanager
def _using(google: Google, service: str) -> Iterator[Any]:
    with translated():
        yield _client(service, google)


def _call(google: Google, service: str, method: str, request: Json) -> Json:
    with _using(google, service) as client:
        answer = as_json(getattr(client, method)(request, **ONCE))
    if "name" not in answer:  # every resource and operation has one
        raise GoogleError(Fault(Cause.UNREADABLE, "The answer was not Compute's"))
    return answer


def newest_image(google: Google, project: str, family: str) -> Json | None:
    request, path = {"project": project, "family": family}, f"family/{family}"
    return unless_missing(path, lambda: _call(google, "images", "get_from_family", request))


def _only(fields: str) -> list[tuple[str, str]]:
    return [("x-goog-fieldmask", f"nextPageToken,{fields}")]


def _of_cluster(cluster: str) -> Json:
    """`cluster` was held to a label's alphabet at enrolment, so it cannot alter the filter."""
    return {"filter": f'labels.{CLUSTER_LABEL} = "{cluster}"'}


class Zone:
    """Only the `*_unary` methods are used: the others wait, and on Google's own host."""

    def __init__(self, google: Google, project: str, zone: str) -> None:
        self._google, self._place = google, {"project": project, "zone": zone}

    def _call(self, service: str, method: str, **request: Any) -> Json:
        return _call(self._google, service, method, self._place | request)

    def _get(self, service: str, path: str, **request: Any) -> Json | None:
        return unless_missing(path, lambda: self._call(service, "get", **request))

    def instances(self, cluster: str) -> list[Json]:
        request, mask = self._place | _of_cluster(cluster), _only(f"items({INSTANCE_FIELDS})")
        with _using(self._google, "instances") as client:
            return [as_json(item) for item in client.list(request, metadata=mask, **ONCE)]

    def instances_nearby(self, cluster: str) -> list[Json]:
        """Those in the other zones of this one's region, less any zone that does not answer."""
        project, zone = self._place["project"], self._place["zone"]
        request = {"project": project} | _of_cluster(cluster)
        mask = _only(f"items.*.instances({INSTANCE_FIELDS})")
        with _using(self._google, "instances") as client:
            return [
                as_json(vm)
                for scope, found in client.aggregated_list(request, metadata=mask, **ONCE)
                if (there := scope.removeprefix("zones/")) != zone
                and region_of(there) == region_of(zone)
                for vm in found.instances
            ]

    def instance(self, name: str) -> Json | None:
        return self._get("instances", f"instances/{name}", instance=name)

    def guest_attribute(self, instance: str, key: str) -> str:
        """Raises GoogleError if the VM has not set it."""
        request = self._place | {"instance": instance, "variable_key": key}
        with _using(self._google, "instances") as client:
            return str(client.get_guest_attributes(request, **ONCE).variable_value)

    def serial_console(self, instance: str, most: int) -> str:
        """Its last bytes, which a negative start asks for."""
        request = self._place | {"instance": instance, "port": 1, "start": -most}
        with _using(self._google, "instances") as client:
            return str(client.get_serial_port_output(request, **ONCE).contents)

    def disk(self, name: str) -> Json | None:
        return self._get("disks", f"disks/{name}", disk=name)

    def machine_type(self, name: str) -> Json | None:
        return self._get("machine_types", f"machineTypes/{name}", machine_type=name)

    def accelerator_type(self, name: str) -> Json | None:
        return self._get("accelerator_types", f"acceleratorTypes/{name}", accelerator_type=name)

    def reservation(self, name: str) -> Json | None:
        return self._get("reservations", f"reservations/{name}", reservation=name)

    def operation(self, name: str) -> Json | None:
        return self._get("zone_operations", f"operations/{name}", operation=name)

    def wait_briefly(self, operation: str) -> Json:
        """Compute answers when it is done. Raises GoogleError if that takes more than a moment."""
        request, once = self._place | {"operation": operation}, ONCE | {"timeout": BRIEF_WAIT}
        with _using(self._google, "zone_operations") as client:
            return as_json(client.wait(request, **once))

    def operations(self, since: float) -> list[Json]:
        """Newest first, to the end of the page that reaches back that far.

        What a filter leaves out of a long list draws on a quota that cannot be raised.
        """
        request = self._place | {"order_by": "creationTimestamp desc"}
        found, mask = list[Json](), _only(f"items({OPERATION_FIELDS})")
        with _using(self._google, "zone_operations") as client:
            for page in client.list(request, metadata=mask, **ONCE).pages:
                found += map(as_json, page.items)
                if found and parse_time(found[-1]["insertTime"]) < since:
                    break
        return found

    def endpoints(self, group: str) -> list[Json]:
        request = self._place | {"network_endpoint_group": group}
        with _using(self._google, "network_endpoint_groups") as client:
            pages = client.list_network_endpoints(request, **ONCE)
            return [as_json(item.network_endpoint) for item in pages]

    def set_endpoints(self, group: str, endpoints: list[Json], *, attach: bool) -> Json:
        verb = "attach" if attach else "detach"
        shape = sdk.message(f"NetworkEndpointGroups{verb.title()}EndpointsRequest")
        body = as_message(shape, {"networkEndpoints": endpoints})
        key = f"network_endpoint_groups_{verb}_endpoints_request_resource"
        request = {"network_endpoint_group": group, key: body}
        return self._call("network_endpoint_groups", f"{verb}_network_endpoints_unary", **request)

    def bulk_insert(self, body: Json, request_id: str) -> Json:
        resource = as_message(sdk.message("BulkInsertInstanceResource"), body)
        request = {"bulk_insert_instance_resource_resource": resource, "request_id": request_id}
        return self._call("instances", "bulk_insert_unary", **request)

    def insert(self, body: Json, template: str, request_id: str) -> Json:
        request = {"instance_resource": as_message(sdk.message("Instance"), body)}
        request |= {"source_instance_template": template} if template else {}
        return self._call("instances", "insert_unary", request_id=request_id, **request)

    def delete(self, instance_id: str) -> Json:
        return self._call("instances", "delete_unary", instance=instance_id)

    def stop(self, instance_id: str) -> Json:
        """A VM with a local SSD must be told what to do with it."""
        return self._call("instances", "stop_unary", instance=instance_id, discard_local_ssd=True)

    def start(self, instance_id: str) -> Json:
        return self._call("instances", "start_unary", instance=instance_id)

    def simulate_maintenance(self, instance_id: str) -> Json:
        """This preempts a spot VM."""
        return self._call("instances", "simulate_maintenance_event_unary", instance=instance_id)

    def set_metadata(self, instance_id: str, items: dict[str, str], fingerprint: str) -> Json:
        """These items replace all that it has."""
        listed = [{"key": key, "value": value} for key, value in items.items()]
        body = {"items": listed, "fingerprint": fingerprint}
        request = {"instance": instance_id, "metadata_resource": body}
        return self._call("instances", "set_metadata_unary", **request)

    def set_labels(self, instance_id: str, labels: dict[str, str], fingerprint: str) -> Json:
        body = {"labels": labels, "label_fingerprint": fingerprint}
        request = {"instance": instance_id, "instances_set_labels_request_resource": body}
        return self._call("instances", "set_labels_unary", **request)


Zones = Callable[[str], Zone]  # by name
