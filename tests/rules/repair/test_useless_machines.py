"""Machines that stay and do no work: failed set-ups, dead nodes and orphans."""

from rayflex.model.cluster import Mode
from rayflex.model.status import Cause, Unknown
from tests.support.world import KEY


def test_machines_that_never_join_are_replaced_and_their_group_backs_off(world):
    world.ray.set_up_works = False
    world.up({"min_workers": 1}, policy={"join_timeout": "100", "backoff": "300"})
    world.run(700)

    assert len(world.launched) == 2 and not world.workers
    assert "ended before joining" in world.alarms()["SetupStalled"]

    world.ray.set_up_works = True
    world.run(200)
    assert world.condition("WorkersReady") == "True/Ready"


def test_a_machine_whose_set_up_has_failed_is_not_waited_for(world):
    world.up()
    world.ray.set_up_works = False
    world.ray.want(1)
    world.run(45)
    (broken,) = world.workers
    broken.guest_attributes["rayflex/failed"] = "setup_commands 2"
    world.ray.set_up_works = True
    world.run(150)

    assert world.ray.running == 1 and broken not in world.workers
    assert "its set-up failed at setup_commands 2" in [a["why"] for a in world.published("action")]


def test_the_serial_console_of_a_worker_that_never_joins_is_quoted(world):
    world.up()
    world.ray.set_up_works = False
    world.ray.want(1)
    world.run(45)
    world.workers[0].console = "boot\n" * 50_000 + "google_metadata: rayflex: setup_commands 2\n"
    world.run(650)

    assert world.alarms()["SetupStalled"].endswith("rayflex: setup_commands 2")


def test_a_failed_set_up_that_stays_counts_once(world):
    world.up()
    world.ray.set_up_works = False
    world.ray.want(1)
    world.run(45)
    world.enroll(mode="assist")
    world.workers[0].guest_attributes["rayflex/failed"] = "setup_commands 2"
    world.run(600)

    assert [backoff.strikes for backoff in world.store.ledger(KEY).backoffs.values()] == [1]


def test_a_set_up_that_always_fails_backs_off_and_holds_no_more_than_is_needed(world):
    world.up(max_workers=40)
    world.ray.set_up_works = False
    world.ray.want(3)
    for _ in range(96):
        world.run(10)
        for vm in world.workers:
            vm.guest_attributes["rayflex/failed"] = "setup_commands 2"

    assert world.most_workers <= 6 and len(world.launched) <= 21
    assert world.condition("DemandMet") == "False/SetupStalled"


def test_after_ray_is_started_anew_a_full_cluster_is_back_within_minutes(world):
    world.up(max_workers=20, upscaling_speed=100)
    world.ray.want(20)
    world.run(60)
    world.ray.restart_gcs()
    world.ray.want(20)
    world.run(300)

    assert world.ray.running == len(world.workers) == 20


def test_a_machine_whose_node_stays_dead_is_removed_and_one_that_rejoins_is_not(busy):
    stays, returns = busy.workers
    for vm in (stays, returns):
        busy.ray.die(busy.ray.on(vm), "raylet crashed")
    busy.ray.pending.pop()
    busy.run(60)
    busy.ray.boot(returns)
    busy.ray.want(1)
    busy.run(90)

    assert stays not in busy.workers and returns in busy.live_workers


def test_removals_on_suspicion_stop_at_the_budget_and_confirmed_losses_do_not(world):
    world.up(adopt=6, idle_timeout_minutes=60, policy={"removal_budget": "2"})
    *suspects, preempted = world.workers
    for vm in suspects:
        world.ray.die(world.ray.on(vm), "health check failed")
    world.run(300)
    world.cloud.preempt(preempted)
    world.run(20)

    assert len(world.workers) == 3 and preempted not in world.workers
    assert world.condition("AutoscalerHealthy") == "False/BudgetSpent"
    world.run(500)
    assert len(world.workers) == 1


def test_an_adopted_machine_is_not_suspected_while_some_node_has_no_machine(world):
    world.up(policy={"join_timeout": "60"})
    vm = world.launch_as_ray_does()
    vm.json = lambda json=vm.json: json() | {"networkInterfaces": [{"networkIP": "127.9.9.9"}]}
    world.ray.want(1)
    world.run(400)

    assert vm in world.live_workers


