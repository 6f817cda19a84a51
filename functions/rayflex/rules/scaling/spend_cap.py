"""What the workers cost, and the cap on it."""

import math
from collections import Counter

from rayflex.model.cluster import Pool
from rayflex.rules.view import View


def spend(view: View) -> float:
    """An hour of the workers that run or are on order. Infinite, if one has no price."""
    running = [
        w
        for w in view.workers
        if w.holds_slot and (w.machine.group in view.groups or w.record.cost)
    ]
    total = sum(math.inf if w.record.cost is None else w.record.cost for w in running)
    counts: Counter[tuple[str, Pool | None]] = Counter()
    ordered = view.in_flight.copy()
    for intent in view.ledger.intents:
        counts[intent.group, intent.pool] += (count := len(view.unlisted(intent)))
        ordered[intent.group] -= count
    counts.update({(name, None): count for name, count in ordered.items()})
    known = ((view.groups[g], pool, n) for (g, pool), n in counts.items() if g in view.groups)
    return total + sum((group.cost_in(pool) or 0) * count for group, pool, count in known)
