"""Sequences of rounds that a simulated world seldom reaches, on snapshots built by hand."""

import pytest
from msgspec.structs import replace

from rayflex.model import events
from rayflex.model.actions import Announce, Result
from rayflex.model.cluster import Group, Mode, Operator, Policy
from rayflex.model.gcs import Gang, NodeId, NodeState, Strategy
from rayflex.model.ledger import Intent, Ledger
from rayflex.model.machines import Inventory, Phase
from rayflex.model.status import Cause, Finding, Severity
from tests.support.history import (
    CPU,
    HEAD,
    HEADLESS,
    NO_HEAD,
    UNREAD,
    WORK,
    WORKER,
    History,
    machines,
    node,
    notice,
    on_kuberay,
    ray,
)
from tests.support.world import START


@pytest.mark.parametrize(
    ("state", "done"), [(NodeState.BUSY, []), (NodeState.IDLE, ["remove"] * 2)]
)
def test_before_kuberay_1_3_a_group_shrinks_only_while_none_of_it_is_busy(state, done):
    history = History(replace(CPU, wanted=2), operator=Operator("uid", awaits_deletions=False))
    other = replace(WORKER, id="v", name="v", ip="v")
    idle = node(NodeState.IDLE, idle_for=900)
    nodes = idle, replace(idle, id=NodeId("3" * 56), instance="v", ip="v", state=state)

    assert history.at(0, machines(WORKER, other), ray(*nodes)) == done
    assert history.causes == ([] if done else ["Idle"])


def test_a_head_that_outlives_its_notice_gets_workers_again():
    history = History()

    assert history.at(0, machines(), ray(demand=WORK), notice(HEAD, 0)) == []
    assert history.at(100, machines(), ray(demand=WORK)) == ["launch"]


def test_a_group_that_a_quota_refuses_holds_up_no_other_groups_gang():
    history = on_kuberay(0, Group("gpu", {"GPU": 1}, 0, 4, wanted=1))
    refusal = Finding(Cause.QUOTA_EXCEEDED, Severity.ERROR, "c", "no GPUs", "")
    gang = Gang("g", Strategy.STRICT_SPREAD, WORK * 2)

    assert history.at(0, machines(findings=(refusal,)), ray(gangs=(gang,))) == ["launch"]


def test_a_terminating_pods_vm_gets_all_of_its_shutdown_time():
    history, pod = on_kuberay(1), replace(WORKER, phase=Phase.STOPPING, doomed=START + 600)
    on_stopping_vm, gcs = machines(replace(pod, shutdown_time=120)), ray(node(NodeState.DRAINING))
    history.at(0, machines(pod), gcs)

    assert [history.at(t, on_stopping_vm, gcs) for t in (130, 249, 250)] == [[], [], ["unregister"]]


@pytest.mark.parametrize("instance", ["", "unlisted"])
def test_an_ended_pod_claims_no_node_by_its_old_address(instance):
    ended = machines(replace(WORKER, phase=Phase.STOPPED, tells_name=False))

    assert on_kuberay(1).at(0, ended, ray(node(instance=instance))) == []


def test_a_worker_that_got_work_during_its_removal_is_an_ordinary_worker_again():
    history = History(policy=Policy(removal_budget=0))
    for time in (0, 5, 10):
        idle = ray(node(NodeState.IDLE, idle_for=400))
        assert history.at(time, machines(WORKER), idle, removal=Result.UNSURE) == ["remove"]
    history.at(15, machines(WORKER), ray(node()))
    assert history.causes == []

    for time in (20, 200):
        assert history.at(time, machines(WORKER), ray(node(NodeState.DEAD))) == []
    assert "BudgetSpent" in history.causes


def test_a_removal_that_is_declined_again_and_again_draws_on_the_budget_once():
    history = on_kuberay(1)
    for time in range(0, 400, 5):
        history.at(time, machines(WORKER), ray(node(NodeState.DEAD)), removal=Result.DECLINED)

    assert len(history.ledger.suspicions) == 1


