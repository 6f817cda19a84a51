import pytest

from rayflex.platforms.kuberay import api
from rayflex.platforms.kuberay.api import KubernetesError
from tests.support.world import Crash

pytestmark = [pytest.mark.slow, pytest.mark.operator]
PATCH = "PATCH /rayclusters/demo"


def one_busy_one_idle(kube, **group):
    kube.create("manage", kube.group(replicas=2, **group))
    kube.step()
    kube.ray.want(1)
    kube.step()
    return sorted(kube.workers, key=lambda name: not kube.is_busy(name))


@pytest.mark.parametrize("crd", ["ours", "v1.7.0"])
@pytest.mark.operator(since=(1, 3))
def test_it_scales_up_once_and_down_by_name_and_then_clears_the_names(kube, crd):
    kube.create("manage")
    kube.step()
    kube.ray.want(3)
    for _ in range(3):  # the operator has not moved yet
        kube.round()
    assert kube.spec["replicas"] == 3
    kube.step(2)
    assert kube.ray.running == 3

    kube.ray.finish()
    kube.ray.want(1)
    kube.step()
    (busy,) = filter(kube.is_busy, kube.workers)
    kube.step(seconds=70)
    assert kube.spec["replicas"] == 1
    assert {*kube.spec["scaleStrategy"]["workersToDelete"], busy} == set(kube.workers)
    kube.operator.reconcile()
    kube.round()
    assert len(kube.spec["scaleStrategy"]["workersToDelete"]) == 2  # they are only terminating
    kube.step(2)
    assert kube.workers == [busy] and kube.spec["scaleStrategy"]["workersToDelete"] == []


def test_growing_one_group_and_shrinking_another_is_one_patch(kube):
    kube.create(
        "manage",
        kube.group(replicas=1),
        kube.group("gpu", limits={"cpu": "1", "nvidia.com/gpu": "1"}),
    )
    kube.step(2)
    kube.ray.want(1, GPU=1)
    kube.writes.clear()
    kube.step(seconds=70)

    assert kube.writes.count(PATCH) == 1
    assert [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]] == [0, 1]


@pytest.mark.operator(since=(1, 3))
def test_a_drained_pod_that_the_operator_has_already_replaced_does_not_lower_the_count(kube):
    busy, idle = one_busy_one_idle(kube, restart="Never")

    def on_write(name, write):
        result = write()
        if name == "drain_idle":
            kube.on_write = lambda name, write: write()
            kube.kubelet.holding = True
            kube.kubelet.patch({"metadata": {"name": idle}}, {"phase": "Failed"})
            kube.cluster_moves()
            kube.cluster_moves()
        return result

    kube.on_write = on_write
    kube.step(seconds=70)
    assert kube.spec["replicas"] == 2 and idle not in kube.workers
    kube.step(3, seconds=40)

    assert kube.workers == [busy]  # the needless replacement was withdrawn


@pytest.mark.operator(since=(1, 3))
def test_a_crash_between_the_drain_and_the_patch_costs_no_busy_pod(kube):
    def crash():
        raise Crash

    busy, _ = one_busy_one_idle(kube)
    kube.once_before(PATCH, crash)
    with pytest.raises(Crash):
        kube.step(seconds=70)
    kube.step(4, seconds=70)

    assert kube.workers == [busy]


def test_a_spec_that_changed_since_it_was_read_is_not_patched(kube):
    kube.create("manage")
    kube.step()
    kube.ray.want(2)
    kube.once_before(
        PATCH,
        lambda: kube.edit(("/spec/workerGroupSpecs/0", kube.group("first", maxReplicas=0))),
    )
    kube.round()
    assert [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]] == [0, 0]
    kube.round()

    assert [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]] == [0, 2]


def test_pending_pods_are_waited_for_explained_and_withdrawn_when_their_work_goes(kube):
    kube.create("manage", kube.group(limits={"cpu": "1", "nvidia.com/gpu": "8"}))
    kube.step()
    kube.ray.want(2, GPU=8)
    kube.step(3, seconds=700)
    assert kube.spec["replicas"] == len(kube.workers) == 2
    assert kube.condition("DemandMet") == "False/Unschedulable"

    kube.ray.finish()
    kube.step(3)
    assert not kube.workers and not kube.alarms()


def test_a_pending_pod_that_starts_work_just_before_the_patch_is_kept(kube):
    def it_starts():
        kube.kubelet.holding = False
        kube.ray.want(1)
        kube.cluster_moves()

    kube.create("manage")
    kube.step()
    kube.kubelet.holding = True
    kube.edit(("/spec/workerGroupSpecs/0/replicas", 1))
    kube.cluster_moves()
    lists = []
    kube.on_write = lambda name, write: (
        (name == "GET /pods" and (lists.append(1) or len(lists) == 2) and it_starts()) or write()
    )
    kube.ahead += 40
    kube.round()
    kube.step()

    assert len(lists) > 2 and kube.ray.running == kube.spec["replicas"] == 1


