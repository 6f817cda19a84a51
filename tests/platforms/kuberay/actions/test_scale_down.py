"""Whenever a count falls, the operator is told which pods go; and no count is left too high."""

import pytest

from rayflex.platforms.kuberay.api import path
from tests.platforms.kuberay.actions.test_replicas import one_busy_one_idle
from tests.support.kuberay.objects import annotation

pytestmark = [pytest.mark.slow, pytest.mark.operator]
LIMITS = "/spec/rayClusterConfig/workerGroupSpecs/0"


def grown_service(kube, mode="manage"):
    kube.create_owner("RayService", mode, kube.cluster_spec())
    kube.act_as("manage")
    if not mode:
        kube.kubectl("annotate", "raycluster", kube.name, "rayflex.dev/mode=manage")
    kube.step(3)
    kube.ray.want(2)
    kube.step(3)
    assert kube.ray.running == 2
    return kube.workers


def overwrite(kube):
    kube.edit(("/spec/rayClusterConfig/workerGroupSpecs/-", kube.group("b")), of=kube.owner_path)
    kube.cluster_moves()
    assert len(kube.cluster["spec"]["workerGroupSpecs"]) == 2


@pytest.mark.operator(since=(1, 1))
def test_a_rayservices_overwrite_costs_neither_workers_nor_a_mode_set_on_its_cluster(kube):
    workers = grown_service(kube, mode=None)
    overwrite(kube)
    kube.step()

    assert kube.workers == workers and kube.status().mode == "manage"


@pytest.mark.operator(since=(1, 1))
@pytest.mark.parametrize(("change", "left"), [("=assist", "assist"), ("-", None)])
def test_the_services_copy_of_an_annotation_follows_its_clusters(kube, change, left):
    grown_service(kube, mode=None)
    assert annotation(kube.owner, "rayflex.dev/mode") == "manage"
    kube.kubectl("annotate", "--overwrite", "raycluster", kube.name, f"rayflex.dev/mode{change}")
    assert kube.status().mode == (left or "observe")
    kube.step()

    assert annotation(kube.owner, "rayflex.dev/mode") == left


@pytest.mark.operator(since=(1, 1))
def test_a_release_takes_the_copies_off_the_service_and_leaves_the_users_own(kube):
    grown_service(kube)
    kube.edit(("/metadata/annotations/rayflex.dev~1max-replicas", "cpu=5"))
    kube.step()
    assert annotation(kube.owner, "rayflex.dev/max-replicas")
    kube.rayflex("release", kube.name)

    assert kube.owner["metadata"]["annotations"] == {"rayflex.dev/mode": "manage"}


@pytest.mark.operator(since=(1, 1))
def test_a_price_for_a_group_that_a_service_no_longer_has_stops_no_scaling(kube):
    grown_service(kube)
    kube.edit(("/metadata/annotations/rayflex.dev~1prices", "old=1"))

    assert kube.status().mode == "manage" and "'old'" in kube.alarms()["Misconfigured"]


@pytest.mark.operator(since=(1, 1))
@pytest.mark.parametrize("is_set_back", [True, False])
def test_a_services_count_is_called_reverted_only_if_rayflex_had_raised_it(kube, is_set_back):
    grown_service(kube)
    kube.ray.has_monitor = not is_set_back  # so that `manage` stands back
    for _ in range(6):
        kube.edit((f"{LIMITS}/replicas", 0), of=kube.owner_path)
        kube.round()

    assert ("ReplicasReverted" in kube.alarms()) == is_set_back


@pytest.mark.operator(since=(1, 3))
def test_an_overwrite_just_after_a_scale_down_costs_no_busy_worker(kube):
    idle, busy = grown_service(kube)
    kube.pods.raylet(idle).actors.clear()
    kube.ahead += 70
    kube.round()
    kube.round()
    assert kube.spec["replicas"] == 1
    overwrite(kube)
    kube.step(4, seconds=70)

    assert kube.workers == [busy]


@pytest.mark.operator(since=(1, 3))
def test_a_lower_maximum_on_a_rayservice_is_reached_by_draining(kube):
    idle, busy = grown_service(kube)
    kube.edit((f"{LIMITS}/maxReplicas", 1), of=kube.owner_path)
    kube.step(2)
    assert kube.ray.running == 2
    kube.pods.raylet(idle).actors.clear()
    kube.step(3)

    assert kube.workers == [busy]


@pytest.mark.operator(since=(1, 3))
def test_the_annotation_lowers_a_maximum_by_draining(kube):
    busy, _ = one_busy_one_idle(kube)
    kube.edit(("/metadata/annotations/rayflex.dev~1max-replicas", "cpu=0"))
    kube.step(3)

    assert kube.workers == [busy] and kube.spec["replicas"] == 1


@pytest.mark.operator(since=(1, 3))
def test_a_drained_pod_that_starts_ray_again_before_it_is_deleted_takes_no_work(kube):
    _, idle = one_busy_one_idle(kube)
    kube.ahead += 70
    kube.round()
    kube.ray.start(kube.pods.by_name[idle], idle, {"CPU": 1})
    kube.round()

    assert kube.pods.raylet(idle).draining


@pytest.mark.operator(since=(1, 4))
def test_a_group_that_a_stuck_pod_holds_up_is_passed_over_for_another(kube):
    kube.create("manage", kube.group(replicas=1), kube.group("other", limits={"cpu": "2"}))
    kube.step(2)
    (stuck,) = kube.workers
    kube.kubectl("patch", "pod", stuck, "-p", '{"metadata": {"finalizers": ["a.b/hold"]}}')
    kube.step(2, seconds=70)
    kube.ray.want(1)
    kube.step(5, seconds=30)
    kube.kubectl("patch", "pod", stuck, "-p", '{"metadata": {"finalizers": null}}')

    assert kube.ray.running == 1


def test_a_count_whose_pods_are_refused_falls_again_when_the_work_has_gone(kube):
    kube.create("manage")
    kube.step(2)
    kube.kubectl("create", "quota", "few", "--hard=pods=1")
    quota = {"status": {"hard": {"pods": "1"}, "used": {"pods": "1"}}}
    at = path("resourcequotas", kube.namespace, "few", "status")
    kube.api.call("PATCH", at, quota, kind="merge-patch+json")
    kube.ray.want(2)
    kube.step(3)
    assert kube.spec["replicas"] == 2 and "QuotaExceeded" in kube.alarms()
    kube.ray.finish()
    kube.step(3, seconds=40)

    assert kube.spec["replicas"] == 0 and not kube.alarms()


@pytest.mark.operator(since=(1, 3))
def test_idle_hosts_go_in_whole_replicas_even_where_no_label_tells_whose_they_are(kube):
    if not hasattr(kube.operator, "labels_replicas") and kube.operator.release >= (1, 6):
        pytest.skip("this release labels them")
    kube.operator.labels_replicas = False
    kube.create("manage", kube.group(numOfHosts=2, replicas=2))
    kube.step(2)
    kube.ray.want(1)
    kube.step(4, seconds=70)

    assert (len(kube.workers), kube.spec["replicas"], kube.ray.running) == (2, 1, 1)


@pytest.mark.operator(since=(1, 3))
def test_withdrawing_many_pending_pods_costs_no_working_one(kube):
    kube.add_node(cpu=1, pool="small")
    kube.create("manage", kube.group(pool="small"))
    kube.step(2)
    kube.ray.want(6)
    kube.step(2)
    (busy,) = filter(kube.is_busy, kube.workers)
    kube.ray.pending.clear()
    kube.step(7, seconds=40)

    assert kube.workers == [busy]
