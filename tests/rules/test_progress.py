"""Work that could be served is served, although some other fault lasts."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from rayflex.model.actions import Remove
from rayflex.model.cluster import Operator
from rayflex.model.gcs import NodeId, NodeState
from rayflex.model.machines import Phase
from rayflex.model.status import Trouble
from rayflex.model.times import format_time
from tests.support.files import node_type
from tests.support.history import CPU, WORK, WORKER, History, machines, node, on_kuberay, ray
from tests.support.world import START

LATE = 700


def test_a_placement_group_that_cannot_be_had_holds_up_neither_a_minimum_nor_plain_work(world):
    world.up({"min_workers": 2}, max_workers=20)
    world.ray.want(2)
    world.run(60)
    world.cloud.stock, world.ray.gangs = 5, [[{"CPU": 1}] * 8]
    world.run(60)
    for vm in world.workers:
        world.cloud.preempt(vm)
    world.ray.want(1)
    world.run(90)

    assert world.ray.running == 3 and world.condition("DemandMet") == "False/Stockout"
    assert any("at once" in finding.message for finding in world.status().findings)


def test_nor_does_it_hold_up_a_smaller_one(world):
    world.up(max_workers=20)
    world.cloud.stock, world.ray.gangs = 5, [[{"CPU": 1}] * 8, [{"CPU": 1}] * 2]
    world.run(120)

    assert [len(gang) for gang in world.ray.gangs] == [8]


def test_a_placement_group_falls_back_to_the_pool_that_has_room_for_all_of_it(world):
    pools = ["cpu=us-central1-a:spot", "cpu=us-central1-b:spot"]
    world.up(enroll=False)
    world.enroll(choices={"pools": pools})
    world.cloud.sold_out, world.ray.gangs = {("us-central1-a", True)}, [[{"CPU": 1}] * 3]
    world.run(90)

    assert not world.ray.gangs and {vm.zone for vm in world.workers} == {"us-central1-b"}


def test_a_blocked_placement_group_shortens_no_other_works_idle_timeout(world):
    world.up(groups={"gpu": node_type(resources={"GPU": 1})}, idle_timeout_minutes=5)
    world.cloud.sold_out = {("us-central1-a", False)}
    world.ray.want(4)
    world.run(60)
    world.ray.gangs = [[{"GPU": 1}, {"CPU": 1}]]
    for _ in range(5):
        world.ray.finish()
        world.run(20)
        world.ray.want(4)
        world.run(20)

    assert world.ray.running == 4 and len(world.launched) <= 5


def test_work_that_kills_its_node_backs_the_group_off_and_is_named(world):
    world.up(max_workers=40)
    world.ray.want(1)
    for _ in range(120):
        world.run(15)
        for raylet in (raylet for raylet in world.ray.alive if raylet.actors):
            world.ray.die(raylet, "out of memory")
    world.run(10)

    assert len(world.launched) <= 10 and world.most_workers <= 5
    (finding,) = (f for f in world.status().findings if "keep dying" in f.message)
    assert "work that needs 1 CPU" in finding.message


def test_a_launch_that_never_finishes_is_a_finding_and_then_is_made_again(world):
    world.up()
    stalled = {"name": "stalled", "status": "RUNNING", "operationType": "bulkInsert"}
    world.cloud.operations["stalled"] = stalled | {"insertTime": format_time(world.now)}
    world.cloud.bulk_insert = lambda *request: stalled
    world.ray.want(3)
    world.run(60)
    del world.cloud.bulk_insert
    world.run(300)
    assert not world.workers and world.condition("DemandMet") == "False/LaunchFailed"
    world.run(1300)

    assert world.ray.running == 3


def test_an_idle_worker_whose_raylet_keeps_starting_again_goes(world):
    world.up(adopt=1, idle_timeout_minutes=5)
    (vm,) = world.workers
    for _ in range(3):
        world.run(180)
        if world.workers:
            world.ray.die(world.ray.on(vm), "crashed")
            world.run(60)
            world.ray.boot(vm)

    assert not world.workers


def test_a_node_of_no_machine_does_not_keep_an_adopted_worker_whose_own_node_died(world):
    world.up(adopt=1, idle_timeout_minutes=60)
    (vm,) = world.workers
    laptop = SimpleNamespace(name="laptop", ip="127.9.9.9", labels={"ray-node-type": "worker"})
    world.ray.start(laptop, "", {})
    world.ray.die(world.ray.on(vm), "crashed")
    world.run(200)

    assert not world.workers


def broken(machine, cause):
    trouble = Trouble(cause, "", "is broken.", "", START, 60)
    phase = Phase.RUNNING if cause == "CrashLooping" else Phase.STARTING
    return replace(machine, phase=phase, ready=False, trouble=trouble)


@pytest.mark.parametrize("cause", ["Unschedulable", "CrashLooping", "ImagePullFailed"])
def test_a_replica_with_one_broken_host_is_given_back_whole(cause):
    history = History(replace(CPU, hosts=4, wanted=4, max=16), operator=Operator("uid"))
    hosts = [replace(WORKER, id=n, name=n, ip=n, replica="a") for n in "0123"]
    nodes = (node(NodeState.IDLE, id=NodeId(f"a{h.id}" * 28), instance=h.name) for h in hosts[:3])
    seen = machines(*hosts[:3], broken(hosts[3], cause)), ray(*nodes)
    assert history.at(0, *seen) == []

    assert history.at(LATE, *seen) == ["remove"]
    (removal,) = (action for action in history.plan.actions if isinstance(action, Remove))
    assert len(removal.fellows) == 4 and len(removal.drain) == 3


@pytest.mark.parametrize("cause", ["CrashLooping", "ImagePullFailed"])
def test_a_broken_pod_gives_its_work_to_another_group_and_goes(cause):
    history = on_kuberay(1, replace(CPU, name="other", rank=1))
    seen = machines(broken(WORKER, cause)), ray(demand=WORK)
    assert history.at(0, *seen) == []

    assert history.at(LATE, *seen) == ["launch", "remove"]
    assert history.plan.actions[0].group == "other"


def test_a_broken_pod_that_a_minimum_asks_for_is_made_again():
    history = History(replace(CPU, min=1, wanted=1), operator=Operator("uid"))
    seen = machines(broken(WORKER, "CrashLooping")), ray()

    assert [history.at(time, *seen) for time in (0, LATE)] == [[], ["remove"]]
