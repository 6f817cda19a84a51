"""CPU time from a new process, beside the usual imports; and memory with a large cluster."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil

from rayflex.model.events import cloud_event, probe_task, recheck_task
from rayflex.sandbox.compute.vm_events import log_entry, pushed
from rayflex.sandbox.processes import Processes, wait_for
from rayflex.sandbox.ray_nodes import own_environment
from rayflex.sandbox.runner import FUNCTIONS
from rayflex.sandbox.sandbox import scratch_folder
from tests.support.emulators import Emulators
from tests.support.files import ROOT
from tests.support.installation import installation
from tests.support.kuberay.control_plane import ControlPlane
from tests.support.kuberay.crowd import crowded_cluster
from tests.support.world import KEY

REPEATS, MACHINES = 15, 2000
USUAL = "import google.cloud.compute_v1, google.cloud.pubsub_v1, google.cloud.firestore, kubernetes"
HANDLE = """
import functions_framework, sys
app = functions_framework.create_app("on_instance_event", "main.py")
assert app.test_client().post("/", data=sys.stdin.read()).status_code == 204
"""


def cpu(code, environment=None, stdin=""):
    command = [sys.executable, "-c", f"{code}\nimport time; print(time.process_time())"]
    options = {"env": own_environment() | (environment or {}), "cwd": ROOT / "functions"}
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, check=True, **options
    )
    return float(done.stdout.split()[-1])


def compared(what, ours, peer, most):
    """A shared core has two speeds, and a median of a few runs may be of either. So means."""
    pairs = [(ours(), cpu(peer)) for _ in range(REPEATS)]
    own, other = (statistics.mean(each) for each in zip(*pairs, strict=True))
    print(f"{what}: {own:.2f} s against {other:.2f} s, {own / other:.2f} times (at most {most})")
    return [f"cold start: {what}"] * (own / other > most)


def preemption(deployed):
    victim = next(vm for vm in deployed.cloud.made[1:] if vm.status == "RUNNING")
    deployed.cloud.preempt(victim)
    wait_for("the VM to stop", lambda: victim.status == "TERMINATED")
    entry, before = (
        log_entry(victim, "compute.instances.preempted", time.time()),
        len(deployed.launched),
    )
    gke = {
        "RAYFLEX_CONTEXTS": "gke_p_us-central1_main"
    }  # configured, and not needed for this event
    seconds = cpu(HANDLE, deployed.environment | gke, json.dumps(pushed(entry)))
    assert len(deployed.launched) == before + 1
    return seconds


def peaks(deployed, key):
    """In MiB: the resident peaks of each function's processes, added up, after three events."""
    deployed.runner.wait_until_up()
    for function in FUNCTIONS:
        task = probe_task if function == "probe_gcs" else recheck_task
        for _ in range(3):
            assert (
                deployed.runner.post(function, json.dumps(cloud_event(task(key, 1))).encode())
                == 204
            )
        first = psutil.Process(deployed.runner.processes[function].pid)
        statuses = (Path(f"/proc/{p.pid}/status").read_text() for p in (first, *first.children()))
        yield function, sum(int(s.partition("VmHWM:")[2].split()[0]) for s in statuses) // 1024
    assert len(deployed.services.store.ledger(key).records) == MACHINES + 1


def within_memory(platform, found):
    found = dict(found)
    print(f"MiB with {MACHINES} {platform}: " + ", ".join(f"{f} {n}" for f, n in found.items()))
    return [f"memory: {platform}"] * (max(found.values()) > 512)


def run():
    print(f"CPU time, the mean of {REPEATS}; Firestore and Pub/Sub are the emulators")
    yield from compared(
        "importing main", lambda: cpu("import main"), "import functions_framework", 1.5
    )
    with scratch_folder() as folder, closing(Processes(folder / "logs")) as processes:
        emulators = Emulators(processes)
        with installation(folder / "small", emulators) as deployed:
            deployed.up({"min_workers": REPEATS}, adopt=REPEATS, start=False, max_workers=REPEATS)
            deployed.emit = lambda event: None
            yield from compared("a handled preemption", lambda: preemption(deployed), USUAL, 0.75)
        with installation(folder / "vms", emulators) as deployed:
            deployed.up(
                {"min_workers": MACHINES}, adopt=MACHINES, start=False, max_workers=MACHINES
            )
            yield from within_memory("VMs", peaks(deployed, KEY))
        with (
            crowded_cluster(ControlPlane(processes, folder), MACHINES) as (settings, key),
            installation(folder / "pods", emulators, settings) as deployed,
        ):
            yield from within_memory("pods", peaks(deployed, key))
