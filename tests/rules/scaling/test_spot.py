"""Spreading, spares, the return to spot, and packing."""

from collections import Counter

import pytest
from msgspec.structs import replace

from rayflex.model.gcs import LabelRule, Request
from rayflex.sandbox.compute.launch_checks import is_spot
from tests.support.files import node_type
from tests.support.world import SPOT

A, B, C = (f"us-central1-{letter}" for letter in "abc")
POOLS = [*(f"cpu={zone}:spot@1" for zone in (A, B, C)), f"cpu={A}:on-demand@3"]
NO_SPOT = {(zone, True) for zone in (A, B, C)}


def up(world, worker=None, pools=POOLS, **policy):
    world.up(enroll=False)
    worker = {"max_workers": 12} | (worker or {})
    keys = {"max_workers": 20, "idle_timeout_minutes": 5}
    world.enroll(worker, policy={"spot": True} | policy, choices={"pools": pools}, **keys)
    world.run(2)


def places(world):
    return Counter(vm.zone if is_spot(vm.properties) else "on-demand" for vm in world.live_workers)


def on_demand_first(world, actors, **policy):
    world.cloud.sold_out = NO_SPOT
    up(world, **policy)
    world.ray.want(actors)
    world.run(90)
    assert places(world) == {"on-demand": actors} and world.ray.running == actors
    world.cloud.sold_out = set()


def test_independent_workers_are_spread_and_a_gang_is_not(world):
    up(world)
    world.ray.want(6)
    world.run(90)
    assert places(world) == {A: 2, B: 2, C: 2}

    world.ray.gangs.append([{"CPU": 1}] * 3)
    world.run(60)
    assert sorted(places(world).values()) == [2, 2, 5] and not world.ray.gangs


def test_without_the_setting_pools_keep_their_order(world):
    up(world, spot=False)
    world.ray.want(4)
    world.run(60)

    assert places(world) == {A: 4}


def test_a_pool_that_has_lost_machines_gets_fewer(world):
    up(world)
    world.ray.want(3)
    for _ in range(3):
        world.run(80)
        for vm in (vm for vm in world.live_workers if vm.zone == A):
            world.cloud.preempt(vm)
    world.run(80)
    world.ray.want(2)
    world.run(60)

    assert places(world).keys() == {B, C} and world.ray.running == 5


def test_work_does_not_wait_on_two_pools_that_are_slow_to_refuse(world):
    world.cloud.sold_out = NO_SPOT
    up(world, pools=POOLS[1:])
    world.cloud.operation_time = 70
    world.ray.want(1)
    world.run(260)

    assert places(world) == {"on-demand": 1} and world.ray.running == 1


def test_a_spare_takes_lost_work_at_once_and_is_made_good(world):
    up(world, spare=1)
    world.ray.want(2)
    world.run(400)
    assert len(world.live_workers) == 3

    world.cloud.boot_time = 60
    world.cloud.preempt(next(vm for vm in world.live_workers if world.ray.on(vm).actors))
    world.run(10)
    assert world.ray.running == 2
    world.run(90)
    assert len(world.live_workers) == 3


@pytest.mark.parametrize(
    ("worker", "policy", "workers"),
    [({}, {}, 4), ({"max_workers": 3}, {}, 3), ({}, {"spend_cap": 3}, 3), ({}, {"spot": False}, 4)],
)
def test_spares_keep_to_the_limits(world, worker, policy, workers):
    up(world, worker, spare=2, **policy)
    world.ray.want(2)
    world.run(120)

    assert world.most_workers == len(world.live_workers) == workers and world.ray.running == 2


def test_by_default_no_work_is_interrupted_and_a_lasting_fall_is_told(world):
    on_demand_first(world, 2)
    world.run(120)
    assert places(world) == {"on-demand": 2} and "drain" not in world.writes

    world.now += 3600
    assert "may not be moved" in world.alarms()["OnDemand"]


def test_an_on_demand_spare_goes_once_spot_has_its_place(world):
    up(world, spare=1)
    world.ray.want(1)
    world.run(60)
    world.cloud.sold_out = NO_SPOT
    world.cloud.preempt(next(vm for vm in world.live_workers if not world.ray.on(vm).actors))
    world.run(90)
    assert places(world)["on-demand"] == 1 and world.condition("WorkersReady") == "True/Ready"

    world.cloud.sold_out = set()
    world.run(120)
    assert places(world).total() == 2 and not places(world)["on-demand"]


