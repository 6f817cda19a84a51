"""A report's figures in words and tables, which the terminal and the page share."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from rayflex.controller.usage import Recorded
from rayflex.model.accounting.usage import HOUR, Amounts, Hour, Preemption
from rayflex.rules import wording
from rayflex.rules.usage.totals import Totals, summed

MOST_ROWS = 10
METHOD = (
    "Removing counts workers that were past idle_timeout, join_timeout or dead_node_timeout, "
    "beyond the minimums and spares. Spot prices each other on-demand worker at its group's spot "
    "price, where that is known, as if spot never ran short."
)


class Row(NamedTuple):
    cells: tuple[str, ...]
    size: float = 0  # of its bar on the page


class Table(NamedTuple):
    head: tuple[str, ...]
    rows: list[Row]
    words: int = 1  # this many columns hold words, and the rest numbers

    @property
    def shown(self) -> list[Row]:
        return self.rows[:MOST_ROWS]

    @property
    def rest(self) -> str:
        more = len(self.rows) - MOST_ROWS
        return f"and {more} more, which --json and --csv list" if more > 0 else ""


def number(value: float) -> str:
    """A small one keeps two digits, so that it does not read as nothing."""
    return f"{value:.4f}" if 0.00005 <= abs(value) < 0.1 else f"{value:,.2f}"


def duration(seconds: float) -> str:
    if seconds >= 2 * HOUR:
        return f"{seconds / HOUR:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 300 else f"{seconds:.0f} s"


def when(time: float) -> str:
    return wording.moment(time).removesuffix(" UTC")


def _cost(amounts: Amounts) -> str:
    return "unknown" if amounts.unpriced_hours and not amounts.cost else number(amounts.cost)


def _saved(amounts: Amounts) -> str:
    is_unknown = amounts.uncompared_hours and not amounts.spot_saved
    return "unknown" if is_unknown else number(amounts.spot_saved)


def _recoveries(preemptions: list[Preemption]) -> list[float]:
    times = (each.recovery_seconds for each in preemptions if each.held_work)
    return [time for time in times if time is not None]


def _recovery(preemption: Preemption) -> str:
    if not preemption.held_work:
        return "held no work"
    seconds = preemption.recovery_seconds
    return "not seen" if seconds is None else duration(seconds)


@dataclass(frozen=True)
class Report:
    since: float
    until: float
    clusters: dict[str, Recorded]  # by key

    @cached_property
    def hours(self) -> list[Hour]:
        return [hour for each in self.clusters.values() for hour in each.hours]

    @cached_property
    def all(self) -> Totals:
        return summed(self.hours, (gap for each in self.clusters.values() for gap in each.gaps))

    @cached_property
    def each(self) -> dict[str, Totals]:
        return {key: summed(*recorded) for key, recorded in self.clusters.items()}

    @property
    def title(self) -> str:
        keys = list(self.clusters)
        return keys[0] if len(keys) == 1 else wording.counted(len(keys), "cluster")

    @property
    def period(self) -> str:
        span = f"From {when(self.since)} to {when(self.until)} UTC"
        gaps = wording.counted(len(self.all.gaps), "gap") if self.all.gaps else "no gaps"
        return f"{span}. The record covers {duration(self.all.recorded_seconds)}, with {gaps}."

    def headlines(self) -> Iterator[tuple[str, str, str]]:
        """A name, a figure, and what it rests on."""
        sums, total = self.all, self.all.total
        note = f"for {number(total.hours - total.unpriced_hours)} machine hours"
        if total.unpriced_hours:
            note += f"; another {number(total.unpriced_hours)} have no price"
        yield "Cost", _cost(total), note
        spot = sums.by_market.get("spot", Amounts())
        note = f"against on-demand, in {number(spot.hours - total.uncompared_hours)} machine hours"
        if total.uncompared_hours:
            note += f"; another {number(total.uncompared_hours)} lack a price to compare"
        yield "Spot saved", _saved(total), note
        idle = _cost(sums.by_job.get("(idle)", Amounts()))
        yield "Idle cost", idle, f"for {number(total.idle_hours)} machine hours"
        share = sums.waiting_seconds / (sums.recorded_seconds or 1)
        yield "Work waited", duration(sums.waiting_seconds), f"{share:.1%} of the recorded time"
        times = _recoveries(sums.preemptions)
        note = f"the median recovery took {duration(median(times))}" if times else ""
        yield "Preemptions", str(len(sums.preemptions)), note

    @property
    def estimate(self) -> str:
        total = self.all.total
        if not self.all.observed:
            return ""
        if _cost(total) == "unknown":
            return "What manage would have saved cannot be estimated without prices."
        return (
            f"Estimate: in the time spent in observe, manage would have saved about "
            f"{number(total.estimated_by_removing)} by removing workers, and at most "
            f"{number(total.estimated_by_spot)} more by using spot. {METHOD}"
        )

    def _spending(self, title: str, parts: Mapping[str, Amounts]) -> Table:
        def row(name: str, each: Amounts) -> Row:
            hours = map(number, (each.hours, each.idle_hours, each.unpriced_hours))
            size = each.cost if self.all.total.cost else each.hours
            return Row((name, _cost(each), _saved(each), *hours), size)

        rows = sorted((row(*part) for part in parts.items()), key=lambda row: -row.size)
        return Table((title, "cost", "spot saved", "hours", "idle h", "unpriced h"), rows)

    def tables(self) -> list[Table]:
        sums, zones = self.all, defaultdict[str, list[Preemption]](list)
        for each in sums.preemptions:
            zones[each.zone or "(not known)"].append(each)

        def zone_row(zone: str, lost: list[Preemption]) -> Row:
            times = _recoveries(lost)
            taken = [duration(pick(times)) if times else "-" for pick in (median, max)]
            return Row((zone, str(len(lost)), *taken), len(lost))

        clusters = {key: each.total for key, each in self.each.items()}
        waits = [Row((why, duration(n)), n) for why, n in sums.waiting_by_reason.items()]
        losses = [
            Row((when(each.time), each.machine, each.zone, _recovery(each)))
            for each in reversed(sums.preemptions)
        ]
        gaps = [
            Row((when(gap.start), key.rpartition("/")[2], gap.why, duration(gap.end - gap.start)))
            for key, each in self.each.items()
            for gap in each.gaps
        ]
        tables = [
            self._spending("By cluster", clusters if len(clusters) > 1 else {}),
            self._spending("By group", sums.by_group),
            self._spending("By market", sums.by_market),
            self._spending("By job", sums.by_job),
            Table(("Why work waited", "for"), waits),
            Table(
                ("Preemptions by zone", "count", "median recovery", "longest"),
                sorted((zone_row(*each) for each in zones.items()), key=lambda row: -row.size),
            ),
            Table(("Latest preemptions", "machine", "zone", "recovery"), losses, 3),
            Table(("Gaps in the record", "cluster", "why", "for"), sorted(gaps, reverse=True), 3),
        ]
        return [table for table in tables if table.rows]
