import json
import os
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace
from unittest import mock

import pytest

from rayflex.controller.reconcile import CALM, STORM, run_round
from rayflex.logs import begin_request
from rayflex.model import events
from rayflex.model.cluster import Mode
from rayflex.model.errors import Unavailable
from rayflex.model.signals import Kind, Signal
from rayflex.model.status import Cause, Unknown
from rayflex.ports import Held
from rayflex.sandbox.compute.vm_events import notice
from rayflex.wiring import wire
from tests.support.files import ROOT, check_schema, sample
from tests.support.world import KEY


def body(value):
    return json.dumps(value).encode()


def test_a_malformed_event_is_acknowledged_logged_and_parked(world, capsys):
    broken = body({"message": {"data": "not base64!"}})

    assert world.post("on_instance_event", broken) == 204
    (parked,) = world.store.parked()
    assert (parked.body, parked.reason) == (broken, "the message's data is not base64")
    line = json.loads(capsys.readouterr().out)
    assert line["severity"] == "ERROR" and "not base64" in line["message"]


def test_an_event_about_something_else_is_dropped_quietly(world, capsys):
    world.up(cluster_name="another")
    world.writes.clear()
    capsys.readouterr()

    assert world.post("on_instance_event", body(sample("compute/log-gce-preempted.json"))) == 204
    assert world.post("on_instance_event", body({"logName": "projects/p/logs/syslog"})) == 204
    assert not world.writes and not world.store.parked() and not capsys.readouterr().out


def test_an_event_whose_signal_could_not_be_recorded_is_redelivered(world):
    def store_is_down(name, write):
        raise Unavailable("no store")

    world.up()
    world.on_write = store_is_down

    assert world.post("on_instance_event", body(sample("compute/log-gce-preempted.json"))) == 503


def test_an_event_whose_cluster_could_not_be_looked_up_in_the_store_is_redelivered(world):
    world.up({"min_workers": 1}, adopt=1)
    warning = body(notice(world.workers[0], world.now, 30))

    with mock.patch.object(world.store, "enrolled", side_effect=Unavailable("no store")):
        entry = body(sample("compute/log-gce-preempted.json"))
        assert world.post("on_instance_event", entry) == 503
    with mock.patch.object(world.store, "enrolled", side_effect=[Unavailable("a blip"), [KEY]]):
        assert world.post("recheck", warning) == 503


def platform(**methods):
    nothing = {"locate.return_value": [], "owners.return_value": [], "site.return_value": None}
    return mock.Mock(**nothing | methods)


def test_a_platform_that_cannot_be_read_makes_no_subscription_back_off(world, capsys):
    world.up()
    broken = platform(**{"locate.side_effect": Unavailable("no control plane")})
    world.services = replace(world.services, platforms=[broken, *world.services.platforms])

    assert world.post("on_instance_event", body(sample("compute/log-gce-preempted.json"))) == 204
    assert "no control plane" in capsys.readouterr().out


@pytest.mark.parametrize("task", [events.recheck_task, events.probe_task])
def test_a_cluster_that_cannot_be_read_makes_no_queue_back_off(world, task):
    world.up()
    timer = task(KEY, world.now)

    with mock.patch.object(world._platform, "site", side_effect=Unavailable("no control plane")):
        assert world.post(events.target_of(timer), body(events.cloud_event(timer))) == 204


def test_a_notice_whose_round_fails_is_acknowledged_and_still_drains_in_time(world):
    world.up({"min_workers": 1}, adopt=1)
    world.run(50)
    (worker,) = world.workers

    with mock.patch.object(world._platform, "site", side_effect=Unavailable("not just now")):
        assert world.post("recheck", body(notice(worker, world.now, 30))) == 204
    world.run(3)

    assert world.ray.on(worker).draining


@pytest.mark.parametrize("step", ["locate", "site"])
def test_control_planes_that_hang_delay_no_other_clusters_round(world, step):
    world.up()
    has_run, waits = threading.Event(), []

    def hang(about):
        if about != KEY:
            waits.append(has_run.wait(2))
            raise Unavailable("timed out")

    def on_write(name, write):
        if name == "release":
            has_run.set()
        return write()

    # One for each namespace, and more of them than calls are usually made at once.
    namespaces = [f"team{n}" for n in range(12)]
    hanging = [
        platform(**{"locate.return_value": [name], f"{step}.side_effect": hang})
        for name in namespaces
    ]
    settings = {"RAYFLEX_CONTEXTS": "far", "RAYFLEX_NAMESPACES": ",".join(namespaces)}
    world.on_write, world.services = (
        on_write,
        replace(
            world.services,
            platforms=[*hanging, *world.services.platforms],
            fan_out=wire(settings | {"RAYFLEX_HOME": str(world.folder)}).fan_out,
        ),
    )
    world.post("on_instance_event", body(sample("compute/log-gce-preempted.json")))

    assert waits == [True] * len(namespaces)


@pytest.mark.parametrize(("platforms", "each", "most"), [(1, 30, 5), (1, 1000, 30), (30, 1, 5)])
def test_a_sweep_spreads_its_rounds_over_the_minute(world, monkeypatch, platforms, each, most):
    keys, asked = [[f"{p}/{n}" for n in range(each)] for p in range(platforms)], []
    listing = [platform(**{"clusters.return_value": some}) for some in keys]
    world.services = replace(world.services, platforms=listing)
    monkeypatch.setattr(world.queue, "schedule", asked.append)
    world.post("sweep", b"")

    due = Counter(task.time for task in asked if events.target_of(task) == "recheck")
    assert due.total() == platforms * each and max(due.values()) <= most
    assert world.now < min(due) and max(due) < world.now + 60


