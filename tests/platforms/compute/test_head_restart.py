"""A head that Compute stopped is started again, and one that a person stopped is not."""

import msgspec
import pytest

from rayflex.cli.enroll.report import show
from rayflex.clients.compute.instances import read_metadata
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.actions import RestartHead, Result
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Ledger
from rayflex.platforms.compute.launch.head_script import OWN_SCRIPT_KEY
from rayflex.sandbox.ray_nodes import start_variables
from tests.support.world import KEY

ON_DEMAND = ("us-central1-a", False)
REDIS = "RAY_REDIS_ADDRESS=$REDIS ray start --head --no-monitor"


def handler_as_of_now(world):
    """To call once the world has moved on."""
    site = world.services.site(KEY)
    (head,) = site.inventory(Ledger(), (), world.now).machines
    return lambda: site.handlers()[RestartHead](RestartHead(head, "Preempted", "")).result


def stopped_unseen(world):
    world.up(mode=Mode.OBSERVE)
    world.cloud.preempt(world.head)
    world.run(5)
    return handler_as_of_now(world)


@pytest.mark.parametrize("why", ["preempted", "hostError", "terminateOnHostMaintenance"])
def test_a_head_that_compute_stopped_runs_ray_again(world, why):
    world.up()
    world.copies = 2
    world.cloud.interrupt(world.head, why)
    world.run(25)

    assert world.ray.head_runs and world.condition("HeadReady").startswith("True")
    assert (world.api.calls["set_metadata"], world.api.calls["start"]) == (1, 1)


def test_each_stop_gets_a_script_and_the_vm_keeps_its_own_metadata(world):
    world.up()
    own = {"ssh-keys": "ubuntu:ssh-rsa AAAA", "startup-script": "mount /data", "empty": ""}
    items = [{"key": key, "value": value} for key, value in own.items()]
    world.head.properties["metadata"] = {"items": items}
    for _ in range(2):
        world.cloud.preempt(world.head)
        world.run(40)
        assert world.ray.head_runs

    kept = read_metadata(world.head.properties)
    assert "ray start --head --no-monitor" in kept.pop("startup-script")
    assert kept == {"ssh-keys": own["ssh-keys"], OWN_SCRIPT_KEY: "mount /data", "empty": ""}


@pytest.mark.parametrize(
    "end",
    [
        lambda cloud, head: cloud.stop(head),
        lambda cloud, head: cloud.delete(head),
        lambda cloud, head: cloud.interrupt(head, "guestTerminate"),
        lambda cloud, head: (cloud.preempt(head), cloud.stop(head)),
        lambda cloud, head: (cloud.stop(head), cloud.preempt(head)),
        lambda cloud, head: cloud.interrupt(head, restarts=True),
    ],
    ids=["stop", "ray down", "shutdown", "stop after", "stop before", "automaticRestart"],
)
def test_a_head_that_a_person_ended_or_that_compute_rebooted_is_left_alone(world, end):
    world.up()
    end(world.cloud, world.head)
    world.run(130)

    assert not world.ray.head_runs and "restart_head" not in world.writes


def test_a_later_boot_that_a_person_causes_starts_no_ray(world):
    world.up()
    world.cloud.preempt(world.head)
    world.run(30)
    assert world.ray.head_runs

    world.cloud.stop(world.head)
    world.run(10)
    world.cloud.start(world.head)
    world.run(30)
    assert world.head.status == "RUNNING" and not world.ray.head_runs


def test_the_vm_is_not_started_until_its_script_is_in_place(world):
    world.up()
    world.cloud.metadata_is_slow = True
    world.cloud.preempt(world.head)
    world.run(4)
    assert world.api.calls["set_metadata"] and not world.api.calls["start"]

    world.run(25)
    assert world.ray.head_runs and world.head.boots == 2


def test_a_stock_out_is_named_and_outlasted(world):
    world.up()
    world.cloud.sold_out.add(ON_DEMAND)
    world.cloud.interrupt(world.head)
    world.run(500)
    assert "Compute could not start the head" in world.alarms()["Stockout"]

    world.cloud.sold_out.clear()
    world.run(80)
    assert world.ray.head_runs and "Stockout" not in world.alarms()


def test_without_the_right_to_write_metadata_the_vm_is_not_started(world):
    world.up()
    world.api.denied.add("iam.serviceAccounts.actAs")
    world.cloud.preempt(world.head)
    world.run(30)

    assert world.head.status == "TERMINATED"
    assert "iam.serviceAccounts.actAs" in str(world.published("action")[-1])


def test_it_is_not_started_once_ray_up_has_begun_another(world):
    restart = stopped_unseen(world)
    world.launch_as_ray_does(**{"ray-node-type": "head"})
    restart()

    assert not world.api.calls["start"]


def test_a_repeated_action_starts_it_once(world):
    restart = stopped_unseen(world)
    assert [restart(), restart()] == [Result.DONE, Result.SKIPPED]

    world.run(15)
    world.cloud.preempt(world.head)
    world.run(5)
    assert restart() is Result.SKIPPED and world.api.calls["start"] == 1


@pytest.mark.parametrize("verb", ["stop", "delete"])
def test_a_late_action_gives_way_to_a_person(world, verb):
    restart = stopped_unseen(world)
    getattr(world.cloud, verb)(world.head)
    world.run(5)

    assert restart() is Result.SKIPPED and not world.api.calls["start"]


@pytest.mark.parametrize(
    "keys",
    [
        {"head_start_ray_commands": ["ray start --head --no-monitor --redis-password=hunter"]},
        {
            "docker": {"image": "ray", "container_name": "box"},
            "head_setup_commands": ["export HF_TOKEN=hunter"],
        },
    ],
)
def test_a_secret_in_the_heads_commands_is_not_stored_and_only_bars_a_restart(world, keys, capsys):
    world.up({"min_workers": 1}, **keys)
    enrolled = world.store.enrolment(KEY)
    assert world.launched and "hunter" not in repr(enrolled)
    show(enrolled, PriceTable(), [], None)
    assert "is not restarted: entry 1 of head_" in capsys.readouterr().out

    world.cloud.preempt(world.head)
    world.run(30)
    assert "has a secret written out" in world.alarms()["HeadNotRestarted"]
    assert not read_metadata(world.head.properties)


def test_an_older_enrolment_is_asked_to_be_made_again(world):
    world.up()
    world.store.enroll(msgspec.structs.replace(world.store.enrolment(KEY), head=None))
    world.cloud.preempt(world.head)
    world.run(30)
    assert "enroll it again" in world.alarms()["HeadNotRestarted"]

    world.enroll()
    world.run(30)
    assert world.ray.head_runs


def test_with_fault_tolerance_workers_wait_ten_minutes_and_are_kept_as_long(world):
    world.up({"min_workers": 1}, head_start_ray_commands=[REDIS])
    world.run(30)
    (worker,) = world.workers
    assert start_variables(worker)["RAY_gcs_rpc_server_reconnect_timeout_s"] == "600"

    world.cloud.stop(world.head)
    world.run(590)
    assert world.live_workers == [worker]
    world.run(60)
    assert not world.workers


def test_a_release_names_the_script_that_it_leaves(world):
    world.up()
    world.cloud.preempt(world.head)
    world.run(30)
    released = world.services.site(KEY).release(Ledger(), world.now)

    assert world.head.name in str(released) and OWN_SCRIPT_KEY in str(released)
