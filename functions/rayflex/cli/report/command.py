"""`rayflex report`."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from rayflex.cli.clusters import the_one
from rayflex.cli.options import time_option
from rayflex.cli.output.terminal import AsJson, columns, errors, print_json, rows, say
from rayflex.cli.report.exports import as_json, print_csv
from rayflex.cli.report.figures import Report, Table
from rayflex.controller.usage import recorded
from rayflex.model.accounting.usage import HOUR
from rayflex.model.errors import BadInput
from rayflex.ports import Services
from rayflex.rules.usage.books import hour_of
from rayflex.wiring import wire

NOTHING = "No usage is recorded for that time. It is counted only while the functions run."


def read_report(services: Services, keys: Iterable[str], since: float, until: float) -> Report:
    """Usage is kept by the hour, so the span grows to whole hours."""
    since, until = hour_of(max(0, since)), min(-(-until // HOUR) * HOUR, services.clock())
    found = services.fan_out(lambda key: (key, recorded(services.store, key, since, until)), keys)
    return Report(since, until, {key: each for key, each in found if each.hours or each.gaps})


def _print_table(table: Table) -> None:
    head, *lines = columns([table.head, *(row.cells for row in table.shown)], table.words)
    say()
    say((head, "bold"))
    for line in lines:
        say(line)
    if table.rest:
        say((table.rest, "dim"))


def print_report(report: Report) -> None:
    say((report.title, "bold"))
    say((report.period, "dim"))
    say()
    rows(*((name, (figure, "bold"), note) for name, figure, note in report.headlines()), indent=0)
    if report.estimate:
        say()
        rows((report.estimate,), indent=0)
    for table in report.tables():
        _print_table(table)


def write_page(report: Report, path: Path) -> None:
    from rayflex.cli.report.page import page

    try:
        path.write_text(page(report), "utf-8")
    except OSError as error:
        raise BadInput(f"--html: {path} cannot be written: {error.strerror}") from None


def report(
    cluster: Annotated[str, typer.Argument(help="A name or key. Default: all.")] = "",
    since: Annotated[
        str, typer.Option(metavar="TIME", help="A date or time, or so long ago: 12h, 30d.")
    ] = "7d",
    until: Annotated[str, typer.Option(metavar="TIME", help="Likewise. Default: now.")] = "",
    json: AsJson = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print each hour's figures as CSV.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write one page with charts.")
    ] = None,
) -> None:
    """Say where money and time went.

    Example: rayflex report train --since 7d --html report.html
    """
    if json and csv:
        raise BadInput("--json and --csv exclude each other.")
    start, end = time_option(since, "--since", 0), time_option(until, "--until", time.time())
    if start >= min(end, time.time()):
        raise BadInput("--since must be in the past, and before --until.")
    services = wire(os.environ)
    keys = sorted({*services.store.metered(), *services.store.enrolled()})
    found = read_report(services, [the_one(keys, cluster)] if cluster else keys, start, end)
    if html and found.clusters:
        write_page(found, html)
        say((f"The page is in {html}.", "dim"), to=errors)
    if json:
        print_json(as_json(found))
    elif csv:
        print_csv(found)
    elif found.clusters:
        print_report(found)
    if not found.clusters:
        say(NOTHING, to=errors)
        raise typer.Exit(1 if html else 0)
