"""A journal as JSON for programs. Unlike the journal's own form, it is public."""

from collections.abc import Callable, Iterable
from typing import Any

from rayflex.cli.history.timeline import Entry, entries
from rayflex.cli.output.machines import Spend, holder_data, machines_in
from rayflex.model.ledger import Stage
from rayflex.model.plan import Round
from rayflex.model.times import format_time


def summary(rounds: Iterable[Round], is_asked_for: Callable[[Entry], bool]) -> dict[str, Any]:
    """Each machine is as the last round that had it saw it."""
    log, spends, machines = [], list[dict[str, Any]](), dict[str, dict[str, Any]]()
    last = None
    for round in rounds:
        time = format_time(round.time)
        log += [
            {"time": time, "kind": e.kind, "what": e.what, "why": e.why, "machines": e.machines}
            for e in filter(is_asked_for, entries(round))
        ]
        if round.plan is None:
            continue
        ledger = round.plan.ledger
        if (spend := Spend.of(ledger, round.snapshot.cluster.policy.spend_cap)) != last:
            spends.append({"time": time, **spend.data()})
            last = spend
        for id, seen in machines_in(round.ledger.records | ledger.records, round.snapshot).items():
            if not is_asked_for(Entry(round.time, "machine", "", machines=(seen.record.name,))):
                continue
            known = machines.get(id, {"first_seen": time, "last_held_by": None})
            machines[id] = known | seen.data() | {"last_seen": time}
            if id not in ledger.records:
                machines[id]["stage"] = Stage.GONE
            if holders := (seen.node and seen.node.holders) or seen.work.holders:
                machines[id]["last_held_by"] = list(map(holder_data, holders))
    return {"entries": log, "machines": list(machines.values()), "spend": spends}
