"""From a history that fails to a short one that fails in the same way."""

import re

from msgspec.structs import replace


def kind_of(fault):
    """A fault without its times, counts and names."""
    return fault and re.sub(r"\S*\d\S*|\b(cpu|big|gpu)\b", "", fault.strip().splitlines()[-1])


def _without_each(items):
    return (items[:n] + items[n + 1 :] for n in range(len(items)))


def _with_each(items, simpler):
    return (
        (*items[:n], new, *items[n + 1 :]) for n, old in enumerate(items) for new in simpler(old)
    )


def _simpler_group(group):
    yield from (
        replace(group, **{key: value}) for key, value in (("least", 0), ("hosts", 1), ("pools", ()))
    )


def _simpler_cluster(cluster):
    yield from (replace(cluster, features=rest) for rest in _without_each(cluster.features))
    yield from (
        replace(cluster, groups=(cluster.groups[0], *rest))
        for rest in _without_each(cluster.groups[1:])
    )
    yield from (
        replace(cluster, groups=groups) for groups in _with_each(cluster.groups, _simpler_group)
    )
    yield replace(cluster, mode="manage")


def _simpler(history):
    for clusters in filter(None, _without_each(history.clusters)):
        names = [cluster.name for cluster in clusters]
        yield replace(
            history, clusters=clusters, steps=tuple(s for s in history.steps if s.cluster in names)
        )
    yield replace(history, hazards=(), seed=0)
    yield from (replace(history, steps=steps) for steps in _without_each(history.steps))
    yield from (replace(history, hazards=hazards) for hazards in _without_each(history.hazards))
    yield from (
        replace(history, clusters=each) for each in _with_each(history.clusters, _simpler_cluster)
    )
    smaller = _with_each(history.steps, lambda step: (replace(step, n=n) for n in range(1, step.n)))
    yield from (replace(history, steps=steps) for steps in smaller)


def shrunk(history, fault_of):
    kind, tried = kind_of(fault_of(history)), {history}
    while True:
        for candidate in _simpler(history):
            if candidate not in tried and (
                tried.add(candidate) or kind_of(fault_of(candidate)) == kind
            ):
                history = candidate
                break
        else:
            return history