def test_removals_that_failed_for_several_windows_take_turns_within_the_budget():
    history = History(policy=Policy(removal_budget=1, removal_window=180))
    workers = [replace(WORKER, id=f"{n + 3}", name=f"w{n}", ip=f"10.0.1.{n}") for n in range(3)]
    dead = ray(
        *(
            replace(node(NodeState.DEAD), id=NodeId(w.id * 56), instance=w.name, ip=w.ip)
            for w in workers
        )
    )
    for time in range(0, 1000, 10):
        done = history.at(time, machines(*workers), dead, removal=Result.FAILED)
        assert sum("remove" in action for action in done) <= 1

    assert all(history.ledger.records[w.id].removal for w in workers)


def test_our_own_patch_is_no_revert_although_its_round_died():
    history = on_kuberay(0)
    history.ledger = Ledger(asked={"cpu": 0})
    assert history.at(0, machines(), ray(demand=WORK), crash=True) == ["launch"]
    history.cluster = on_kuberay(1).cluster
    history.at(70, machines(WORKER), ray(node()))

    assert not history.ledger.reverts


@pytest.mark.parametrize(("most", "sent"), [(2, ["launch"]), (1, [])])
def test_a_launch_that_never_arrived_is_sent_again_only_within_todays_maximum(most, sent):
    history = History(replace(CPU, max=most))
    history.ledger = Ledger(intents=(Intent("i", "cpu", ("a", "b"), START, START + 120),))

    assert history.at(5, machines(operations={"i": None}), ray()) == sent


def test_a_failed_read_does_not_forget_that_the_cluster_has_been_ready():
    history = History()
    history.at(0, machines(), ray())
    history.at(5, UNREAD, NO_HEAD)
    history.at(9, machines(replace(WORKER, ready=False, started=START)), ray())

    assert history.says("RayClusterReady") == "True/Ready"


def test_an_alert_is_not_resolved_by_going_blind():
    history = History()
    for time, inventory in ((0, HEADLESS), (301, HEADLESS), (310, UNREAD), (600, UNREAD)):
        history.at(time, inventory, NO_HEAD)

    assert history.ledger.alerts[Cause.HEAD_MISSING].firing


def test_a_failed_read_does_not_make_a_stalled_autoscaler_healthy():
    history, waiting = History(mode=Mode.OBSERVE, scales_itself=True), ray(demand=WORK)
    for time, gcs in ((0, waiting), (400, waiting), (405, UNREAD), (410, waiting)):
        history.at(time, machines(), gcs)

    assert history.says("AutoscalerHealthy") == "False/AutoscalerStalled"


def test_a_floor_in_the_older_place_counts_after_a_restart_has_lost_the_newer():
    history = History()
    history.at(0, machines(), ray(floor=()))

    assert history.at(100, machines(), ray(legacy_floor=WORK)) == ["launch"]


def test_a_drained_machine_that_runs_on_is_a_finding_where_it_is_not_ours_to_remove():
    history = History(mode=Mode.ASSIST)
    for time in (0, 200):
        assert history.at(time, machines(WORKER), ray(node(NodeState.DEAD, drained=True))) == []

    assert history.causes == ["NodeLost"]


def test_the_spend_cap_is_not_blamed_for_a_maximum():
    groups = (Group("other", {"X": 1}, 1, 2, cost=1), replace(CPU, cost=1))
    history = History(*groups, max_workers=1, policy=Policy(spend_cap=1000))
    history.at(0, machines(WORKER), ray(node()))

    assert "SpendCapReached" not in history.causes


def test_a_cluster_that_a_user_makes_again_and_again_is_no_crash_loop():
    history = on_kuberay(0)
    for n in range(5):
        history.cluster = replace(history.cluster, revision=f"uid{n}")
        history.at(n * 60, Inventory((replace(HEAD, id=str(n)),), frozenset({str(n - 1)})), ray())

    assert history.causes == []


def test_a_reason_that_comes_back_is_a_new_event():
    history, ids = History(), set()
    preempted = Inventory((replace(HEAD, phase=Phase.STOPPED, preempted=True),))
    for time, inventory in enumerate((HEADLESS, preempted, HEADLESS)):
        history.at(time, inventory, NO_HEAD)
        told = next(a for a in history.plan.actions if isinstance(a, Announce))
        ids.add(events.condition_changed("k", time, told.condition, told.serial).id)

    assert len(ids) == 3
