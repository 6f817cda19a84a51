"""`rayflex status`."""

import os
import time
from contextlib import suppress
from typing import Annotated

import typer
from msgspec.structs import replace

from rayflex.cli.clusters import NONE_KNOWN, matching, owners_named, services_for, the_one
from rayflex.cli.enroll.mounts import changed_files
from rayflex.cli.options import Contexts, Namespaces
from rayflex.cli.output.overview import print_details, print_fleet
from rayflex.cli.output.report import Reported, print_report, report_data
from rayflex.cli.output.terminal import AsJson, complain, console, print_json, say
from rayflex.controller.reconcile import look_at
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.status import AT_REST, Status
from rayflex.model.times import format_time
from rayflex.ports import Services
from rayflex.settings import listed, read_settings

EVERY = 5.0


def status(
    cluster: Annotated[
        str,
        typer.Argument(
            help="A cluster, a RayJob or a RayService, as NAME or NAMESPACE/NAME. Default: all."
        ),
    ] = "",
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    watch: Annotated[
        bool, typer.Option("--watch", "-w", help="Again and again, until Ctrl-C.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say how clusters are now, and what Rayflex would do. It writes nothing.

    It shows enrolled VM clusters. If none of them is meant, it looks for RayClusters in your
    kubeconfig's current context.

    Example: rayflex status -n ml
    """
    services = services_for(cluster, contexts, namespaces)
    asked = namespaces or listed(read_settings(os.environ).namespaces)
    where = f" in the namespace {' or '.join(asked)}." if asked else f". {NONE_KNOWN}"
    if not watch:
        raise typer.Exit(_show(services, *_look(services, cluster), where, as_json=as_json))
    with suppress(KeyboardInterrupt):
        while True:
            seen = _look(services, cluster)
            if not as_json:
                console.clear()
                say((format_time(services.clock()), "dim"))
            _show(services, *seen, where, as_json=as_json)
            time.sleep(EVERY)


def _look(services: Services, cluster: str) -> tuple[list[Reported], list[str]]:
    keys, faults = services.clusters()
    owners = (each for each in owners_named(services, cluster) if cluster or not each.has_succeeded)
    chosen = dict.fromkeys([*matching(keys, cluster), *(o.cluster or o.key for o in owners)])
    if cluster and not faults and not chosen:
        the_one(keys, cluster)

    def look(key: str) -> Reported | None:
        try:
            if (site := services.site(key)) is None:
                return None
            snapshot, plan = look_at(services, site)
            plan = replace(plan, findings=(*plan.findings, *changed_files(services, key)))
            return Reported(site.cluster, plan, snapshot=snapshot)
        except (Unavailable, BadInput) as error:
            faults.append(f"{key}: {error}")
            return None

    reports = [report for report in services.fan_out(look, chosen) if report]
    return sorted(reports, key=lambda report: report.badness, reverse=True), faults


def _show(
    services: Services, reports: list[Reported], faults: list[str], where: str, *, as_json: bool
) -> int:
    if as_json:
        print_json({"clusters": [report_data(report) for report in reports]})
    elif len(reports) == 1:
        print_report(reports[0], services.clock())
        print_details(reports[0], services.clock())
    elif reports:
        print_fleet(reports)
    elif not faults:
        say(f"No cluster was found{where}")
    for fault in faults:
        complain(fault)
    unready = (r.readiness for r in reports if r.readiness.status is not Status.TRUE)
    waiting = any(condition.reason not in AT_REST for condition in unready)
    return int(bool(faults) or waiting or any(report.alarms for report in reports))
