"""On VMs. `tests/kuberay/test_living.py` has the other platform."""

import json
import random
import shlex
from dataclasses import replace

import pytest

from rayflex.cli import clusters, status
from rayflex.controller.doctor import check_clusters
from rayflex.controller.requests import tell
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Ledger
from rayflex.model.status import Cause, Unknown
from rayflex.model.times import format_time
from rayflex.sandbox.sandbox import create_head
from tests.support.files import RAY_SCALES, launcher, launcher_file
from tests.support.tpus import with_unlisted_tpus
from tests.support.world import KEY


@pytest.fixture(autouse=True)
def on_the_worlds_clock(world, monkeypatch):
    monkeypatch.setattr(clusters, "wire", lambda environment: world.services)


def alerts(world):
    return [(alert["cause"], alert["state"]) for alert in world.published("alert")]


@pytest.mark.parametrize("whom", ["demo", "--all"])
def test_a_pause_in_a_storm_stops_every_action_and_resuming_converges(rayflex, world, whom):
    def storm(seconds):
        for _ in range(seconds // 5):
            for vm in rng.sample(world.live_workers, min(2, len(world.live_workers))):
                world.cloud.preempt(vm, notice=rng.choice([0, 10]))
            world.run(5)

    rng = random.Random(1)
    world.up({"min_workers": 10})
    world.ray.want(10)
    world.run(40)
    storm(15)
    ran = rayflex("pause", whom, "--why", "incident 7")
    assert ran.code == 0 and "Installation: " in ran.err and "Will pause" in ran.err
    world.writes.clear()
    storm(60)
    world.run(240)

    assert not world.cluster_writes and world.condition("WorkersReady").startswith("False")
    assert "Paused, for 5 min" in (shown := rayflex("status").out) and "incident 7" in shown
    assert "paused)" in shown and world.condition("DemandMet") == "False/Paused"
    assert {waiting.why for waiting in world.status().waiting} == {"Rayflex is paused"}
    assert rayflex("resume", whom).code == 0
    world.run(900)
    assert world.ray.running == len(world.workers) == world.most_workers == 10


def test_one_cluster_cannot_be_resumed_out_of_a_pause_of_all(rayflex, world):
    world.up()
    rayflex("pause", "--all")

    assert rayflex("resume", "demo").code == 1 and rayflex("pause").code == 2


def test_a_clusters_own_pause_is_in_its_history_and_is_named_while_it_holds(rayflex, world):
    world.up()
    rayflex("pause", "demo", "--why", "incident 7")
    world.run(10)
    assert f"rayflex resume {KEY}" in rayflex("resume", "--all").out
    assert "incident 7" in rayflex("set", "demo", "spare=1").err
    rayflex("resume", "demo")
    world.run(10)

    story = rayflex("history", "demo").out
    assert "paused it (incident 7): by" in story and "resumed it: by" in story
    assert KEY not in rayflex("resume", "--all").out


def test_a_request_that_waited_for_its_reconcile_has_its_own_time(rayflex, world):
    world.up()
    tell(replace(world.services, clock=lambda: world.now - 60), KEY, "changed it")
    made = format_time(world.now - 60)[:19]
    world.run(70)

    assert f", at {made}Z" in rayflex("history", "demo").out


def test_a_pause_that_no_function_will_read_is_a_failure(rayflex, world):
    unused = rayflex("pause", "--all")
    assert unused.code == 1 and "RAYFLEX_PROJECT" in unused.err

    world.up()
    mistyped = rayflex("pause", f"{KEY}x")
    assert mistyped.code == 1 and "never reconciled" in mistyped.err


def test_the_steps_of_a_handover_keep_the_enrolments_options(rayflex, world):
    world.up(enroll=False)
    world.enroll(policy={"spend_cap": "5"}, choices={"prices": {"cpu": "1"}})
    world.run(2)
    steps = rayflex("handover", "demo", "--back", "--json").json["steps"]

    assert steps[0]["command"].endswith("--mode observe --price=cpu=1 --set=spend_cap=5")


def test_the_steps_name_the_file_and_the_project_that_were_enrolled(rayflex, world, tmp_path):
    world.up(enroll=False)
    document, file = launcher(**RAY_SCALES), tmp_path / "my cluster.yaml"
    project = document["provider"].pop("project_id")
    file.write_text(json.dumps(document))
    assert rayflex("enroll", file, "--project", project).code == 0
    world.run(70)
    *_, ray_up, again = rayflex("handover", "demo", "--json").json["steps"]

    assert shlex.split(ray_up["command"]) == ["ray", "up", str(file)]
    assert rayflex(*shlex.split(again["command"])[1:], "--json").json["mode"] == "manage"


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda world: setattr(world.ray, "has_monitor", True), "Restart Ray on the head"),
        (lambda world: setattr(world.ray, "version", (2, 7, 2)), "Upgrade to Ray 2.8"),
        (lambda world: world.head.labels.update({"ray-runtime-config": "b"}), "Enroll that file"),
        (lambda world: world.pause(), "rayflex resume"),
    ],
    ids=["monitor", "old Ray", "another file", "pause"],
)
@pytest.mark.parametrize("mode", [Mode.OBSERVE, Mode.MANAGE])
def test_a_handover_is_refused_for_whatever_would_keep_rayflex_from_scaling(
    rayflex, world, trouble, words, mode
):
    world.up(enroll=False)
    world.head.labels["ray-runtime-config"] = "a"
    world.enroll(mode=mode)
    trouble(world)
    world.run(70)
    ran = rayflex("handover", "demo", "--json")

    assert (ran.code, ran.json["steps"]) == (1, []) and words in ran.json["obstacles"][0]["remedy"]


