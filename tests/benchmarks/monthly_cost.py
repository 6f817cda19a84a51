"""Calls counted over ten simulated minutes, with the store on the Firestore emulator."""

import contextlib
import io
import math
import random
from collections import Counter
from dataclasses import replace
from unittest import mock

from google.cloud.firestore_v1 import DocumentReference, Query, WriteBatch

from rayflex.sandbox.processes import Processes
from rayflex.sandbox.sandbox import scratch_folder
from rayflex.settings import Settings
from rayflex.wiring import wire
from tests.support.emulators import Emulators
from tests.support.world import World

WINDOW, MONTH = 600, 30 * 86_400
CALL = 0.025  # seconds: assumed for each call that a function makes, its own work included
# List prices in dollars, with no free tier.
PRICES = {
    "requests": 0.40e-6,
    "CPU seconds": 0.000024,
    "GiB seconds": 0.0000025,
    "task operations": 0.40e-6,
    "reads": 0.03e-5,
    "writes": 0.09e-5,
}


def size_of(function):
    """Its CPUs and GiB. A test holds these to the Terraform module's."""
    return (0.333, 0.5) if function in ("probe_gcs", "sweep") else (1, 1)


@contextlib.contextmanager
def counting(kind, method, count):
    original = getattr(kind, method)

    def counted(self, *arguments, **options):
        count(self)
        return original(self, *arguments, **options)

    with mock.patch.object(kind, method, counted):
        yield


def counted_calls(world, each_second):
    used, calls, post = Counter(), Counter(), world.post

    def billed(what, count=lambda _: 1):
        return lambda subject: used.update({what: count(subject)}) or calls.update(["store"])

    def calls_so_far():
        others = [write for write in world.writes if write in ("schedule", "publish")]
        return calls.total() + len(others) + world.api.calls.total()

    def timed_post(target, body):
        before, status = calls_so_far(), post(target, body)
        seconds = max(1, math.ceil((calls_so_far() - before) * CALL * 10 - 1e-9)) / 10
        cpus, memory = size_of(target)
        used.update({"requests": 1, "CPU seconds": seconds * cpus, "GiB seconds": seconds * memory})
        used["task operations"] += target in ("recheck", "probe_gcs")
        return status

    world.post = timed_post
    world.writes.clear()
    with (
        counting(DocumentReference, "get", billed("reads")),
        counting(Query, "get", billed("reads")),
        counting(WriteBatch, "commit", billed("writes", len)),
        counting(type(world.ray), "read", lambda _: calls.update(["gcs"])),
    ):
        for _ in range(WINDOW):
            each_second()
            world.run(1)
    used["task operations"] += world.writes.count("schedule")
    return used


def month(folder, emulators, work):
    store, settings, rng = wire(emulators.new_project()).store, Settings(), random.Random(0)
    with World(folder, store) as world, contextlib.redirect_stdout(io.StringIO()):
        world.services = replace(
            world.services, probe_busy=settings.probe_busy, probe_rest=settings.probe_rest
        )
        world.up({"min_workers": 2}, idle_timeout_minutes=5)
        world.ray.want(work)
        world.run(120)

        def queue_changes():
            if work:
                world.ray.pending[:] = world.ray.pending[:1] * rng.randint(10, 50)

        used = counted_calls(world, queue_changes)
    return {name: used[name] * MONTH / WINDOW for name in PRICES}


def run():
    with scratch_folder() as folder, contextlib.closing(Processes(folder / "logs")) as processes:
        emulators = Emulators(processes)
        print(f"{'a month':10}" + "".join(f"{name:>17}" for name in PRICES) + "  dollars")
        for name, work in (("at rest", 0), ("busy", 50)):
            used = month(folder / name, emulators, work)
            dollars = 0.10 + sum(PRICES[what] * count for what, count in used.items())  # Scheduler
            print(f"{name:10}" + "".join(f"{n:17,.0f}" for n in used.values()) + f"{dollars:9.2f}")
            yield from [f"monthly cost: {name}"] * (dollars >= 3)
