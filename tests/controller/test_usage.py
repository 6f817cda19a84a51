"""The totals, against a count that is taken from the fake cloud and Ray each second."""

import json
import math
from unittest import mock

import pytest

from rayflex.controller.usage import recorded
from rayflex.inputs.journals import as_line
from rayflex.model.accounting.usage import HOUR
from rayflex.model.cluster import Mode
from rayflex.model.errors import Unavailable
from rayflex.model.ledger import Ledger
from rayflex.rules.usage.totals import summed
from rayflex.sandbox.compute.launch_checks import is_spot
from tests.support import priced
from tests.support.journals import replayed
from tests.support.world import KEY, START, Crash


def used(world, since=0):
    return summed(*recorded(world.store, KEY, since, world.now))


class Tally:
    def __init__(self, world, actors):
        self.world, self.actors = world, actors
        self.cost = self.saved = self.waited = 0

    def run(self, seconds):
        for _ in range(seconds):
            live = [is_spot(vm.properties) for vm in self.world.workers if not vm.stopped]
            self.cost += sum(1 if spot else 3 for spot in live) / HOUR
            self.saved += 2 * sum(live) / HOUR
            self.waited += self.world.ray.running < self.actors
            self.world.run(1)

    def to_the_next_sweep(self):
        self.run(int(61 - self.world.now % 60))


