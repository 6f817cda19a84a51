"""Pods that are about to be disrupted, and pods whose VM is gone."""

import pytest

from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.compute import vm_events

pytestmark = [pytest.mark.slow, pytest.mark.operator]


@pytest.mark.parametrize(("mode", "drains"), [("observe", False), ("assist", True)])
@pytest.mark.parametrize("how", ["terminating", "marked", "node going"])
def test_a_pod_that_is_about_to_be_disrupted_is_drained(kube, how, mode, drains):
    kube.add_node(pool="spot")
    kube.create(mode, kube.group(replicas=1, pool="spot"))
    kube.step()
    kube.ray.want(1)
    kube.step()
    (name,) = kube.workers
    if how == "terminating":
        kube.operator.delete(name)
    elif how == "marked":
        kube.kubelet.patch(
            {"metadata": {"name": name}},
            {"conditions": [{"type": "DisruptionTarget", "status": "True"}]},
        )
    else:
        taint = {"key": "cloud.google.com/impending-node-termination", "effect": "NoSchedule"}
        kube.api.call(
            "PATCH",
            path("nodes", name=kube.nodes[1].name),
            {"spec": {"taints": [taint]}},
            kind="merge-patch+json",
        )
    kube.round()

    assert kube.pods.raylet(name).draining is drains and not kube.pods.raylet(name).death


@pytest.fixture
def on_spot(kube):
    """A busy worker alone on a node that has just gone silent."""
    vm = kube.add_node(pool="spot")
    kube.create("assist", kube.group(replicas=1, pool="spot"))
    kube.step()
    kube.ray.want(1)
    kube.step()
    kube.writes.clear()
    kube.kubelet.silent.add(vm.name)
    return vm, *kube.workers


def set_ready(kube, vm, value):
    status = {"status": {"conditions": [{"type": "Ready", "status": value}]}}
    kube.api.call("PATCH", path("nodes", "", vm.name, "status"), status, kind="merge-patch+json")


def preempted(kube, vm):
    assert kube.deliver(vm_events.log_entry(vm, "compute.instances.preempted", kube.clock())) == 204


@pytest.mark.parametrize("fate", ["stopped", "deleted", "made again", "node deleted too"])
def test_a_pod_whose_vm_is_gone_is_unregistered_and_deleted_at_once(kube, on_spot, fate):
    vm, name = on_spot
    kube.ray.halt(kube.pods.by_name[name], silently=True)
    kube.cloud.preempt(vm, delete=fate != "stopped")
    kube.cloud.advance()
    if fate == "made again":
        kube.cloud.create(vm.project, vm.zone, vm.name, vm.properties)
        kube.cloud.advance()
        kube.cloud.find(vm.project, vm.zone, vm.name).started = kube.clock() + 5
    if fate == "node deleted too":
        kube.api.call("DELETE", path("nodes", name=vm.name))
        kube.round()
    else:
        preempted(kube, vm)

    assert kube.pods.raylet(name).death == "Rayflex: its VM is gone"
    assert not kube.workers


@pytest.mark.parametrize("compute", ["says that it runs", "cannot be read"])
def test_a_silent_node_or_a_false_event_alone_removes_nothing(kube, on_spot, compute):
    vm, name = on_spot
    if compute == "cannot be read":
        kube.compute.close()
    set_ready(kube, vm, "Unknown")
    preempted(kube, vm)
    kube.operator.delete(name)
    kube.step(2, seconds=100)

    assert kube.workers == [name] and not kube.pods.raylet(name).death
    assert vm.name in kube.alarms()["NodeLost"]


def test_a_stopping_vms_node_is_unregistered_in_time_and_its_pod_deleted_only_after(kube, on_spot):
    vm, name = on_spot
    kube.ray.halt(kube.pods.by_name[name], silently=True)
    vm.status = "STOPPING"
    preempted(kube, vm)
    assert not kube.pods.raylet(name).death
    kube.step(seconds=31)
    assert kube.pods.raylet(name).death.startswith("Rayflex") and kube.workers == [name]
    vm.status = "TERMINATED"
    kube.round()

    assert not kube.workers


def test_the_forced_delete_does_not_take_a_new_pod_of_the_same_name(kube, on_spot):
    vm, name = on_spot

    def made_again():
        at = path("pods", kube.namespace, name)
        old = kube.api.call("DELETE", at, {"gracePeriodSeconds": 0})
        kube.api.call(
            "POST", path("pods", kube.namespace), {"metadata": {"name": name}, "spec": old["spec"]}
        )

    kube.ray.halt(kube.pods.by_name[name], silently=True)
    vm.status = "TERMINATED"
    kube.once_before(f"DELETE /pods/{name}", made_again)
    preempted(kube, vm)

    assert f"DELETE /pods/{name}" in kube.writes
    assert kube.api.get(path("pods", kube.namespace, name))


def hide(kube, vm):
    """As on Autopilot, or with the wrong project: Compute says "not found" of a VM that runs."""
    del kube.cloud.vms[next(key for key, each in kube.cloud.vms.items() if each is vm)]


@pytest.mark.parametrize("doubt", ["a pod is deleted", "a false event", "its node is silent"])
def test_not_found_proves_no_loss_of_a_vm_that_was_never_seen(kube, doubt):
    hide(kube, vm := kube.nodes[0])
    kube.create("assist", kube.group(replicas=3))
    kube.step(2)
    kube.ray.want(2)
    kube.step()
    busy = [name for name in kube.workers if kube.is_busy(name)]
    kube.operator.delete(*set(kube.workers) - set(busy))
    if doubt == "its node is silent":
        set_ready(kube, vm, "Unknown")
    preempted(kube, vm) if doubt == "a false event" else kube.round()
    kube.round()
    kube.step(2)

    assert set(busy) <= set(kube.workers) and kube.ray.running == 2


def test_nor_does_it_where_the_node_is_silent_at_the_first_look(kube):
    hide(kube, vm := kube.add_node(pool="spot"))
    kube.create("assist", kube.group(replicas=1, pool="spot"))
    kube.cluster_moves()
    (name,) = kube.workers
    set_ready(kube, vm, "Unknown")
    kube.round()

    assert kube.workers == [name] and not kube.pods.raylet(name).death


def test_a_vm_that_was_never_seen_is_lost_once_its_node_has_gone_too(kube):
    hide(kube, vm := kube.add_node(pool="spot"))
    kube.create("assist", kube.group(replicas=1, pool="spot"))
    kube.step(2)
    (name,) = kube.workers
    kube.ray.halt(kube.pods.by_name[name], silently=True)
    kube.api.call("DELETE", path("nodes", name=vm.name))
    kube.round()

    assert kube.pods.raylet(name).death == "Rayflex: its VM is gone"


def test_a_cluster_that_is_made_again_inherits_no_trouble_of_its_namesake(kube):
    kube.may_lose_any = True
    kube.create("manage")
    kube.step(2)
    kube.ray.want(1)
    for _ in range(4):
        kube.round()
        kube.edit(("/spec/workerGroupSpecs/0/replicas", 0))
    assert "ReplicasReverted" in kube.alarms()
    kube.api.call("DELETE", kube.cluster_path)
    kube.create("manage")
    kube.step(3)

    assert kube.ray.running == 1 and not kube.alarms()
