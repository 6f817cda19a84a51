"""Keeping a cluster's usage, and reading it back.

An hour is counted in the ledger, under the lease. Once it is final it is filed under a name of
its own, and only then dropped from the ledger. So filing it twice changes nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from rayflex.logs import log
from rayflex.model.accounting.usage import KEPT, Hour, Rates, Span, Usage
from rayflex.model.errors import Unavailable
from rayflex.model.plan import Plan, Snapshot
from rayflex.ports import Lease, Store
from rayflex.rules.usage.account import account, closed, is_final
from rayflex.rules.usage.books import hour_of
from rayflex.rules.usage.rates import NO_PLATFORM
from rayflex.rules.usage.totals import gaps, summed


class Recorded(NamedTuple):
    hours: list[Hour]
    gaps: list[Span]


def counted(lease: Lease, snapshot: Snapshot, plan: Plan) -> Usage | None:
    """A fault in counting leaves a gap, and must not keep the round from acting."""
    try:
        return account(lease.ledger, lease.last_round, snapshot, plan, lease.signals)
    except Exception as error:
        log("WARNING", f"Usage was not counted: {type(error).__name__}", cluster=lease.cluster)
        usage = lease.ledger.usage
        return usage and structs.replace(usage, rates=Rates(unread=NO_PLATFORM))


def file_final_hours(store: Store, cluster: str, usage: Usage | None) -> Usage | None:
    """The usage must have been saved. Returns what is left of it."""
    if usage is None or not (final := [h for h in usage.hours if is_final(h, usage.at)]):
        return usage
    try:
        _file(store, cluster, final)
    except Unavailable as error:
        log("WARNING", f"Usage was not filed, and will be later: {error}", cluster=cluster)
        return usage
    return structs.replace(usage, hours=usage.hours[len(final) :])


def file_all_hours(store: Store, lease: Lease) -> None:
    """For a cluster that is gone."""
    if lease.ledger.usage:
        _file(store, lease.cluster, closed(lease.ledger.usage, lease.last_round).hours)


def _file(store: Store, cluster: str, hours: Sequence[Hour]) -> None:
    for hour in hours:
        store.file_hour(cluster, hour, hour.start + KEPT)
    # The Terraform module makes metrics of these. A line in each round would cost dollars a month.
    for hour in hours:
        sums = summed([hour])
        log(
            "INFO",
            "usage",
            cluster=cluster,
            hour=hour.start,
            **structs.asdict(sums.total),
            waiting_seconds=sums.waiting_seconds,
            preemptions=len(sums.preemptions),
        )


def recorded(store: Store, cluster: str, since: float, until: float) -> Recorded:
    """The whole hours that the span touches, oldest first."""
    # In this order, so that a round that runs meanwhile makes nothing go missing.
    last_round, usage = store.last_round(cluster), store.ledger(cluster).usage
    since = hour_of(since)
    found = [
        *store.hours(cluster, since, until),
        *(closed(usage, last_round).hours if usage else ()),
    ]
    named = {(hour.start, hour.begun): hour for hour in found if since <= hour.start < until}
    hours = [named[name] for name in sorted(named)]
    return Recorded(hours, list(gaps(hours, since, until, usage.begun if usage else None)))