def rest(world, seconds):
    """Only the sweeps, which is quicker."""
    for _ in range(seconds // 60):
        world.now = (world.now // 60 + 1) * 60 - 1
        world.run(2)


@pytest.fixture
def steady(world):
    priced.up(world, {"min_workers": 2})
    world.run(104)
    return world


@pytest.mark.parametrize("delete", [False, True], ids=["stopped", "deleted"])
def test_cost_and_waiting_agree_with_the_cloud_through_preemptions_and_a_stockout(world, delete):
    priced.up(world)
    world.cloud.boot_time, world.cloud.stop_time = 100, 0
    world.ray.want(3)
    world.queue.put("sweep", {})
    (tally := Tally(world, 3)).run(200)
    for sold_out in (set(), {(priced.ZONE, True)}):
        world.cloud.sold_out = sold_out
        world.cloud.preempt(world.live_workers[0], delete=delete)
        tally.run(400)
    tally.to_the_next_sweep()
    sums = used(world)

    assert sums.total.cost == pytest.approx(tally.cost, rel=0.005)
    assert sums.total.spot_saved == pytest.approx(tally.saved, rel=0.005)
    assert sums.waiting_seconds == pytest.approx(tally.waited, rel=0.01)
    assert set(sums.by_market) == {"spot", "on-demand"} and not sums.gaps
    assert sums.total.unpriced_hours == sums.by_group["head"].hours > 0
    assert [(each.zone, each.held_work) for each in sums.preemptions] == [(priced.ZONE, True)] * 2
    assert sums.preemptions[0].recovery_seconds == pytest.approx(104, abs=1)


def test_an_idle_worker_that_is_removed_is_idle_cost_and_no_preemption(world):
    priced.up(world, idle_timeout_minutes=3)
    world.ray.want(1)
    world.run(100)
    world.ray.finish()
    world.run(300)
    sums = used(world)

    assert not world.workers and not sums.preemptions
    assert sums.total.idle_cost * HOUR == pytest.approx(180, abs=6)


def test_a_noticed_loss_counts_once(steady):
    steady.ray.want(2)
    steady.run(30)
    steady.cloud.stop_time = 20
    steady.cloud.preempt(steady.live_workers[0], notice=30)
    steady.run(200)

    (lost,) = used(steady).preemptions
    assert lost.held_work and lost.recovery_seconds <= 35


def test_waiting_says_why(world):
    world.up({"max_workers": 1})
    world.ray.want(2)
    world.run(600)

    assert used(world).waiting_by_reason["LimitReached"] > 500


def test_a_cluster_at_rest_is_written_once_an_hour_and_logs_each_hour_once(steady, capsys):
    before = used(steady).total.cost
    steady.writes.clear()
    rest(steady, 3 * HOUR)
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    logged = [line for line in lines if line["message"] == "usage"]

    assert steady.writes.count("save") == 4 and "journal" not in steady.writes
    assert used(steady).total.cost - before == pytest.approx(6)
    assert [hour.start for hour in steady.store.hours(KEY, 0, math.inf)] == [START, START + HOUR]
    assert len(logged) == 2 and logged[1]["cost"] == pytest.approx(2)
    assert used(steady, START + 2 * HOUR).total.cost == pytest.approx(2 * 62 / 60, abs=0.001)


@pytest.mark.parametrize("fault", [Crash, Unavailable("no")])
@pytest.mark.parametrize("was_written", [False, True])
def test_an_hour_counts_once_though_filing_it_goes_wrong(steady, fault, was_written):
    before, file_hour = used(steady).total.cost, steady.store.file_hour

    def once(*arguments):
        del steady.store.file_hour
        if was_written:
            file_hour(*arguments)
        raise fault

    steady.store.file_hour = once
    rest(steady, 4080)
    assert "file_hour" not in vars(steady.store)
    assert used(steady).total.cost - before == pytest.approx(2 * 4080 / HOUR, abs=0.001)
    rest(steady, 300)

    assert used(steady).total.cost - before == pytest.approx(2 * 4380 / HOUR, abs=0.001)
    assert len(steady.store.hours(KEY, 0, math.inf)) == len(steady.store.ledger(KEY).usage.hours)


def test_time_with_no_round_is_a_gap_and_costs_nothing(steady):
    before, last = used(steady).total.cost, steady.store.last_round(KEY)
    steady.now += 2 * HOUR
    assert [(gap.start, gap.end) for gap in used(steady).gaps] == [(last, steady.now)]
    steady.run(121)
    (gap,) = used(steady).gaps

    assert (gap.start, gap.why) == (last, "no reconcile ran") and gap.end >= last + 2 * HOUR
    assert 0 < used(steady).total.cost - before <= 2 * 121 / HOUR


def test_time_in_which_the_platform_cannot_be_read_is_a_gap(steady):
    before = used(steady).total.cost
    steady.trouble("list_instances", 503, "backendError", times=10**6)
    steady.run(600)
    steady.api.troubles.clear()
    steady.run(120)
    (gap,) = used(steady).gaps

    assert "could not be read" in gap.why and 540 <= gap.end - gap.start <= 660
    paid = 720 - (gap.end - gap.start)
    assert used(steady).total.cost - before == pytest.approx(2 * paid / HOUR, abs=0.001)


def test_totals_outlive_the_cluster_and_add_to_those_of_its_namesake(steady):
    steady.store.unenroll(KEY)
    before = used(steady).total.cost
    steady.cloud.preempt(steady.live_workers[0])
    steady.run(600)
    assert steady.store.ledger(KEY) == Ledger() and steady.store.metered() == [KEY]
    assert used(steady).total.cost == before > 0 and not used(steady).gaps

    priced.enroll(steady, mode=Mode.OBSERVE)
    steady.run(120)
    assert used(steady).total.cost - before == pytest.approx(120 / HOUR, abs=0.001)


def test_the_journal_holds_no_usage_and_replays_the_same(steady, tmp_path):
    steady.cloud.preempt(steady.live_workers[0])
    steady.run(60)
    rounds = list(steady.store.rounds(KEY, 0, math.inf, pytest.fail))
    (journal := tmp_path / "j.jsonl").write_text("".join(f"{as_line(r)}\n" for r in rounds))

    assert rounds and not any(r.ledger.usage or r.plan.ledger.usage for r in rounds)
    assert replayed(journal) == []


def test_a_fault_in_counting_leaves_a_gap_and_stops_no_launch(steady):
    with mock.patch("rayflex.controller.usage.account", side_effect=ZeroDivisionError):
        steady.ray.want(3)
        steady.run(120)
    steady.run(120)

    assert steady.ray.running == 3 and used(steady).gaps


def test_observe_estimates_only_idle_time_past_the_timeout_and_above_the_minimum(world):
    priced.up(world, {"min_workers": 1}, mode=Mode.OBSERVE, adopt=3, idle_timeout_minutes=5)
    rest(world, 1800)
    sums = used(world)

    assert sums.observed and not world.cluster_writes
    assert sums.total.idle_cost == pytest.approx(3 * 0.5, rel=0.02)
    assert sums.total.estimated_by_removing == pytest.approx(2 * 24.5 / 60, rel=0.03)
