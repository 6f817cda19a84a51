"""A sweep of 1,000 clusters on the emulators, and their rounds, while one cluster's GCS hangs."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from rayflex.backends.sqlite.database import Database
from rayflex.model.events import cloud_event, recheck_task
from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from rayflex.sandbox.processes import Processes, free_port, wait_for
from rayflex.sandbox.sandbox import create_head, scratch_folder
from tests.support.emulators import Emulators
from tests.support.files import launcher_file
from tests.support.installation import installation

CLUSTERS, TIMEOUT = 1000, 180


def enrolled(deployed, name, port):
    file = launcher_file(
        cluster_name=name, head_start_ray_commands=[f"ray start --head --port={port}"]
    )
    deployed.services.store.enroll(made := enrolment(file, "cluster.yaml", Choices()))
    return made.cluster.key, create_head(deployed.cloud, file)


def timed(deployed, function, key=""):
    began = time.monotonic()
    body = json.dumps(cloud_event(recheck_task(key, 1))).encode()
    assert deployed.runner.post(function, body) == 204
    return time.monotonic() - began


def run():
    with (
        scratch_folder() as folder,
        closing(Processes(folder / "logs")) as processes,
        installation(folder / "fleet", Emulators(processes)) as deployed,
        ThreadPoolExecutor(1) as pool,
    ):
        deployed.emit, port = lambda event: None, free_port()
        (hanging, head), *others = (enrolled(deployed, f"c{n}", port) for n in range(CLUSTERS))
        deployed.runner.wait_until_up()
        wait_for("the heads", lambda: len(deployed.ray.raylets) == CLUSTERS)
        keys = iter(key for key, _ in others)
        alone = [timed(deployed, "recheck", next(keys)) for _ in range(20)]
        with socket.create_server((head.ip, port)):
            sweep = timed(deployed, "sweep")
            stuck, beside = pool.submit(timed, deployed, "recheck", hanging), []
            while not stuck.done():
                beside.append(timed(deployed, "recheck", next(keys)))
        query = "SELECT body FROM queue WHERE target = 'recheck'"
        tasks = Database(deployed.settings.database).rows(query)
        woken = len({json.loads(task["body"])["subject"] for task in tasks})
    print(f"the sweep woke {woken} clusters in {sweep:.1f} s (its timeout is {TIMEOUT})")
    print(
        f"the hanging one's round took {stuck.result():.1f} s; {len(beside)} others ran meanwhile"
    )
    print(f"each: {median(beside):.2f} s, at most {max(beside):.2f}; alone: {median(alone):.2f}")
    return ["sweep"] * (woken != CLUSTERS or sweep > TIMEOUT or max(beside) > stuck.result() / 4)
