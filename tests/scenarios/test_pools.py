"""On VMs, on the virtual clock. `tests/kuberay/test_pools.py` has the other platform."""

import random

import pytest

from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from rayflex.sandbox.compute.launch_checks import is_spot
from tests.support.files import launcher_file, node_type
from tests.support.world import KEY

A, B, C = ("us-central1-a", True), ("us-central1-b", True), ("us-central1-a", False)
POOLS = ["cpu=us-central1-a:spot@1", "cpu=us-central1-b:spot@1", "cpu=us-central1-a:on-demand@3"]
PRICES = {A: 1, B: 1, C: 3}


def pool(vm):
    return vm.zone, is_spot(vm.properties)


def pools(world):
    return sorted(map(pool, world.live_workers))


def up(world, worker=None, **options):
    world.up(worker, enroll=False)
    world.enroll(worker, choices={"pools": POOLS}, **options)
    world.run(2)


@pytest.mark.parametrize("shortage", ["ZONE_RESOURCE_POOL_EXHAUSTED", "QUOTA_EXCEEDED"])
def test_failover_and_return(world, shortage):
    world.cloud.sold_out, world.cloud.shortage = {A, B}, shortage
    up(world, {"min_workers": 2})
    world.run(28)
    assert pools(world) == [C, C] and world.condition("WorkersReady") == "True/Ready"
    assert not world.alarms() and world.condition("AutoscalerHealthy") == "True/Progressing"

    world.cloud.sold_out.clear()
    world.ray.want(4)
    world.run(90)
    assert pools(world) == [C, C, A, A]

    # The preferred machines fall idle first, and still it is the others that go.
    for vm in world.live_workers[2:]:
        world.ray.on(vm).actors.clear()
    world.run(30)
    world.ray.finish()
    world.run(200)
    assert len(world.workers) == 2 and pools(world) != [C, C]


def test_a_stock_out_that_is_answered_at_once_moves_on_at_once(world):
    world.cloud.sold_out, world.cloud.checks_stock_first = {A, B}, True
    up(world, {"min_workers": 2})
    world.run(15)

    assert pools(world) == [C, C] and world.api.calls["bulk_insert"] == 3
    assert {b.fault.cause for b in world.store.ledger(KEY).backoffs.values()} == {"Stockout"}


def test_an_untried_pool_comes_before_one_that_has_just_reopened(world):
    up(world)
    world.cloud.sold_out, world.cloud.operation_time = {A, B}, 40
    world.ray.want(1)
    world.run(160)
    assert pools(world) == [C] and world.api.calls["bulk_insert"] == 3

    world.cloud.sold_out = {A}
    world.ray.want(1)
    world.run(60)
    assert pools(world) == [C, B]


@pytest.mark.parametrize(
    ("shortage", "checked_first", "cause"),
    [
        ("ZONE_RESOURCE_POOL_EXHAUSTED", False, "Stockout"),
        ("QUOTA_EXCEEDED", False, "QuotaExceeded"),
        ("ZONE_RESOURCE_POOL_EXHAUSTED", True, "Stockout"),
    ],
)
def test_a_partial_launch_has_its_true_cause_at_once(world, shortage, checked_first, cause):
    world.up()
    world.cloud.stock, world.cloud.shortage = 2, shortage
    world.cloud.checks_stock_first = checked_first
    world.ray.want(4)
    world.run(35)

    assert world.api.calls["bulk_insert"] == 1 and world.ray.running == 2
    assert world.condition("DemandMet") == f"False/{cause}"


LIMIT = {"maxRunDuration": {"seconds": "3600"}}
RESERVED = {"reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION"}}
ENDS = {"instanceTerminationAction": "DELETE"}


