"""`rayflex drain` and `rayflex protect`."""

import pytest

from rayflex.cli import clusters
from rayflex.model.cluster import Mode
from tests.support.files import RAY_SCALES
from tests.support.world import KEY


@pytest.fixture(autouse=True)
def on_the_worlds_clock(world, monkeypatch):
    """By the real one, two requests could share a timer's slot, although minutes lie between."""
    monkeypatch.setattr(clusters, "wire", lambda environment: world.services)


@pytest.fixture
def worker(world):
    """One of two that each have an actor."""
    world.up({"min_workers": 1})
    world.ray.want(2)
    world.run(70)
    return world.workers[-1]


def test_a_drained_worker_gets_a_successor_keeps_its_work_and_goes_after_it(rayflex, world, worker):
    assert rayflex("drain", "demo", worker.name).code == 0
    world.run(40)
    raylet = world.ray.on(worker)
    assert raylet.draining and raylet.actors and len(world.live_workers) == 3
    raylet.actors.clear()
    world.run(70)

    story = rayflex("history", "demo", "--machine", worker.name).out
    assert worker not in world.workers and not world.store.ledger(KEY).drained
    assert "request" in story and "asked for it" in story


@pytest.mark.parametrize("which", [0, 1])
def test_another_idle_worker_goes_in_a_protected_ones_place(rayflex, world, worker, which):
    kept = world.workers[which]
    rayflex("protect", "demo", kept.name)
    world.ray.finish()
    world.run(200)

    assert world.workers == [kept] and "Protected" in rayflex("status", "demo").out


def test_a_protected_worker_outlasts_its_node_until_that_is_undone(rayflex, world, worker):
    rayflex("protect", "demo", worker.name)
    world.ray.die(world.ray.on(worker), "crashed")
    world.run(300)
    assert worker in world.live_workers
    rayflex("protect", "demo", worker.name, "--undo")
    world.run(30)
    assert worker not in world.workers

    (file := world.folder / "j").write_text(
        rayflex("history", "demo", "--anonymous", "--jsonl").out
    )
    assert "none different" in rayflex("replay", file).out


def test_what_would_not_be_done_is_refused_and_not_kept_for_later(rayflex, world, worker):
    of_the_head = rayflex("drain", "demo", world.head.name)
    assert of_the_head.code == 2 and "is the head" in of_the_head.err
    assert worker.name in rayflex("drain", "demo", worker.name[:-1]).err
    world.pause()
    assert "is paused" in rayflex("drain", "demo", worker.name).err
    world.pause(on=False)
    world.run(10)

    assert not world.ray.on(worker).draining


def test_protection_from_rays_own_autoscaler_is_not_promised(rayflex, world):
    world.up(mode=Mode.ASSIST, adopt=1, **RAY_SCALES)
    ran = rayflex("protect", "demo", world.workers[0].name)

    assert ran.code == 1 and "may still remove" in ran.err
