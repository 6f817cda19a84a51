"""Checked by an independent judge, which uses integer programming."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayflex.cli.plan_file import read_problem
from rayflex.rules.scaling.planner.solve import solve
from tests.benchmarks.planner import judge
from tests.benchmarks.planner.forms import cost
from tests.benchmarks.planner.workloads import FAMILIES, generate
from tests.support.files import outside

SHAPES = st.fixed_dictionaries(
    {
        "CPU": st.sampled_from([0, 0.1, 0.5, 1, 2, 3, 8]),
        "memory": st.sampled_from([0, 1, 5, 12]),
        "GPU": st.sampled_from([0, 0, 0, 0.3, 1, 2]),
    }
)
MACHINES = st.fixed_dictionaries(
    {
        "CPU": st.sampled_from([2, 4, 8, 16]),
        "memory": st.sampled_from([4, 16, 32]),
        "GPU": st.sampled_from([0, 0, 1, 4]),
    }
)
REQUESTS = st.fixed_dictionaries({"resources": SHAPES, "count": st.integers(0, 25)})
STRATEGIES = st.sampled_from(["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"])


@st.composite
def problems(draw):
    groups, nodes = [], []
    for number, machine in enumerate(draw(st.lists(MACHINES, min_size=1, max_size=4))):
        least, price = draw(st.sampled_from([0, 0, 1, 2])), draw(st.sampled_from([1, 1, 2.5, 7]))
        most = least + draw(st.sampled_from([0, 2, 5, 40]))
        groups.append(
            {"name": f"g{number}", "resources": machine, "min": least, "max": most, "cost": price}
        )
        for share in draw(st.lists(st.sampled_from([0, 0.5, 1]), max_size=2)):
            free = {name: amount * share for name, amount in machine.items()}
            nodes.append(
                {"group": f"g{number}", "available": free, "count": draw(st.integers(1, 2))}
            )
    gangs = draw(
        st.lists(st.tuples(STRATEGIES, st.lists(SHAPES, min_size=1, max_size=4)), max_size=3)
    )
    reserved = sum(n["count"] for n in nodes) + sum(g["min"] for g in groups)
    return {
        "max_workers": draw(st.none() | st.integers(reserved, reserved + 12)),
        "groups": groups,
        "nodes": nodes,
        "demand": draw(st.lists(REQUESTS, max_size=4)),
        "gangs": [{"id": str(n), "strategy": s, "bundles": b} for n, (s, b) in enumerate(gangs)],
        "floor": draw(st.lists(REQUESTS, max_size=1)),
    }


def plan(problem):
    answer = solve(read_problem(problem, "problem"))
    return {key: getattr(answer, key) for key in ("launch", "unmet_gangs", "unmet_demand")}


def launched(problem):
    launch = plan(problem)["launch"]
    new = [
        {"group": g["name"], "available": g["resources"], "count": launch.get(g["name"], 0)}
        for g in problem["groups"]
    ]
    return problem | {"nodes": problem["nodes"] + new}


@given(problems())
@settings(max_examples=80)
def test_limits_are_kept_and_what_is_claimed_met_fits(problem):
    # The judge lets a fraction span two GPUs, so it may think a floor possible that is not.
    problem["floor"] = [r for r in problem["floor"] if r["resources"]["GPU"] != 0.3]

    assert judge.check(problem, plan(problem), seconds=5).status != "wrong"


@given(problems(), st.randoms(use_true_random=False))
def test_the_order_of_groups_nodes_and_demand_does_not_matter(problem, rng):
    lists = ("groups", "nodes", "demand", "floor")
    shuffled = {key: rng.sample(problem[key], len(problem[key])) for key in lists}

    assert plan(problem | shuffled) == plan(problem)


@given(problems())
@settings(max_examples=300)
def test_planning_again_after_the_launch_asks_for_nothing(problem):
    assert plan(launched(problem)) == plan(problem) | {"launch": {}}


@given(problems(), st.floats(0, 60))
def test_the_spend_cap_is_never_passed(problem, cap):
    prices = {group["name"]: group["cost"] for group in problem["groups"]}
    spent = sum(prices[nodes["group"]] * nodes["count"] for nodes in problem["nodes"])

    assert cost(problem, plan(problem | {"spend_cap": cap})) <= max(0, cap - spent) + 1e-6


@pytest.mark.parametrize("family", FAMILIES)
def test_a_realistic_workload_is_near_the_bound_and_is_planned_once(family):
    problem = generate(family, "s", 3)
    answer = plan(problem)
    random.Random(0).shuffle(problem["nodes"])

    most = {"capped": 1.15, "ragged": 1.08}.get(family, 1.05)
    assert cost(problem, answer) <= most * judge.lower_bound(problem, answer, seconds=2)
    assert plan(launched(problem)) == answer | {"launch": {}}


def test_rays_own_cases_are_judged_right_and_admit_the_best_gangs():
    for case in json.loads(outside("planner/ray_cases.json").read_text()):
        answer = plan(case["problem"])
        assert judge.check(case["problem"], answer).status == "ok", case["name"]
        assert answer["unmet_gangs"] == case["optimum"]["unmet_gangs"], case["name"]
