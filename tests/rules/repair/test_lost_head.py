"""When a head is restarted, and above all when it is not."""

import pytest
from msgspec.structs import replace

from rayflex.model.cluster import Mode, Policy
from rayflex.model.ledger import Checkup
from rayflex.model.machines import Inventory, Phase
from rayflex.model.redis import Address, Login, Reach, Redis, Storage
from rayflex.model.status import Cause, Trouble, Unknown
from tests.support.history import HEAD, NO_HEAD, WORKER, History, node, on_kuberay, ray
from tests.support.world import START

SILENT = Unknown("late", Cause.GCS_UNREACHABLE)
REFUSES = Unknown("refused", Cause.GCS_DOWN)
HOLDS = Redis(Reach.ANSWERS, False, "", Login.FINE, shards=1, has_state=True)
TAKEN = replace(HEAD, phase=Phase.STOPPED, preempted=True, ready=False, stopped=START)
HUNG = replace(HEAD, ready=False, trouble=Trouble(Cause.SETUP_STALLED, "", "", "", START + 50))


def objection(history):
    return "".join(f.message for f in history.plan.findings if f.cause == "HeadNotRestarted")


def hangs(head=HUNG, gcs=SILENT, redis=HOLDS, *, looked=100, sharers=(), until=120, **fields):
    """A head that worked, and whose GCS has been silent from 10 s on."""
    history = on_kuberay(0, storage=Storage(Address("redis", 6379)), **fields)
    history.at(0, Inventory((HEAD,)), ray())
    assert history.at(10, Inventory((HEAD,)), gcs) == []
    history.ledger = replace(history.ledger, checkup=Checkup(START + looked, "", redis, sharers))
    return history.at(until, Inventory((head,)), gcs), objection(history)


@pytest.mark.parametrize("gcs", [SILENT, REFUSES])
def test_a_hung_head_is_restarted_where_redis_holds_its_state_but_not_at_once(gcs):
    assert hangs(gcs=gcs, mode=Mode.ASSIST) == (["restart"], "")
    assert hangs(gcs=gcs, until=105) == ([], "")


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ({"redis": None}, "no Redis is shown"),
        ({"redis": replace(HOLDS, has_state=False)}, "no Redis is shown"),
        ({"looked": 5}, "no Redis is shown"),
        ({"redis": replace(HOLDS, is_replica=True)}, "the same Redis"),
        ({"sharers": ("twin",)}, "also that of twin"),
        ({"head": replace(HUNG, trouble=replace(HUNG.trouble, cause="OutOfMemory"))}, "OutOfM"),
        ({"head": replace(HUNG, trouble=replace(HUNG.trouble, cause="NodeLost"))}, "NodeLost"),
        ({"head": replace(HUNG, trouble=replace(HUNG.trouble, cause="CrashLooping"))}, "Crash"),
    ],
)
def test_a_hung_head_is_otherwise_left_and_a_finding_says_why(case, why):
    actions, said = hangs(**case)

    assert actions == [] and why in said


@pytest.mark.parametrize(
    "case",
    [
        {"head": HEAD},  # its kubelet hears it, so the silence is our network's
        {"gcs": Unknown("storage", Cause.GCS_STALLED)},
        {"gcs": Unknown("token", Cause.PERMISSION_DENIED)},
        {"head": replace(HUNG, id="new", started=START + 20)},  # it has never worked
        {"mode": Mode.OBSERVE},
        {"policy": Policy(head_restarts=0)},
    ],
)
def test_these_are_no_reason_to_restart_it(case):
    assert hangs(**case) == ([], "")


@pytest.mark.parametrize(("used", "actions"), [(5, ["restart"]), (95, []), (None, [])])
def test_a_probe_of_serves_proxy_shows_a_hang_only_if_gcs_has_left_redis_alone(used, actions):
    head = replace(HEAD, ready=False, probes_proxy=True)

    assert hangs(head, redis=replace(HOLDS, last_used=used and START + used)) == (actions, "")