def test_while_gcs_is_down_nothing_is_launched_or_suspected(busy):
    busy.ray.fault = Unknown("GCS does not answer.", Cause.GCS_UNREACHABLE)
    busy.enroll({"min_workers": 5}, policy={"join_timeout": "30"})
    busy.run(30)
    assert busy.condition("GcsHealthy") == "Unknown/GcsUnreachable"
    busy.run(400)

    assert not busy.cluster_writes
    assert busy.condition("RayClusterReady") == "False/GcsUnreachable"
    assert busy.condition("DemandMet") == "Unknown/GcsUnreachable"


def test_ray_down_leaves_nothing_not_even_a_launch_in_flight(world):
    world.cloud.operation_time = 40
    world.up({"min_workers": 2})
    world.run(70)
    assert len(world.launched) == 2
    world.cloud.delete(world.head)
    world.run(200)

    assert not world.cloud.vms and len(world.launched) == 2
    assert world.condition("RayClusterReady") == "False/HeadMissing"


def test_a_stopped_head_that_is_not_to_be_restarted_keeps_its_disk(busy):
    busy.enroll(policy={"head_restarts": 0})
    busy.cloud.preempt(busy.head)
    busy.run(200)

    assert list(busy.cloud.vms.values()) == [busy.head]
    assert busy.condition("HeadReady") == "False/Preempted"


def test_workers_of_a_head_that_was_never_seen_are_left_alone(world):
    world.up(adopt=2, enroll=False)
    world.api.unlisted = {world.head.name}
    world.enroll({"node_config": {"networkInterfaces": [{"network": "default"}]}})
    world.run(300)

    assert world.status().mode is Mode.MANAGE
    assert len(world.live_workers) == 2


def test_machines_that_are_not_the_clusters_workers_are_not_touched(busy):
    relabelled = busy.workers[0]
    relabelled.labels["ray-cluster-name"] = "other"
    others = [
        busy.launch_as_ray_does(**labels)
        for labels in ({"ray-node-type": "unmanaged"}, {"tpu_cores": "8"})
    ]
    busy.run(15)
    busy.ray.finish()
    busy.run(200)

    assert list(busy.cloud.vms.values()) == [busy.head, relabelled, *others]


def test_a_machine_that_cannot_be_deleted_is_named_and_blocks_no_other(busy):
    protected = busy.workers[0]
    protected.properties = protected.properties | {"deletionProtection": True}
    busy.ray.finish()
    busy.run(100)

    assert busy.workers == [protected]
    assert "protected against deletion" in busy.alarms()["StuckTerminating"]


def test_a_suspended_machine_keeps_its_slot_and_its_node(busy):
    busy.workers[0].status = "SUSPENDED"
    busy.run(200)

    assert not busy.cluster_writes
    assert busy.condition("WorkersReady") == "False/Suspended"


def test_a_node_with_an_instance_id_of_its_own_making_is_matched_by_ip(world):
    world.up({"min_workers": 1}, policy={"join_timeout": "60"})
    world.copies, boot = 0, world.ray.boot
    world.ray.boot = lambda vm: boot(vm) or setattr(world.ray.on(vm), "instance", vm.id)
    world.ray.want(1)
    world.run(400)

    assert len(world.launched) == world.ray.running == 1
    assert world.condition("WorkersReady") == "True/Ready"


def test_old_workers_that_are_not_in_ray_are_not_waited_for(world):
    world.ray.set_up_works = False
    world.up(adopt=8, enroll=False)
    world.now += 3000
    world.ray.set_up_works = True
    world.enroll(policy={"removal_budget": "3"})
    world.ray.want(5)
    world.run(180)

    assert world.ray.running == 5
    assert list(world.alarms()) == ["BudgetSpent", "SetupStalled"]


def test_a_machine_that_never_finishes_stopping_is_named(busy):
    busy.cloud.stop_time = 10**6
    busy.cloud.preempt(stuck := busy.workers[0])
    busy.run(1000)

    assert stuck.name in busy.alarms()["StuckTerminating"]


def test_a_suspended_worker_outlives_its_head(busy):
    (suspended := busy.workers[0]).status = "SUSPENDED"
    busy.cloud.delete(busy.head)
    busy.run(150)

    assert busy.workers == [suspended]
