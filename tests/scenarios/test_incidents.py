"""Through HTTP, the real functions and real Ray."""

import json
import time

import psutil
import pytest

from rayflex.inputs.files import yaml_documents
from rayflex.platforms.compute.launcher.file import read_launcher_file
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.processes import wait_for
from tests.support.files import DATA, EVENTS, launcher_file, node_type, sample

pytestmark = pytest.mark.slow
ACTOR = """
@ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=-1)
class Actor:
    def machine(self):
        import os
        return os.environ["RAY_CLOUD_INSTANCE_ID"]
"""
MACHINES = "ray.get([actor.machine.remote() for actor in actors], timeout=90)"
DEATHS = "[node['DeathReasonMessage'] for node in ray.nodes() if not node['Alive']]"


def ask_for(driver, gang):
    arguments = (gang["bundles"], gang["strategy"], gang["id"])
    driver.run(f"{gang['id']} = ray.util.placement_group{arguments}")


def test_vanished_worker(scenario):
    path = str(DATA / "vanished-worker.yaml")
    s = scenario(read_launcher_file(yaml_documents(path)[0], path))
    s.box.cloud.boot_time = 4
    s.driver.run(ACTOR + "actors = [Actor.remote() for _ in range(2)]")
    wait_for("a round to see both", lambda: len(s.box.services.store.ledger(s.key).records) == 3)
    victim, survivor = s.launched
    s.box.cloud.preempt(victim, delete=True)

    assert set(s.driver.run(MACHINES)) == {survivor.name, s.launched[2].name}
    # The autoscaler of the incident then stopped scaling, both up and down.
    s.driver.run("actors.append(Actor.remote())")
    assert len(set(s.driver.run(MACHINES))) == 3
    s.driver.close()
    wait_for("the idle workers to go", lambda: not s.box.workers(), 120)
    assert len(s.launched) == 4
    s.wait_for("AutoscalerHealthy", "True")


def test_gangs_over_the_limit(scenario):
    incident = json.loads((DATA / "gangs-over-the-limit.json").read_text())
    (group,) = incident["groups"]
    gpu = node_type(resources=group["resources"], max_workers=group["max"])
    s = scenario(launcher_file({"max_workers": 0}, groups={"gpu": gpu}))
    for gang in incident["gangs"]:
        ask_for(s.driver, gang)

    assert s.driver.run("older.wait(90)")
    condition = s.wait_for("DemandMet", "False")
    assert condition.reason == "LimitReached"
    assert (
        "placement group newer" in condition.message and "group gpu allows 2" in condition.message
    )
    assert not s.driver.run("newer.wait(6)") and len(s.launched) == 1

    s.driver.run("ray.util.remove_placement_group(older)")
    assert s.driver.run("newer.wait(90)") and len(s.launched) == 2
    s.wait_for("DemandMet", "True")
    s.wait_for("RayClusterReady", "True")


def test_a_silent_loss_is_healed_by_its_event_and_false_events_harm_nothing(scenario):
    s = scenario(launcher_file({"min_workers": 2}))
    s.wait_for("RayClusterReady", "True")
    s.driver.run(ACTOR + "actors = [Actor.remote()]")
    (name,) = s.driver.run(MACHINES)
    victim = next(vm for vm in s.launched if vm.name == name)

    def post(event):
        body = json.dumps(vm_events.pushed(event)).encode()
        assert s.box.runner.post("on_instance_event", body) == 204

    false = vm_events.log_entry(victim, "compute.instances.preempted", time.time())
    post(false)
    false["resource"]["labels"]["instance_id"] = "1"  # an earlier VM of the same name
    post(false)
    notice = vm_events.notice(victim, time.time(), 30)
    post(notice | {"data": notice["data"] | {"id": "1"}})
    time.sleep(3)
    assert [action["action"] for action in s.actions] == ["launch"]
    assert s.driver.run(MACHINES) == [name] and not s.driver.run(DEATHS)

    # Without sweeps and timers, only the event can tell.
    s.box.runner.close()
    s.box.runner.join()
    s.box.cloud.preempt(victim)
    wait_for("the VM to stop", lambda: victim.status == "TERMINATED")
    assert not s.driver.run(DEATHS)
    post(vm_events.log_entry(victim, "compute.instances.preempted", time.time()))
    assert s.driver.run(MACHINES) != [name]
    assert s.driver.run(DEATHS) == ["Rayflex: its machine was preempted"]


def test_the_functions_take_every_envelope_park_the_malformed_and_listen_on_loopback(scenario):
    s = scenario(launcher_file({"min_workers": 1}))
    s.driver.run(ACTOR + "actors = [Actor.remote()];" + MACHINES)
    requests = [
        saved for path in EVENTS.glob("envelopes/*") if "headers" in (saved := sample(path))
    ]
    for saved in requests:
        body = json.dumps(saved["body"]).encode()
        assert s.box.runner.post("on_instance_event", body, saved["headers"]) == 204
    assert s.box.runner.post("on_gcs_event", b"{", {"content-type": "application/json"}) == 204

    logs = list(s.box.processes.logs.glob("*.log"))
    wait_for("their round", lambda: any("-syspreemp" in log.read_text() for log in logs))
    assert [parked.body for parked in s.box.services.store.parked()] == [b"{"]
    sockets = [c for p in psutil.Process().children(recursive=True) for c in p.net_connections()]
    hosts = {c.laddr.ip.removeprefix("::ffff:") for c in sockets if c.status == "LISTEN"}
    assert hosts <= {"127.0.0.1", "::1"} and hosts
    assert s.box.nodes.token not in "".join(log.read_text() for log in logs)
