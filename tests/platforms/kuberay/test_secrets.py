"""A life on each platform with secrets planted in it, and what is kept of that life."""

import math

import pytest

from rayflex.backends.sqlite.database import Database
from rayflex.cli.history.page import page
from rayflex.inputs.journals import as_line
from tests.support.journals import replayed
from tests.support.world import KEY

SECRET = "pl4nted"


def assert_clean(store, key, folder, capsys):
    rounds = list(store.rounds(key, 0, math.inf, pytest.fail))
    (file := folder / "journal.jsonl").write_text("".join(f"{as_line(r)}\n" for r in rounds))
    events = [
        bytes(row[0]).decode()
        for row in Database(folder / "rayflex.db").rows("SELECT body FROM queue")
    ]
    kept = {
        "journal": file.read_text(),
        "logs": capsys.readouterr().out,
        "events": "".join(events),
        "page": page(rounds),
    }

    assert all("launch" in text for text in kept.values())
    assert [name for name, text in kept.items() if SECRET in text] == []
    assert replayed(file) == []


def test_on_kuberay(kube, capsys):
    group = kube.group()
    group["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "KEY", "value": SECRET}],
        "args": [SECRET],
    }
    options = {"redisAddress": f"redis://:{SECRET}@redis:6379", "redisPassword": {"value": SECRET}}
    kube.create("manage", group, start={"redis-password": SECRET}, gcsFaultToleranceOptions=options)
    kube.step(2)
    kube.ray.want(2)
    kube.step(3)
    kube.ray.finish()
    kube.step(4, seconds=40)

    assert not kube.workers and SECRET not in str(kube.cluster["status"])
    assert_clean(kube.services.store, kube.key, kube.folder, capsys)


def test_on_vms(world, capsys):
    world.up(
        {"node_config": {"metadata": {"items": [{"key": "api-key", "value": SECRET}]}}},
        setup_commands=[f"tool {SECRET}"],  # nothing shows that this is one
        head_start_ray_commands=[
            f"RAY_REDIS_ADDRESS=rediss://u:{SECRET}@r:1",
            f"ray start --no-monitor --redis-password={SECRET}",
        ],
    )
    world.ray.want(2)
    world.run(60)
    world.ray.finish()
    world.run(120)
    world.enroll(setup_commands=[f"login --token {SECRET}"])
    world.ray.want(2)
    world.run(60)

    assert len(world.launched) == 2 and "setup_commands: entry 1" in world.alarms()["Misconfigured"]
    assert {"key": "api-key", "value": SECRET} in world.launched[0].properties["metadata"]["items"]
    assert_clean(world.store, KEY, world.folder, capsys)
