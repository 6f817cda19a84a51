"""Ray's core does not pack as a plan does. The rounds must still get there, and then rest."""

import random

import pytest

from tests.support.files import node_type

GROUPS = {
    "lean": ({"CPU": 16, "memory": 16}, "0.6"),
    "roomy": ({"CPU": 8, "memory": 64}, "0.5"),
    "gpu": ({"CPU": 12, "memory": 48, "GPU": 1}, "1.2"),
}
SHAPES = [
    {"CPU": 1},
    {"CPU": 1, "memory": 2},
    {"CPU": 2, "memory": 24},
    {"CPU": 6, "memory": 10},
    {"CPU": 4, "memory": 16, "GPU": 1},
]


@pytest.mark.parametrize("placement", ["first-fit", "random"])
@pytest.mark.parametrize("seed", range(3))
def test_demand_is_met_in_a_few_launches_and_none_follows_a_removal(world, placement, seed):
    rng = random.Random(seed)
    groups = {name: node_type(resources=resources) for name, (resources, _) in GROUPS.items()}
    file = {"groups": groups, "max_workers": 200, "upscaling_speed": 100}
    world.up({"max_workers": 0}, enroll=False, **file)
    world.enroll(
        {"max_workers": 0}, choices={"prices": {n: p for n, (_, p) in GROUPS.items()}}, **file
    )
    world.ray.choose = rng.choice if placement == "random" else lambda homes: homes[0]
    world.ray.pending = rng.choices(SHAPES, [8, 6, 2, 1, 1], k=150)
    world.run(400)

    actions = [event for event in world.output if "action" in event["data"]]
    kinds = [event["data"]["action"] for event in actions]
    assert world.ray.running == 150
    assert len({e["time"] for e in actions if e["data"]["action"] == "launch"}) <= 3
    assert kinds == sorted(kinds)
    world.writes.clear()
    world.run(120)
    assert not world.cluster_writes
