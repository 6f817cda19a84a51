"""Replacing a unit: its successor is started first, and only then is it drained."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rayflex.model.cluster import Mode
from rayflex.model.ledger import Stage
from rayflex.rules.ray_versions import DRAIN_FROM, is_before
from rayflex.rules.scaling.known_ends import WHY, closing_pools, ending
from rayflex.rules.scaling.pools import open_offerings
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.units import Unit, by_group
from rayflex.rules.view import Effects, View, once


@dataclass(frozen=True, slots=True)
class Replace:
    unit: Unit
    why: str
    grace: float | None = None  # for its work to end, once it is drained; None: however long
    foreseen: float | None = None  # since when, if there is time to see its successor through


def _being_taken(view: View) -> Iterator[Replace]:
    for worker in view.workers:
        is_going = worker.notice if worker.holds_slot else not view.traits.replaces_machines
        is_drained = worker.stage is Stage.LEAVING and worker.machine.id in view.ledger.drained
        if worker.has_work and (is_going or (is_drained and view.mode is Mode.MANAGE)):
            yield Replace(view.units.of(worker), "it is being taken")


def _ending(view: View) -> Iterator[Replace]:
    """Ray's own autoscaler does not look ahead, and is not stalled for that."""
    for worker in view.workers if view.mode is Mode.MANAGE else ():
        since, ends = ending(view).get(worker.machine.id), worker.record.ends
        if since is not None and ends and worker.has_work:
            yield Replace(view.units.of(worker), WHY, ends - view.now, since)


# Each yields its units again and again, for as long as they are there. The last word counts.
REASONS: list[Callable[[View], Iterator[Replace]]] = [_being_taken, _ending]


@once
def _wishes(view: View) -> list[Replace]:
    return list({w.unit.first.id: w for reason in REASONS for w in reason(view)}.values())


@once
def _successors(view: View) -> dict[str, Member | None]:
    """By the id of a host whose end is foreseen, who will take over. None: one that is on order.

    This is worked out afresh in each round, so a successor that never comes is asked for again.
    """
    if not (wishes := [wish for wish in _wishes(view) if wish.foreseen is not None]):
        return {}
    going = ending(view).keys() | {id for wish in _wishes(view) for id in wish.unit.ids}
    others = defaultdict[str, list[Member]](list)
    for worker in view.at(Stage.READY, Stage.JOINING, Stage.UNSURE):
        if not (worker.machine.id in going or worker.machine.id in view.overdue):
            others[worker.machine.group] += [] if worker.record.removal else [worker]
    found, ordered = dict[str, Member | None](), view.in_flight - view.refused
    for workers in others.values():
        workers.sort(key=lambda w: (view.units.of(w).has_work, not w.nodes, w.machine.replica))
    for wish in sorted(wishes, key=lambda wish: wish.grace or 0):
        workers = others[wish.unit.group]
        for host in wish.unit.hosts:
            if workers and not view.units.of(workers[0]).has_work:
                found[host.machine.id] = workers.pop(0)
            elif ordered[wish.unit.group] > 0:
                found[host.machine.id] = None
                ordered[wish.unit.group] -= 1
            # Ray may give its successor other work first, and would do the same to the next.
            elif host.record.replaced and (
                newer := next((w for w in workers if w.started >= (wish.foreseen or 0)), None)
            ):
                found[host.machine.id] = newer
                workers.remove(newer)
    return found


def standing_by(view: View) -> tuple[set[str], Counter[str]]:
    """The successors that must stay, though idle; and by group, those that must come."""
    ids, coming = set[str](), Counter[str]()
    groups = {worker.machine.id: worker.machine.group for worker in view.workers}
    for id, successor in _successors(view).items():
        if successor and successor.stage is Stage.READY:
            ids.add(successor.machine.id)
        else:
            coming[groups[id]] += 1
    return ids, coming


def _can_be_succeeded(view: View, name: str) -> bool:
    offerings = open_offerings(view, view.groups[name]) if name in view.groups else ()
    return any(each.key not in closing_pools(view) for each in offerings)


def without_successors(view: View) -> dict[str, list[Member]]:
    """By group, the hosts for which one is still to be launched. A spare will do for one."""
    found = defaultdict[str, list[Member]](list)
    foreseen = [wish.unit for wish in _wishes(view) if wish.foreseen is not None]
    able = {name for name in {unit.group for unit in foreseen} if _can_be_succeeded(view, name)}
    for host in (host for unit in foreseen if unit.group in able for host in unit.hosts):
        if host.machine.id not in _successors(view):
            found[host.machine.group].append(host)
    hosts = (host for wish in _wishes(view) if wish.foreseen is None for host in wish.unit.hosts)
    idle = (w for w in view.workers if w.idle_for is not None and view.policy.spare)
    spares = by_group(worker for worker in idle if view.units.size(worker.machine.group) == 1)
    for host in (host for host in hosts if not (host.record.replaced or host.record.removal)):
        spares[host.machine.group] -= 1
        if spares[host.machine.group] < 0:
            found[host.machine.group].append(host)
    return dict(found)


def replaced_workers(view: View) -> Effects:
    """One that still takes work is drained once a successor stands idle for it."""
    if view.mode is not Mode.MANAGE or not (wishes := _wishes(view)):
        return
    going = {id for wish in wishes for id in wish.unit.ids}
    room = by_group(w for w in view.workers if w.idle_for is not None and w.machine.id not in going)
    room -= view.count(Stage.LEAVING)  # whose work will take that room first
    for wish in wishes:
        unit = Unit([host for host in wish.unit.hosts if host.stage is Stage.READY])
        if wish.foreseen is None:
            waits = unit.hosts and all(host.record.replaced for host in wish.unit.hosts)
            is_due = bool(waits) and room[unit.group] >= len(unit.hosts)
        else:
            # A drained node starts nothing, so a placement group has it for as long as it can.
            successors = map(_successors(view).get, wish.unit.ids)
            is_due = all(each and each.stage is Stage.READY for each in successors)
            is_due &= not any(node.gangs for node in unit.live_nodes)
            is_due &= not is_before(view.ledger, DRAIN_FROM)
        if is_due and unit.hosts:
            room[unit.group] -= len(unit.hosts)
            yield from unit.drains(wish.why, 0 if wish.grace is None else view.now + wish.grace)