@pytest.mark.parametrize(
    ("config", "market", "expected"),
    [
        ({"scheduling": {"provisioningModel": "SPOT"} | LIMIT | ENDS}, C, LIMIT | ENDS),
        (
            {"scheduling": {"provisioningModel": "SPOT"} | LIMIT},
            C,
            {"instanceTerminationAction": "STOP"},
        ),
        (
            RESERVED | {"scheduling": {"provisioningModel": "RESERVATION_BOUND"} | ENDS},
            C,
            {"provisioningModel": "RESERVATION_BOUND"} | ENDS,
        ),
        (
            {
                "machineType": "g2-standard-4",
                "scheduling": {"provisioningModel": "FLEX_START"} | LIMIT | ENDS,
            },
            C,
            {"provisioningModel": "FLEX_START"},
        ),
        (RESERVED, A, {"provisioningModel": "SPOT"}),
        (
            {"machineType": "g2-standard-4", "scheduling": {"preemptible": True}},
            C,
            {"onHostMaintenance": "TERMINATE"},
        ),
        (
            {
                "machineType": "e2-standard-2",
                "scheduling": {"preemptible": True, "onHostMaintenance": "TERMINATE"},
            },
            C,
            {"onHostMaintenance": "MIGRATE"},
        ),
    ],
    ids=["limit", "limit alone", "dense", "flex-start", "spot and reservation", "gpu", "e2"],
)
def test_a_pool_writes_scheduling_that_its_market_takes(world, config, market, expected):
    world.up(enroll=False)
    worker = {"min_workers": 1, "node_config": config}
    world.enroll(worker, choices={"pools": [POOLS[0] if market == A else POOLS[2]]})
    world.run(5)

    assert pools(world) == [market]
    assert expected.items() <= world.launched[0].properties["scheduling"].items()


def test_of_idle_machines_the_fallbacks_go_first(world):
    world.cloud.sold_out = {A}
    up(world, {"min_workers": 1})
    world.ray.want(1)
    world.run(40)
    world.cloud.sold_out.clear()
    world.ray.want(1)
    world.run(90)
    world.ray.on(world.workers[1]).actors.clear()
    world.run(30)
    world.ray.finish()
    world.run(200)

    assert [pool(vm) for vm in world.launched] == [B, A] and pools(world) == [A]


def test_a_run_of_preemptions_moves_the_group_and_its_events_find_it_in_the_other_zone(world):
    up(world)
    world.ray.want(3)
    world.run(60)
    for vm in world.live_workers:
        world.cloud.preempt(vm)
    world.run(25)
    assert pools(world) == [B] * 3

    world.run(62 - world.now % 60)
    world.cloud.preempt(victim := world.live_workers[0])
    world.run(10)
    assert world.ray.on(victim).death.startswith("Rayflex") and victim not in world.workers


def test_with_every_pool_sold_out_the_status_says_so(world):
    world.cloud.sold_out = {A, B, C}
    up(world)
    world.ray.want(1)
    world.run(55)

    assert world.condition("DemandMet") == "False/Stockout"


def test_a_cluster_of_the_same_name_in_a_pools_zone_is_left_alone(world):
    up(world)
    stranger = world.launch_as_ray_does()
    stranger.zone = B[0]
    world.run(1500)

    assert world.live_workers == [stranger]


def test_a_gang_gets_all_its_machines_or_none(world):
    world.up()
    world.cloud.stock, world.ray.gangs = 2, [[{"CPU": 1}] * 3]
    world.run(200)
    assert not world.launched and world.condition("DemandMet") == "False/Stockout"

    world.cloud.stock = 3
    world.run(400)
    assert not world.ray.gangs and len(world.launched) == 3


def test_the_part_of_a_gang_that_was_bought_is_given_back(world):
    gpu = node_type(resources={"GPU": 1})
    world.up(groups={"gpu": gpu}, idle_timeout_minutes=60)
    world.cloud.sold_out, world.ray.gangs = {C}, [[{"GPU": 1}, {"CPU": 1}]]
    world.run(60)

    removal, *_ = (a for a in world.published("action") if a["action"] == "remove")
    assert removal["why"] == "it is idle, and a placement group cannot get all of its machines"
    world.run(1500)
    assert len(world.launched) == 1  # the group that failed is tried first from then on
    world.cloud.sold_out.clear()
    world.run(700)
    assert not world.ray.gangs


