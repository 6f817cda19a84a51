"""Workers that the cloud takes, with a notice or without."""

import pytest

from rayflex.model.cluster import Mode
from rayflex.sandbox.compute import vm_events
from tests.support.files import node_type


@pytest.mark.parametrize("copies", [0, 1, 3])
@pytest.mark.parametrize("delete", [False, True])
def test_a_preempted_worker_is_replaced_once_however_often_we_hear(busy, delete, copies):
    busy.copies, victim = copies, busy.workers[0]
    busy.cloud.preempt(victim, delete=delete)
    busy.run(90)

    assert busy.ray.on(victim).death.startswith("Rayflex")
    assert victim not in busy.workers
    assert (busy.ray.running, len(busy.launched)) == (2, 3)


@pytest.mark.parametrize("after", [1, 5, 10])
def test_a_worker_that_vanishes_at_any_stage_of_set_up_is_replaced_once(world, after):
    world.up({"min_workers": 2})
    world.run(after - 1)
    world.cloud.preempt(world.workers[0], delete=True)
    world.run(60)

    assert (len(world.live_workers), len(world.launched)) == (2, 3)
    assert world.condition("WorkersReady") == "True/Ready"


def test_a_stopping_machine_that_cannot_be_asked_keeps_its_shutdown_time(busy):
    busy.cloud.stop_time, victim = 48, busy.workers[0]
    busy.ray.hides = lambda raylet: True
    busy.cloud.preempt(victim)
    busy.queue.put("sweep", {})
    busy.run(29)
    assert not busy.ray.on(victim).death
    assert len(busy.launched) == 3
    busy.run(5)

    assert victim.status == "STOPPING"
    assert busy.ray.on(victim).death.endswith("and no raylet of its group answered Rayflex")


def test_a_stopping_machine_whose_raylet_is_silent_beside_its_fellows_is_lost_at_once(busy):
    busy.cloud.stop_time, victim = 48, busy.workers[0]
    busy.cloud.preempt(victim)
    busy.queue.put("sweep", {})
    busy.run(2)

    assert busy.ray.on(victim).death.endswith("is stopping, and its raylet no longer answers")


@pytest.mark.parametrize(
    ("hidden", "lost_by"),
    [("", 23), ("fellows", 33), ("it fellows head", 33), ("it fellows", 33), ("it one", 33)],
)
def test_a_worker_that_checkpoints_for_20_s_is_never_cut_short(busy, hidden, lost_by):
    busy.ray.want(1)
    busy.run(60)
    victim, one, other = busy.workers
    named = {"it": [victim], "one": [one], "fellows": [one, other], "head": [busy.head]}
    busy.ray.hides = lambda raylet: any(raylet.vm in named[name] for name in hidden.split())
    victim.status = "STOPPING"
    busy.emit(vm_events.notice(victim, busy.now, 30))
    busy.run(20)
    assert not busy.ray.on(victim).death
    busy.ray.halt(victim, silently=True)
    busy.run(lost_by - 20)

    assert busy.ray.on(victim).death.startswith("Rayflex")


def test_nor_is_one_cut_short_when_our_own_network_fails_during_its_shutdown(busy):
    victim = busy.workers[0]
    victim.status = "STOPPING"
    busy.queue.put("sweep", {})
    busy.run(5)
    busy.ray.hides = lambda raylet: True
    busy.run(15)

    assert not busy.ray.on(victim).death


def test_a_worker_of_another_group_does_not_show_that_raylets_can_be_reached(world):
    world.up({"min_workers": 1}, groups={"other": node_type(min_workers=1)})
    world.run(60)
    victim = next(vm for vm in world.workers if vm.labels["ray-user-node-type"] == "cpu")
    world.ray.hides = lambda raylet: raylet.vm.labels["ray-user-node-type"] == "cpu"
    victim.status = "STOPPING"
    world.queue.put("sweep", {})
    world.run(25)

    assert len(world.ray.alive) >= 3 and not world.ray.on(victim).death


def test_a_machine_that_a_list_leaves_out_is_asked_for_and_found(busy):
    busy.api.unlisted = {vm.name for vm in busy.cloud.made}
    busy.run(300)

    assert not busy.cluster_writes
    assert busy.condition("WorkersReady") == "True/Ready"


