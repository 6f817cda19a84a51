"""From a seed to a history. Each seed has only a few kinds of step, so that rare ones meet."""

import random

from tests.simulation.hazards import HAZARDS, TICK
from tests.simulation.history import NEVER, SHAPES, Cluster, Group, History, Step
from tests.simulation.installation import PLATFORMS

POOLS = [(), (), ("a:spot", "b:on-demand"), ("b:spot", "a:spot"), ("b:spot", "a:on-demand")]
MARKETS = [
    ("a:flex-start",),
    ("a:flex-start", "b:on-demand"),
    ("a:reservation/mine", "b:spot"),
    ("a:reservation/mine", "a:spot", "b:flex-start"),
]
NEWER = {"spot", "spare", "movable", "slices", "list prices"}  # than the last release
DAY = 86_400


def drawn(seed):
    rng = random.Random(seed)
    clusters = [_cluster(rng, f"c{n}") for n in range(rng.choice([1] * 18 + [2, 3]))]
    kinds = {c.name: _kinds(rng, c) for c in clusters}
    hazards = [name for name in HAZARDS if rng.random() < 0.5] if rng.random() < 0.3 else []
    # A long history has several episodes, days apart. Only the last one's faults may never heal.
    starts = [0, *sorted(rng.sample(range(DAY, 28 * DAY, 60), 3))] if rng.random() < 0.02 else [0]
    steps = []
    for start in starts:
        for cluster in clusters:
            steps += _episode(rng, cluster, kinds[cluster.name], start, start == starts[-1])
        if hazards:
            steps.append(Step(start + TICK, clusters[0].name, "storm", lasts=rng.choice([90, 180])))
    steps.sort(key=lambda step: step.at)
    return History(tuple(clusters), tuple(steps), tuple(hazards), seed if hazards else 0)


def _cluster(rng, name):
    platform = rng.choice(list(PLATFORMS))
    groups = []
    for kind in rng.choice([["cpu"], ["cpu"], ["cpu", "gpu"], ["cpu", "big"], list(SHAPES)]):
        hosts = rng.choice([1, 1, 2]) if platform == "kuberay" else 1
        pools = rng.choice(POOLS * 2 + MARKETS) if platform == "vms" else ()
        most = rng.randint(2, 8 // hosts)
        groups.append(Group(kind, most, rng.choice([0, 0, 0, 1, 2]), hosts, pools))
    features = [f for f, share in PLATFORMS[platform].FEATURES.items() if rng.random() < share]
    if NEWER & {*features} or any(group.pools in MARKETS for group in groups):
        features = [each for each in features if each != "released"]
    mode = rng.choice(["manage"] * 8 + ["assist", "observe"])
    return Cluster(name, platform, tuple(groups), mode, tuple(features))


def _kinds(rng, cluster):
    """One to three kinds of fault or edit; and one kind of work beside plain actors."""
    steps = PLATFORMS[cluster.platform].steps()
    possible = [kind for kind in steps.values() if kind.needs in (None, *cluster.features)]
    kinds = rng.choices(possible, [kind.weight for kind in possible], k=rng.choice([1, 1, 2, 2, 3]))
    if rng.random() < 0.6:
        return kinds
    # A gang is hard to serve where machines are short, so it often meets a shortage.
    gang = steps["mixed gang" if cluster.groups[1:] and rng.random() < 0.6 else "gang"]
    shortage = steps[rng.choice(PLATFORMS[cluster.platform].SHORTAGES)]
    return [*kinds[1:], gang, shortage] if rng.random() < 0.6 else [*kinds, gang]


def _episode(rng, cluster, kinds, start, is_last):
    """Most of its steps are about one group. Work at its end shows what the rest has left."""
    work = PLATFORMS[cluster.platform].steps()["work"]
    chosen = [*kinds, *rng.choices([work, *kinds], k=rng.randrange(2))]
    rng.shuffle(chosen)
    chosen.sort(
        key=lambda kind: "gang" in kind.name and rng.random() < 0.6
    )  # mostly, it comes last
    groups = [*cluster.groups, *[rng.choice(cluster.groups)] * 2]
    never, at = rng.choice([0.2, 0.9, 0.9]) * is_last, start
    first, last = ([work] * (rng.random() < share) for share in (0.6, 0.6))
    for number, kind in enumerate([*first, *chosen, *last]):
        at += rng.choice([1, 3, 6, 6, 12]) * TICK
        is_endless = rng.random() < (0.3 * is_last if kind is work else never)
        is_endless |= is_last and number == len(first + chosen)
        lasts = NEVER if is_endless else rng.choice([40, 120, 300, 700])
        yield Step(
            at,
            cluster.name,
            kind.name,
            rng.choice(groups).name,
            rng.randint(1, 5),
            lasts * kind.lasting,
        )
