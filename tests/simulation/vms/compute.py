"""Compute's API and the TPU API in memory, over the same cloud as the stand-in's REST APIs."""

from rayflex.clients.google_errors import GoogleError, cause_of, refusal
from rayflex.clients.tpu import fault_of
from rayflex.model.enrolment import region_of
from rayflex.model.machines import Operation
from rayflex.model.status import Cause, Fault
from rayflex.sandbox.compute.machine_types import machine_type
from rayflex.sandbox.compute.vm import Refusal

UNREACHED = GoogleError(Fault(Cause.UNREADABLE, "Compute could not be reached"))
RATE_LIMITED = GoogleError(Fault(Cause.RATE_LIMITED, "Rate limit exceeded"), 403)


class MemoryZone:
    def __init__(self, cloud, project, zone):
        self._cloud, self._place = cloud, (project, zone)

    def _write(self, call):
        try:
            return dict(call())
        except Refusal as refused:
            raise refusal(refused.status, [(refused.reason, str(refused))]) from None

    def instances(self, cluster):
        return [
            vm.json()
            for vm in self._cloud.in_zone(*self._place)
            if vm.labels.get("ray-cluster-name") == cluster
        ]

    def instances_nearby(self, cluster):
        project, home = self._place
        zones = {vm.zone for vm in self._cloud.vms.values()} - {home}
        return [
            vm
            for zone in sorted(zones)
            if region_of(zone) == region_of(home)
            for vm in MemoryZone(self._cloud, project, zone).instances(cluster)
        ]

    def instance(self, name):
        try:
            return self._cloud.find(*self._place, name).json()
        except Refusal:
            return None

    def guest_attribute(self, instance, key):
        vms = (vm for vm in self._cloud.in_zone(*self._place) if instance in (vm.id, vm.name))
        if found := next((vm.guest_attributes.get(key) for vm in vms), None):
            return found
        raise refusal(404, [("notFound", f"{key} was not found")])

    def serial_console(self, instance, most):
        return ""

    def machine_type(self, name):
        return machine_type(name)

    def operation(self, name):
        found = self._cloud.operations.get(name)
        return (
            dict(found) if found and found.get("zone", self._place[1]) == self._place[1] else None
        )

    def operations(self, since):
        return list(filter(None, map(self.operation, reversed(self._cloud.operations))))

    def _endpoint_group(self, name):
        if (group := self._cloud.endpoint_groups.get((self._place[1], name))) is None:
            raise refusal(404, [("notFound", f"'networkEndpointGroups/{name}' was not found")])
        return group

    def endpoints(self, group):
        return list(self._endpoint_group(group))

    def set_endpoints(self, group, endpoints, *, attach):
        def call():
            for endpoint in endpoints:
                self._cloud.find(*self._place, endpoint["instance"])
            return self._cloud.set_endpoints(self._endpoint_group(group), endpoints, attach=attach)

        return self._write(call)

    def bulk_insert(self, body, request_id):
        return self._write(lambda: self._cloud.bulk_insert(*self._place, body, request_id))

    def insert(self, body, template, request_id):
        return self._write(lambda: self._cloud.insert(*self._place, body, request_id))

    def delete(self, instance_id):
        return self._write(lambda: self._cloud.delete(self._cloud.find(*self._place, instance_id)))

    def stop(self, instance_id):
        return self._write(lambda: self._cloud.stop(self._cloud.find(*self._place, instance_id)))

    def start(self, instance_id):
        return self._write(lambda: self._cloud.start(self._cloud.find(*self._place, instance_id)))

    def set_metadata(self, instance_id, items, fingerprint):
        listed = [{"key": key, "value": value} for key, value in items.items()]
        body = {"items": listed, "fingerprint": fingerprint}
        return self._write(
            lambda: self._cloud.set_metadata(self._cloud.find(*self._place, instance_id), body)
        )

    def wait_briefly(self, operation):
        return self._write(lambda: self._cloud.wait(operation))

    def set_labels(self, instance_id, labels, fingerprint):
        body = {"labels": labels, "labelFingerprint": fingerprint}
        return self._write(
            lambda: self._cloud.set_labels(self._cloud.find(*self._place, instance_id), body)
        )


class MemoryTpus:
    def __init__(self, tpus, project, zone):
        self._tpus, self._at = tpus, f"projects/{project}/locations/{zone}/"

    def _write(self, call, path):
        try:
            return call(self._at + path)["name"]
        except Refusal as refused:
            fault = Fault(cause_of(refused.status), str(refused))
            raise GoogleError(fault, refused.status, path * (refused.status == 404)) from None

    def nodes(self):
        return [node.json() for at, node in self._tpus.nodes.items() if at.startswith(self._at)]

    def node(self, name):
        return (found := self._tpus.nodes.get(f"{self._at}nodes/{name}")) and found.json()

    def requests(self):
        return [dict(each) for at, each in self._tpus.requests.items() if at.startswith(self._at)]

    def request(self, name):
        found = self._tpus.requests.get(f"{self._at}queuedResources/{name}")
        return found and dict(found)

    def guest_attributes(self, name, key):
        found = self._tpus.nodes.get(f"{self._at}nodes/{name}")
        return [host.guest_attributes.get(key, "") for host in (found.hosts if found else ())]

    def operation(self, name):
        found = self._tpus.operations[name]
        fault = fault_of(**found["error"]) if "error" in found else None
        return Operation(name, found["done"], fault)

    def create_node(self, name, node):
        return self._write(lambda at: self._tpus.create_node(at, node), f"nodes/{name}")

    def create_request(self, name, body, request_id):
        path = f"queuedResources/{name}"
        return self._write(lambda at: self._tpus.create_request(at, body), path)

    def delete_node(self, name):
        return self._write(lambda at: self._tpus.delete_node(self._tpus.node(at)), f"nodes/{name}")

    def delete_request(self, name):
        path = f"queuedResources/{name}"
        return self._write(lambda at: self._tpus.delete_request(at, force=True), path)

    def set_labels(self, name, labels):
        path = f"nodes/{name}"
        return self._write(lambda at: self._tpus.set_labels(self._tpus.node(at), labels), path)
