"""Half of 1,000 VMs are preempted in 5 s. Each event comes twice, and functions are killed."""

import itertools
import sys
import time
from contextlib import closing, suppress

import psutil

from rayflex.backends.sqlite.database import Database
from rayflex.model.ledger import Stage
from rayflex.sandbox.compute.vm_events import pushed
from rayflex.sandbox.processes import Processes, free_port, is_listening, wait_for
from rayflex.sandbox.ray_nodes import own_environment
from rayflex.sandbox.sandbox import scratch_folder
from tests.support.emulators import Emulators
from tests.support.files import ROOT
from tests.support.installation import installation
from tests.support.world import KEY

MACHINES, LOST, MOST_LISTINGS = 1000, 500, 20
UNDELIVERED = "SELECT 1 FROM queue WHERE done IS NULL AND target = 'on_instance_event'"


def four_processes(deployed):
    """They take turns at the events. Each one's server replaces a worker that is killed."""
    ports, runner = [free_port() for _ in range(4)], deployed.runner
    command = [sys.executable, "-m", "functions_framework", "--host=127.0.0.1"]
    command += ["--target=on_instance_event", f"--source={ROOT / 'functions/main.py'}"]
    environment = own_environment() | deployed.environment
    servers = [
        deployed.processes.start("storm", [*command, f"--port={p}"], environment) for p in ports
    ]
    wait_for("the functions", lambda: all(map(is_listening, ports)))
    turns, url = itertools.cycle(ports), runner.url
    runner.url = lambda f: f"http://127.0.0.1:{next(turns)}" if f == "on_instance_event" else url(f)
    return [psutil.Process(server.pid) for server in servers]


def storm(store, deployed, kills=3):
    database = Database(deployed.settings.database)
    cloud, calls, servers = deployed.cloud, deployed.api.calls, four_processes(deployed)
    deployed.api.page_size = 10 * MACHINES  # so that each call is one full listing
    deployed.up({"min_workers": MACHINES}, adopt=MACHINES, max_workers=MACHINES)

    def is_whole():
        ledger = deployed.services.store.ledger(KEY)
        stages = [record.stage for record in ledger.records.values()]
        return not ledger.intents and stages == [Stage.READY] * (MACHINES + 1) and ledger

    wait_for("the first round", is_whole)
    deployed.emit = lambda event: [
        deployed.queue.put("on_instance_event", pushed(event)) for _ in "12"
    ]
    victims, began, before = cloud.made[1 : LOST + 1], time.time(), calls["list_instances"]
    for number, vm in enumerate(victims, 1):
        cloud.preempt(vm)
        time.sleep(max(0, began + 5 * number / LOST - time.time()))
    for server in servers[:kills]:
        for worker in server.children():
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        time.sleep(2)

    def is_over():
        time.sleep(1)
        return len(deployed.launched) >= LOST and is_whole() and not database.rows(UNDELIVERED)

    wait_for("the recovery", is_over, 400)
    listings, leaked = calls["list_instances"] - before, len(cloud.vms) - MACHINES - 1
    print(
        f"{store}: {len(deployed.launched)} replacements, {leaked} leaked, {listings} listings "
        f"(at most {MOST_LISTINGS}), over in {time.time() - began:.0f} s"
    )
    holds = (len(deployed.launched), leaked) == (LOST, 0) and listings <= MOST_LISTINGS
    return [f"storm: {store}"] * (not holds or bool(deployed.ray.harm))


def run():
    with scratch_folder() as folder, closing(Processes(folder / "logs")) as processes:
        with installation(folder / "sqlite") as deployed:
            yield from storm("SQLite", deployed)
        with installation(folder / "firestore", Emulators(processes)) as deployed:
            yield from storm("Firestore emulator", deployed)
    # Killing the lease's holder stops all listings for a minute, which would hide too many.
    with (
        scratch_folder() as folder,
        closing(Processes(folder / "logs")) as processes,
        installation(folder / "firestore", Emulators(processes)) as deployed,
    ):
        yield from storm("Firestore emulator, with none killed", deployed, kills=0)
