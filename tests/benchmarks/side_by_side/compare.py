"""The same losses and demand under Ray's own autoscaler, and then under Rayflex."""

import random
from collections import defaultdict
from statistics import median

from tests.benchmarks.side_by_side import trials
from tests.benchmarks.side_by_side.sides import side

REPEATS, BUSY_TRIALS, REST_TRIALS = 3, 10, 5
LOSSES = {"silent loss": False, "killed worker": True}
# Ray reads no events, and takes a stopping VM for gone, so only Rayflex's side has these.
HANDICAPS = {"events 5 s late": {"delay": 5}, "STOPPING for 48 s": {"stopping": 48}}
# Each of Rayflex's median and Ray's.
TARGETS = {
    "silent loss": lambda ours, rays: rays / ours >= 20,
    "killed worker": lambda ours, rays: rays / ours >= 4,
    "notice": lambda ours, rays: ours <= 2,
    "demand, busy": lambda ours, rays: ours <= rays,
}


def moments(period, count):
    """One at random in each equal part of the period, so that a few cover it fairly."""
    return [(period, (part + random.random()) * period / count) for part in range(count)]


def measured(*, stock):
    times = defaultdict(list)

    def note(row, seconds):
        times[row].append(seconds)
        print(f"  {'Ray' if stock else 'Rayflex'}: {row}: {seconds:.2f} s", flush=True)

    with side(stock=stock) as cluster:
        with trials.working(cluster):
            for moment in moments(cluster.busy_period, REPEATS):
                for row, killed in LOSSES.items():
                    note(row, trials.loss(cluster, moment, killed=killed))
                    for name, handicap in () if stock else HANDICAPS.items():
                        seconds = trials.loss(cluster, moment, killed=killed, **handicap)
                        note(f"{row}; {name}", seconds)
                note("notice", trials.notice(cluster, moment))
                if stock:
                    note("notice; Ray is drained", trials.notice(cluster, moment, drain=True))
            for moment in moments(cluster.busy_period, BUSY_TRIALS):
                note("demand, busy", trials.demand(cluster, moment))
        for moment in moments(cluster.rest_period, REST_TRIALS):
            note("demand, at rest", trials.demand(cluster, moment))
    return times


def run():
    rays, ours = measured(stock=True), measured(stock=False)
    print(f"\n{'seconds: median (least to most)':36}{'Ray':>24}{'Rayflex':>24}  times sooner")
    for row in sorted(rays | ours):
        pair = [times.get(row) or times[row.partition(";")[0]] for times in (rays, ours)]
        cells = "".join(f"{f'{median(t):.2f} ({min(t):.2f} to {max(t):.2f})':>24}" for t in pair)
        ray, rayflex = map(median, pair)
        print(f"{row:36}{cells}{ray / rayflex:14.1f}")
        if row in TARGETS and not TARGETS[row](rayflex, ray):
            yield f"side by side: {row}"
