"""What Rayflex and the stand-in take the operator to do. `make operator` asks the real one."""

import pytest

from rayflex.platforms.kuberay.api import path
from tests.support.kuberay.objects import annotation, holds

pytestmark = [pytest.mark.slow, pytest.mark.operator]
GROUP = "/spec/workerGroupSpecs/0"


def settled(kube, *groups, **spec):
    kube.create("observe", *groups, **spec)
    moves(kube)
    return kube.workers


def moves(kube):
    """The real operator comes back 2 s after it writes a status, and a move may last 0.8 s."""
    for _ in range(3):
        kube.cluster_moves()


def rejections(kube):
    found = kube.api.items(path("events", kube.namespace))
    return [event for event in found if event["reason"].startswith("InvalidRayCluster")]


@pytest.mark.parametrize("rays_own", [False, True])
@pytest.mark.operator(since=(1, 3))
def test_a_lower_count_costs_arbitrary_pods_unless_rays_autoscaler_is_on(kube, rays_own):
    kube.may_lose_any = True
    settled(kube, kube.group(replicas=2), enableInTreeAutoscaling=rays_own)
    kube.edit((f"{GROUP}/replicas", 1))
    moves(kube)

    assert (len(kube.workers), bool(kube.operator.arbitrary)) == (1 + rays_own, not rays_own)


def test_it_deletes_a_named_pod_makes_another_and_never_clears_the_name(kube):
    (named,) = settled(kube, kube.group(replicas=1))
    kube.edit((f"{GROUP}/scaleStrategy", {"workersToDelete": [named]}))
    moves(kube)

    assert len(kube.workers) == 1 and kube.workers != [named]
    assert kube.spec["scaleStrategy"]["workersToDelete"] == [named]


def test_from_1_4_a_pod_that_it_deleted_holds_up_its_group_until_it_has_gone(kube):
    (named,) = settled(kube, kube.group(replicas=1))
    kube.kubelet.lingering = True
    kube.edit((f"{GROUP}/scaleStrategy", {"workersToDelete": [named]}), (f"{GROUP}/replicas", 0))
    moves(kube)
    kube.edit((f"{GROUP}/replicas", 1))
    moves(kube)

    assert (kube.workers == [named]) == (kube.operator.release >= (1, 4))


def test_a_terminating_pod_that_is_not_named_still_counts(kube):
    (leaving,) = settled(kube, kube.group(replicas=1))
    kube.kubelet.lingering = True
    kube.operator.delete(leaving)
    moves(kube)

    assert kube.workers == [leaving]


def test_an_edit_that_changes_no_status_leaves_the_observed_generation_behind(kube):
    settled(kube)
    kube.edit((f"{GROUP}/scaleStrategy", {"workersToDelete": ["gone"]}))
    moves(kube)

    assert kube.cluster["status"]["observedGeneration"] < kube.cluster["metadata"]["generation"]


@pytest.mark.operator(since=(1, 3))
def test_only_an_explicit_false_resumes_a_cluster(kube):
    settled(kube)
    kube.edit(("/spec/suspend", True))
    kube.until_it_says("RayClusterSuspended")
    kube.kubectl("patch", "raycluster/demo", "--type=merge", "-p", '{"spec": {"suspend": null}}')
    moves(kube)
    assert holds(kube.cluster, "RayClusterSuspended") and not kube.named("head")
    kube.edit(("/spec/suspend", False))
    moves(kube)

    assert kube.named("head")


@pytest.mark.operator(since=(1, 7))
@pytest.mark.parametrize("options", [{}, {"version": "v2"}])
def test_a_groups_idle_timeout_needs_only_the_word_v2(kube, options):
    settled(kube, kube.group(idleTimeoutSeconds=5), autoscalerOptions=options)

    assert (bool(kube.named("head")), bool(rejections(kube))) == (bool(options), not options)


@pytest.mark.operator(since=(1, 1))
def test_a_further_group_has_a_rayservice_overwrite_its_clusters_counts_and_annotations(kube):
    kube.may_lose_any = True
    kube.create_owner("RayService", None, kube.cluster_spec())
    moves(kube)
    kube.edit((f"{GROUP}/replicas", 1), ("/metadata/annotations/mine", "yes"))
    moves(kube)
    assert len(kube.workers) == 1
    kube.edit(("/spec/rayClusterConfig/workerGroupSpecs/-", kube.group("b")), of=kube.owner_path)
    moves(kube)

    assert not kube.workers and not annotation(kube.cluster, "mine")
