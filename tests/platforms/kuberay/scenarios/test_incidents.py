"""`rayflex dev` against a kubeconfig with only the shipped roles. The pods are real Ray nodes."""

import json

import pytest

from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.processes import wait_for
from tests.scenarios.test_incidents import ACTOR, MACHINES, ask_for
from tests.support.files import DATA

pytestmark = [pytest.mark.slow, pytest.mark.operator]


def started(live, group):
    live.kube.create("manage", policy="idle_timeout=8", whole=live.spec(group), act=False)
    live.until_stated("RayClusterReady", "True")
    return live.driver()


@pytest.mark.operator(since=(1, 3))
def test_vanished_worker(kube, live):
    driver = started(live, kube.group())
    kube.kubelet.holding = True
    driver.run(ACTOR + "actors = [Actor.remote() for _ in range(2)]")
    victim, survivor = wait_for("two pods", lambda: len(kube.workers) == 2 and kube.workers)
    kube.api.call("DELETE", path("pods", kube.namespace, victim), {"gracePeriodSeconds": 0})
    kube.kubelet.holding = False

    machines = driver.run(MACHINES)
    assert survivor in machines and sorted(machines) == kube.workers
    assert kube.spec["replicas"] == 2

    # It still scales both ways, and the way down spares the pod that works.
    driver.run("actors.append(Actor.remote())")
    busy, *_ = driver.run(MACHINES)
    assert kube.spec["replicas"] == 3
    driver.run("del actors[1:]")
    wait_for("the idle pods to go", lambda: kube.workers == [busy])
    assert driver.run(MACHINES) == [busy] and kube.kubelet.guests.started.count(busy) == 1


def test_gangs_over_the_limit(kube, live):
    incident = json.loads((DATA / "gangs-over-the-limit.json").read_text())
    group = kube.group(
        "gpu", limits={"cpu": "4", "nvidia.com/gpu": "1"}, maxReplicas=incident["groups"][0]["max"]
    )
    driver = started(live, group)
    for gang in incident["gangs"]:
        ask_for(driver, gang)

    assert driver.run("older.wait(90)")
    wait_for("DemandMet", lambda: kube.condition("DemandMet") == "False/LimitReached")
    assert "placement group newer" in kube.stated("DemandMet")["message"]
    assert not driver.run("newer.wait(5)") and kube.spec["replicas"] == 1

    driver.run("ray.util.remove_placement_group(older)")
    assert driver.run("newer.wait(90)") and kube.spec["replicas"] == 2
