"""Counting, on snapshots that are built by hand."""

import pytest
from msgspec.structs import replace

from rayflex.model.cluster import Cluster, Mode, Operator, Pool
from rayflex.model.gcs import NodeId, NodeState
from rayflex.model.machines import Inventory, Phase
from rayflex.model.plan import Snapshot
from rayflex.model.status import Cause, Trouble
from rayflex.rules.usage.account import account, closed
from rayflex.rules.usage.books import MOST_LINES, OTHER_JOBS
from rayflex.rules.usage.rates import NO_GCS, TOO_MANY, price_in
from rayflex.rules.usage.totals import gaps, summed
from tests.support.history import (
    CPU,
    HEAD,
    NO_HEAD,
    UNREAD,
    WORK,
    WORKER,
    History,
    machines,
    node,
    ray,
)
from tests.support.world import START

PRICED = replace(CPU, cost=36)  # a hundredth each second
SPOT = replace(WORKER, spot=True)


def lived(history, *rounds):
    usage, last = None, 0
    for time, inventory, gcs in rounds:
        before = replace(history.ledger, usage=usage)
        history.at(time, inventory, gcs)
        snapshot = Snapshot(START + time, history.cluster, inventory, gcs)
        usage, last = account(before, last, snapshot, history.plan, ()), snapshot.time
    if usage is None:
        return None
    hours = closed(usage, START + time).hours
    return summed(hours, gaps(hours, 0, START + time, usage.begun))


def steady(history, inventory, gcs):
    return lived(history, (0, inventory, gcs), (100, inventory, gcs))


def test_a_machines_cost_is_split_evenly_among_its_jobs():
    sums = steady(History(PRICED), machines(WORKER), ray(node(jobs=("a", "b"))))

    assert [sums.by_job[job].cost for job in "ab"] == pytest.approx([0.5, 0.5])
    assert sums.total.cost == pytest.approx(1)


def test_no_job_and_no_price_is_guessed():
    sums = steady(History(), machines(SPOT), ray(node()))
    unknown = sums.by_job["(job not known)"]

    assert unknown.cost == unknown.spot_saved == 0
    assert unknown.unpriced_hours == unknown.uncompared_hours == unknown.hours > 0


def test_an_hour_with_very_many_jobs_stays_small_and_keeps_its_total():
    jobs = tuple(f"job{n}" for n in range(1000))
    sums = steady(History(PRICED), machines(WORKER), ray(node(jobs=jobs)))

    assert len(sums.by_job) <= MOST_LINES + 2 and OTHER_JOBS in sums.by_job
    assert sums.total.cost == pytest.approx(1)


def test_the_on_demand_price_is_a_pools_or_googles_or_that_of_a_group_alike():
    group = replace(CPU, spot=True, cost=1, pools=(Pool("a", False, 3),), on_demand_price=4)
    sibling = replace(CPU, name="dear", cost=5)
    other = replace(sibling, name="gpu", resources={"GPU": 1}, cost=6)

    def price(*groups):
        return price_in(Cluster("k", "c", groups, None), "cpu", "a", spot=False)

    assert price(group, sibling) == 3
    assert price(group := replace(group, pools=()), sibling) == 4
    assert price(group := replace(group, on_demand_price=None), other, sibling) == 5
    assert price(group, other) is None


def test_a_pod_that_waits_for_a_node_costs_nothing():
    trouble = Trouble(Cause.UNSCHEDULABLE, "", "", "", START)
    pod = replace(WORKER, phase=Phase.STARTING, ready=False, trouble=trouble)

    assert steady(History(PRICED, operator=Operator("u")), machines(pod), ray()).total.cost == 0


def test_a_job_with_no_cluster_has_no_usage():
    assert steady(History(operator=Operator("u", is_owner=True)), machines(), UNREAD) is None


def test_without_gcs_cost_is_counted_and_the_rest_is_a_gap():
    sums = steady(History(PRICED), machines(WORKER), UNREAD)

    assert sums.by_job["(use not known)"].cost == pytest.approx(1)
    assert [(gap.end - gap.start, gap.why) for gap in sums.gaps] == [(100, NO_GCS)]


def test_a_cluster_too_large_to_count_is_a_gap(monkeypatch):
    monkeypatch.setattr("rayflex.rules.usage.rates.MOST_METERED", 1)
    sums = steady(History(PRICED), machines(WORKER), ray(node()))

    assert not sums.total.hours and [gap.why for gap in sums.gaps] == [TOO_MANY]


