"""`rayflex doctor --drill` on a virtual clock. Log entries pass through the sink's own filter."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pytest
from flask import Flask, request
from werkzeug.serving import make_server

from rayflex.backends.sqlite.database import Database
from rayflex.cli import doctor
from rayflex.cli.drill import command, run
from rayflex.clients.compute.api import Zone
from rayflex.clients.compute.instances import read_metadata
from rayflex.clients.google import Google
from rayflex.controller.reconcile import preview
from rayflex.model.cluster import Mode
from rayflex.model.control import Sight
from rayflex.model.errors import Unavailable
from rayflex.model.times import format_time
from rayflex.platforms.compute.drill import sight
from rayflex.platforms.compute.drill.request import BOOTED
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.ray_nodes import own_environment
from tests.deploy.log_filters import matches
from tests.support.files import ROOT
from tests.support.world import Crash

FILTER = (ROOT / "deploy/terraform/filters/instance.filter").read_text()
WORKERS = "projects/demo-project/regions/us-central1/subnetworks/workers"
HOPS = ["functions", "launch", "boot", "launch entry", "read", "firewall", "preemption"]
HOPS += ["notice", "preemption entry", "operation"]


class Project:
    """The world, as a deployed installation's project. It is also the drill's guest."""

    def __init__(self, world, rayflex, monkeypatch, stack):
        self.world, self.cloud, self._rayflex = world, world.cloud, rayflex
        self.patch, self.stack = monkeypatch.setattr, stack
        self.on_the_way = lambda event: event
        self.each_second = lambda: None
        self.socket = stack.enter_context(socket.socket())
        self.socket.bind(("127.0.0.1", 0))  # and so it refuses, as the VM does
        self.cloud.emit, self.cloud._guests = self._emit, self
        self.cloud.operation_time, self.cloud.boot_time, self.cloud.stop_time = 2, 2, 4
        world.services = replace(world.services, sight=partial(sight.sight, Google(world.api.url)))
        self.patch(doctor, "wire", lambda _: world.services)
        self.patch(run, "pause", self._pause)
        monkeypatch.setenv("RAYFLEX_PROJECT", "demo-project")
        monkeypatch.setenv("RAYFLEX_REGION", "us-central1")

    def _pause(self):
        self.world.run(1)
        self.each_second()

    def _emit(self, event):
        if (event := self.on_the_way(event)) and ("specversion" in event or matches(FILTER, event)):
            self.world.emit(event)

    def address(self):
        return "127.0.0.1"

    def boot(self, vm):
        vm.console = BOOTED

    def halt(self, vm, *, silently):
        if silently:
            self._emit(vm_events.notice(vm, self.world.now, 30))

    def alter(self, word, change):
        self.on_the_way = lambda event: change(event) if word in str(event) else event

    def drill(self, *flags, wait=6):
        port = self.socket.getsockname()[1]
        return self._rayflex("doctor", "--drill", "--wait", wait, "--port", port, *flags)

    def enroll(self, mode, **node_config):
        self.world.enroll(
            {"node_config": {"machineType": "n2-standard-2"} | node_config}, mode=mode
        )

    def failures(self, **options):
        ran = self.drill("--yes", "--json", **options)
        checks = json.loads(ran.out.splitlines()[-1])["checks"]  # the functions log here too
        self.skipped = {check["name"]: check["message"] for check in checks if "skipped" in check}
        failed = {check["name"]: check for check in checks if not check["passed"]}
        assert ran.code == bool(failed) and all(check["remedy"] for check in failed.values())
        return {name: f"{check['message']} {check['remedy']}" for name, check in failed.items()}

    @property
    def left(self):
        notes = Database(self.world.folder / "rayflex.db").rows("SELECT key FROM notes")
        vms = [vm.name for vm in self.cloud.vms.values() if "drill" in vm.name]
        return vms + [note["key"] for note in notes if "drill" in note["key"]]

    def once_it_is(self, status, what):
        def watch():
            if any(vm.status == status for vm in self.cloud.vms.values()):
                self.each_second = lambda: None
                what()

        self.each_second = watch


@pytest.fixture
def project(world, rayflex, monkeypatch):
    with ExitStack() as stack:
        yield Project(world, rayflex, monkeypatch, stack)


def test_it_states_its_cost_times_each_hop_and_leaves_nothing(project):
    ran = project.drill("--yes", "--json")
    checks = {check["name"]: check for check in ran.json["checks"]}
    project.world.run(5)
    [vm] = project.cloud.made

    assert ran.code == 0 and list(checks) == ["settings", "store", "cost", *HOPS, "clearing"]
    assert "for at most 10 min. That costs up to $0.0025" in ran.err
    assert "read STOPPING for 4 s" in checks["preemption"]["message"]
    assert [checks[hop]["seconds"] for hop in ("launch", "boot", "notice")] == [2, 2, 1]
    assert vm.properties["serviceAccounts"][0]["email"].startswith("rayflex-worker@demo-project.")
    assert vm.zone == "us-central1-a" and vm.properties["disks"][0]["autoDelete"]
    assert project.left == []


def test_its_script_publishes_a_notice_that_would_be_trusted(project, tmp_path):
    """Under bash, with the world's time for `date`'s."""
    app, taken, published = Flask(__name__), threading.Event(), []

    @app.get("/computeMetadata/v1/<path:key>")
    def metadata(key):
        [vm] = project.cloud.made
        if key == "instance/preempted":
            return str(taken.wait(30)).upper()
        facts = {"name": vm.name, "id": vm.id, "project-id": vm.project}
        facts |= {"zone": f"projects/12/zones/{vm.zone}", "token": '{"access_token":"t"}'}
        return facts[key.rpartition("/")[2]]

    @app.post("/v1/projects/demo-project/topics/rayflex-instance:publish")
    def publish():
        published.extend(request.json["messages"])
        return {"messageIds": ["1"]}

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    project.stack.callback(server.shutdown)
    project.stack.callback(taken.set)
    host, date, console = f"127.0.0.1:{server.port}", tmp_path / "date", tmp_path / "console"
    variables = {"GCE_METADATA_HOST": host, "RAYFLEX_LOG": str(console)}
    variables["PATH"] = f"{tmp_path}:{os.environ['PATH']}"

    def boot(vm):
        script = read_metadata(vm.properties)["startup-script"]
        script = script.replace(project.world.api.url, f"http://{host}")
        subprocess.run(["bash", "-c", script], env=own_environment() | variables, check=True)
        vm.console = console.read_text()

    def halt(vm, *, silently):
        now, real = format_time(project.world.now), shutil.which("date")
        date.write_text(f'#!/bin/bash\n{real} -u -d "{now} $3" "${{4:-$1}}"\n')
        date.chmod(0o755)
        taken.set()
        project.world.queue.put("recheck", {"message": wait_for("it", lambda: published)[0]})

    project.boot, project.halt = boot, halt

    assert project.failures() == {} and len(published) == 1


def _no_functions(project):
    project.world.services = replace(project.world.services, bus=project.world.queue)
    project.patch(project.world.queue, "publish", lambda event: None)


def _firewall(project):
    """A socket whose queue is full drops what comes, as a firewall does."""
    project.socket.listen(0)
    project.stack.enter_context(socket.create_connection(project.socket.getsockname()))
    project.patch(sight, "CONNECT", 0.02)


def _firewall_of_assisted_workers(project):
    project.enroll(Mode.ASSIST, networkInterfaces=[{"subnetwork": WORKERS}])
    _firewall(project)


def _sight(change):
    def install(project):
        look = project.world.services.sight
        project.world.services = replace(project.world.services, sight=lambda d: change(look(d)))

    return install


def _no_operations(project):
    project.patch(sight, "Zone", NoOperations)


class NoOperations(Zone):
    """As the role that Terraform grants for RayClusters leaves the functions."""

    def operations(self, since):
        raise Unavailable("Required 'compute.zoneOperations.list' permission")


def _unpublished(project):
    def halt(vm, *, silently):
        vm.console += "\ncurl: (22) The requested URL returned error: 403"

    project.halt = halt


def _unrecorded(project):
    def preempt(vm, **options):
        operation = Cloud.preempt(project.cloud, vm, **options)
        operation["operationType"] = "simulateMaintenanceEvent"
        return operation

    project.patch(project.cloud, "preempt", preempt)


def _altered(word, change):
    return lambda project: project.alter(word, change)


def _entry(**fields):
    return _altered("instances.preempted", lambda entry: entry | fields)


def _notice(**fields):
    return _altered("notice.v1", lambda event: event | {"data": event["data"] | fields})


FAULTS = {
    "no function": (_no_functions, ["functions"], "rayflex-instance"),
    "sold out": (lambda p: p.patch(p.cloud, "stock", 0), ["launch"], "another --zone"),
    "no right to launch": (
        lambda p: p.world.trouble("bulk_insert", 403, "forbidden"),
        ["launch"],
        "serviceAccountUser",
    ),
    "no script": (lambda p: p.patch(p, "boot", lambda vm: None), ["boot"], "startup script"),
    "taken early": (
        lambda p: p.once_it_is("RUNNING", lambda: p.cloud.preempt(p.cloud.made[0])),
        ["boot"],
        "ended too soon",
    ),
    "no sink": (
        _altered("logName", lambda entry: None),
        ["launch entry", "preemption entry"],
        "gcloud logging read",
    ),
    "blind functions": (
        _sight(lambda _: Sight(fault="Required 'compute.instances.get' permission")),
        ["read", "firewall", "operation"],
        "compute_projects",
    ),
    "firewall": (_firewall_of_assisted_workers, ["firewall"], "timed out"),
    "a rule for an account": (_firewall_of_assisted_workers, ["firewall"], "workers' own account"),
    "no right to list operations": (_no_operations, ["operation"], "compute_projects"),
    "no right to preempt": (
        lambda p: p.world.api.denied.add("compute.instances.simulateMaintenanceEvent"),
        ["preemption"],
        "simulateMaintenanceEvent",
    ),
    "not preempted": (
        lambda p: p.patch(p.cloud, "preempt", lambda vm, delete: {"name": "operation"}),
        ["preemption"],
        "still runs",
    ),
    "no notice": (_unpublished, ["notice"], "error: 403"),
    "late notice": (_notice(deadline=format_time(1.8e9)), ["notice"], "not be trusted"),
    "another's notice": (_notice(id="7"), ["notice"], "us-central1-a/7"),
    "filter": (_entry(logName="projects/p/logs/other"), ["preemption entry"], "the filter"),
    "decoding": (_entry(timestamp="soon"), ["preemption entry"], "timestamp"),
    "no operation": (_unrecorded, ["operation"], "simulateMaintenanceEvent"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_names_the_hop_that_is_broken_and_leaves_nothing(project, fault):
    break_it, hops, words = FAULTS[fault]
    break_it(project)
    failures = project.failures()

    assert list(failures) == hops and words in failures[hops[0]]
    assert project.left == [] and len(project.cloud.made) <= (fault != "no function")


def test_the_vm_takes_a_workers_subnet_and_tags_so_that_their_firewall_rule_is_proved(project):
    interface = {"subnetwork": WORKERS, "aliasIpRanges": [{"ipCidrRange": "/28"}]}
    project.enroll(Mode.ASSIST, networkInterfaces=[interface], tags={"items": ["ray"]})

    assert project.failures() == {} and project.skipped == {}
    [vm] = project.cloud.made
    [own] = vm.properties["networkInterfaces"]
    assert own["subnetwork"] == WORKERS and "aliasIpRanges" not in own
    assert vm.properties["tags"] == {"items": ["ray"]}


@pytest.mark.parametrize("mode", [None, Mode.OBSERVE])
def test_a_closed_firewall_is_no_failure_while_no_cluster_needs_it_open(project, mode):
    if mode:
        project.enroll(mode, networkInterfaces=[{"subnetwork": WORKERS}])
    _firewall(project)
    ran = project.drill("--yes")

    assert ran.code == 0 and "skip  firewall: " in ran.out and "FAIL" not in ran.out
    assert "in assist or manage" in " ".join(ran.out.split())


def test_with_only_rayclusters_the_read_is_proved_and_the_operation_skipped(project, monkeypatch):
    monkeypatch.setenv("RAYFLEX_CONTEXTS", "gke_demo-project_us-central1_main")
    _no_operations(project)
    _firewall(project)

    assert project.failures() == {} and list(project.skipped) == ["firewall", "operation"]
    assert "Only VM clusters need this" in project.skipped["operation"] and project.left == []


@pytest.mark.parametrize("home", ["demo-project", "another-project"])
def test_the_sink_and_the_read_are_needed_only_in_a_project_with_clusters(
    project, monkeypatch, home
):
    monkeypatch.setenv("RAYFLEX_CONTEXTS", f"gke_{home}_us-central1_main")
    FAULTS["no sink"][0](project)
    FAULTS["blind functions"][0](project)
    needed = ["launch entry", "read", "firewall", "preemption entry"] * (home == "demo-project")

    assert list(project.failures()) == needed and len(project.skipped) == 5 - len(needed)


@pytest.mark.parametrize(
    ("ending", "status"),
    [(signal.SIGINT, "PROVISIONING"), (signal.SIGTERM, "RUNNING"), (signal.SIGHUP, "STOPPING")],
)
def test_an_interrupted_drill_sees_its_vm_go(project, ending, status):
    project.once_it_is(status, partial(signal.raise_signal, ending))

    assert list(project.failures()) == ["drill"]
    assert project.left == [] and len(project.cloud.made) == 1


def test_only_a_second_ctrl_c_cuts_the_clearing_short(project):
    project.boot = lambda vm: None
    interrupts = []

    def interrupt():
        if project.cloud.made and project.cloud.made[0].status == "STOPPING":
            interrupts.append(project.world.now)
            raise KeyboardInterrupt

    project.each_second = interrupt

    assert "It deletes itself" in project.failures()["clearing"] and len(interrupts) == 2


def test_a_lost_answer_to_the_launch_buys_no_second_vm(project):
    project.world.trouble("bulk_insert", 503, "backendError", after_effect=True)

    assert project.failures() == {} and len(project.cloud.made) == 1


def test_a_vm_whose_launch_was_never_answered_is_deleted(project):
    project.world.trouble("bulk_insert", 503, "backendError", after_effect=True, times=99)

    assert list(project.failures()) == ["launch"]
    assert project.left == [] and len(project.cloud.made) == 1


def test_a_vm_that_cannot_be_deleted_is_named_and_stays_noted(project):
    project.world.api.denied.add("compute.instances.simulateMaintenanceEvent")
    project.world.trouble("delete", 403, "forbidden")
    failures = project.failures()

    assert f"gcloud compute instances delete {project.cloud.made[0].name}" in failures["clearing"]
    assert "drill" in project.left


def kill(project):
    """As SIGKILL does: no handler runs."""

    def die():
        raise Crash

    project.once_it_is("RUNNING", die)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(command, "_cleared", lambda run, name: None)
        project.drill("--yes")
    assert project.cloud.made[0].name in project.left and "drill" in project.left


def test_after_a_killed_drill_the_vm_deletes_itself_and_the_notes_expire(project):
    kill(project)
    for _ in range(3):
        project.world.now += 600
        project.world.run(5)

    assert project.left == []


def test_a_later_drill_clears_what_a_killed_one_left(project):
    kill(project)
    ran = project.drill("--yes")

    assert ran.code == 0 and f"last drill: {project.cloud.made[0].name}" in ran.out
    assert project.left == []


def test_a_cluster_named_drill_takes_no_notice_of_it(world, request):
    world.up(mode="assist", cluster_name="drill")
    project = request.getfixturevalue("project")
    world.run(1)
    world.writes.clear()
    [key], members = world.store.enrolled(), []

    def look():
        members.extend(preview(world.services, world.services.site(key)).ledger.records)

    project.once_it_is("STOPPING", look)

    assert project.failures() == {} and "record" not in world.writes
    assert members == [world.head.id]


def test_nothing_is_bought_without_consent(project, monkeypatch):
    project.world.api.skus.clear()
    unasked = project.drill()
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdin, "readline", lambda: "n\n")
    declined = project.drill()

    assert unasked.code == 2 and "add --yes" in unasked.err and "is unknown" in unasked.out
    assert declined.code == 1 and "Buy it?" in declined.err
    assert project.cloud.made == [] and project.left == []


def test_it_needs_a_deployed_installation_and_a_zone_of_its_region(project, monkeypatch):
    elsewhere = project.drill("--yes", "--zone", "us-east1-b")
    monkeypatch.delenv("RAYFLEX_PROJECT")
    monkeypatch.delenv("RAYFLEX_REGION")
    local = project.drill("--yes")

    assert (elsewhere.code, local.code, project.cloud.made) == (2, 2, [])
    assert "us-central1" in elsewhere.err and "RAYFLEX_PROJECT" in local.err
