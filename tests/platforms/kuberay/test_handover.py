"""A handover ends with Rayflex scaling the cluster, or is refused before anything is changed."""

import json

import pytest

from rayflex.model.keepalive import KEEPALIVE
from rayflex.model.status import Cause, Unknown
from tests.support.kuberay.objects import annotation

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.operator]
RAY_SCALES = {"start": {"no-monitor": "false"}, "enableInTreeAutoscaling": True}
(PING,) = KEEPALIVE


def running(kube, kind=None, spec=None, **owner):
    whole = kube.cluster_spec(**RAY_SCALES | (spec or {}))
    if kind:
        kube.create_owner(kind, "assist", whole, **owner)
    else:
        kube.create("assist", whole=whole)
    kube.act_as("manage")
    kube.step(3)


def refusal(kube):
    said = json.loads(kube.rayflex("handover", kube.name, "--json", code=1))
    assert said["steps"] == []
    return " ".join(f"{each['message']} {each['remedy']}" for each in said["obstacles"])


def assert_rayflex_scales(kube):
    kube.step(3)
    kube.ray.want(1)
    kube.step(3)
    assert kube.ray.running == 1 and kube.status().mode == "manage" and not kube.alarms()


def test_it_is_refused_where_no_function_has_looked(kube):
    kube.create("assist", **RAY_SCALES)
    kube.cluster_moves()

    assert "No function is looking after this cluster" in refusal(kube)


@pytest.mark.parametrize(
    ("spec", "cause", "words"),
    [
        ({}, Cause.GCS_UNREACHABLE, "cannot read its GCS"),
        ({"networkPolicy": {"mode": "DenyAll"}}, Cause.GCS_UNREACHABLE, "spec.networkPolicy"),
        ({"authOptions": {"enableK8sTokenAuth": True}}, Cause.PERMISSION_DENIED, "K8sTokenAuth"),
    ],
    ids=["no route", "a network policy", "Kubernetes' tokens"],
)
@pytest.mark.operator(since=(1, 7))
def test_it_is_refused_where_the_functions_cannot_read_gcs(kube, spec, cause, words):
    kube.ray.fault = Unknown("no", cause)
    running(kube)
    for key, value in spec.items():
        kube.edit((f"/spec/{key}", value))
    kube.round()

    assert words in refusal(kube)


@pytest.mark.operator(since=(1, 5))
def test_it_is_refused_for_a_service_that_upgrades_incrementally(kube):
    running(kube, "RayService")
    strategy = {"type": "NewClusterWithIncrementalUpgrade"}
    kube.edit(("/spec/upgradeStrategy", strategy), of=kube.owner_path)

    assert "incremental upgrades" in refusal(kube)


@pytest.mark.operator(since=(1, 1))
def test_it_is_refused_for_a_job_under_kuberay_1_0_which_sets_its_counts_back(kube):
    running(kube, "RayJob")
    kube.kubectl("label", "raycluster", kube.name, "ray.io/originated-from-cr-name-")  # as in 1.0

    assert "Upgrade KubeRay to 1.1" in refusal(kube)


@pytest.mark.operator(since=(1, 6))
def test_under_recreate_the_steps_say_that_every_pod_goes_and_restart_ray_only_once(kube):
    running(kube, spec={"upgradeStrategy": {"type": "Recreate"}})
    steps = kube.hand_over()

    assert "DELETES EVERY POD" in steps and "Delete the head" not in steps
    assert_rayflex_scales(kube)
    assert len(kube.pods.by_name) == 3  # two heads and a worker


@pytest.mark.operator(since=(1, 3))
def test_a_service_that_never_upgrades_is_changed_in_place(kube):
    running(kube, "RayService", upgradeStrategy={"type": "None"})
    assert "new cluster" not in kube.hand_over()

    assert_rayflex_scales(kube)


@pytest.mark.operator(since=(1, 1))
def test_a_services_next_cluster_is_in_manage_from_its_start(kube):
    running(kube, "RayService")
    old = kube.cluster_path
    kube.hand_over()
    assert annotation(kube.api.get(old), "rayflex.dev/mode") == "assist"
    kube.name = kube.next_cluster()

    assert annotation(kube.cluster, "rayflex.dev/mode") == "manage"


@pytest.mark.operator(since=(1, 1))
def test_a_running_job_keeps_rays_autoscaler(kube):
    running(kube, "RayJob")
    assert "next run" in kube.hand_over()
    kube.step(2)

    assert kube.cluster["spec"]["enableInTreeAutoscaling"] and not kube.alarms()


@pytest.mark.operator(since=(1, 7))
def test_a_groups_idle_timeout_and_restart_policy_are_kept_there_and_back(kube):
    spec = kube.cluster_spec(kube.group(restart="Never", idleTimeoutSeconds=9), **RAY_SCALES)
    head = spec["headGroupSpec"]["template"]["spec"]["containers"][0]
    head["env"] = [{"name": "RAY_enable_autoscaler_v2", "value": "1"}]
    kube.create("assist", whole=spec)
    kube.act_as("manage")
    kube.step(3)
    before = kube.spec
    kube.hand_over()
    after = kube.spec
    del after["template"]["spec"]["containers"][0]["env"]  # the keepalive
    assert after == before
    assert_rayflex_scales(kube)

    (head,) = kube.named("head")
    kube.hand_over("--back")
    kube.step(3)
    assert kube.named("head") not in ([], [head]) and kube.spec["idleTimeoutSeconds"] == 9


def keepalives(kube):
    spec = kube.cluster["spec"]
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    envs = (group["template"]["spec"]["containers"][0].get("env", ()) for group in groups)
    return [[each["value"] for each in env if each["name"] == PING] for env in envs]


def test_every_group_gets_the_keepalive_and_only_the_head_is_restarted(kube):
    kube.create("assist", kube.group(minReplicas=1, replicas=1), **RAY_SCALES)
    kube.act_as("manage")
    kube.step(3)
    before = set(kube.pods.by_name)
    kube.hand_over()
    kube.step(3)

    assert keepalives(kube) == [[KEEPALIVE[PING]]] * 2
    assert [*(set(kube.pods.by_name) - before)] == kube.named("head")


@pytest.mark.parametrize(
    ("own", "values"),
    [
        ({"env": [{"name": PING, "value": "90000"}]}, ["90000"]),
        ({"envFrom": [{"configMapRef": {"name": "settings", "optional": True}}]}, []),
    ],
    ids=["env", "envFrom"],
)
def test_a_keepalive_of_the_users_own_is_not_overridden(kube, own, values):
    group = kube.group()
    group["template"]["spec"]["containers"][0] |= own
    kube.create("assist", group, **RAY_SCALES)
    kube.act_as("manage")
    kube.step(3)
    kube.hand_over()

    assert keepalives(kube) == [[KEEPALIVE[PING]], values]


def test_the_keepalive_alone_is_no_reason_to_change_the_spec(kube):
    kube.create("assist")
    kube.act_as("manage")
    kube.step(3)

    assert "RESTARTS RAY" not in kube.hand_over() and keepalives(kube) == [[], []]
