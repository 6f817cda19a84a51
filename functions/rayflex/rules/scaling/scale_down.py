"""Removing workers that are not needed. A working node goes only if Ray accepts its drain."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rayflex.model.actions import Drain, Remove, Tidy
from rayflex.model.cluster import Mode
from rayflex.model.gcs import Gang
from rayflex.model.ledger import Stage
from rayflex.model.machines import Machine, Phase
from rayflex.model.status import Cause
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.scaling.demand import Sizing
from rayflex.rules.scaling.planner.problem import Why
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.view import POLL, Effects, View, Wake

PENDING_GRACE = 30.0  # so that demand that flickers does not make and delete pods in turn
TOO_MANY = "there are more workers than allowed"


def _retire(unit: list[Member], cause: str, why: str) -> Remove:
    worker, fellows = unit[0], tuple(each.machine for each in unit) if unit[1:] else ()
    return Remove(worker.machine, cause, why, tuple(n.id for n in worker.live_nodes), fellows)


def _candidates(view: View) -> Iterator[list[Member]]:
    """What can go as one, the least useful first: a machine, or all the hosts of a replica."""
    joining = sorted(view.at(Stage.JOINING), key=lambda worker: -worker.machine.started)
    ready = sorted(
        view.at(Stage.READY), key=lambda w: (view.pool_rank(w), w.idle_for or 0), reverse=True
    )
    busy = {worker.machine.group for worker in ready if worker.idle_for is None}
    seen: set[str] = set()
    loose: dict[tuple[str, Stage], list[Member]] = defaultdict(list)
    for worker in (*joining, *ready):
        unit, group = view.replica_of(worker.machine), view.groups.get(worker.machine.group)
        # Without a replica label any hosts make a replica; but a TPU's are wired to each other.
        if not unit and group and group.hosts > 1:
            if group.resources.get("TPU") and group.name in busy:
                continue
            (unit := loose[group.name, worker.stage]).append(worker)
            if len(unit) == group.hosts:
                del loose[group.name, worker.stage]
        unit = unit or [worker]
        if len(unit) == (group.hosts if group else len(unit)) and worker.machine.id not in seen:
            seen.update(member.machine.id for member in unit)
            yield unit


class _Thinning:
    """Counts what stays while the candidates are gone through."""

    def __init__(self, view: View, sizing: Sizing) -> None:
        self._view, self._needed, self._unwanted = view, sizing.needed, Counter(sizing.unwanted)
        self._staying = Counter(w.machine.group for w in view.at(Stage.JOINING, Stage.READY))
        self._ready = Counter(worker.machine.group for worker in view.at(Stage.READY))
        self._withdrawn: set[str] = set()
        self._going: set[str] = set()
        # A spare machine in a group that is losing one is that one's replacement.
        self._growing = sizing.launch.keys() | view.ledger.disturbed.keys()
        blocked = [unmet for unmet in sizing.unmet if unmet.why is Why.CLOSED]
        # Part of a gang does nothing but cost. Other work keeps its place in the scheduler's queue.
        self._short = {name for u in blocked if isinstance(u.work, Gang) for name in u.groups}
        self._queued = {name for u in blocked if not isinstance(u.work, Gang) for name in u.groups}

    def judge(self, unit: list[Member]) -> Effects:
        is_unjoined = all(
            w.stage is Stage.JOINING and not self._view.may_be_working(w) for w in unit
        )
        if self._is_over(unit[0].machine.group) and (is_unjoined or _idle_for(unit) is not None):
            self._goes(unit)
            yield _retire(unit, Cause.LIMIT_REACHED, TOO_MANY)
        else:
            yield from self._pending(unit) if is_unjoined else self._idle(unit)

    def surplus(self, unit: list[Member]) -> Effects:
        """Under steady work a worker is never idle. With no deadline, it finishes what it has."""
        if unit[0].machine.id not in self._going and self._is_over(unit[0].machine.group):
            self._goes(unit)
            for worker in unit:
                yield from (
                    Drain(worker.machine, node.id, 0, TOO_MANY) for node in worker.live_nodes
                )

    def _least(self, name: str) -> int:
        return self._view.groups[name].min if name in self._view.groups else 0

    def _is_over(self, name: str) -> bool:
        group, limit, staying = (
            self._view.groups.get(name),
            self._view.cluster.max_workers,
            self._staying,
        )
        if group and staying[name] > group.max:
            return True
        return limit is not None and staying.total() > limit and staying[name] > self._least(name)

    def _goes(self, unit: list[Member]) -> None:
        self._going.add(unit[0].machine.id)
        self._staying[unit[0].machine.group] -= len(unit)
        self._ready[unit[0].machine.group] -= sum(worker.stage is Stage.READY for worker in unit)

    def _timeout(self, machine: Machine) -> float:
        is_new = self._view.now < machine.started + self._view.policy.join_timeout
        return (
            0 if machine.group in self._short and is_new else self._view.idle_timeout(machine.group)
        )

    def _pending(self, unit: list[Member]) -> Effects:
        """A VM that is booting is paid for already, but a pending pod may yet buy a node."""
        view, machine, name = self._view, unit[0].machine, unit[0].machine.group
        if not view.cluster.operator or any(w.machine.phase is not Phase.STARTING for w in unit):
            return
        is_refused = any(worker.machine.is_refused(view.now) for worker in unit)
        is_spare = name not in self._queued if is_refused else self._unwanted[name] >= len(unit)
        if (
            not is_spare
            or name in self._growing
            or self._staying[name] - len(unit) < self._least(name)
        ):
            return
        if view.now < (due := machine.started + min(self._timeout(machine), PENDING_GRACE)):
            yield Wake(due)
            return
        # Pods with no node go at once, and an older operator may then count one twice.
        if not view.cluster.operator.awaits_deletions and name in self._withdrawn:
            return
        self._goes(unit)
        self._withdrawn.add(name)
        self._unwanted[name] -= 0 if is_refused else len(unit)
        why = "it cannot be scheduled" if is_refused else "no waiting work needs it"
        yield _retire(unit, Cause.IDLE, why)

    def unmade(self) -> Effects:
        """A count that the operator cannot fill, and that no work waits for, is lowered."""
        view, spare = self._view, Counter[str]()
        for name, count in view.unmade.items():
            if name not in self._growing and name not in self._queued:
                group, unused = view.groups[name], view.refused[name] or self._unwanted[name]
                count = min(count, unused, group.wanted - group.min)
                spare[name] = count - count % group.hosts
        if +spare and not self._withdrawn:
            due = (view.ledger.unmade_since or view.now) + 2 * PENDING_GRACE
            yield Wake(due) if view.now < due else Tidy(unmade=dict(+spare))

    def _idle(self, unit: list[Member]) -> Effects:
        now, name, timeout = self._view.now, unit[0].machine.group, self._timeout(unit[0].machine)
        if self._ready[name] - len(unit) < self._least(name):
            return
        if (idle_for := _idle_for(unit)) is None:
            yield Wake(next_slot(now + timeout / 2, max(POLL, timeout / 2)))
        elif name not in self._growing and self._needed.isdisjoint(w.machine.id for w in unit):
            self._goes(unit)  # even if only later, so that no better one goes in its place
            if idle_for < timeout:
                yield Wake(now + timeout - idle_for)
            elif idle_for < self._view.idle_timeout(name):
                why = "it is idle, and a waiting gang cannot get all of its machines"
                yield _retire(unit, Cause.IDLE, why)
            else:
                yield _retire(unit, Cause.IDLE, f"it was idle for {wording.span(idle_for)}")


def _idle_for(unit: list[Member]) -> float | None:
    idle = [worker.idle_for for worker in unit if worker.idle_for is not None]
    return min(idle) if len(idle) == len(unit) else None


def unneeded_workers(view: View, sizing: Sizing | None) -> Effects:
    """Whatever is over a limit, waits for work that has gone, or has been idle for too long."""
    if sizing:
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
