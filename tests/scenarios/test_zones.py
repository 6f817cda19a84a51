"""Workers outside the head's zone, on the virtual clock."""

import pytest

from rayflex.backends.sqlite.database import Database
from rayflex.sandbox.compute import vm_events
from tests.support.world import KEY

HOME, OTHER = "us-central1-a", "us-central1-b"


@pytest.fixture
def abroad(world):
    """Four busy workers, the most allowed, in the other zone."""
    world.up(enroll=False)
    world.enroll(max_workers=4, choices={"pools": [f"cpu={OTHER}:spot"]})
    world.ray.want(4)
    world.run(90)
    assert [vm.zone for vm in world.workers] == [OTHER] * 4
    return world


def unenroll(world):
    world.store.unenroll(KEY)
    world.run(70)


def lose_the_ledger(world):
    with Database(world.folder / "rayflex.db").writing() as db:
        db.execute("DELETE FROM ledgers")


@pytest.mark.parametrize("forget", [unenroll, lose_the_ledger])
def test_workers_of_a_forgotten_pool_are_counted_and_scaled_down(abroad, forget):
    forget(abroad)
    abroad.enroll(max_workers=4)
    abroad.ray.want(4)
    abroad.run(120)
    assert abroad.most_workers == 4

    abroad.ray.finish()
    abroad.run(200)
    assert not abroad.workers


def test_their_notices_still_find_the_cluster(abroad):
    abroad.enroll(max_workers=4)
    abroad.emit(vm_events.notice(vm := abroad.workers[0], abroad.now, 30))
    abroad.run(2)

    assert abroad.ray.on(vm).draining


def test_a_zone_that_could_not_be_searched_stops_nothing_and_is_searched_again(abroad):
    unenroll(abroad)
    abroad.api.unreachable = {OTHER}
    abroad.enroll({"min_workers": 1}, max_workers=5)
    abroad.run(60)
    assert [vm.zone for vm in abroad.workers].count(HOME) == 1

    abroad.api.unreachable.clear()
    abroad.ray.finish()
    abroad.run(800)
    assert len(abroad.workers) == 1


def test_the_region_is_searched_seldom_and_what_is_not_ours_there_is_left_alone(world):
    world.up(enroll=False)
    namesake = world.launch_as_ray_does()
    anothers = world.launch_as_ray_does(**{"rayflex-head-zone": "us-central1-c"})
    namesake.zone = anothers.zone = OTHER
    world.enroll()
    world.api.calls.clear()
    world.run(1500)

    assert world.live_workers == [namesake, anothers]
    assert 0 < world.api.calls["search"] <= 5 < world.api.calls["list_instances"] <= 30


def test_while_another_zone_is_unreadable_its_workers_count_and_the_rest_is_served(abroad):
    pools = [f"cpu={OTHER}:spot", f"cpu={HOME}:spot"]
    abroad.enroll(max_workers=6, choices={"pools": pools})
    abroad.api.unreachable = {OTHER}
    abroad.ray.want(10)
    abroad.run(300)

    assert [vm.zone for vm in abroad.workers] == [OTHER] * 4 + [HOME] * 2
    assert abroad.condition("GcsHealthy").startswith("True")
    assert OTHER in abroad.alarms()["Unreadable"]


def test_with_a_new_ledger_a_pools_zone_must_be_read_before_anything_is_launched(abroad):
    lose_the_ledger(abroad)
    abroad.enroll(max_workers=4, choices={"pools": [f"cpu={HOME}:spot", f"cpu={OTHER}:spot"]})
    abroad.api.unreachable = {OTHER}
    abroad.ray.want(4)
    abroad.run(120)

    assert abroad.most_workers == 4
