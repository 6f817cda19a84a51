"""Google's real clients, against its Pub/Sub and Firestore emulators and the stand-in."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rayflex.inputs.envelopes import unwrap
from rayflex.sandbox.compute.rest import Trouble
from rayflex.sandbox.compute.vm import Refusal
from rayflex.sandbox.compute.vm_events import notice
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.ray_nodes import own_environment
from tests.support.files import check_schema, sample
from tests.support.installation import installation
from tests.support.world import KEY

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture
def deployed(emulators, tmp_path):
    with installation(tmp_path, emulators) as deployed:
        yield deployed


def rayflex(deployed, *arguments):
    command = [Path(sys.executable).with_name("rayflex"), *arguments, "--json"]
    done = subprocess.run(
        command, env=own_environment() | deployed.environment, capture_output=True
    )
    return done.returncode, json.loads(done.stdout)


def test_from_a_preemptions_log_entry_to_a_replacement_and_our_own_event(deployed):
    deployed.up({"min_workers": 1}, adopt=1, start=False)
    deployed.runner.wait_until_up()  # no sweep and no timer: only the event can tell
    victim, topic = deployed.cloud.made[1], deployed.settings.topic("vm")
    deployed.emit = lambda event: None
    deployed.cloud.preempt(victim)
    wait_for("the VM to stop", lambda: victim.status == "TERMINATED")

    deployed.emulators.publish(topic, b"poison")
    entry = json.dumps(sample("compute/log-gce-preempted.json"))
    deployed.emulators.publish(topic, entry.replace("1a2b3c4d", "00000000").encode())

    told = []

    def launches():
        messages = deployed.emulators.pull(deployed.settings.topic("output"))
        told.extend(e for m in messages for e in unwrap({"message": m}))
        return [event["data"] for event in told if event["data"].get("action") == "launch"]

    (launch,) = wait_for("our own event", launches)
    assert launch["machines"] == [vm.name for vm in deployed.launched] and launch["count"] == 1
    assert deployed.services.store.ledger(KEY).intents[0].names == tuple(launch["machines"])
    assert deployed.ray.on(victim).death == "Rayflex: its machine was preempted"
    for event in told:
        check_schema(event)
    (parked,) = wait_for("the poison", lambda: rayflex(deployed, "parked")[1])
    assert "not JSON" in parked["reason"] and "cG9pc29u" in parked["body"]


def test_one_cold_instance_takes_a_burst_of_notices_side_by_side(emulators, tmp_path):
    with installation(tmp_path, emulators, {"THREADS": "32"}) as deployed:
        deployed.up({"min_workers": 32}, adopt=32, start=False, max_workers=32)
        deployed.runner.wait_until_up()
        workers = deployed.cloud.made[1:]
        notices = [json.dumps(notice(vm, time.time(), 300)).encode() for vm in workers]
        with ThreadPoolExecutor(32) as pool:
            answers = set(pool.map(lambda each: deployed.runner.post("recheck", each), notices))
        deployed.runner.start()

        assert answers == {204}
        wait_for("the drains", lambda: all(deployed.ray.on(vm).draining for vm in workers))


def test_the_doctor_proves_the_wiring_and_names_what_is_broken(deployed):
    def failures(*arguments):
        code, report = rayflex(deployed, "doctor", *arguments)
        failed = {c["name"]: c["message"] for c in report["checks"] if not c["passed"]}
        assert code == bool(failed) and all(
            c["remedy"] for c in report["checks"] if not c["passed"]
        )
        return failed

    deployed.up()
    wait_for("a sweep", lambda: deployed.services.store.note("sweep"))
    assert failures() == {}

    deployed.api.denied = {"compute.instances.create"}
    assert "compute.instances.create" in failures()[KEY]

    deployed.api.troubles.append(
        Trouble("create_task", Refusal(403, "denied", "no enqueuing"), 999)
    )
    assert "did not reach recheck. Cloud Tasks" in failures()["pipeline"]
