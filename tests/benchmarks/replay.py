"""Replaying a long journal of a 50-machine cluster, beside a short one."""

import contextlib
import io
import itertools
import json
import math
import resource
import statistics
import subprocess
import sys

from rayflex.backends.documents import pack
from rayflex.inputs.journals import as_line
from rayflex.sandbox.sandbox import scratch_folder
from tests.benchmarks.planner.compare import PLAN
from tests.support.world import KEY, World


def recorded(folder):
    with World(folder) as world, contextlib.redirect_stdout(io.StringIO()):
        world.up({"min_workers": 49}, max_workers=60)
        world.ray.want(49)
        world.run(60)
        start = world.now
        for _ in range(10):
            world.cloud.preempt(world.live_workers[0], notice=5)
            world.run(30)
        return list(world.store.rounds(KEY, start, math.inf, sys.exit))


def run():
    with scratch_folder() as folder:
        rounds, peaks = recorded(folder), []
        lines = [f"{as_line(round)}\n" for round in rounds]
        stored, exported = (statistics.mean(map(len, each)) for each in (map(pack, rounds), lines))
        print(f"{len(rounds)} rounds, of {stored:,.0f} bytes stored and {exported:,.0f} exported")
        for count in (1000, 10_000):
            with (folder / "journal").open("w") as file:
                file.writelines(itertools.islice(itertools.cycle(lines), count))
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            command = [sys.executable, "-c", PLAN, "replay", folder / "journal", "--json"]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
            assert json.loads(done.stdout) == {"rounds": count, "different": [], "reworded": []}
            peaks.append(int(done.stderr.partition("VmHWM:")[2].split()[0]) / 1024)
            print(f"{count:6} rounds: {1000 * seconds / count:.1f} ms each, {peaks[-1]:.0f} MiB")
    return ["replay: memory grows"] * (peaks[1] > 1.05 * peaks[0])
