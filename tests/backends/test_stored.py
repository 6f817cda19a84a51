"""What is stored: by an earlier release, damaged, or still to be told."""

import json
import math
import shutil

import pytest

from rayflex.backends.sqlite.database import Database
from rayflex.backends.sqlite.store import SqliteStore
from rayflex.controller.pause import pause_of
from rayflex.inputs.journals import as_line
from rayflex.model.errors import Unavailable
from tests.support.files import outside
from tests.support.world import KEY, Crash


def holds(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_a_released_store_opens_whole(tmp_path):
    released = outside("released/252791a")
    store = SqliteStore(Database(shutil.copyfile(released / "rayflex.db", tmp_path / "r.db")))
    (key,) = store.enrolled()
    cluster, ledger = store.enrolment(key).cluster, store.ledger(key)
    rounds = [json.loads(as_line(round)) for round in store.rounds(key, 0, math.inf, pytest.fail)]
    exported = list(map(json.loads, (released / "journal.jsonl").read_text().splitlines()))

    assert cluster.policy.spend_cap and cluster.groups[0].pools and pause_of(store, cluster)
    assert ledger.intents and not ledger.damage and holds(rounds, exported)


def test_a_damaged_ledger_is_rebuilt_and_no_launch_that_it_held_is_made_twice(world):
    world.up()
    world.cloud.operation_time = 60
    world.ray.want(2)
    world.run(32)
    with world.store._database.writing() as db:
        db.execute("UPDATE ledgers SET document = substr(document, 1, 100)")
    world.run(100)
    assert "is damaged" in world.alarms()["Unreadable"]
    world.ray.finish()
    world.run(1000)

    assert len(world.launched) == 2 and not world.workers and not world.alarms()


@pytest.mark.parametrize("fault", [Crash, Unavailable("Pub/Sub does not answer")])
def test_no_alert_and_no_action_goes_untold_when_publishing_fails(world, fault):
    def on_write(name, write):
        if name == "publish":
            raise fault
        return write()

    world.up(policy={"alert_after": "0"})
    world.on_write = on_write
    world.ray.want(1)
    world.ray.want(1, licence=1)
    world.run(200)
    world.on_write = lambda name, write: write()
    world.run(200)

    assert [alert["state"] for alert in world.published("alert")] == ["firing"]
    assert [action["action"] for action in world.published("action")] == ["launch"]
    assert not world.store.ledger(KEY).unsent
