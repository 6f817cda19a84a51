"""Replacing a unit: its successor is started first, and only then is it drained."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rayflex.model.cluster import Mode
from rayflex.model.gcs import NodeState
from rayflex.model.ledger import Stage
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.units import Unit, by_group
from rayflex.rules.view import Effects, View, once


@dataclass(frozen=True, slots=True)
class Replace:
    unit: Unit
    why: str
    grace: float | None = None  # for its work to end, once it is drained; None: however long


def _being_taken(view: View) -> Iterator[Replace]:
    for worker in view.workers:
        is_busy = any(node.state is not NodeState.IDLE for node in worker.live_nodes)
        is_going = worker.notice if worker.holds_slot else not view.traits.replaces_machines
        if is_busy and is_going:
            yield Replace(view.units.of(worker), "it is being taken")


# Each yields its units again and again, for as long as they are there.
REASONS: list[Callable[[View], Iterator[Replace]]] = [_being_taken]


@once
def _wishes(view: View) -> list[Replace]:
    return list({w.unit.first.id: w for reason in REASONS for w in reason(view)}.values())


def without_successors(view: View) -> dict[str, list[Member]]:
    """By group, the hosts for which one is still to be launched. A spare will do for one."""
    found, hosts = defaultdict(list), (host for wish in _wishes(view) for host in wish.unit.hosts)
    idle = (w for w in view.workers if w.idle_for is not None and view.policy.spare)
    spares = by_group(worker for worker in idle if view.units.size(worker.machine.group) == 1)
    for host in (host for host in hosts if not (host.record.replaced or host.record.removal)):
        spares[host.machine.group] -= 1
        if spares[host.machine.group] < 0:
            found[host.machine.group].append(host)
    return dict(found)


def replaced_workers(view: View) -> Effects:
    """One that still takes work is drained once a successor stands idle for it."""
    wishes = _wishes(view) if view.mode is Mode.MANAGE else []
    going = {id for wish in wishes for id in wish.unit.ids}
    room = by_group(w for w in view.workers if w.idle_for is not None and w.machine.id not in going)
    room -= view.count(Stage.LEAVING)  # whose work will take that room first
    for wish in wishes:
        unit = Unit([host for host in wish.unit.hosts if host.stage is Stage.READY])
        waits = unit.hosts and all(host.record.replaced for host in wish.unit.hosts)
        if waits and room[unit.group] >= len(unit.hosts):
            room[unit.group] -= len(unit.hosts)
            yield from unit.drains(wish.why, 0 if wish.grace is None else view.now + wish.grace)