def test_work_that_may_move_goes_only_once_its_successor_has_joined(world):
    on_demand_first(world, 2, movable="cpu", move_grace=60)
    world.cloud.boot_time = 100
    world.run(95)
    assert "drain" not in world.writes and places(world)["on-demand"] == 2

    world.run(200)
    assert not places(world)["on-demand"] and world.ray.running == len(world.live_workers) == 2
    assert len(world.ray.harm) == 2  # these actors did not move by themselves
    world.ray.harm.clear()


def test_a_drained_worker_whose_successor_is_lost_keeps_its_work(world):
    on_demand_first(world, 1, movable="cpu", move_grace=100)
    while "drain" not in world.writes:
        world.run(5)
    world.cloud.sold_out = NO_SPOT
    world.cloud.preempt(next(vm for vm in world.live_workers if is_spot(vm.properties)))
    world.run(300)

    assert places(world) == {"on-demand": 1} and world.ray.running == 1


def test_moves_keep_to_their_budget(world):
    on_demand_first(world, 3, movable="all", move_grace=0, move_budget=2)
    world.run(400)

    assert places(world)["on-demand"] == 1 and len(world.live_workers) == 3
    world.ray.harm.clear()


@pytest.mark.parametrize(("movable", "held", "left"), [("cpu", 1, 1), ("", 1, 2), ("cpu", 3, 2)])
def test_a_worker_that_holds_little_is_packed_away(world, movable, held, left):
    up(world, {"resources": {"CPU": 4}}, movable=movable, move_grace=0)
    world.ray.want(8)
    world.run(60)
    for vm in world.live_workers:
        del world.ray.on(vm).actors[held:]
    world.run(70)
    world.now += 600
    world.run(120)

    assert len(world.live_workers) == left and world.ray.running == 2 * held
    world.ray.harm.clear()


@pytest.mark.parametrize(("most", "policy"), [(3, {}), (9, {"spend_cap": 3})])
def test_spares_give_way_to_another_groups_work(world, most, policy):
    groups = {"cpu": node_type(**SPOT), "gpu": node_type(**SPOT, resources={"GPU": 1})}
    prices = {"prices": {"cpu": "1", "gpu": "1"}}
    world.up(enroll=False)
    world.enroll(policy={"spare": 2} | policy, choices=prices, groups=groups, max_workers=most)
    world.ray.want(1)
    world.run(120)
    assert len(world.live_workers) == 3

    world.ray.want(1, GPU=1)
    world.run(150)
    assert world.ray.running == 2 and world.most_workers == 3


def test_a_dearer_pool_does_not_use_up_the_cap_that_other_work_needs(world):
    up(world, pools=[POOLS[0], POOLS[-1]], spend_cap=5)
    world.ray.want(4)
    world.run(90)
    for vm in world.live_workers[:2]:
        world.cloud.preempt(vm)
    world.run(120)

    assert places(world) == {A: 4} and world.ray.running == 4


def test_a_gang_that_can_never_run_does_not_keep_other_work_together(world):
    up(world)
    world.ray.gangs.append([{"CPU": 64}] * 2)
    world.ray.want(6)
    world.run(90)

    assert places(world) == {A: 2, B: 2, C: 2}


def test_work_is_not_cut_short_once_its_group_is_no_longer_movable(world):
    on_demand_first(world, 1, movable="cpu", move_grace=100)
    while "drain" not in world.writes:
        world.run(5)
    world.enroll(policy={"spot": True, "move_grace": 100}, choices={"pools": POOLS})
    world.run(200)

    assert places(world)["on-demand"] == 1 and "unregister" not in world.writes


def test_a_worker_that_selective_work_may_be_on_is_not_moved(world):
    world.cloud.sold_out, read = NO_SPOT, world.ray.read
    up(world, movable="cpu", move_grace=0)
    rule = ((LabelRule("ray.io/node-group", ("cpu",)),),)

    def selective(**options):
        state = read(**options)
        return replace(state, demand=tuple(replace(r, selectors=rule) for r in state.demand))

    world.ray.read = selective
    world.ray.want(1)
    world.run(90)
    world.cloud.sold_out = set()
    world.run(200)

    assert places(world) == {"on-demand": 1} and "drain" not in world.writes


def test_workers_that_a_floor_keeps_return_to_spot(world):
    world.cloud.sold_out, world.ray.floor = NO_SPOT, (Request({"CPU": 1}, 2),)
    up(world)
    world.run(400)
    assert places(world) == {"on-demand": 2}

    world.cloud.sold_out = set()
    world.run(200)
    assert places(world).total() == 2 and not places(world)["on-demand"]


def test_a_misspelt_group_is_told(world):
    up(world, movable="cpus")

    assert "cpus" in world.alarms()["Misconfigured"]
