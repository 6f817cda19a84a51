"""Reservations, flex-start and known ends, on VMs. All but the last run on the virtual clock."""

import pytest

from rayflex.inputs.pricing.markets import other_market
from rayflex.model.cluster import Mode, market_of
from rayflex.model.times import format_time
from rayflex.sandbox.compute.launch_checks import is_spot
from rayflex.sandbox.compute.markets import Reservation
from rayflex.sandbox.processes import wait_for
from tests.support.files import launcher_file
from tests.support.tpus import tpu_type
from tests.support.world import KEY, Crash

ZONE, TYPE = "us-central1-a", "h4d-standard-2"
MINE, SPOT, FLEX, ON_DEMAND = "reservation/mine", "spot", "flex-start", "on-demand"
DELETES = {"instanceTerminationAction": "DELETE"}


def pools(*markets):
    return [f"cpu={ZONE}:{market}" for market in markets]


def market(vm):
    return market_of(other_market(vm.properties), spot=is_spot(vm.properties))


def markets(world, status="RUNNING"):
    return [market(vm) for vm in world.workers if vm.status == status]


def reserve(cloud, count):
    cloud.reservations["demo-project", ZONE, "mine"] = Reservation(TYPE, count)


def up(world, *order, scheduling=None, worker=None, mode=Mode.MANAGE, **policy):
    config = {"machineType": TYPE, "scheduling": scheduling or {}}
    worker = {"node_config": config} | (worker or {})
    world.up(worker, enroll=False)
    world.enroll(worker, mode=mode, policy=policy, choices={"pools": pools(*order)})
    world.run(2)


def limited(seconds):
    return {"maxRunDuration": {"seconds": str(seconds)}} | DELETES


def told(world, action):
    return [each["why"] for each in world.published("action") if each["action"] == action]


def test_a_queued_request_is_no_alarm_and_its_set_up_is_timed_from_its_grant(world):
    world.cloud.queueing, world.cloud.operation_time = {ZONE}, 20
    up(world, FLEX, join_timeout="60", stall_timeout="30", dead_node_timeout="5")
    world.ray.want(2)
    world.run(400)

    assert markets(world, "PENDING") == [FLEX, FLEX] and not world.alarms()
    assert world.condition("DemandMet") == world.condition("WorkersReady") == "False/Queued"
    assert world.condition("AutoscalerHealthy") == "True/Progressing"

    world.cloud.grant(ZONE)
    world.run(50)
    assert world.ray.running == 2 and len(world.launched) == world.api.calls["insert"] == 2
    assert not world.store.ledger(KEY).backoffs


def test_a_request_that_manage_left_in_a_queue_is_still_withdrawn_in_assist(world):
    world.cloud.queueing = {ZONE}
    up(world, FLEX)
    world.ray.want(1)
    world.run(60)
    world.enroll({"node_config": {"machineType": TYPE}}, mode=Mode.ASSIST)
    world.run(60)
    assert markets(world, "PENDING") == [FLEX]
    world.ray.finish()
    world.run(90)

    assert not world.workers


def test_a_request_counts_against_the_cap_and_is_withdrawn_with_its_work(world):
    world.cloud.queueing = {ZONE}
    up(world, f"{FLEX}@2", spend_cap="5")
    world.ray.want(4)
    world.run(60)
    assert markets(world, "PENDING") == [FLEX, FLEX]

    world.ray.finish()
    world.run(40)
    assert not world.workers and told(world, "remove") == ["no waiting work needs it"] * 2
    assert not world.store.ledger(KEY).backoffs


@pytest.mark.parametrize("mishap", ["lost answer", "crash"])
def test_a_request_is_never_made_twice(world, mishap):
    def crash_once(name, write):
        result = write()
        if name == "launch":
            world.on_write = lambda name, write: write()
            raise Crash
        return result

    world.cloud.queueing = {ZONE}
    up(world, FLEX, ON_DEMAND, join_timeout="60")
    if mishap == "crash":
        world.on_write = crash_once
    else:
        world.trouble("insert", 503, "backendError", after_effect=True)
    world.ray.want(1)
    world.run(400)

    assert [vm.status for vm in world.launched] == ["PENDING"]


@pytest.mark.parametrize("compute_ends_it", [True, False])
def test_a_request_that_expires_falls_on_to_the_next_pool(world, compute_ends_it):
    world.cloud.queueing = {ZONE}
    if not compute_ends_it:
        world.cloud._give_up = lambda vm: None
    up(world, FLEX, ON_DEMAND, queue_timeout="90")
    world.ray.want(1)
    world.run(80)
    assert markets(world) == []

    world.run(180)
    assert list(map(market, world.workers)) == [ON_DEMAND] and len(world.launched) == 2
    (backoff,) = world.store.ledger(KEY).backoffs.values()
    assert (backoff.fault.cause, backoff.strikes) == ("Stockout", 1)


def test_a_request_keeps_its_place_when_an_earlier_pool_recovers(world):
    world.cloud.queueing, world.cloud.sold_out = {ZONE}, {(ZONE, True)}
    up(world, SPOT, FLEX)
    world.ray.want(5)
    world.run(60)
    world.cloud.sold_out.clear()
    world.ray.want(1)
    world.run(60)

    assert markets(world, "PENDING") == [FLEX] * 5 and markets(world) == [SPOT]


