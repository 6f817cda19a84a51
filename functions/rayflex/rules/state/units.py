"""What is bought, counted and removed as one: a machine, or all the hosts of a replica."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from rayflex.model.actions import Drain, Remove
from rayflex.model.cluster import Group
from rayflex.model.gcs import Node, NodeState
from rayflex.model.ledger import Stage
from rayflex.model.machines import Machine
from rayflex.rules.state.lifecycle import ENDED, Member


def by_group(workers: Iterable[Member]) -> Counter[str]:
    return Counter(worker.machine.group for worker in workers)


@dataclass(frozen=True, slots=True)
class Unit:
    hosts: Sequence[Member]

    @property
    def first(self) -> Machine:
        return self.hosts[0].machine

    @property
    def group(self) -> str:
        return self.first.group

    @property
    def ids(self) -> set[str]:
        return {host.machine.id for host in self.hosts}

    @property
    def live_nodes(self) -> list[Node]:
        return [node for host in self.hosts for node in host.live_nodes]

    @property
    def has_work(self) -> bool:
        return any(host.has_work for host in self.hosts)

    @property
    def idle_for(self) -> float | None:
        idle = [host.idle_for for host in self.hosts if host.idle_for is not None]
        return min(idle) if len(idle) == len(self.hosts) else None

    def removal(self, cause: str, why: str) -> Remove:
        fellows = tuple(host.machine for host in self.hosts) if self.hosts[1:] else ()
        return Remove(self.first, cause, why, tuple(node.id for node in self.live_nodes), fellows)

    def drains(self, why: str, deadline: float = 0) -> Iterator[Drain]:
        for host in self.hosts:
            open = (node for node in host.live_nodes if node.state is not NodeState.DRAINING)
            yield from (Drain(host.machine, node.id, deadline, why) for node in open)


def _replicas(workers: Iterable[Member]) -> dict[tuple[str, str], list[Member]]:
    replicas = defaultdict(list)
    for worker in workers:
        replicas[worker.machine.group, worker.machine.replica].append(worker)
    return replicas


def with_fellows(found: list[Member]) -> list[Member]:
    """Notes whom a slice's host had beside it as it ended. A later one was made in its place."""

    def noted(host: Member) -> Member:
        own, before = host.record, host.previous
        if not (own.slice and not host.holds_slot and before and before.stage not in ENDED):
            return host
        seen = (m for m in found if m.previous and m is not host and m.record.slice == own.slice)
        fellows = tuple(m.machine.id for m in seen if m.holds_slot and m.record.group == own.group)
        return dataclasses.replace(host, record=replace(own, fellows=fellows))

    return list(map(noted, found))


class Units:
    def __init__(self, workers: Iterable[Member], groups: Mapping[str, Group]) -> None:
        self._replicas, self._groups = _replicas(workers), groups

    def size(self, group: str) -> int:
        return self._groups[group].hosts if group in self._groups else 1

    def of(self, worker: Member) -> Unit:
        machine = worker.machine
        return Unit(self._replicas[machine.group, machine.replica] if machine.replica else [worker])

    def in_whole(self, workers: Iterable[Member]) -> list[Member]:
        """Those whose replica is all among them: part of one can do nothing."""
        return [
            worker
            for (group, _), hosts in _replicas(workers).items()
            for worker in hosts[: len(hosts) - len(hosts) % self.size(group)]
        ]

    def whole(self, workers: Sequence[Member]) -> Iterator[Unit]:
        """In the order of their first hosts."""
        busy = {w.machine.group for w in workers if w.stage is Stage.READY and w.idle_for is None}
        seen, loose = set[str](), defaultdict[tuple[str, Stage], list[Member]](list)
        for worker in workers:
            unit, name = self.of(worker), worker.machine.group
            # Without a replica label any hosts make a replica; but not a slice.
            if not worker.machine.replica and self.size(name) > 1:
                if self._groups[name].is_slice and name in busy:
                    continue
                unit = Unit(hosts := [*loose.pop((name, worker.stage), ()), worker])
                if len(hosts) < self.size(name):
                    loose[name, worker.stage] = hosts
            is_whole = len(unit.hosts) == self.size(name) or name not in self._groups
            if is_whole and worker.machine.id not in seen:
                seen |= unit.ids
                yield unit
