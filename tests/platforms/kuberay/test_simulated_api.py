"""The simulation's Kubernetes, beside the real API server."""

import time
import uuid

import pytest

from rayflex.platforms.kuberay.api import KubernetesError, path
from tests.simulation.kuberay.kubernetes import MemoryKubernetes
from tests.support.files import DATA

pytestmark = pytest.mark.slow
SPEC = {"containers": [{"name": "ray", "image": "ray"}]}
RAY = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": "demo"}}


@pytest.fixture(params=["real", "simulated"])
def api(request):
    if request.param == "simulated":
        return MemoryKubernetes(time.time)
    plane = request.getfixturevalue("plane")
    plane.use_crd(DATA / "raycluster-crd.yaml")
    return plane.admin


@pytest.fixture
def space(api):
    body = {"metadata": {"name": f"n{uuid.uuid4().hex}"}}
    return api.call("POST", path("namespaces"), body)["metadata"]["name"]


def status_of(api, *arguments, **options):
    with pytest.raises(KubernetesError) as refused:
        api.call(*arguments, **options)
    return refused.value.status


def pod(api, space, name, labels=None, **spec):
    body = {"metadata": {"name": name, "labels": labels or {}}, "spec": SPEC | spec}
    return api.call("POST", path("pods", space), body)


def test_lists_are_filtered(api, space):
    pod(api, space, "a", {"role": "head"}, nodeName="one")
    pod(api, space, "b", {"role": "worker"})
    pod(api, space, "c")

    def listed(**query):
        return "".join(item["metadata"]["name"] for item in api.items(path("pods", space), **query))

    assert [listed(labelSelector=s) for s in ("role", "role=head", "role!=head")] == [
        "ab",
        "a",
        "bc",
    ]
    assert listed(fieldSelector="spec.nodeName=one") == "a"


def test_a_placed_pod_lingers_unless_forced_and_a_delete_can_name_its_uid(api, space):
    uid, at = pod(api, space, "a", nodeName="one")["metadata"]["uid"], path("pods", space, "a")

    assert status_of(api, "DELETE", at, {"preconditions": {"uid": "another"}}) == 409
    api.call("DELETE", at)
    assert api.get(at)["metadata"]["deletionTimestamp"]
    api.call("DELETE", at, {"preconditions": {"uid": uid}, "gracePeriodSeconds": 0})
    assert api.get(at) is None and status_of(api, "DELETE", at) == 404


def test_only_the_spec_moves_the_generation_which_guards_a_patch(api, space):
    spec = {"headGroupSpec": {"rayStartParams": {}, "template": {"spec": SPEC}}}
    made = api.call("POST", path("rayclusters", space), RAY | {"spec": spec})
    at, status = (path("rayclusters", space, "demo", *part) for part in ((), ("status",)))
    patch = [
        {"op": "test", "path": "/metadata/generation", "value": 1},
        {"op": "add", "path": "/spec/suspend", "value": True},
    ]

    api.call("PUT", status, made | {"status": {"state": "ready"}})
    assert status_of(api, "PUT", status, made | {"status": {"state": "failed"}}) == 409
    assert api.call("PATCH", at, patch, kind="json-patch+json")["metadata"]["generation"] == 2
    assert status_of(api, "PATCH", at, patch, kind="json-patch+json") == 422
