"""`explain` on a dump of 200 jobs and 5,000 pods, beside one a tenth of its size."""

import gc
import io
import json
import statistics
import time
from contextlib import redirect_stdout, suppress

import typer
import yaml

from rayflex.cli.explain.command import explain
from rayflex.garbage import collect_garbage_rarely
from rayflex.sandbox.sandbox import scratch_folder
from tests.support.files import DATA

CASE = DATA / "cases/job-head-preempted-1.0"
NOW = json.loads((CASE / "expected.json").read_text())["now"]
PODS_A_JOB, PODS_A_NODE, MOST_TIMES = 25, 10, 12
NO_ROOM = {"type": "PodScheduled", "status": "False", "message": "0/9: 9 Insufficient cpu"}


def _job(number):
    """Every other job has failed. A fifth of the pods find no node, and each pod has an Event."""
    text = (CASE / "dump.yaml").read_text().replace("embed", f"job{number}")
    text = text.replace("uid: ", f"uid: {number}-")
    objects = yaml.load(
        text.replace("FailedToGetJobStatus", ("Failed", "Running")[number % 2]), yaml.CSafeLoader
    )["items"]
    pods = [each for each in objects if each["kind"] == "Pod"]
    worker = json.dumps(next(pod for pod in pods if "-worker-" in pod["metadata"]["name"]))
    for index in range(PODS_A_JOB - len(pods)):
        objects.append(pod := json.loads(worker))
        pod["metadata"] |= {key: f"{pod['metadata'][key]}{index}" for key in ("name", "uid")}
        pod["spec"]["nodeName"] = f"node-{(number * PODS_A_JOB + index) // PODS_A_NODE}"
        if index % 5 == 0:
            pod["spec"]["nodeName"], pod["status"] = "", {"conditions": [NO_ROOM]}
        about = {"kind": "Pod", "name": pod["metadata"]["name"]}
        objects.append({"kind": "Event", "metadata": pod["metadata"], "involvedObject": about})
    return objects


def _dump(jobs):
    status = {"allocatable": {"cpu": "8"}}
    names = (f"node-{number}" for number in range(jobs * PODS_A_JOB // PODS_A_NODE))
    nodes = [{"kind": "Node", "metadata": {"name": name}, "status": status} for name in names]
    return {"kind": "List", "items": nodes + [each for n in range(jobs) for each in _job(n)]}


def _seconds(file, jobs):
    """In this process, since the time to start one would flatter the ratio."""
    gc.collect()  # what the last turn left
    began = time.process_time()
    with redirect_stdout(io.StringIO()) as printed, suppress(typer.Exit):
        explain([str(file)], NOW, as_json=True)
    seconds, reports = time.process_time() - began, json.loads(printed.getvalue())["clusters"]
    assert sum(any(f["cause"][:3] == "Job" for f in r["findings"]) for r in reports) == jobs
    return seconds


def run():
    collect_garbage_rarely()  # as the command does
    with scratch_folder() as folder:
        for jobs in (20, 200):
            (folder / str(jobs)).write_text(json.dumps(_dump(jobs)))
        turns = [[_seconds(folder / str(jobs), jobs) for jobs in (20, 200)] for _ in range(5)]
    small, large = map(statistics.median, zip(*turns, strict=True))
    print(f"20 jobs, 500 pods: {small:.2f} s; 200 jobs, 5,000 pods: {large:.2f} s of CPU")
    print(f"{large / small:.1f} times as long, of at most {MOST_TIMES}")
    return ["jobs: ten times the dump takes over twelve times as long"] * (
        large > MOST_TIMES * small
    )