def test_a_file_that_says_flex_start_queues_for_as_long_as_it_says(world):
    world.cloud.queueing = {ZONE}
    config = {
        "machineType": TYPE,
        "scheduling": {"provisioningModel": "FLEX_START"} | limited(900),
        "params": {"requestValidForDuration": {"seconds": 120}},
    }
    world.up({"node_config": config})
    world.ray.want(1)
    world.run(20)

    (vm,) = world.workers
    assert world.store.ledger(KEY).records[vm.id].queued_until == vm.created + 120
    assert vm.properties["scheduling"]["maxRunDuration"] == {"seconds": "900"}


def test_under_spot_a_reservation_is_filled_first_and_kept(world):
    reserve(world.cloud, 2)
    up(world, SPOT, MINE, ON_DEMAND, spot="true", movable="all")
    world.ray.want(3)
    world.run(200)

    assert markets(world) == [MINE, MINE, SPOT] and len(world.launched) == 3
    assert not told(world, "drain")


@pytest.mark.parametrize("order", [(FLEX,), (MINE, SPOT)])
def test_a_busy_worker_has_one_successor_before_its_end(world, order):
    """A full reservation cannot give it, so the next pool does."""
    reserve(world.cloud, 1)
    up(world, *order, scheduling=limited(600))
    world.ray.want(1)
    world.run(280)
    (first,) = world.launched

    world.run(120)
    assert markets(world) == [order[0], order[-1]] and world.ray.on(first).draining
    assert told(world, "drain") == ["its time is nearly over"]

    world.run(230)
    assert world.workers == world.launched[1:] and len(world.launched) == 2
    assert world.ray.running == 1 and not world.alarms()


def test_an_idle_worker_has_no_successor_and_is_drained_before_its_end(world):
    up(world, ON_DEMAND, scheduling=limited(400), worker={"idle_timeout_s": 3600})
    world.ray.want(1)
    world.run(40)
    world.ray.finish()
    world.run(330)

    assert len(world.launched) == 1 and not world.workers
    assert told(world, "drain") == ["its time is nearly over"]


def test_no_successor_is_bought_that_would_end_at_the_same_time(world):
    up(world, ON_DEMAND, scheduling={"terminationTime": format_time(world.now + 400)} | DELETES)
    world.ray.want(1)
    world.run(360)

    (vm,) = world.launched
    assert world.ray.on(vm).draining and world.ray.running == 1


def test_a_spot_worker_that_reaches_its_end_was_not_preempted(world):
    up(world, SPOT, scheduling=limited(120))
    world.ray.want(1)
    world.run(150)

    ledger = world.store.ledger(KEY)
    assert world.launched[0].status == "TERMINATED" and len(world.launched) == 2
    assert not ledger.preemptions and not any(hour.preemptions for hour in ledger.usage.hours)


def test_a_slice_waits_whole_and_has_one_whole_successor(world):
    tpus, groups = world.cloud.tpus, {"tpu": tpu_type(kind="v6e-16")}
    tpus.sold_out.add((ZONE, FLEX))
    world.up(enroll=False)
    policy = {"run_duration": "600", "join_timeout": "60", "dead_node_timeout": "5"}
    world.enroll(policy=policy, choices={"pools": [f"tpu={ZONE}:{FLEX}"]}, groups=groups)
    world.ray.want(4, TPU=4)
    world.run(100)
    assert world.condition("DemandMet") == "False/Queued" and not world.alarms()

    tpus.sold_out.clear()
    world.run(420)
    first, second = tpus.made
    assert [world.ray.on(host).draining for host in first.hosts] == [True] * 4
    assert not any(world.ray.on(host).draining for host in second.hosts)
    assert list(tpus.nodes.values()) == [first, second] and not world.alarms()


@pytest.mark.slow
@pytest.mark.long
def test_real_work_falls_from_a_full_reservation_through_sold_out_spot_to_flex_start(scenario, box):
    reserve(box.cloud, 1)
    box.cloud.queueing, box.cloud.sold_out = {ZONE}, {(ZONE, True)}
    file = launcher_file({"node_config": {"machineType": TYPE}})
    cluster = scenario(file, pools=pools(MINE, SPOT, FLEX))
    cluster.driver.run("Actor = ray.remote(num_cpus=1)(type('Actor', (), {}))")
    cluster.driver.run("actors = [Actor.remote() for _ in range(2)]")

    wait_for("a queued request", lambda: box.workers("PENDING"))
    backoffs = box.services.store.ledger(cluster.key).backoffs
    assert {key: each.fault.cause for key, each in backoffs.items()} == dict.fromkeys(
        pools(MINE, SPOT), "Stockout"
    )

    box.cloud.grant(ZONE)
    assert all(
        cluster.driver.run("ray.get([a.__ray_ready__.remote() for a in actors], timeout=90)")
    )
    assert list(map(market, cluster.launched)) == [MINE, FLEX]