@pytest.mark.parametrize(("fault", "wait"), [(None, 120), (Unavailable("no Cloud Tasks"), 60)])
def test_the_sweep_alone_replaces_a_worker_while_timers_are_stuck_or_refused(world, fault, wait):
    world.up({"min_workers": 1}, adopt=1)
    world.run(100)
    world.copies = 0

    with mock.patch.object(world.queue, "schedule", side_effect=fault):
        world.run(30)  # the last of those that were set
        world.cloud.preempt(world.workers[0])
        world.run(wait)

    assert len(world.launched) == 1


def test_once_timers_run_again_the_sweep_goes_by_them_alone(world):
    world.up()
    with mock.patch.object(world.queue, "schedule"):
        world.run(180)
    world.run(60)
    world.api.calls.clear()
    world.run(180)

    assert world.api.calls["list_instances"] == 3


def test_a_cluster_whose_enrolment_is_damaged_holds_up_no_other(world, capsys):
    world.up(cluster_name="broken")
    with world.store._database.writing() as db:
        db.execute("UPDATE enrolments SET document = x'00'")
    world.up({"min_workers": 1})

    assert len(world.launched) == 1
    assert "us-central1-a/broken is damaged" in capsys.readouterr().out


def probes_in(world, seconds):
    targets, post = [], world.post
    world.post = lambda target, body: targets.append(target) or post(target, body)
    world.run(seconds)
    world.post = post
    return targets.count("probe_gcs")


def test_one_chain_of_probes_runs_fast_only_in_manage_and_ends_with_the_cluster(world):
    world.up({"min_workers": 1}, mode=Mode.ASSIST)
    world.run(120)
    assert probes_in(world, 120) == 4

    world.enroll({"min_workers": 1})
    world.run(60)
    for _ in range(3):  # duplicates must not fork the chain
        world.queue.put("probe_gcs", events.cloud_event(events.probe_task(KEY, world.now - 7)))
    world.run(10)
    assert probes_in(world, 120) == 24

    world.store.unenroll(KEY)
    world.run(30)
    assert probes_in(world, 120) == 0


def test_the_probe_publishes_only_on_a_change_and_reads_no_platform(world):
    world.up()
    probe = body(events.cloud_event(events.probe_task(KEY, world.now)))
    world.api.calls.clear()

    def published():
        world.post("probe_gcs", probe)
        message = world.queue.claim(world.now)
        event = message and json.loads(message.body)
        return event and (check_schema(event) or (message.target, event["type"]))

    assert published() is None
    world.ray.want(1)
    assert published() == ("on_gcs_event", "dev.rayflex.gcs.state.changed.v1")
    world.ray.fault = Unknown("GCS does not answer.", Cause.GCS_UNREACHABLE)
    assert published() == ("on_gcs_event", "dev.rayflex.gcs.health.changed.v1")
    assert not world.api.calls


def test_a_round_is_one_line_with_its_event_and_its_requests_trace(world, capsys):
    world.up()
    capsys.readouterr()
    begin_request({"Traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}, "p")
    entry = sample("compute/log-gce-preempted.json")
    world.post("on_instance_event", body(entry))
    begin_request({}, "")

    line = json.loads(capsys.readouterr().out)
    assert (line["severity"], line["cluster"], line["events"]) == ("INFO", KEY, [entry["insertId"]])
    assert line["logging.googleapis.com/trace"] == f"projects/p/traces/{'a' * 32}"


def test_at_a_limit_a_queue_that_only_changes_its_length_wakes_no_round(world):
    world.up(max_workers=1)
    world.ray.want(50)
    world.run(125)
    world.api.calls.clear()
    for _ in range(10):
        world.ray.want(1)
        world.run(3)

    assert world.api.calls.total() <= 1  # a look for idle machines


@pytest.mark.parametrize(
    "variables",
    [{"RAYFLEX_DRYRUN": "1"}, {"RAYFLEX_PROJECT": "p"}, {"RAYFLEX_PROBE_REST": "soon"}],
)
def test_a_bad_setting_stops_the_functions_at_their_start(variables):
    command = [sys.executable, ROOT / "functions/main.py"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    assert done.returncode and next(iter(variables)) in done.stderr.splitlines()[-1]


def test_a_recheck_that_runs_early_by_a_slow_clock_asks_for_a_later_one(world, monkeypatch):
    world.up()
    asked, lease = [], world.store.acquire(KEY, world.now, 2)
    monkeypatch.setattr(world.queue, "schedule", asked.append)
    world.post("recheck", body(events.cloud_event(events.recheck_task(KEY, lease.expires))))

    assert [task.time for task in asked] == [lease.expires + 1]


def test_a_storm_of_events_costs_a_listing_every_few_seconds_and_loses_nothing(world):
    world.up({"min_workers": 30}, adopt=30, max_workers=30)
    world.store.acquire(KEY, world.now, 6)  # a round is under way as it begins
    world.api.calls.clear()
    world.copies = 10
    for vm in world.cloud.made[1:31]:
        world.cloud.preempt(vm)
        world.run(0.5)
    world.copies = 0
    world.run(60)

    assert world.api.calls["list_instances"] <= 20
    assert (len(world.cloud.made), len(world.cloud.vms)) == (61, 31)


def test_no_other_delivery_slips_in_between_a_storms_round_and_its_calm(world):
    def on_write(name, write):
        result = write()
        if name == "release":
            tries.append(world.store.acquire(KEY, world.now, 60))
        return result

    world.up()
    world.store.record(KEY, [Signal(Kind.POD_CHANGED, str(n)) for n in range(STORM)])
    world.on_write, tries = on_write, []
    run_round(world.services, KEY, ())

    assert tries == [Held(world.now + CALM)]
