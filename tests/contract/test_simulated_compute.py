"""The simulation's Compute, beside Google's client on the stand-in's REST API."""

import uuid

import pytest

from rayflex.clients.compute.api import Zone
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from tests.simulation.vms.compute import MemoryZone

PROPERTIES = {
    "machineType": "n2-standard-2",
    "disks": [{"boot": True}],
    "networkInterfaces": [{"network": "default"}],
    "labels": {"ray-cluster-name": "demo", "ray-node-type": "worker"},
}
BODY = {"count": "1", "instanceProperties": PROPERTIES, "perInstanceProperties": {"vm": {}}}
REQUEST = str(uuid.UUID(int=1))


@pytest.fixture(params=["client", "simulated"])
def zone(request, world):
    if request.param == "simulated":
        return lambda name="a": MemoryZone(world.cloud, "p", name)
    return lambda name="a": Zone(Google(world.api.url), "p", name)


def status_of(call, *arguments):
    with pytest.raises(GoogleError) as refused:
        call(*arguments)
    return refused.value.status


def test_a_launch_is_found_by_its_request_and_made_once(zone):
    names = {zone().bulk_insert(BODY, REQUEST)["name"] for _ in range(2)}

    assert [(o["operationType"], o.get("clientOperationId")) for o in zone().operations(0)] == [
        ("insert", None),
        ("bulkInsert", REQUEST),
    ]
    assert zone().operation(*names)["status"] == "RUNNING" and not zone("b").operation(*names)
    assert [vm["name"] for vm in zone().instances("demo")] == ["vm"]
    assert zone().instances("another") == zone("b").instances("demo") == []
    assert status_of(zone().bulk_insert, BODY, str(uuid.UUID(int=2))) == 409


def test_a_search_finds_the_regions_other_zones_and_no_more(zone):
    for number, name in enumerate(("us-east1-b", "us-east1-c", "us-east4-b")):
        body = BODY | {"perInstanceProperties": {name: {}}}
        zone(name).bulk_insert(body, str(uuid.UUID(int=number)))

    assert [vm["name"] for vm in zone("us-east1-b").instances_nearby("demo")] == ["us-east1-c"]
    assert zone("us-east1-b").instances_nearby("another") == []


def test_writes_hold_only_for_the_vm_and_the_labels_that_were_read(zone):
    zone().bulk_insert(BODY, REQUEST)
    vm = zone().instance("vm")
    zone().set_labels(vm["id"], vm["labels"], vm["labelFingerprint"])

    assert status_of(zone().set_labels, vm["id"], {}, vm["labelFingerprint"]) == 412
    assert status_of(zone().delete, "1") == 404 and zone().instance("none") is None
    zone().stop(vm["id"])
    zone().delete(vm["id"])
    assert zone().instance("vm")["status"] == "STOPPING"


def test_metadata_holds_once_its_operation_has_ended_and_only_a_stopped_vm_starts(zone, world):
    zone().bulk_insert(BODY, REQUEST)
    world.run(5)
    vm = zone().instance("vm")
    zone().stop(vm["id"])
    assert status_of(zone().start, vm["id"]) == 400
    world.run(5)

    fingerprint = vm["metadata"]["fingerprint"]
    sent = zone().set_metadata(vm["id"], {"k": "v"}, fingerprint)
    assert "items" not in zone().instance(vm["id"])["metadata"]
    assert zone().wait_briefly(sent["name"])["status"] == "DONE"
    assert zone().instance(vm["id"])["metadata"]["items"] == [{"key": "k", "value": "v"}]
    assert status_of(zone().set_metadata, vm["id"], {}, fingerprint) == 412

    zone().start(vm["id"])
    world.run(5)
    again = zone().instance("vm")
    assert again["status"] == "RUNNING" and again["networkInterfaces"] == vm["networkInterfaces"]
    assert again["lastStartTimestamp"] > vm["lastStartTimestamp"]
