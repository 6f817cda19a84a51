"""Removing workers that are not needed. A working node goes only if Ray accepts its drain."""

import math
from collections import Counter
from collections.abc import Iterator

from rayflex.model.actions import Tidy
from rayflex.model.cluster import Mode
from rayflex.model.gcs import Gang
from rayflex.model.ledger import Stage
from rayflex.model.machines import Phase
from rayflex.model.status import Cause
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.scaling.demand import Sizing, size
from rayflex.rules.scaling.planner.problem import Why
from rayflex.rules.scaling.spot.moves import kept
from rayflex.rules.state.units import Unit
from rayflex.rules.view import POLL, Effects, View, Wake

PENDING_GRACE = 30.0  # so that demand that flickers does not make and delete pods in turn
UNUSED_SLACK = 10.0  # between a node's start, and the start of its idle time
TOO_MANY = "there are more workers than allowed"


def _candidates(view: View) -> Iterator[Unit]:
    """The least useful first."""
    joining = sorted(view.at(Stage.JOINING), key=lambda worker: -worker.machine.started)
    ready = sorted(
        view.at(Stage.READY), key=lambda w: (view.pool_rank(w), w.idle_for or 0), reverse=True
    )
    units = view.units.whole([*joining, *ready])
    return (unit for unit in units if view.protected.isdisjoint(unit.ids))


def _waiting_in_vain(view: View) -> set[str]:
    """The rest of their gang may always be on its way, from groups that fail in turn."""
    gcs, backoffs = view.gcs, view.ledger.backoffs.values()
    if not (gcs and gcs.gangs and backoffs) or gcs.floor or gcs.legacy_floor:
        return set()
    since = max(view.policy.join_timeout, view.now - max(each.failed_at for each in backoffs))
    return {w.machine.id for w in view.workers if (w.idle_for or 0) > since}


def _demand_flickers(view: View) -> bool:
    """KubeRay replaces a pod that its work has killed, so that work waits only at times."""
    struck = (each for each in view.ledger.backoffs.values() if each.until > view.now)
    return view.traits.keeps_count and any(each.fault.cause == Cause.NODE_LOST for each in struck)