def test_a_machine_that_is_neither_listed_nor_readable_is_not_gone_and_not_ready(busy):
    busy.api.unlisted = {busy.workers[0].name}
    busy.trouble("get_instance", 503, "backendError", times=999)
    busy.run(300)

    assert not busy.cluster_writes
    assert busy.condition("WorkersReady") == "Unknown/Unreadable"


def test_a_list_that_fails_on_a_later_page_changes_nothing(busy):
    busy.api.page_size = 1
    assert busy.condition("WorkersReady") == "True/Ready"
    busy.trouble("list_instances", 503, "backendError", skip=2, times=999)
    busy.ray.want(3)
    busy.run(200)

    assert not busy.cluster_writes
    assert {c.status for c in busy.status().conditions} == {"Unknown"}


def test_a_preempted_event_for_a_machine_that_runs_harms_nothing(busy):
    for vm in busy.cloud.made:
        busy.emit(vm_events.log_entry(vm, "compute.instances.preempted", busy.now))
    busy.run(200)

    assert not busy.cluster_writes


def test_a_new_machine_with_a_lost_ones_name_and_ip_keeps_its_node(busy):
    old = busy.workers[0]
    busy.copies, busy.cloud.boot_time, busy.cloud.stop_time = 0, 1, 0
    busy.cloud.preempt(old, delete=True)
    new = busy.cloud.create(old.project, old.zone, old.name, old.properties)
    new.ip = old.ip
    busy.run(6)
    busy.copies = 1
    busy.emit(vm_events.log_entry(old, "compute.instances.preempted", busy.now))
    busy.emit(vm_events.notice(old, busy.now, 30))
    busy.run(50)

    assert busy.ray.on(old).death.startswith("Rayflex")
    assert not busy.ray.on(new).death and not busy.ray.on(new).draining
    assert new in busy.live_workers


def test_a_node_known_only_by_ip_is_not_unregistered_when_its_ip_was_a_stopped_machines(world):
    world.up(adopt=1, mode=Mode.ASSIST, provider={"cache_stopped_nodes": True})
    (old,) = world.workers
    world.cloud.preempt(old)
    world.run(30)
    outsider = world.launch_as_ray_does(**{"ray-cluster-name": "by-hand"})
    outsider.ip = old.ip
    world.run(200)

    assert world.ray.on(old).death.startswith("Rayflex")
    assert not world.ray.on(outsider).death


def test_a_notice_drains_and_launches_the_replacement_in_one_round(busy):
    victim = busy.workers[0]
    busy.cloud.preempt(victim, notice=120)
    busy.deliver()
    assert busy.ray.on(victim).draining and len(busy.launched) == 3

    busy.run(150)  # the replacement stands idle for longer than the idle timeout
    assert (busy.ray.running, len(busy.launched)) == (2, 3)


def test_a_draining_machine_counts_against_the_maximum(busy):
    busy.enroll({"max_workers": 2})
    busy.cloud.preempt(busy.workers[0], notice=30)
    busy.run(90)

    assert (busy.most_workers, busy.ray.running) == (2, 2)


@pytest.mark.parametrize(
    ("age", "seconds"), [(31, 30), (-600, 30), (200, 10**6)], ids=["late", "future", "endless"]
)
def test_a_notice_that_is_not_current_is_ignored(busy, age, seconds):
    busy.run(300)
    busy.emit(vm_events.notice(busy.workers[0], busy.now - age, seconds))
    busy.run(10)

    assert not busy.cluster_writes


def test_a_notice_from_before_the_machines_last_start_is_ignored(busy):
    victim = busy.workers[0]
    busy.emit(vm_events.notice(victim, victim.started - 1, 150))
    busy.run(10)

    assert not busy.cluster_writes


def test_a_notice_that_comes_while_compute_is_unreadable_is_kept(busy):
    busy.trouble("list_instances", 503, "backendError")
    busy.cloud.preempt(victim := busy.workers[0], notice=120)
    busy.run(10)

    assert busy.ray.on(victim).draining


def test_a_machine_that_outlives_its_notice_goes_once_idle(busy):
    victim = busy.workers[0]
    busy.emit(vm_events.notice(victim, busy.now, 30))
    busy.run(300)
    assert victim in busy.live_workers

    busy.ray.on(victim).actors.clear()
    busy.run(15)
    assert victim not in busy.workers