@pytest.mark.parametrize("crd", ["ours", "v1.7.0"])
@pytest.mark.operator(since=(1, 3))
def test_a_multi_host_replica_comes_whole_counts_whole_and_goes_whole(kube, crd):
    kube.create("manage", kube.group(numOfHosts=2, maxReplicas=2))
    kube.step()
    kube.ray.want(3)
    kube.step(2)
    assert (kube.spec["replicas"], len(kube.workers), kube.ray.running) == (2, 4, 3)

    (idle,) = (name for name in kube.workers if not kube.is_busy(name))
    kube.step(2, seconds=70)
    assert "drain_idle" not in kube.writes  # its fellow host works
    kube.kubelet.patch(
        {"metadata": {"name": idle}}, {"conditions": [{"type": "Ready", "status": "False"}]}
    )
    kube.round()
    assert kube.stated("WorkersReady")["message"] == "2 of 4 wanted workers ready."

    kube.ray.finish()
    kube.ray.want(1)
    kube.step()
    kube.step(3, seconds=70)
    assert kube.writes.count("drain_idle") == 2
    assert (kube.spec["replicas"], len(kube.workers), kube.ray.running) == (1, 2, 1)


@pytest.mark.operator(since=(1, 3))
def test_a_suspended_group_is_passed_over_and_a_count_below_the_minimum_starts_from_it(kube):
    kube.create(
        "manage", kube.group("a", suspend=True), kube.group("b", replicas=-1, minReplicas=1)
    )
    kube.step()
    kube.ray.want(3)
    kube.step(2)

    assert [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]] == [0, 3]


@pytest.mark.parametrize(
    "spec", [{"enableInTreeAutoscaling": True}, {"start": {"no-monitor": "false"}}]
)
def test_manage_acts_as_assist_while_ray_owns_the_count(kube, spec):
    kube.create("manage", kube.group(replicas=1), **spec)
    kube.step()
    kube.ray.want(3)
    kube.step(2, seconds=70)

    assert PATCH not in kube.writes and kube.status().mode == "assist"
    assert "Misconfigured" in kube.alarms()


@pytest.mark.parametrize("status", [403, 410, 0], ids=["forbidden", "expired token", "timeout"])
def test_a_list_that_fails_midway_is_unknown_and_removes_nothing(kube, monkeypatch, status):
    def second_page_fails(name, write):
        pages.append(name)
        if pages.count("GET /pods") % 2 == 0 and name == "GET /pods":
            raise KubernetesError("no", status)
        return write()

    workers, pages = one_busy_one_idle(kube), []
    monkeypatch.setattr(api, "PAGE", 1)
    kube.on_write = second_page_fails
    kube.writes.clear()
    kube.step(2, seconds=200)

    assert sorted(workers) == kube.workers and not {PATCH, "drain_idle"} & set(kube.writes)
    assert kube.stated("RayClusterReady")["status"] == "Unknown"


def test_manage_with_too_small_a_role_says_so(kube):
    kube.create("manage")
    kube.act_as("assist")
    kube.step()
    kube.ray.want(1)
    kube.step(2)

    assert kube.condition("AutoscalerHealthy") == "False/PermissionDenied"


def test_with_no_role_at_all_an_event_is_acknowledged_and_logged(kube, capsys):
    kube.create("manage")
    kube.act_as("nobody")
    kube.round()

    assert "is forbidden" in capsys.readouterr().out and not kube.writes


@pytest.mark.parametrize("crd", ["v1.0.0", "ours"])
def test_on_any_release_idle_workers_go_and_no_busy_one_does(kube, crd):
    """Before 1.3, which has no conditions, they go only once the whole group is idle."""
    is_older = crd != "ours" or kube.operator.release < (1, 3)
    kube.may_lose_any = is_older
    busy, _ = one_busy_one_idle(kube)
    kube.step(4, seconds=70)
    assert busy in kube.workers and len(kube.workers) == 1 + is_older
    kube.ray.finish()
    kube.step(5, seconds=70)

    assert not kube.workers


@pytest.mark.operator(since=(1, 3))
def test_work_leaves_a_group_whose_pods_keep_ending_before_they_join(kube):
    kube.create("manage", kube.group("broken", restart="Never"), kube.group("sound"))
    kube.step(2)
    kube.kubelet.holding = True
    kube.ray.want(1)
    kube.step(2)
    for _ in range(3):
        assert [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]] == [1, 0]
        (name,) = kube.workers
        kube.kubelet.patch({"metadata": {"name": name}}, {"phase": "Failed"})
        kube.step(3)
    kube.kubelet.holding = False
    kube.step(2)

    assert [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]] == [0, 1]
    assert kube.ray.running == 1