class _Thinning:
    """Counts what stays while the candidates are gone through."""

    def __init__(self, view: View, sizing: Sizing) -> None:
        self._view, (staying, coming) = view, kept(view)
        self._needed = sizing.needed - _waiting_in_vain(view) | staying
        self._unwanted = Counter({} if _demand_flickers(view) else sizing.unwanted) - coming
        self._staying = view.count(Stage.JOINING, Stage.READY)
        self._ready = view.count(Stage.READY)
        self._withdrawn: set[str] = set()
        self._going: set[str] = set()
        # A spare machine in a group that is losing one is that one's replacement.
        self._growing = sizing.launch.keys() | view.ledger.disturbed.keys()
        blocked = [unmet for unmet in sizing.unmet if unmet.why is Why.CLOSED]
        # Part of a gang does nothing but cost. Other work keeps its place in the scheduler's queue.
        self._short = {name for u in blocked if isinstance(u.work, Gang) for name in u.groups}
        self._queued = {name for u in blocked if not isinstance(u.work, Gang) for name in u.groups}
        # But not while that place takes up the spend cap, at which another group's work waits.
        if any(u.why is Why.SPEND_CAP and set(u.groups) - self._queued for u in sizing.unmet):
            self._queued.clear()

    def judge(self, unit: Unit) -> Effects:
        is_unjoined = all(
            w.stage is Stage.JOINING and not self._view.may_be_working(w) for w in unit.hosts
        )
        if self._is_over(unit.group) and (is_unjoined or unit.idle_for is not None):
            self._goes(unit)
            yield unit.removal(Cause.LIMIT_REACHED, TOO_MANY)
        else:
            yield from self._pending(unit) if is_unjoined else self._idle(unit)

    def surplus(self, unit: Unit) -> Effects:
        """Under steady work a worker is never idle. With no deadline, it finishes what it has."""
        if unit.first.id not in self._going and self._is_over(unit.group):
            self._goes(unit)
            yield from unit.drains(TOO_MANY)

    def _least(self, name: str) -> int:
        return self._view.groups[name].min if name in self._view.groups else 0

    def _is_over(self, name: str) -> bool:
        group, staying = self._view.groups.get(name), self._staying
        limit = self._view.cluster.max_workers
        if group and staying[name] > group.max:
            return True
        is_over = limit is not None and self._view.cluster.replicas(staying) > limit
        return is_over and staying[name] > self._least(name)

    def _goes(self, unit: Unit) -> None:
        self._going.add(unit.first.id)
        self._staying[unit.group] -= len(unit.hosts)
        self._ready[unit.group] -= sum(worker.stage is Stage.READY for worker in unit.hosts)

    def _timeout(self, unit: Unit) -> float:
        view, host = self._view, unit.hosts[0]
        since = max((node.started or 0 for node in host.live_nodes), default=view.now)
        has_worked = view.now - since > (host.idle_for or 0) + UNUSED_SLACK
        is_new = view.now < host.started + view.policy.join_timeout
        if unit.group in self._short and is_new and not has_worked:
            return 0
        # Ray counts a node's idle time from its last start, and this one keeps starting again.
        return min(view.idle_timeout(unit.group), PENDING_GRACE if host.nodes[2:] else math.inf)

    def _pending(self, unit: Unit) -> Effects:
        """A VM that is booting is paid for already, unlike a pending pod or a queued request."""
        view, machine, name = self._view, unit.first, unit.group
        is_pending = all(w.machine.phase is Phase.STARTING for w in unit.hosts)
        if not ((view.traits.keeps_count and is_pending) or all(w.is_queued for w in unit.hosts)):
            return
        is_refused = any(worker.machine.is_refused(view.now) for worker in unit.hosts)
        is_spare = (
            name not in self._queued if is_refused else self._unwanted[name] >= len(unit.hosts)
        )
        if (
            not is_spare
            or name in self._growing
            or self._staying[name] - len(unit.hosts) < self._least(name)
        ):
            return
        if view.now < (due := machine.started + min(self._timeout(unit), PENDING_GRACE)):
            yield Wake(due)
            return
        self._goes(unit)
        self._withdrawn.add(name)
        self._unwanted[name] -= 0 if is_refused else len(unit.hosts)
        why = "it cannot be scheduled" if is_refused else "no waiting work needs it"
        yield unit.removal(Cause.IDLE, why)

    def unmade(self) -> Effects:
        """A count that the operator cannot fill, and that no work waits for, is lowered."""
        view, spare = self._view, Counter[str]()
        for name, count in view.unmade.items():
            # While the operator is held up, a gang's count would only be raised again at once.
            is_held = name in self._queued or (name in view.frozen and name in self._short)
            if name not in self._growing and not is_held:
                group, unused = view.groups[name], view.refused[name] or self._unwanted[name]
                count = min(count, unused, group.wanted - group.min)
                yield Wake(due := view.ledger.owed_since.get(name, view.now) + 2 * PENDING_GRACE)
                spare[name] = count - count % group.hosts if view.now >= due else 0
        if +spare and not self._withdrawn:
            yield Tidy(unmade=dict(+spare))

    def _idle(self, unit: Unit) -> Effects:
        now, name, timeout = self._view.now, unit.group, self._timeout(unit)
        if self._ready[name] - len(unit.hosts) < self._least(name):
            return
        if (idle_for := unit.idle_for) is None:
            yield Wake(next_slot(now + timeout / 2, max(POLL, timeout / 2)))
        elif name not in self._growing and self._needed.isdisjoint(unit.ids):
            self._goes(unit)  # even if only later, so that no better one goes in its place
            if idle_for < timeout:
                yield Wake(now + timeout - idle_for)
            elif timeout < self._view.idle_timeout(name) and name in self._short:
                why = "it is idle, and a placement group cannot get all of its machines"
                yield unit.removal(Cause.IDLE, why)
            else:
                yield unit.removal(Cause.IDLE, f"it was idle for {wording.span(idle_for)}")


def unneeded_workers(view: View) -> Effects:
    """Whatever is over a limit, waits for work that has gone, or has been idle for too long."""
    if sizing := size(view):
        thinning = _Thinning(view, sizing)
        for unit in (units := list(_candidates(view))):
            yield from thinning.judge(unit)
        for unit in units if view.mode is Mode.MANAGE else ():
            yield from thinning.surplus(unit)
        yield from thinning.unmade()


def settled_deletions(view: View) -> Effects:
    """The operator never clears the names that it was asked to delete."""
    if view.inventory and view.inventory.deleted:
        yield Tidy(view.inventory.deleted)