def test_a_silent_loss_is_dated_by_the_platform_and_ends_when_its_node_is_unregistered():
    stopped = replace(SPOT, phase=Phase.STOPPED, stopped=START + 40, preempted=True)
    sums = lived(
        History(PRICED),
        (0, machines(SPOT), ray(node())),
        (45, machines(stopped), ray(node())),
        (50, machines(gone=frozenset("w")), ray(node(NodeState.DEAD))),
    )

    assert sums.total.cost == pytest.approx(0.4)
    assert sums.waiting_by_reason == {"its machine was lost": 5}
    assert [(each.time - START, each.recovery_seconds) for each in sums.preemptions] == [(40, 5)]


@pytest.mark.parametrize("early", [(), (45.1,), (45.1, 45.9), (49,)])
@pytest.mark.parametrize(("demand", "seconds"), [(WORK, 60), ((), 5)])
def test_a_recovery_does_not_end_before_ray_shows_the_lost_work(early, demand, seconds):
    stopped = replace(SPOT, phase=Phase.STOPPED, stopped=START + 40, preempted=True)
    gone, dead = machines(gone=frozenset("w")), node(NodeState.DEAD)
    successor = replace(SPOT, id="x", name="x", ip="x", started=START + 60)
    joined = node(id=NodeId("3" * 56), instance="x", ip="x", started=START + 100)
    sums = lived(
        History(PRICED),
        (0, machines(SPOT), ray(node())),
        (45, machines(stopped), ray(node())),
        *((time, gone, ray(dead)) for time in early),
        (50, gone, ray(dead, demand=demand)),
        (105, machines(successor), ray(dead, joined)),
    )

    assert [each.recovery_seconds for each in sums.preemptions] == [seconds]


def test_work_that_comes_well_after_a_recovery_is_no_part_of_it():
    stopped = replace(SPOT, phase=Phase.STOPPED, stopped=START + 40, preempted=True)
    gone, dead = machines(gone=frozenset("w")), node(NodeState.DEAD)
    sums = lived(
        History(PRICED),
        (0, machines(SPOT), ray(node())),
        (45, machines(stopped), ray(node())),
        *((time, gone, ray(dead)) for time in (45.1, 49)),
        (53, gone, ray(dead, demand=WORK)),
    )

    assert [each.recovery_seconds for each in sums.preemptions] == [5]


@pytest.mark.parametrize(("phase", "count"), [(Phase.RUNNING, 1), (Phase.STOPPING, 0)])
def test_a_pod_that_drains_after_a_warning_was_preempted_unlike_one_that_is_deleted(phase, count):
    doomed, drained = replace(SPOT, doomed=START + 60), ray(node(NodeState.DEAD, drained=True))
    sums = lived(
        History(PRICED, mode=Mode.ASSIST, operator=Operator("u")),
        (0, machines(SPOT), ray(node())),
        (30, machines(replace(doomed, phase=phase)), ray(node())),
        (40, machines(replace(doomed, phase=Phase.STOPPING)), drained),
        (60, machines(gone=frozenset("w")), drained),
    )

    assert len(sums.preemptions) == count


def test_a_head_that_is_preempted_again_after_its_restart_counts_twice():
    def boot(at):
        head = replace(HEAD, spot=True, started=START + at)
        stopped = replace(head, phase=Phase.STOPPED, stopped=START + at + 200, preempted=True)
        nodes = (replace(ray().nodes[0], id=NodeId(f"{at:056}"), started=head.started),)
        yield at + 10, Inventory((head,)), replace(ray(), nodes=nodes)
        yield at + 210, Inventory((stopped,)), NO_HEAD

    sums = lived(History(PRICED), *boot(0), *boot(300), next(boot(600)))

    assert [each.time - START for each in sums.preemptions] == [200, 500]


def test_a_spot_worker_that_rays_autoscaler_removes_was_not_preempted():
    sums = lived(
        History(PRICED, mode=Mode.OBSERVE, scales_itself=True),
        (0, machines(SPOT), ray(node())),
        (60, machines(gone=frozenset("w")), ray(node(NodeState.DEAD, drained=True))),
    )

    assert not sums.preemptions and not sums.waiting_seconds


@pytest.mark.parametrize(("mode", "estimate"), [(Mode.OBSERVE, 0.75), (Mode.MANAGE, 0)])
def test_only_observe_estimates_what_spot_would_have_saved(mode, estimate):
    cheap = replace(CPU, name="cheap", spot=True, cost=9)
    sums = steady(History(PRICED, cheap, mode=mode), machines(WORKER), ray(node()))

    assert sums.total.estimated_by_spot == pytest.approx(estimate)
