"""`rayflex rehearse`, against the sandbox's endpoints on a virtual clock."""

import importlib.util
import sys
from contextlib import closing

import pytest

from rayflex.model.times import format_time
from rayflex.sandbox.compute.rest import RestApi
from rayflex.sandbox.rehearsal import Rehearsal
from tests.support.tpus import tpu_type
from tests.support.world import KEY

POOLS = {"pools": ["cpu=us-central1-a:spot", "cpu=us-central1-b:on-demand"]}


@pytest.fixture
def rehearse(world, rayflex, monkeypatch):
    """With two spot workers."""
    world.up(enroll=False)
    world.enroll({"min_workers": 2}, choices=POOLS)
    world.run(30)
    monkeypatch.setattr("rayflex.cli.rehearse.scene.wire", lambda _: world.services)
    with closing(RestApi(world.cloud, Rehearsal(world.cloud, lambda what: None).endpoints)) as api:
        monkeypatch.setenv("RAYFLEX_STAND_IN", api.url)
        yield lambda *arguments: rayflex("rehearse", *arguments)


def test_a_notice_goes_to_the_busy_worker_which_is_drained_while_it_runs(world, rehearse):
    idle, busy = world.workers
    world.ray.want(1, CPU=1)
    world.run(1)
    world.ray.on(idle).actors, world.ray.on(busy).actors = [], world.ray.on(idle).actors
    ran = rehearse("notice")
    world.run(5)

    assert ran.code == 0 and f"rayflex history demo --machine {busy.name}" in ran.out
    assert busy.status == "RUNNING" and world.ray.on(busy).draining
    world.run(40)
    assert idle in world.live_workers and busy not in world.workers


def test_a_drained_worker_is_chosen_last_but_can_be_named(world, rehearse):
    world.ray.want(4, CPU=1)
    world.run(1)
    drained = world.workers[0]
    rehearse("notice", drained.name)
    world.run(5)

    assert drained.name not in rehearse("loss").out
    assert rehearse("loss", drained.name).code == 0


def test_a_loss_in_a_stock_out_is_replaced_from_the_next_pool_until_its_end(
    world, rehearse, rayflex
):
    kept, lost = world.workers

    assert "Sold out: us-central1-a:spot." in rehearse("stock-out").out
    assert "is preempted, with no warning" in rehearse("loss", lost.name).out
    world.run(60)
    assert [(vm is kept, vm.zone[-1]) for vm in world.workers] == [(True, "a"), (False, "b")]
    history = rayflex("history", "demo", "--until", format_time(world.now)).out
    assert (
        history.count("cpu=us-central1-a:spot backs off for ") == 1 and "cannot supply" in history
    )
    assert "loses its host" in rehearse("loss", world.workers[1].name).out
    assert "In stock again: us-central1-a:spot." in rehearse("stock-out", "--end").out
    assert world.cloud.sold_out == set()


def test_a_tpu_host_is_lost_with_its_slice(world, rehearse):
    world.enroll(groups={"tpu": tpu_type(min_workers=1)})
    world.run(30)

    assert "whole slice" in rehearse("loss", "tpu").out
    assert world.cloud.tpus.made[0].state == "PREEMPTED"


def test_a_lost_head_is_started_again(world, rehearse):
    ran = rehearse("lost-head")
    stopping = world.head.status
    world.run(120)

    assert "start it again" in ran.out and stopping == "STOPPING"
    assert world.head.boots == 2 and world.store.ledger(KEY).gcs_health == "serving"


@pytest.mark.parametrize("trouble", ["notice", "loss", "stock-out", "lost-head"])
def test_a_name_that_fits_nothing_gets_those_that_would(world, rehearse, trouble):
    ran = rehearse(trouble, "nobody")

    assert ran.code == 2 and "'nobody'. There are: " in ran.err
    assert {vm.status for vm in world.cloud.vms.values()} == {"RUNNING"}


@pytest.mark.parametrize(
    "settings",
    [{"STAND_IN": ""}, {"PROJECT": "demo-project", "REGION": "us-central1"}],
    ids=["no stand-in", "deployed"],
)
def test_it_acts_only_on_a_sandbox(world, rehearse, monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(f"RAYFLEX_{name}", value)
    ran = rehearse("lost-head")

    assert ran.code == 2 and "rayflex dev" in ran.err and world.head.status == "RUNNING"


def test_a_stand_in_that_is_no_sandbox_is_refused(rayflex):
    ran = rayflex("rehearse", "loss")

    assert ran.code == 2 and "No sandbox answers" in ran.err


@pytest.mark.parametrize("tool", ["pipx", "pip", "uv"])
def test_without_ray_dev_gives_the_command_that_adds_it(rayflex, monkeypatch, tmp_path, tool):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == tool or None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    (tmp_path / f"{tool}_metadata.json").touch()
    ran = rayflex("dev")
    start = {"pipx": "pipx inject", "pip": f"{sys.executable} -m pip install", "uv": "uv pip"}[tool]

    assert ran.code == 2 and f"run: {start} " in ran.err and " ray==" in ran.err
