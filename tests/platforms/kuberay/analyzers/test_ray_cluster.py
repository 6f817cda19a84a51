"""What the operator says and leaves unsaid, read without a false alarm or a false remedy."""

import time

import pytest

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import path

pytestmark = pytest.mark.slow
GROUP = "/spec/workerGroupSpecs/0"


def warn(kube, reason, message):
    about = {key: kube.cluster["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {
        "metadata": {"generateName": "demo"},
        "involvedObject": {"kind": "RayCluster", **about},
        "lastTimestamp": format_time(time.time() + 2),
    }
    words = {"type": "Warning", "reason": reason, "message": message}
    kube.api.call("POST", path("events", kube.namespace), event | words)


def remedy(kube, cause):
    return next(finding.remedy for finding in kube.status().findings if finding.cause == cause)


@pytest.mark.operator(since=(1, 7))
def test_a_rejected_edit_is_an_error_until_it_is_undone(kube):
    kube.create("observe")
    kube.step(3)
    kube.edit((f"{GROUP}/idleTimeoutSeconds", 5))
    kube.step()
    assert "rejects the RayCluster" in kube.alarms()["Misconfigured"]
    undo = f'[{{"op": "remove", "path": "{GROUP}/idleTimeoutSeconds"}}]'
    kube.kubectl("patch", "raycluster/demo", "--type=json", "-p", undo)
    kube.step()

    assert not kube.alarms()


@pytest.mark.operator(since=(1, 7))
def test_a_mere_warning_of_a_spec_is_no_rejection(kube):
    rays_v1 = {"enableInTreeAutoscaling": True, "autoscalerOptions": {"version": "v1"}}
    kube.create("observe", kube.group(restart="OnFailure"), **rays_v1)
    kube.step(3)
    kube.edit((f"{GROUP}/scaleStrategy", {"workersToDelete": ["gone"]}))
    kube.step()

    assert "InvalidRayClusterSpec" in kube.kubectl("get", "events") and not kube.alarms()


def test_a_harmless_warning_is_not_given_as_why_pods_are_missing(kube):
    kube.create("observe")
    kube.step(2)
    kube.edit((f"{GROUP}/replicas", 1))
    warn(kube, "FailedToCreateIngress", "Ingress demo already exists and is not owned by demo")

    assert not kube.alarms()


def test_before_1_2_a_quota_is_read_from_the_one_event_that_there_is(kube):
    kube.create("observe")
    kube.step(2)
    kube.edit((f"{GROUP}/replicas", 1))
    warn(kube, "PodReconciliationError", 'pods "demo-cpu-x" is forbidden: exceeded quota: few')

    assert list(kube.alarms()) == ["QuotaExceeded"]


@pytest.mark.parametrize("code", [0, 1])
def test_a_job_whose_submitter_has_ended_beside_the_head_is_no_fault_of_the_cluster(kube, code):
    spec = kube.cluster_spec()
    head = spec["headGroupSpec"]["template"]["spec"]
    head["restartPolicy"] = "Never"
    head["containers"].append({"name": "ray-job-submitter", "image": "ray"})
    kube.create("observe", whole=spec)
    kube.step(2)
    (pod,) = kube.operator.pods()
    ended = {
        "name": "ray-job-submitter",
        "ready": False,
        "state": {"terminated": {"exitCode": code}},
    }
    statuses = [*pod["status"]["containerStatuses"], ended]
    unready = [{"type": "Ready", "status": "False"}]
    kube.kubelet.patch(pod, {"conditions": unready, "containerStatuses": statuses})
    kube.step(2, seconds=1300)

    assert kube.condition("RayClusterReady") == "True/Ready" and not kube.alarms()


@pytest.mark.operator(since=(1, 6))
def test_where_the_operator_will_make_no_new_head_the_remedy_says_why(kube):
    kube.create("observe")
    kube.until_it_says("RayClusterProvisioned")
    kube.edit(("/metadata/annotations/ray.io~1disable-provisioned-head-restart", "true"))
    kube.step()
    kube.operator.delete(*kube.named("head"))
    kube.step(3, seconds=200)

    assert "Remove the annotation" in remedy(kube, "HeadMissing")


@pytest.mark.operator(since=(1, 3))
def test_a_cluster_is_suspended_until_it_is_resumed_and_then_is_starting(kube):
    kube.create("observe")
    kube.step(2)
    kube.edit(("/spec/suspend", True))
    kube.until_it_says("RayClusterSuspended")
    kube.kubectl("patch", "raycluster/demo", "--type=merge", "-p", '{"spec": {"suspend": null}}')
    kube.step(2, seconds=600)
    assert kube.condition("HeadReady") == "False/Suspended" and "false" in remedy(kube, "Suspended")
    kube.edit(("/spec/suspend", False))
    kube.round()

    assert kube.condition("HeadReady") == "False/Starting" and not kube.status().findings


def test_under_volcano_a_note_says_that_a_scale_up_is_one_gang(kube):
    kube.create("manage", labels={"ray.io/scheduler-name": "volcano"})

    assert any("Volcano" in finding.message for finding in kube.status().findings)
