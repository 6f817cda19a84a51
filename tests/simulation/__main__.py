"""`make simulate SEED=n RUNS=k`."""

import multiprocessing
import sys
import time

from rayflex.garbage import collect_garbage_rarely
from tests.simulation import reach
from tests.simulation.draw import drawn
from tests.simulation.runs import failure, fault_of
from tests.simulation.shrink import kind_of

WIDE = 10_000  # this many seeds must reach every rule and action


def run(seed):
    return seed, fault_of(drawn(seed)), reach.reached


if __name__ == "__main__":
    first, runs = map(int, sys.argv[1:])
    began, failed, kinds, reached = time.monotonic(), 0, set(), set()
    collect_garbage_rarely()
    reach.watch()
    # Python 3.14 no longer forks by default, and no other kind of child would find `run`.
    with multiprocessing.get_context("fork").Pool() as pool:
        for seed, fault, by_one in pool.imap(run, range(first, first + runs), 10):
            reached |= by_one
            if fault:
                failed += 1
                is_new = kind_of(fault) not in kinds
                print(failure(seed) if is_new else f"seed {seed}: {fault}", flush=True)
                kinds.add(kind_of(fault))
            if (seed - first + 1) % 1000 == 0:
                print(f"{seed - first + 1:,} seeds so far", flush=True)
    missed, causes = reach.unreached(reached)
    print(f"Rules and actions that no seed reached: {', '.join(missed) or 'none'}.")
    print(f"Causes that no seed reached: {', '.join(c.split()[1] for c in causes) or 'none'}.")
    print(f"{runs - failed:,} of {runs:,} seeds passed, in {time.monotonic() - began:.0f} s.")
    sys.exit(bool(failed or (missed and runs >= WIDE)))
