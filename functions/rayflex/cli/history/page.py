"""A journal as one page, which needs no script and no network."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import pairwise

import jinja2

from rayflex.cli.history.timeline import Entry, entries
from rayflex.cli.output.terminal import CONTROL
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
    for round in rounds:
        time, key = round.time, round.snapshot.cluster.key
        times.append(time)
        log += entries(round)
        if isinstance(round.snapshot.gcs, GcsState):
            levels.append((time, *_amounts(round.snapshot.gcs)))
        if round.plan is None:
            continue
        for id, record in (round.ledger.records | round.plan.ledger.records).items():
            stage = record.stage if id in round.plan.ledger.records else None
            machines.setdefault(id, Lane(record.name)).set(time, stage)
        for c in round.plan.conditions:
            conditions.setdefault(c.type, Lane(c.type)).set(time, c.status, c.reason)
    start = min(times, default=0)
    length = max(1.0, max(times, default=0) - start) * 1.03

    def at(time: float | None) -> str:
        return "100" if time is None else f"{100 * (time - start) / length:.3f}"

    def steps(values: list[float], most: float) -> str:
        spans = pairwise([*(time for time, *_ in levels), None])
        corners = ((t, value) for span, value in zip(spans, values, strict=True) for t in span)
        return " ".join(f"{at(time)},{100 - 96 * value / most:.2f}" for time, value in corners)

    charts = []
    for name in CHARTED:
        series = {
            "capacity": [float(capacity[name]) for _, capacity, _ in levels],
            "demand": [float(demand[name]) for _, _, demand in levels],
        }
        if most := max([0, *series["capacity"], *series["demand"]]):
            lines = {which: steps(values, most) for which, values in series.items()}
            charts.append({"name": name, "most": f"{most:g}", **lines})
    # Those of one round and kind would cover each other, so they share a mark.
    marks = defaultdict[str, dict[tuple[float, str], Mark]](dict)
    shown = [entry for entry in log if entry.kind != "machine"]
    for number, entry in enumerate(shown):
        for name in entry.machines:
            marks[name].setdefault((entry.time, entry.kind), Mark(number)).words.append(entry.what)

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    html = template.render(
        key=key,
        start=format_time(start),
        length=wording.span(length / 1.03),
        rounds=len(times),
        ticks=[start + length * n / TICKS for n in range(TICKS)],
        charts=charts,
        conditions=conditions.values(),
        machines=machines.values(),
        marks=marks,
        entries=shown,
        at=at,
        clock=lambda time: format_time(time)[5 if length > 43_200 else 11 : 19].replace("T", " "),
    )
    return "\n".join(CONTROL.sub(" ", line) for line in html.split("\n"))
