"""A report for programs: JSON has the sums, and CSV each hour's own figures."""

import csv
import sys
from collections.abc import Iterator

import msgspec
from msgspec import structs

from rayflex.cli.output.terminal import CONTROL
from rayflex.cli.report.figures import Report
from rayflex.inputs.validate import Json
from rayflex.model.accounting.usage import Amounts
from rayflex.model.times import format_time
from rayflex.rules.usage.totals import Totals, market

COLUMNS = (
    *("record", "cluster", "time", "group", "market", "use", "job"),
    *Amounts.__struct_fields__,
    *("why", "machine", "zone", "seconds"),
)
FORMULA = ("=", "+", "-", "@")  # a spreadsheet would run a cell that starts so


def _sums(totals: Totals) -> Json:
    sums: Json = msgspec.to_builtins(totals)
    for each in (*sums["preemptions"], *sums["gaps"]):
        each.update({key: format_time(each[key]) for key in each.keys() & {"time", "start", "end"}})
    return sums


def as_json(report: Report) -> Json:
    return {
        "since": format_time(report.since),
        "until": format_time(report.until),
        **_sums(report.all),
        "clusters": {key: _sums(each) for key, each in report.each.items()},
    }


def _records(report: Report) -> Iterator[tuple[str, str, float, Json]]:
    for key, (hours, gaps) in report.clusters.items():
        for hour in hours:
            for n in hour.lines:
                names = {"group": n.group, "market": market(n), "use": n.use, "job": n.job}
                yield "machines", key, hour.start, names | structs.asdict(n.amounts)
            for why, seconds in hour.waits.items():
                yield "waiting", key, hour.start, {"why": why, "seconds": seconds}
            for p in hour.preemptions:
                names = {"group": p.group, "machine": p.machine, "zone": p.zone}
                yield "preemption", key, p.time, names | {"seconds": p.recovery_seconds}
        for gap in gaps:
            yield "gap", key, gap.start, {"why": gap.why, "seconds": gap.end - gap.start}


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return round(value, 6) if isinstance(value, float) else value
    text = CONTROL.sub(" ", value)
    return f"'{text}" if text.lstrip().startswith(FORMULA) else text


def print_csv(report: Report) -> None:
    # Text is always quoted, for spreadsheets that split at semicolons.
    writer = csv.DictWriter(sys.stdout, COLUMNS, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record, key, time, fields in _records(report):
        row = {"record": record, "cluster": key, "time": format_time(time), **fields}
        writer.writerow({column: _cell(value) for column, value in row.items()})
