"""The reason that is given for an action, or for an alarm, is the true one."""

from rayflex.model.gcs import Request
from tests.support.files import node_type

GPUS = {"gpu": node_type(resources={"GPU": 1}, max_workers=2)}


def launches(world):
    told = world.published("action")
    return {a["groups"][0]: a["why"] for a in told if a["action"] == "launch"}


def test_a_gang_that_no_group_can_hold_is_not_blamed_for_a_launch(world):
    world.up()
    world.ray.gangs.append([{"GPU": 8}])
    world.ray.want(2)
    world.run(40)

    assert launches(world) == {"cpu": "to serve 2 requests for 1 CPU"}


def test_each_group_is_bought_for_its_own_work(world):
    world.up(groups=GPUS)
    world.ray.gangs.append([{"GPU": 1}] * 2)
    world.ray.want(5)
    world.run(40)
    why = launches(world)

    assert why["cpu"] == "to serve 5 requests for 1 CPU"
    assert "placement group 0" in why["gpu"] and "request" not in why["gpu"]


def test_a_minimum_or_a_floor_is_not_put_down_to_work_that_cannot_run(world):
    world.up(groups=GPUS, enroll=False)
    world.ray.want(1, licence=1)
    world.ray.floor = (Request({"GPU": 1.0}),)
    world.enroll({"min_workers": 1}, groups=GPUS)
    world.run(40)

    assert launches(world) == {
        "cpu": "the group's minimum is 1",
        "gpu": "request_resources asks for more",
    }


def test_demand_stays_met_while_ray_settles_a_gang_on_the_machines_bought_for_it(world):
    """Ray reserves a gang's bundles some moments before it stops calling the gang pending."""
    world.up(groups=GPUS)
    gang, tick = [{"GPU": 1}] * 2, world.ray.tick

    def slow_tick():
        tick()
        world.ray.gangs[:] = [gang]

    world.ray.gangs.append(gang)
    while world.ray.gangs:
        world.run(1)
    world.ray.tick = slow_tick
    world.run(12)
    world.ray.tick, world.ray.gangs[:] = tick, []
    world.run(30)

    told = world.published("condition")
    assert {c["status"] for c in told if c["condition"] == "DemandMet"} == {"True"}
