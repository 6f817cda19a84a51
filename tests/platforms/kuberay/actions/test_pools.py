"""With the real scheduler. On KubeRay each group is a pool."""

from rayflex.platforms.kuberay.api import path


def replicas(kube):
    return [group["replicas"] for group in kube.cluster["spec"]["workerGroupSpecs"]]


def test_failover_and_return(kube):
    kube.create("manage", kube.group("spot", pool="spot"), kube.group("fallback"))
    kube.step(2)
    kube.ray.want(2)
    kube.step(3)
    assert replicas(kube) == [2, 0]

    kube.step(seconds=125)
    kube.step(3)
    assert replicas(kube) == [0, 2] and kube.ray.running == 2
    assert kube.condition("DemandMet") == "True/Met" and not kube.alarms()

    kube.add_node(pool="spot")
    kube.step(seconds=310)
    kube.ray.want(1)
    kube.step(3)
    assert replicas(kube) == [1, 2] and kube.ray.running == 3


def test_with_no_other_group_pending_pods_keep_their_place(kube):
    kube.create("manage", kube.group(pool="none"))
    kube.step(2)
    kube.ray.want(2)
    kube.step(2)
    pods = kube.workers
    kube.step(4, seconds=200)

    assert kube.workers == pods and kube.condition("DemandMet") == "False/Unschedulable"


def test_the_part_of_a_gang_that_was_scheduled_is_given_back(kube):
    kube.add_node(cpu=2, pool="small")
    kube.create("manage", kube.group(pool="small"), policy="idle_timeout=3600")
    kube.step(2)
    kube.ray.gangs = [[{"CPU": 1}] * 3]
    kube.step(3)
    assert replicas(kube) == [3]

    kube.step(seconds=125)
    kube.step(3)
    assert replicas(kube) == [0] and kube.condition("DemandMet").startswith("False")


def test_the_spend_cap_holds_while_pods_are_lost(kube):
    kube.create("manage", policy="spend_cap=2")
    kube.edit(("/metadata/annotations/rayflex.dev~1prices", "cpu=0.6"))
    kube.ray.want(9)
    for _ in range(6):
        kube.step()
        assert replicas(kube) <= [3]
        for name in kube.workers[:1]:
            kube.ray.die(kube.pods.raylet(name), "lost") if name in kube.pods.by_name else None
            kube.api.call("DELETE", path("pods", kube.namespace, name), {"gracePeriodSeconds": 0})
    kube.step(2)

    assert replicas(kube) == [3] and kube.condition("DemandMet") == "False/SpendCapReached"