def test_under_a_cap_an_affordable_pool_is_used_and_a_dropped_one_still_counts(world):
    def enroll(cap, *pools):
        world.enroll(policy={"spend_cap": cap}, choices={"pools": pools})
        world.run(90)

    world.up(enroll=False)
    world.ray.want(9)
    enroll(7, POOLS[2], POOLS[0])
    assert pools(world) == [C, C, A]
    enroll(7, POOLS[0])
    assert pools(world) == [C, C, A]
    enroll(2, POOLS[0])
    assert "above the spend cap" in world.alarms()["SpendCapReached"]


def test_the_spend_cap_holds_in_a_storm(world):
    def check(name, write):
        result = write()
        spent.append(sum(PRICES[pool(vm)] for vm in world.live_workers))
        return result

    spent, rng = [], random.Random(5)
    up(world, policy={"spend_cap": 12, "upscaling_speed": 100}, max_workers=100)
    world.on_write, world.copies = check, 2
    world.ray.want(50)
    for _ in range(12):
        world.run(25)
        world.cloud.sold_out = set(rng.sample([A, B], rng.randrange(3)))
        for vm in world.live_workers:
            if is_spot(vm.properties) and rng.random() < 0.6:
                world.cloud.preempt(vm, notice=rng.choice([0, 10]), delete=rng.random() < 0.5)
    world.run(200)

    assert max(spent) == 12 and spent[-1] >= 10 and set(map(pool, world.launched)) == {A, B, C}
    assert world.condition("DemandMet") == "False/SpendCapReached"


def test_under_a_cap_nothing_is_bought_without_a_price_nor_for_a_minimum(world):
    world.up({"min_workers": 3}, policy={"spend_cap": 5})
    world.run(30)
    assert not world.launched and "lacks a price" in world.alarms()["Misconfigured"]

    world.enroll({"min_workers": 3}, policy={"spend_cap": 5}, choices={"prices": {"cpu": "2"}})
    world.run(30)
    assert len(world.launched) == 2 and "4 of 5" in world.alarms()["SpendCapReached"]


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"pools": ["cpu=us-central1-b"]}, "GROUP=ZONE:spot"),
        ({"pools": ["cpus=us-central1-b:spot"]}, "Did you mean cpu"),
        ({"pools": ["cpu=europe-west4-a:spot"]}, "only the region"),
        ({"pools": ["cpu=us-central1-b:spot@-1"]}, "its price"),
        ({"pools": POOLS[:1] * 2}, "twice"),
        ({"prices": {"cpu": "inf"}}, "--price: cpu"),
        ({"prices": {"cpu": "nan"}}, "--price: cpu"),
    ],
)
def test_a_bad_pool_or_price_is_named(choices, words):
    with pytest.raises(BadInput, match=words):
        enrolment(launcher_file(), "f", Choices(**choices))


@pytest.mark.parametrize("has_other", [False, True])
def test_after_a_set_up_that_hangs_another_group_is_tried_or_else_the_next_pool(world, has_other):
    groups = {"big": node_type(resources={"CPU": 4})} if has_other else {}
    world.up(enroll=False, groups=groups)
    choices = {"pools": POOLS, "prices": {"big": "9"} if has_other else {}}
    world.enroll(choices=choices, policy={"join_timeout": "100"}, groups=groups)
    world.ray.set_up_works = False
    world.ray.want(1)
    world.run(60)
    (hung,) = world.launched
    world.run(250)

    following = world.launched[1]
    assert pool(hung) == A
    assert (following.labels["ray-user-node-type"], following.zone) == (
        ("big", A[0]) if has_other else ("cpu", B[0])
    )
