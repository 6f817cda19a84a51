"""Every cluster in a dump."""

import dataclasses
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.cli.explain.dump import Dump
from rayflex.inputs.saved_cluster import Saved
from rayflex.model.ledger import Checkup
from rayflex.model.status import Severity
from rayflex.platforms.compute.dump import on_vms
from rayflex.platforms.kuberay.dump.clusters import on_kuberay


def snapshots(dump: Dump, now: float) -> Iterator[Saved]:
    """Each with the other clusters that claim the same part of a Redis.

    Only one that has a namesake keeps its source.
    """
    found = sorted([*on_kuberay(dump.sources, dump.failures, now), *on_vms(dump, now)], key=_order)
    names, told = Counter(saved.snapshot.cluster.name for saved in found), Counter[object]()
    for saved in found:
        name = saved.snapshot.cluster.name
        sharers = (other.snapshot.cluster.name for other in found if _share(saved, other))
        told[_order(saved)] += 1
        number = f", number {told[_order(saved)]}" * (told[_order(saved)] > 1)
        quotes = (
            failure.finding(name, Severity.WARNING if failure == saved.doubt else Severity.INFO)
            for failure in saved.failures
            if failure.unknown() != saved.snapshot.inventory
        )
        yield dataclasses.replace(
            saved,
            snapshot=replace(saved.snapshot, checkup=Checkup(now, "", sharers=tuple(sharers))),
            source=saved.source + number if names[name] > 1 else "",
        ).noting(*quotes)


def _order(saved: Saved) -> tuple[str, str, str]:
    return saved.snapshot.cluster.key, saved.snapshot.cluster.name, saved.source


def _share(saved: Saved, other: Saved) -> bool:
    ours, theirs = saved.snapshot.cluster, other.snapshot.cluster
    if saved is other or not ours.claim or ours.claim != theirs.claim:
        return False
    # A Service, as NAMESPACE/NAME, is another Redis in each Kubernetes cluster.
    is_service = "/" in ours.claim.rpartition(" on ")[2]
    is_beside = other.home <= saved.around and (ours.key, ours.name) != (theirs.key, theirs.name)
    return is_beside or not is_service
