"""What happened between the last round and this one.

A change is dated by the platform's or Ray's own time, where there is one. Otherwise it is dated by
the round that first saw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from rayflex.model.accounting.usage import (
    BUSY,
    HEAD,
    IDLE,
    STARTING,
    Meter,
    Preemption,
    Usage,
)
from rayflex.model.cluster import FLEX_START, Mode
from rayflex.model.ledger import Ledger, Stage
from rayflex.model.machines import Inventory, Role
from rayflex.model.signals import Kind, Signal
from rayflex.rules.usage.books import Books
from rayflex.rules.usage.rates import LOST, NO_PLATFORM, Sight, is_off

LATE = 600.0  # nothing is dated further back than this, so an older hour is final
DEMAND_LAG = 3.0  # GCS asks the raylets for their load once a second, and work must first restart
ENDINGS = (
    Kind.INSTANCE_PREEMPTED,
    Kind.INSTANCE_LOST,
    Kind.INSTANCE_STOPPED,
    Kind.INSTANCE_DELETED,
)


@dataclass(frozen=True)
class Step:
    usage: Usage
    before: Ledger
    sight: Sight
    signals: Sequence[Signal]
    last: float
    now: float

    def _between(self, time: float) -> float:
        return min(max(time, self.last), self.now)

    @cached_property
    def _told(self) -> dict[str, Signal]:
        return {s.machine_id: s for s in self.signals if s.kind in ENDINGS and s.time}

    @cached_property
    def _ordered(self) -> dict[str, float]:
        return {name: intent.created for intent in self.before.intents for name in intent.names}

    def _began(self, id: str) -> float:
        record, known = self.sight.plan.ledger.records[id], self.before.records.get(id)
        if self.usage.rates.unread == NO_PLATFORM or (known and known.started == record.started):
            return self.now
        ordered = self.now if record.other_market == FLEX_START else self._ordered.get(record.name)
        began = min(record.started, ordered or self.now)
        return max(began, self.usage.whole_since, self.last - LATE)

    def _ended(self, id: str) -> float:
        machine, told = self.sight.machines.get(id), self._told.get(id)
        if time := (machine and machine.stopped) or (told and told.time):
            return self._between(time)
        known = self.before.records.get(id)
        was_going = known and (known.removal or known.stage is Stage.STOPPING)
        return self.last if was_going else self.now

    def _turned(self, id: str, was: Meter, meter: Meter) -> float:
        node = self.sight.nodes.get(id)
        if node and was.use == STARTING:
            return self._between(node.started or self.now)
        if node and (was.use, meter.use) == (BUSY, IDLE):
            return self._between(self.now - node.idle_for)
        return self.now

    def book_machines(self, books: Books) -> None:
        old, new, at = self.usage.rates.meters, self.sight.rates.meters, self.usage.at
        books.run((meter for id, meter in old.items() if new.get(id) == meter), at, self.now)
        for id, was in old.items():
            if id not in new:
                books.run([was], at, self._ended(id))
            elif new[id] != was:
                books.run([was], at, turn := self._turned(id, was, new[id]))
                books.run([new[id]], turn, self.now)
        for id in (id for id in new if id not in old):
            began, node = self._began(id), self.sight.nodes.get(id)
            joined = min(max(began, node.started or 0), self.now) if node else began
            if new[id].use == HEAD:
                joined = began
            books.run([replace(new[id], use=STARTING, jobs=(), needless=False)], began, joined)
            books.run([new[id]], joined, self.now)

    @cached_property
    def _lost(self) -> dict[str, bool]:
        """The machines that were paid for and are now off. Did each hold work?"""
        records = self.sight.plan.ledger.records
        return {
            id: id in self.sight.stranded or (was.use in (BUSY, HEAD) and not self._has_left(id))
            for id, was in self.usage.rates.meters.items()
            if id not in records or is_off(records[id])
        }

    def _has_left(self, id: str) -> bool:
        """Its work had moved or ended before it did."""
        known, gcs = self.before.records.get(id), self.sight.gcs
        drained = gcs and known and any(n.drained and n.id.short == known.node for n in gcs.nodes)
        return bool(drained) or id in self.sight.nodes

    @cached_property
    def _joins(self) -> list[tuple[float, bool]]:
        """When each new worker joined, the first first; and whether it has work."""
        records, old = self.sight.plan.ledger.records, self.usage.rates.meters
        return sorted(
            (self._between(node.started or self.now), node.has_work)
            for id, node in self.sight.nodes.items()
            if records[id].role is Role.WORKER
            if (old[id].use == STARTING if id in old else id not in self.before.records)
        )

    @cached_property
    def _served(self) -> float:
        """When the work that waited at the last round got room, if none is pending now."""
        # Once a lost node is unregistered, its work goes at once to any room that there is.
        was_freed = self.usage.rates.waiting == LOST and self.sight.plan.mode is not Mode.OBSERVE
        starts = (time for time, has_work in self._joins if has_work)
        return max(starts, default=self.last if was_freed else self.now)

    def book_waiting(self, books: Books) -> None:
        was, until = self.usage.rates.waiting, self.last
        if was:
            until = self.now if self.sight.plan.waiting else self._served
            books.wait(was, self.usage.at, until)
        if self.sight.rates.waiting:
            earlier = (i for i in self.sight.stranded if i not in self.usage.rates.meters)
            losses = [self._went_off(id) for id, held_work in self._lost.items() if held_work]
            losses += [self.last for id in earlier if id in self.before.records]
            books.wait(LOST, max(until, min(losses, default=self.now)), self.now)

    def _went_off(self, id: str) -> float:
        known = self.before.records.get(id)
        return self.last if known and is_off(known) else self._ended(id)

    def _was_preempted(self, id: str) -> bool:
        """The platform says so; or it is a spot machine that nobody is known to have removed."""
        known, machine = self.before.records.get(id), self.sight.machines.get(id)
        if known is None or not known.spot or known.is_over(self._ended(id)):
            return False
        is_told = id in self._told and self._told[id].kind is Kind.INSTANCE_PREEMPTED
        if is_told or self.usage.rates.meters[id].warned or (machine and machine.preempted):
            return True
        if known.removal or known.name in self.before.to_delete or (machine and machine.named):
            return False
        plan, inventory = self.sight.plan, self.sight.snapshot.inventory
        goes_on = (
            not self.sight.snapshot.cluster.wants_none
            and self.before.revision == plan.ledger.revision
            and isinstance(inventory, Inventory)
            and bool(inventory.running_heads)
        )
        # Ray's own autoscaler removes only idle workers.
        return (plan.mode is Mode.MANAGE or self._lost[id]) and goes_on

    def _preemptions(self) -> dict[str, Preemption]:
        found = dict(self.usage.recovering)
        for id, held_work in self._lost.items():
            if id not in found and self._was_preempted(id):
                was, seconds = self.before.records[id], None if held_work else 0
                time = self._went_off(id)
                found[id] = Preemption(time, was.name, was.group, was.zone, held_work, seconds)
        return found

    def recoveries(self) -> tuple[dict[str, Preemption], frozenset[str]]:
        """One is over when no work waits any more, or a new worker has joined in its place.

        Just after a node's death its work is not pending yet, so such an end is doubted at first.
        """
        found, doubted = self._preemptions(), set[str]()
        waiting, waited = self.sight.plan.waiting, self.usage.rates.waiting
        joins = [time for time, _ in self._joins]
        for id, each in found.items():
            seconds = each.recovery_seconds
            if id in self.usage.doubted and waiting:
                seconds = None
            elif id in self.usage.doubted and self.now < each.time + (seconds or 0) + DEMAND_LAG:
                doubted.add(id)
            if seconds is None and self.sight.gcs and id not in self.sight.stranded:
                if (end := next((time for time in joins if time >= each.time), None)) is not None:
                    joins.remove(end)
                elif not waiting:
                    end = self._served if waited else self.now
                    if waited in ("", LOST) and id not in self.sight.nodes:
                        doubted.add(id)
                seconds = None if end is None else max(0, end - each.time)
            found[id] = replace(each, recovery_seconds=seconds)
        return found, frozenset(doubted)
