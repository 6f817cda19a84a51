"""A journal as one page, which needs no script and no network."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from rayflex.cli.history.timeline import Entry, entries
from rayflex.cli.output.machines import Seen, Spend, machines_in
from rayflex.cli.output.pages import render
from rayflex.model.gcs import GcsState, NodeState
from rayflex.model.plan import Round
from rayflex.model.times import format_time
from rayflex.rules import wording

CHARTED = ("CPU", "GPU", "TPU")
TICKS = 5


@dataclass(slots=True)
class Span:
    start: float
    state: str
    words: str = ""
    end: float | None = None  # None: it still holds


@dataclass(slots=True)
class Lane:
    name: str
    spans: list[Span] = field(default_factory=list)
    last: Seen | None = None  # of a machine: as it was last seen
    activity: str = ""  # when it was last in Ray
    holders: str = ""  # the last that it had

    def set(self, time: float, state: str | None, words: str = "") -> None:
        last = self.spans[-1] if self.spans and self.spans[-1].end is None else None
        if last and (last.state, last.words) == (state, words):
            return
        if last:
            last.end = time
        if state:
            self.spans.append(Span(time, state, words))


@dataclass(slots=True)
class Mark:
    first_entry: int
    words: list[str] = field(default_factory=list)


def _amounts(gcs: GcsState) -> tuple[Counter[str], Counter[str]]:
    """Capacity, and demand: what is in use, and what waits."""
    capacity, demand = Counter[str](), Counter[str]()
    for node in (node for node in gcs.nodes if node.alive):
        capacity.update({} if node.state is NodeState.DRAINING else node.total)
        demand.update({name: n - node.available.get(name, 0) for name, n in node.total.items()})
    for request in (*gcs.demand, *(bundle for gang in gcs.gangs for bundle in gang.bundles)):
        demand.update({name: n * request.count for name, n in request.resources.items()})
    return capacity, demand


def page(rounds: Iterable[Round]) -> str:
    machines, conditions = dict[str, Lane](), dict[str, Lane]()
    log, levels, times, key = list[Entry](), [], [], ""
    spends = list[tuple[float, Spend]]()
    for round in rounds:
        time, key = round.time, round.snapshot.cluster.key
        times.append(time)
        log += entries(round)
        if isinstance(round.snapshot.gcs, GcsState):
            levels.append((time, *_amounts(round.snapshot.gcs)))
        if round.plan is None:
            continue
        ledger = round.plan.ledger
        spends.append((time, Spend.of(ledger, round.snapshot.cluster.policy.spend_cap)))
        for id, seen in machines_in(round.ledger.records | ledger.records, round.snapshot).items():
            lane = machines.setdefault(id, Lane(seen.record.name))
            stage = seen.record.stage if id in ledger.records else None
            lane.set(time, stage, "idle" if seen.idle_for is not None else seen.holders)
            lane.last, lane.holders = seen, seen.holders or lane.holders
            if seen.node:
                lane.activity = seen.use if seen.idle_for is None else seen.activity
        for c in round.plan.conditions:
            conditions.setdefault(c.type, Lane(c.type)).set(time, c.status, c.reason)
    start = min(times, default=0)
    length = max(1.0, max(times, default=0) - start) * 1.03

    def at(time: float | None) -> str:
        return "100" if time is None else f"{100 * (time - start) / length:.3f}"

    def steps(times: list[float], values: list[float], most: float) -> str:
        spans = pairwise([*times, None])
        corners = ((t, value) for span, value in zip(spans, values, strict=True) for t in span)
        return " ".join(f"{at(time)},{100 - 96 * value / most:.2f}" for time, value in corners)

    charts = []
    for name in CHARTED:
        series = {
            "capacity": [float(capacity[name]) for _, capacity, _ in levels],
            "demand": [float(demand[name]) for _, _, demand in levels],
        }
        if most := max([0, *series["capacity"], *series["demand"]]):
            lines = {
                which: steps([t for t, *_ in levels], values, most)
                for which, values in series.items()
            }
            charts.append({"name": name, "most": f"{most:g}", **lines})
    money = {}
    if any(spend.priced for _, spend in spends):
        top = max(max(spend.hourly, spend.cap or 0) for _, spend in spends) or 1
        caps = [(time, spend.cap) for time, spend in spends if spend.cap is not None]
        money = {
            "most": f"{top:g}",
            "spend": steps([t for t, _ in spends], [spend.hourly for _, spend in spends], top),
            "cap": steps([t for t, _ in caps], [cap for _, cap in caps], top),
            "gaps": "Workers with no price are left out." * any(s.unpriced for _, s in spends),
        }
    # Those of one round and kind would cover each other, so they share a mark.
    marks = defaultdict[str, dict[tuple[float, str], Mark]](dict)
    shown = [entry for entry in log if entry.kind != "machine"]
    for number, entry in enumerate(shown):
        for name in entry.machines if entry.kind in ("event", "action") else ():
            marks[name].setdefault((entry.time, entry.kind), Mark(number)).words.append(entry.what)

    return render(
        __package__,
        key=key,
        start=format_time(start),
        length=wording.span(length / 1.03),
        rounds=len(times),
        ticks=[start + length * n / TICKS for n in range(TICKS)],
        charts=charts,
        money=money,
        conditions=conditions.values(),
        machines=machines.values(),
        marks=marks,
        entries=shown,
        at=at,
        clock=lambda time: format_time(time)[5 if length > 43_200 else 11 : 19].replace("T", " "),
    )