def test_an_older_enrolments_tpus_still_refuse_a_handover_with_no_step(rayflex, world):
    world.up(mode=Mode.OBSERVE, **RAY_SCALES)
    world.store.enroll(with_unlisted_tpus(world.store.enrolment(KEY)))
    ran = rayflex("handover", "demo")

    assert ran.code == 1 and "TPU" in ran.out and "ray up" not in ran.out


def test_a_minimum_of_tpus_that_are_not_seen_is_not_called_ready(world):
    world.up(mode=Mode.OBSERVE, **RAY_SCALES)
    world.store.enroll(with_unlisted_tpus(world.store.enrolment(KEY)))
    (ready,) = (c for c in world.status().conditions if c.type == "WorkersReady")

    assert ready.status == "Unknown" and "are not seen" in ready.message


def test_a_cluster_that_nothing_scales_any_more_says_so_once_it_costs(world):
    world.up()
    world.ray.want(2)
    world.run(60)
    world.enroll(mode=Mode.OBSERVE)
    world.ray.finish()
    world.run(1200)

    assert "nothing scales this cluster" in world.alarms()["AutoscalerStalled"]


@pytest.mark.parametrize("mode", list(Mode))
def test_doctor_says_whether_the_rights_for_manage_are_granted(world, mode):
    world.up(mode=mode, **RAY_SCALES)

    assert "rights for manage are granted" in list(check_clusters(world.services))[1].message


@pytest.mark.parametrize("command", ["release", "unenroll"])
def test_leaving_a_cluster_resolves_its_alerts(rayflex, world, command, monkeypatch):
    monkeypatch.setattr("rayflex.cli.enroll.command.wire", lambda environment: world.services)
    world.up(policy={"alert_after": "0"})
    world.cloud.preempt(world.head)
    world.run(10)
    rayflex(command, "demo")
    world.run(3)

    assert alerts(world) == [("Preempted", "firing"), ("Preempted", "resolved")]


def test_the_way_in_and_the_way_back(rayflex, world):
    def steps(*flags):
        return " ".join(rayflex("handover", "demo", *flags).out.split())

    world.up({"min_workers": 1}, **RAY_SCALES)
    assert not world.launched and "add --no-monitor" in steps() and "RESTARTS RAY" in steps()
    assert "Stop Rayflex" in steps("--back")
    world.enroll({"min_workers": 1})
    world.run(8)
    assert world.ray.launches.starting and "replace --no-monitor with" in steps("--back")
    assert "already" in steps()

    world.enroll({"min_workers": 3}, mode=Mode.OBSERVE)
    world.run(70)
    assert len(world.launched) == 1 and not world.ray.launches.starting
    assert "Stop Rayflex" not in steps("--back")


