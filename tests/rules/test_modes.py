import dataclasses
import json

import pytest

from rayflex.model.cluster import Mode
from rayflex.model.status import Cause, Unknown
from rayflex.sandbox.compute import vm_events
from tests.support.files import RAY_SCALES


def stir(world):
    """Gives each rule something to do."""
    noticed, preempted, stopped, dead, _idle = world.workers
    world.ray.want(4)
    world.ray.tick()
    world.cloud.preempt(noticed, notice=170)
    world.cloud.preempt(preempted)
    world.ray.halt(stopped, silently=True)
    stopped.status, stopped.stopped = "TERMINATED", world.now
    world.ray.die(world.ray.on(dead), "raylet crashed")
    world.run(160)
    return preempted, stopped


def test_observe_writes_nothing_to_the_cluster(world):
    world.up(mode=Mode.OBSERVE, adopt=5, **RAY_SCALES)
    stir(world)
    world.run(600)

    assert not world.cluster_writes
    assert {"Leaked", "NodeLost", "AutoscalerStalled"} <= world.alarms().keys()


def test_assist_drains_unregisters_and_deletes_only_what_preemption_stopped(world):
    world.up(mode=Mode.ASSIST, adopt=5)
    preempted, _ = stir(world)

    assert set(world.cluster_writes) == {"drain", "unregister", "remove"}
    assert set(world.cloud.made) - set(world.cloud.vms.values()) == {preempted}


def test_assist_does_not_take_an_events_word_that_a_stop_was_a_preemption(world):
    world.up(mode=Mode.ASSIST, adopt=5)
    _, stopped = stir(world)
    world.emit(vm_events.log_entry(stopped, "compute.instances.preempted", world.now))
    world.run(60)

    assert stopped in world.workers


@pytest.mark.parametrize("mode", [Mode.ASSIST, Mode.MANAGE])
def test_rays_stopped_machines_stay_under_cache_stopped_nodes(world, mode):
    world.up(mode=mode, adopt=5, provider={"cache_stopped_nodes": True})

    assert set(stir(world)) <= set(world.workers)


def test_manage_clears_every_stopped_worker(world):
    world.up(adopt=5)

    assert not set(stir(world)) & set(world.workers)


@pytest.mark.parametrize(
    ("keys", "ray", "named"),
    [
        ({"head_start_ray_commands": ["ray start --head"]}, {}, "head_start_ray_commands"),
        ({"file_mounts": {"/data": "./data"}}, {}, "file_mounts"),
        ({}, {"has_monitor": True}, "own autoscaler"),
    ],
)
def test_manage_acts_as_assist_while_something_is_in_its_way(world, keys, ray, named):
    vars(world.ray).update(ray)
    world.up({"min_workers": 3}, adopt=1, **keys)
    world.run(100)

    assert world.status().mode is Mode.ASSIST and not world.cluster_writes
    assert named in world.alarms()["Misconfigured"]


@pytest.mark.parametrize(
    ("version", "writes"),
    [
        ((2, 7, 1), {"remove"}),
        ((2, 8, 0), {"remove", "drain", "drain_idle", "launch", "mark_ready", "report"}),
    ],
)
def test_an_old_ray_is_asked_for_nothing_that_it_lacks(world, version, writes):
    world.ray.version = version
    world.up(adopt=5)
    stir(world)

    assert "remove" in world.cluster_writes and set(world.cluster_writes) <= writes
    assert "RayTooOld" in {finding.cause for finding in world.status().findings}


def test_a_ray_that_cannot_list_its_nodes_is_judged_by_its_machines_and_loses_none(world):
    world.ray.fault = Unknown("It lacks a call.", Cause.RAY_TOO_OLD)
    world.up(adopt=2)
    world.run(1500)

    assert not world.cluster_writes and list(world.alarms()) == ["RayTooOld"]
    assert world.condition("RayClusterReady") == world.condition("WorkersReady") == "True/Ready"
    assert world.condition("GcsHealthy") == "True/Serving" and not world.health_events()
    assert world.condition("DemandMet") == "Unknown/RayTooOld"


def test_an_old_ray_under_manage_is_not_managed_the_moment_its_head_is_lost(world):
    world.ray.version = (2, 7, 1)
    world.up(adopt=1)
    world.cloud.delete(world.head)
    world.run(200)

    assert not world.cluster_writes


def test_a_dry_run_logs_its_plan_and_writes_nothing_anywhere(world, capsys):
    world.up(adopt=5, enroll=False)
    world.services = dataclasses.replace(world.services, dry_run=True)
    world.enroll({"min_workers": 5})
    stir(world)

    assert world.post("on_instance_event", b"nonsense") == 204
    assert not world.writes and not world.store.parked()
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    planned = {action["action"] for line in lines for action in line.get("actions", ())}
    assert planned == {"drain", "unregister", "launch", "remove"}
