"""Sibling worker groups as pools."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.operator]
SPOT, ZONE = "cloud.google.com/gke-spot", "topology.kubernetes.io/zone"


def sibling(kube, name, **selector):
    group = kube.group(name)
    group["template"]["spec"]["nodeSelector"] |= selector
    return group


def counts(kube):
    return {g["groupName"]: g["replicas"] for g in kube.cluster["spec"]["workerGroupSpecs"]}


@pytest.fixture
def siblings(kube):
    """A group that selected no market could be scheduled on spot."""
    places = {"dear": {"cloud.google.com/gke-provisioning": "standard"}}
    places |= {zone: {SPOT: "true", ZONE: zone} for zone in "ab"}
    for labels in places.values():
        kube.add_node(**labels)
    return [sibling(kube, name, **labels) for name, labels in places.items()]


def test_work_and_a_spare_are_spread_over_the_spot_groups(kube, siblings):
    kube.create("manage", *siblings, policy="spot=true, spare=1")
    kube.step(3)
    kube.ray.want(3)
    kube.step(6)

    assert counts(kube) == {"dear": 0, "a": 2, "b": 2} and kube.ray.running == 3


@pytest.mark.operator(since=(1, 3))
def test_work_returns_from_the_on_demand_group(kube, siblings):
    siblings[0]["replicas"] = 1
    kube.ray.want(1)
    kube.create("observe", *siblings, policy="spot=true, movable=dear, move_grace=0")
    kube.step(3)
    kube.act_as("manage")
    kube.kubectl("annotate", "--overwrite", "raycluster", "demo", "rayflex.dev/mode=manage")
    kube.step(10, seconds=5)

    assert counts(kube) == {"dear": 0, "a": 1, "b": 0} and kube.ray.running == 1
    kube.ray.harm.clear()  # the actor did not move by itself