def test_a_user_may_accept_the_loss_of_its_state():
    assert hangs(redis=None, policy=Policy(restart_without_redis=True)) == (["restart"], "")


@pytest.mark.parametrize(
    ("history", "actions"),
    [
        (on_kuberay(0, mode=Mode.ASSIST), ["restart"]),
        (History(mode=Mode.MANAGE), ["restart"]),
        (History(mode=Mode.ASSIST), []),
    ],
)
def test_a_head_that_the_platform_took_needs_no_redis(history, actions):
    assert history.at(0, Inventory((TAKEN,)), NO_HEAD) == actions


def test_there_is_never_a_second_head():
    successor = replace(HEAD, id="new", name="new", phase=Phase.STARTING, started=START - 200)

    assert History().at(0, Inventory((TAKEN, successor)), NO_HEAD) == []


def test_a_start_that_does_not_take_is_tried_ever_less_often_and_then_given_up():
    history = History()
    tries = [t for t in range(0, 1200, 5) if history.at(t, Inventory((TAKEN,)), NO_HEAD)]

    assert tries[:7] == [0, 5, 10, 20, 40, 80, 140] and tries[-1] <= 900
    assert "over 15 min" in objection(history)


@pytest.mark.parametrize(("lasts", "restarts"), [(60, 3), (700, 5)])
def test_only_a_few_heads_in_a_row_are_restarted(lasts, restarts):
    history, actions = on_kuberay(0), []
    for number in range(5):
        head, at = replace(HEAD, id=f"h{number}"), number * (lasts + 20)
        history.at(at, Inventory((head,), gone=frozenset({f"h{number - 1}"})), ray())
        history.at(at + lasts, Inventory((head,)), ray())
        actions += history.at(at + lasts + 10, Inventory((replace(TAKEN, id=head.id),)), NO_HEAD)

    assert actions == ["restart"] * restarts
    assert ("3 times in a row" in objection(history)) == (restarts == 3)


@pytest.mark.parametrize(("gcs", "actions"), [(REFUSES, ["remove"]), (SILENT, [])])
def test_workers_are_not_paid_for_under_a_head_that_came_back_without_ray(gcs, actions):
    history, back = History(), Inventory((replace(HEAD, started=START + 20), WORKER))
    history.at(-10, Inventory((HEAD, WORKER)), ray(node()))
    history.at(0, Inventory((TAKEN, WORKER)), NO_HEAD)

    assert [history.at(t, back, gcs) for t in (30, 1210, 1220)] == [[], [], actions]


def test_heads_that_are_put_on_the_same_lost_node_are_one_try():
    history, actions = on_kuberay(0), []
    for number in range(6):
        head = replace(TAKEN, id=f"h{number}", host="p/z/vm", runs=int(not number))
        head = replace(head, started=head.started + number)
        seen = Inventory((head,), gone=frozenset({f"h{number - 1}"}))
        actions += history.at(number * 5, seen, NO_HEAD)

    assert actions == ["restart"] * 6 and len(history.ledger.head_tries) == 1


def test_a_head_that_lasts_by_its_own_probe_renews_the_tries_where_gcs_is_out_of_reach():
    history, successor = on_kuberay(0), replace(HEAD, id="new")
    history.at(0, Inventory((TAKEN,)), NO_HEAD)
    history.at(700, Inventory((successor,), gone=frozenset("h")), SILENT)

    assert history.ledger.head_tries == ()


def test_a_stopped_head_stays_stopped_after_ray_up_and_ray_down():
    history, successor = History(), replace(HEAD, id="new", name="new", started=START + 100)
    history.at(0, Inventory((TAKEN,)), NO_HEAD)
    history.at(200, Inventory((TAKEN, successor)), ray())
    after = Inventory((TAKEN,), gone=frozenset({"new"}))

    assert [history.at(time, after, NO_HEAD) for time in (500, 620)] == [[], []]
