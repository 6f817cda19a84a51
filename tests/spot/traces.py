"""Traces of spot capacity: how many machines each zone could hold, in each span of time."""

import json
import random
from dataclasses import dataclass

LONGEST = 260 * 3600


@dataclass(frozen=True)
class Trace:
    gap: float
    zones: list  # each a list of counts

    @property
    def seconds(self):
        return min(LONGEST, self.gap * min(map(len, self.zones)))


def read(folder):
    """A file is a zone. They stand in the order of their names."""
    files = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    gaps = {file["metadata"]["gap_seconds"] for file in files}
    if len(gaps) != 1:
        raise SystemExit(f"{folder} must hold JSON files that all have one gap_seconds.")
    return Trace(gaps.pop(), [file["data"] for file in files])


def generated(seed, hours, zones=3):
    """Each zone is there and gone by turns, and the later ones go more often."""
    rng, found = random.Random(seed), []
    for zone in range(zones):
        counts = []
        while len(counts) < hours * 12:
            counts += [rng.choice([2, 8, 8])] * (1 + int(rng.expovariate((zone + 1) / 72)))
            counts += [0] * (1 + int(rng.expovariate(1 / 18)))
        found.append(counts[: hours * 12])
    return Trace(300, found[::-1])