def test_a_second_ray_up_is_noticed_and_not_fought(world):
    world.up(enroll=False)
    world.head.labels["ray-runtime-config"] = "first"
    world.enroll({"min_workers": 1})
    world.run(30)
    world.ray.fault = Unknown("another token", Cause.PERMISSION_DENIED)
    world.writes.clear()
    world.run(600)
    assert not world.cluster_writes and "PermissionDenied" in world.alarms()

    world.cloud.delete(world.head)
    world.run(5)
    create_head(world.cloud, launcher_file()).labels["ray-runtime-config"] = "second"
    world.ray.fault = None
    world.ray.want(3)
    world.run(60)
    assert len(world.launched) == 1 and "another file" in world.alarms()["Misconfigured"]
    world.enroll()
    world.run(60)
    assert world.ray.running == 3


def test_release_forgets_the_cluster_and_lists_what_stays(rayflex, world):
    world.up({"min_workers": 1})
    world.run(60)
    ran = rayflex("release", "demo")
    world.writes.clear()
    world.run(200)

    assert world.launched[0].name in ran.out and "Nothing scales it now" in ran.out
    assert "--autoscaling-config" in ran.out
    assert not world.cluster_writes and world.store.ledger(KEY) == Ledger()


def test_a_head_that_is_made_again_and_again_is_one_alert(world):
    world.up()
    for _ in range(8):
        world.cloud.preempt(world.head, delete=True)
        world.run(70)
        world.head = create_head(world.cloud, launcher_file())
        world.run(130)
    assert alerts(world) == [("CrashLooping", "firing")]

    world.run(800)
    assert alerts(world)[1:] == [("CrashLooping", "resolved")]


def test_a_long_unknown_alerts_unless_muted(world):
    world.up()
    world.trouble("list_instances", 503, "backendError", times=10**6)
    world.run(800)
    assert not alerts(world)
    world.run(200)
    assert alerts(world) == [("Unreadable", "firing")]

    world.api.troubles.clear()
    world.enroll(policy={"mute": "true"})
    world.cloud.preempt(world.head)
    world.run(900)
    assert alerts(world)[1:] == [("Unreadable", "resolved")]


@pytest.mark.parametrize("cause", [Cause.PERMISSION_DENIED, Cause.GCS_UNREACHABLE])
def test_without_a_token_or_a_route_it_is_unknown_and_never_alerts(world, cause):
    world.ray.fault = Unknown("no", cause)
    world.up(mode=Mode.OBSERVE, adopt=1)
    world.run(2000)

    assert world.condition("GcsHealthy").startswith("Unknown") and not alerts(world)


def test_the_fleet_is_one_table_with_the_worst_first_and_one_cluster_has_its_details(
    rayflex, world, monkeypatch
):
    world.up(cluster_name="zed", enroll=False)
    world.cloud.delete(world.head)
    world.enroll({"min_workers": 3}, cluster_name="zed")
    world.cloud.operation_time = 12
    world.up(max_workers=2)
    world.ray.want(5)
    world.run(34 - world.now % 30)

    table = [line.split() for line in rayflex("status").out.splitlines() if "central1" in line]
    assert [(row[0], *row[3:5]) for row in table] == [
        ("us-central1-a/zed", "False", "0/3"),
        ("us-central1-a/demo", "True", "2/2"),
    ]
    shown = " ".join(rayflex("status", "demo").out.split())
    assert all(words in shown for words in ("0 to 2", "2 ready", world.head.name, "no room for it"))

    def interrupt(seconds):
        if next(looks):
            raise KeyboardInterrupt

    looks = iter([False, True])
    monkeypatch.setattr(status.time, "sleep", interrupt)
    assert rayflex("status", "--watch").out.count("CLUSTER  ") == 2
