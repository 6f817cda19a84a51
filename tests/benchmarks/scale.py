"""One round's CPU time and memory, with 1,000 machines and with 10,000."""

import subprocess
import sys
from contextlib import ExitStack, closing
from statistics import mean

from rayflex.sandbox.processes import Processes
from rayflex.sandbox.ray_nodes import own_environment
from rayflex.sandbox.sandbox import scratch_folder
from tests.support.files import ROOT
from tests.support.installation import installation
from tests.support.kuberay.control_plane import ControlPlane
from tests.support.kuberay.crowd import crowded_cluster
from tests.support.world import KEY

SIZES, MOST, TURNS = (1000, 10_000), 12, 5
# The first round loads the clients. The last is traced, which slows it.
ROUNDS = """
import main, sys, time, timeit, tracemalloc
from rayflex import wiring
from rayflex.controller.reconcile import run_round
def run():
    run_round(wiring.services(), sys.argv[1], ())
run()
rounds = int(sys.argv[2])
seconds = timeit.timeit(run, "import gc; gc.enable()", time.process_time, rounds) / rounds
tracemalloc.start()
run()
print(seconds, tracemalloc.get_traced_memory()[1] / 2**20)
"""


def measured(deployed, key, count):
    """Both sizes are timed for about as long: a short run can slip between others' bursts."""
    rounds = 2 * max(SIZES) // count
    environment = own_environment() | deployed.environment
    printed = subprocess.check_output(
        [sys.executable, "-c", ROUNDS, key, str(rounds)], env=environment, cwd=ROOT / "functions"
    )
    stages = [record.stage for record in deployed.services.store.ledger(key).records.values()]
    assert stages == ["ready"] * (count + 1)
    return [float(word) for word in printed.split()[-2:]]


def on_vms(stack, folder, count):
    deployed = stack.enter_context(installation(folder))
    deployed.up({"min_workers": count}, adopt=count, start=False, max_workers=count)
    return deployed, KEY, count


def on_pods(stack, folder, count):
    """A control plane each, since a round lists all its nodes."""
    plane = ControlPlane(stack.enter_context(closing(Processes(folder / "plane"))), folder)
    settings, key = stack.enter_context(crowded_cluster(plane, count))
    return stack.enter_context(installation(folder, settings=settings)), key, count


def run():
    for platform, make in (("VMs", on_vms), ("pods", on_pods)):
        with ExitStack() as stack:
            clusters = [make(stack, stack.enter_context(scratch_folder()), n) for n in SIZES]
            # In turns, so that the machine's other work weighs on both alike.
            turns = [[measured(*cluster) for cluster in clusters] for _ in range(TURNS)]
        for index, unit in enumerate(("CPU s", "MiB")):
            small, large = (mean(turn[size][index] for turn in turns) for size in (0, 1))
            print(f"{platform}, {unit}: {small:.2f} and {large:.2f}, {large / small:.1f} times")
            yield from [f"scale: {platform}, {unit}"] * (large / small > MOST)
