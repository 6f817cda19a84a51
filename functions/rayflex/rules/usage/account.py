"""Carrying a cluster's usage from one round to the next."""

from collections.abc import Sequence

from msgspec.structs import replace

from rayflex.model.accounting.usage import HOUR, Hour, Rates, Usage
from rayflex.model.ledger import Ledger
from rayflex.model.plan import Plan, Snapshot
from rayflex.model.signals import Signal
from rayflex.rules.usage.books import Books
from rayflex.rules.usage.rates import NO_PLATFORM, Sight
from rayflex.rules.usage.step import LATE, Step

GAP = 300.0  # with no round for longer than this, nothing is assumed of the time between
MOST_UNFILED = 72


def is_final(hour: Hour, now: float) -> bool:
    return hour.start + HOUR + LATE <= now


def closed(usage: Usage, last_round: float) -> Usage:
    """Counted up to the last round, with nothing left running."""
    books, last = Books(usage), max(usage.at, last_round)
    books.run(usage.rates.meters.values(), usage.at, last)
    books.wait(usage.rates.waiting, usage.at, last)
    books.watch(usage.rates, usage.at, last)
    for preemption in usage.recovering.values():
        books.note(preemption, last - LATE)
    return Usage(usage.begun, last, hours=books.hours)


def account(
    before: Ledger, last_round: float, snapshot: Snapshot, plan: Plan, signals: Sequence[Signal]
) -> Usage | None:
    """It stays the same while the cluster does, but for once an hour."""
    if snapshot.cluster.resource.is_owner:
        return None
    usage = before.usage
    sight = Sight(snapshot, plan, usage.rates if usage else Rates())
    if usage is None:
        return Usage(snapshot.time, snapshot.time, snapshot.time, sight.rates)
    last = max(usage.at, last_round)
    now = max(last, snapshot.time)  # the functions' clocks may differ
    if now > last + GAP:
        return replace(closed(usage, last), at=now, whole_since=now, rates=sight.rates)
    if sight.rates.unread == NO_PLATFORM and usage.rates.unread != NO_PLATFORM:
        return replace(closed(usage, last), rates=sight.rates)

    step = Step(usage, before, sight, signals, last, now)
    recovering, doubted = step.recoveries()
    is_due = is_final(usage.hours[0] if usage.hours else Hour(int(usage.at), 0), now)
    is_same = (sight.rates, recovering, doubted) == (usage.rates, usage.recovering, usage.doubted)
    if is_same and not is_due:
        return usage
    books = Books(usage)
    step.book_machines(books)
    step.book_waiting(books)
    books.watch(usage.rates, usage.at, now)
    for id, preemption in list(recovering.items()):
        # While its machine is still stopping it is remembered, so that it counts once.
        is_there = id in sight.rates.meters and sight.machines[id].started < preemption.time
        if preemption.recovery_seconds is not None and not is_there and id not in doubted:
            books.note(recovering.pop(id), last - LATE)
    whole_since = now if usage.rates.unread == NO_PLATFORM else usage.whole_since
    hours = books.hours[-MOST_UNFILED:]
    return Usage(usage.begun, now, whole_since, sight.rates, hours, recovering, doubted)
