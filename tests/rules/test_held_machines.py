"""A costly machine that little work keeps from idling; and why a pod was bought."""

import pytest
from msgspec.structs import replace

from rayflex.model.accounting.work import Holder, WorkKind
from rayflex.model.gcs import NodeId, NodeState
from tests.support.history import (
    CPU,
    UNREAD,
    WORK,
    WORKER,
    History,
    machines,
    node,
    on_kuberay,
    ray,
)

ACTOR = Holder(WorkKind.ACTOR, "etl", "Cache", job_has_ended=True)
GANG = Holder(WorkKind.GANG, "etl", "kept")
GPU, LARGE = {"CPU": 8, "GPU": 1}, {"CPU": 32}


def held(total=GPU, claimed=None, **fields):
    free = {name: n - (claimed or {}).get(name, 0) for name, n in total.items()}
    return node(**{"total": total, "available": free, "holders": (ACTOR,), "actors": 1} | fields)


def after(minutes, at, **group):
    history = History(replace(CPU, **{"cost": 0.71} | group))
    for minute in range(minutes + 1):
        history.at(60 * minute, machines(WORKER), at(minute))
    return [finding for finding in history.plan.findings if finding.cause == "MachineHeld"]


def test_after_an_hour_the_holder_and_the_price_are_named():
    assert not after(59, lambda _: ray(held()))
    (finding,) = after(60, lambda _: ray(held(claimed={"CPU": 1})))

    assert finding.message == (
        "w is kept from idling by actor Cache of ended job etl. No work uses its GPU, "
        "and it runs at 0.71 an hour."
    )


@pytest.mark.parametrize(
    ("seen", "cost", "words"),
    [
        (held(GPU, GPU, holders=(GANG,), actors=0, reserved=GPU), 0.71, "placement group kept"),
        (held(LARGE, {"CPU": 1}), 1.5, "most of its CPUs"),
        (held(), None, "an unknown price"),
    ],
)
def test_an_unused_gang_a_large_machine_and_an_unpriced_gpu_count(seen, cost, words):
    (finding,) = after(60, lambda _: ray(seen), cost=cost)

    assert words in finding.message


@pytest.mark.parametrize(
    ("seen", "group"),
    [
        (held(claimed={"GPU": 0.01}), {}),
        (held(claimed={"CPU": 6}), {}),
        (held(claimed={"CPU": 1}, has_tasks=True), {}),
        (held(GPU, GPU, holders=(GANG,)), {}),
        (held(LARGE, actors=20), {}),
        (held(LARGE | {"memory": 100}, {"memory": 80}), {}),
        (held(LARGE), {"cost": 0.1}),
        (held(actors=None), {}),
        (held(state=NodeState.IDLE, holders=(), actors=None), {}),
        (held(), {"min": 1}),
    ],
)
def test_a_busy_cheap_unknown_or_required_machine_raises_no_alarm(seen, group):
    assert not after(61, lambda _: ray(seen), **group)


def test_a_moment_of_work_starts_the_hour_again_and_an_unread_gcs_does_not():
    busy = ray(held(claimed={"GPU": 1}))

    assert not after(80, lambda minute: busy if minute == 30 else ray(held()))
    assert not after(70, lambda minute: busy if minute == 70 else ray(held()))
    assert after(60, lambda minute: UNREAD if minute == 30 else ray(held()))


def test_a_held_machine_changes_the_ledger_only_as_the_hour_begins_and_ends():
    history, works = History(replace(CPU, cost=1)), []
    for minute in range(90):
        history.at(60 * minute, machines(WORKER), ray(held()))
        works.append(history.ledger.records["w"].work)

    assert [work.is_held for n, work in enumerate(works) if work not in works[:n]] == [False, True]


def test_only_as_many_pods_as_were_asked_for_get_a_launchs_reason():
    history, waiting = on_kuberay(0), (replace(ACTOR, needs={"CPU": 1}, job_has_ended=False),)
    assert history.at(0, machines(), ray(demand=WORK, waiting=waiting)) == ["launch"]
    history.cluster = on_kuberay(2).cluster
    other = node(id=NodeId("3" * 56), instance="x", ip="x")
    history.at(5, machines(WORKER, replace(WORKER, id="x", name="x", ip="x")), ray(node(), other))
    records = history.ledger.records

    assert records["w"].work.bought == "to serve 1 request for 1 CPU (actor Cache of job etl)"
    assert records["x"].work is None and not history.ledger.orders

    history.at(10, machines(replace(WORKER, started=WORKER.started + 9)), ray(node()))
    assert history.ledger.records["w"].work.bought == records["w"].work.bought
