"""The functions and `explain` hear the same from Kueue."""

import json

import pytest

pytestmark = pytest.mark.slow
GROUP, QUEUED = "kueue.x-k8s.io", "LocalQueue main doesn't exist"
SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
CRD = {
    "metadata": {"name": f"workloads.{GROUP}"},
    "spec": {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"plural": "workloads", "kind": "Workload"},
        "versions": [{"name": "v1beta2", "served": True, "storage": True, "schema": SCHEMA}],
    },
}


def test_a_queue_that_can_never_admit_a_cluster_is_the_same_finding_live_and_saved(kube, tmp_path):
    kube.api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", CRD)
    kube.kubectl("wait", f"crd/workloads.{GROUP}", "--for=condition=Established")
    kube.create("observe", suspend=True, labels={f"{GROUP}/queue-name": "main"})
    owner = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "name": "demo"}
    refused = {"type": "QuotaReserved", "status": "False", "reason": "Inadmissible"}
    workload = {
        "apiVersion": f"{GROUP}/v1beta2",
        "kind": "Workload",
        "metadata": {
            "name": "w",
            "namespace": kube.namespace,
            "ownerReferences": [owner | {"uid": kube.cluster["metadata"]["uid"]}],
        },
        "spec": {"queueName": "main"},
        "status": {"conditions": [refused | {"message": QUEUED}]},
    }
    kube.api.call("POST", f"/apis/{GROUP}/v1beta2/namespaces/{kube.namespace}/workloads", workload)
    (dump := tmp_path / "dump.json").write_text(json.dumps([kube.cluster, workload]))
    (saved,) = json.loads(kube.rayflex("explain", dump, "--json", code=1))["clusters"]

    assert QUEUED in kube.alarms()["SchedulingGated"]
    assert saved["findings"][0]["message"] == kube.alarms()["SchedulingGated"]
