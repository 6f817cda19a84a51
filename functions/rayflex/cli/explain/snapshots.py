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
from rayflex.platforms.kuberay.dump.pod_logs import PodLogs
from rayflex.platforms.kuberay.dump.sources import items_of


def snapshots(dump: Dump, now: float) -> Iterator[Saved]:
    """Each with the other clusters that claim the same part of a Redis.

    Only one that has a namesake keeps its source.
    """
    consoles = {log for vm in dump.vms for log in dump.console(str(vm.get("name")))}
    pods = (item.value for item in items_of(dump.sources) if item.kind == "Pod")
    logs = PodLogs([log for log in dump.logs if log not in consoles], pods)
    found = [*on_kuberay(dump.sources, dump.failures, logs, now), *on_vms(dump, now)]
    if found and logs.unused:  # as when a job's pods have gone
        found[0] = found[0].noting(*logs.findings(logs.unused))
    found.sort(key=_order)
    claiming = [saved for saved in found if saved.snapshot.cluster.claim]
    names, told = Counter(saved.snapshot.cluster.name for saved in found), Counter[object]()
    for saved in found:
        name = saved.snapshot.cluster.name
        sharers = (other.snapshot.cluster.name for other in claiming if _share(saved, other))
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
