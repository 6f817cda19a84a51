"""What the workers cost, and the cap on it."""

import math
from collections import Counter
from collections.abc import Iterator

from rayflex.model.cluster import Mode, Pool
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.view import View, once


def _counted(view: View) -> Iterator[Member]:
    held = (worker for worker in view.workers if worker.holds_slot)
    return (w for w in held if w.machine.group in view.groups or w.record.cost)


@once
def spend(view: View) -> float:
    """An hour of the workers that run or are on order. Infinite, if one has no price."""
    total = sum(math.inf if w.record.cost is None else w.record.cost for w in _counted(view))
    counts: Counter[tuple[str, Pool | None]] = Counter()
    ordered = view.in_flight.copy()
    for intent in view.ledger.intents:
        counts[intent.group, intent.pool] += (count := len(view.unlisted(intent)))
        ordered[intent.group] -= count
    counts.update({(name, None): count for name, count in ordered.items()})
    known = ((view.groups[g], pool, n) for (g, pool), n in counts.items() if g in view.groups)
    return total + sum((group.offering_now(pool).price or 0) * n for group, pool, n in known)


def spend_cap_faults(view: View) -> Iterator[Finding]:
    if view.mode is not Mode.MANAGE or (cap := view.policy.spend_cap) is None:
        return
    if cap + 1e-9 < spend(view) < math.inf:
        message = f"The workers cost {spend(view):.6g} an hour, above the spend cap of {cap:g}."
        remedy = "The cap removes nothing. Lower the minimums, or let running work end."
        yield Finding(Cause.SPEND_CAP_REACHED, Severity.WARNING, view.cluster.name, message, remedy)
    # A list price can rise while nothing waits, and should be known of before work does.
    for each in (group for group in view.cluster.groups if group.max and cap):
        prices = [o.price * each.hosts for o in each.offerings if o.price is not None]
        if (least := min(prices, default=0)) > cap + 1e-9:
            message = f"Group {each.name} cannot grow: the least that it can buy costs "
            message += f"{least:.6g} an hour, above the spend cap of {cap:g}."
            remedy = "Raise spend_cap, or give the group smaller machines."
            yield Finding(Cause.SPEND_CAP_REACHED, Severity.WARNING, each.name, message, remedy)
    unpriced = [offering.group for offering in view.cluster.unpriced]
    unpriced += [w.machine.group for w in _counted(view) if w.record.cost is None]
    for group in dict.fromkeys(unpriced):
        message = f"Group {group} lacks a price, so under the spend cap it cannot grow"
        message += "; nor can any other while it has machines."
        remedy = "Give it one, with `rayflex enroll --price` or the annotation rayflex.dev/prices."
        yield Finding(Cause.MISCONFIGURED, Severity.ERROR, group, message, remedy)
