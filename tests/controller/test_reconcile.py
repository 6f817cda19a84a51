"""Crashes, stalls, races and lost answers."""

import json
import random

import pytest

from rayflex.backends.sqlite.store import SqliteStore
from rayflex.controller.reconcile import LEASE
from rayflex.model import events
from rayflex.model.errors import Unavailable
from rayflex.sandbox.compute import vm_events
from tests.support.world import CLUSTER_WRITES, KEY, WRITES, Crash, World

WITH_NOTICE, WITHOUT = 1, 2  # seeds


def eventful_life(world, seed, on_write):
    """From the seed: demand, a loss, and the end of the work. Only `on_write` varies."""
    rng = random.Random(seed)
    actors, notice = rng.randint(2, 3), 20 * (seed % 2)
    world.copies = rng.randint(1, 2)
    world.up({"max_workers": actors + 1}, idle_timeout_minutes=0.5, policy={"backoff": "1"})
    world.writes.clear()
    world.on_write = on_write

    def until(what, holds):
        for _ in range(600):
            if holds():
                return
            world.run(1)
        raise AssertionError(f"never {what}")

    world.ray.want(actors)
    until("running", lambda: world.ray.running == actors)
    victim = rng.choice(world.live_workers)
    world.cloud.preempt(victim, notice=notice, delete=rng.random() < 0.5)
    until("healed", lambda: victim not in world.workers and world.ray.running == actors)
    world.ray.finish()
    until("empty", lambda: not world.workers)
    world.run(5)

    assert len(world.launched) == actors + 1, "a machine was launched twice"
    assert list(world.cloud.vms.values()) == [world.head], "a machine was leaked"
    assert not world.store.ledger(KEY).intents


def disturb(folder, seed, position, disturbance):
    """Returns the names of the life's writes."""

    def on_write(name, write):
        return disturbance(world, write) if len(world.writes) == position else write()

    with World(folder / str(position)) as world:
        eventful_life(world, seed, on_write)
    assert len(world.writes) >= position
    return world.writes


def crash_before(world, write):
    raise Crash


def crash_after(world, write):
    write()
    raise Crash


def stall(world, write):
    world.run(LEASE + 15)  # meanwhile, other rounds take over
    return write()


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "disturbance", "at"),
    [
        (WITH_NOTICE, crash_after, CLUSTER_WRITES),
        long(WITH_NOTICE, crash_before, WRITES),
        long(WITH_NOTICE, stall, CLUSTER_WRITES | {"save", "release"}),
        *(long(WITHOUT, each, CLUSTER_WRITES) for each in (crash_before, crash_after, stall)),
    ],
)
def test_no_machine_is_leaked_or_launched_twice_whichever_write_goes_wrong(
    tmp_path, seed, disturbance, at
):
    writes = disturb(tmp_path, seed, 0, None)
    assert set(writes) >= WRITES - {"drain", "route"}
    for position, name in enumerate(writes, 1):
        try:
            if name in at:
                disturb(tmp_path, seed, position, disturbance)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}, write {position} ({name}): {error}") from error


def test_the_crash_test_catches_a_round_that_acts_without_saving_first(tmp_path, monkeypatch):
    save = SqliteStore.save

    def save_only_once_sent(store, lease, ledger):
        if all(intent.operation for intent in ledger.intents):
            save(store, lease, ledger)

    def lost_and_unlisted(world, write):
        write()
        world.cloud.boot_time = 90
        world.api.unlisted = {vm.name for vm in world.launched}
        world.cloud._after(100, world.api.unlisted.clear)
        raise Crash

    position = disturb(tmp_path, 1, 0, None).index("launch") + 1
    disturb(tmp_path / "sound", 1, position, lost_and_unlisted)
    monkeypatch.setattr(SqliteStore, "save", save_only_once_sent)
    with pytest.raises(AssertionError, match="launched twice"):
        disturb(tmp_path / "broken", 1, position, lost_and_unlisted)


def once_at(world, wanted, disturbance):
    def on_write(name, write):
        if name != wanted:
            return write()
        world.on_write = lambda name, write: write()
        return disturbance(world, write)

    world.on_write = on_write


def test_a_launch_later_than_every_margin_is_a_surplus_that_the_next_round_removes(world):
    def very_late(world, write):
        world.trouble("bulk_insert", 503, "backendError", times=999)  # so no other round sends it
        world.run(200)
        world.api.troubles.clear()
        world.run(200)
        return write()

    world.up(enroll=False)
    once_at(world, "launch", very_late)
    world.enroll({"min_workers": 2, "max_workers": 2}, idle_timeout_minutes=60)
    world.run(2)
    assert len(world.launched) == 4
    world.run(20)

    assert len(world.workers) == 2


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("error", [(503, "backendError"), (403, "rateLimitExceeded")])
def test_a_launch_whose_answer_is_lost_happens_once(world, error, after_effect):
    world.trouble("bulk_insert", *error, after_effect=after_effect)
    world.up({"min_workers": 2})
    world.api.unlisted = {vm.name for vm in world.launched}
    world.run(30)

    assert len(world.launched) == 2
    assert world.condition("WorkersReady") == "True/Ready"


def test_once_rate_limited_a_round_makes_no_more_calls_and_a_later_one_finishes(world):
    world.up(adopt=4, idle_timeout_minutes=60)
    world.trouble("delete", 403, "rateLimitExceeded")
    for vm in world.workers:
        world.cloud.preempt(vm)
    world.copies = 0
    by_round = []

    def on_write(name, write):
        by_round.extend([world.api.calls["delete"]] * (name == "release"))
        return write()

    world.on_write = on_write
    while not world.api.calls["delete"]:
        world.run(1)
    assert next(filter(None, by_round)) == 1
    world.run(10)

    assert not world.workers


def test_a_signal_that_comes_during_a_round_is_handled_before_the_lease_is_given_up(world):
    def notice_comes(world, write):
        body = json.dumps(vm_events.notice(world.workers[0], world.now, 30)).encode()
        assert world.post("on_instance_event", body) == 204
        assert not world.cluster_writes
        return write()

    world.up(adopt=1)
    world.ray.want(1)
    world.run(1)
    world.writes.clear()
    once_at(world, "release", notice_comes)
    world.post("recheck", json.dumps(events.cloud_event(events.recheck_task(KEY, 0))).encode())

    assert "drain" in world.cluster_writes


def test_a_signal_outlives_the_round_that_held_the_lease_and_died(world):
    world.up(adopt=1, idle_timeout_minutes=60)
    world.ray.want(1)
    world.run(50)
    world.store.acquire(KEY, world.now, 10)
    world.cloud.preempt(world.workers[0], notice=120)
    world.run(11)  # the next sweep is later

    assert "drain" in world.cluster_writes


def test_nothing_is_done_that_could_not_be_saved_first(world):
    def store_is_down(name, write):
        if name == "save":
            raise Unavailable("no store")
        return write()

    world.on_write = store_is_down
    world.up({"min_workers": 1})
    world.run(30)
    assert not world.cluster_writes
    world.on_write = lambda name, write: write()
    world.run(45)

    assert len(world.launched) == 1
