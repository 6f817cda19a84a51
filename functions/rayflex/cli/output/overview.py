"""Many clusters in one table, and one cluster's groups, machines and waiting work."""

from collections import Counter
from collections.abc import Sequence

from rayflex.cli.output.machines import stage_of
from rayflex.cli.output.report import (
    SEVERITY_STYLES,
    STATUS_STYLES,
    Reported,
    mode_shown,
    short_key,
)
from rayflex.cli.output.terminal import Part, rows, say
from rayflex.model.cluster import pool_key
from rayflex.model.ledger import Stage
from rayflex.model.machines import Role
from rayflex.rules import wording

MOST_MACHINES = 20


def _table(head: Sequence[str], lines: Sequence[tuple[Part, ...]], indent: int = 2) -> None:
    if lines:
        say()
        rows(tuple((word, "dim") for word in head), *lines, indent=indent)


def print_fleet(reports: Sequence[Reported]) -> None:
    lines: list[tuple[Part, ...]] = []
    for report in reports:
        cluster, plan, ready = report.cluster, report.plan, report.readiness
        stages = [r.stage for r in plan.ledger.records.values() if r.role is Role.WORKER]
        shown = mode_shown(plan)
        mode = (shown, "" if shown == plan.mode else "bold yellow")
        causes = list(dict.fromkeys(finding.cause for finding in report.alarms))
        style = SEVERITY_STYLES[report.alarms[0].severity] if causes else ""
        name = "/".join(short_key(cluster).split("/")[-2:])
        kind = cluster.owner.partition(" ")[0] or ("RayCluster" if cluster.operator else "VMs")
        status = (ready.status, STATUS_STYLES[ready.status])
        wanted = sum(max(group.min, group.wanted) for group in cluster.groups if group.listed)
        wanted = 0 if cluster.wants_none or cluster.resource.is_owner else wanted
        workers = f"{stages.count(Stage.READY)}/{max(wanted, len(stages))}"
        why = ", ".join(causes) or ("" if ready.reason == "Ready" else ready.reason)
        lines.append((name, kind, mode, status, workers, report.spend.brief, (why, style)))
    _table(("CLUSTER", "KIND", "MODE", "READY", "WORKERS", "HOURLY", "WHY"), lines, indent=0)
    say()
    say(("For more: rayflex status CLUSTER", "dim"))


def _print_machines(report: Reported, now: float) -> None:
    """In two tables, since one row would not fit a terminal."""
    machines = report.machines
    machines.sort(key=lambda m: (m.record.stage is Stage.READY, m.record.role, m.record.name))
    terms, work = list[tuple[Part, ...]](), list[tuple[Part, ...]]()
    for machine in machines[:MOST_MACHINES]:
        r, bought = machine.record, machine.work.bought
        price = "unknown" if r.cost is None else f"{round(r.cost, 4):g}"
        place = " ".join(filter(None, [r.zone, machine.market]))
        terms.append((r.name, machine.stage, wording.span(now - r.started), price, place))
        idle = f"{machine.use}, " if machine.use and machine.idle_for is not None else ""
        if told := "; ".join(
            filter(None, [idle + machine.activity, machine.end, bought and f"bought: {bought}"])
        ):
            work.append((r.name, told))
    _table(("MACHINE", "STAGE", "AGE", "HOURLY", "ZONE AND MARKET"), terms)
    _table(("MACHINE", "USE"), work)
    if len(machines) > MOST_MACHINES:
        say((f"  and {len(machines) - MOST_MACHINES} more; --json has them all", "dim"))
    if machines:
        say()
        say(f"  The workers' spend is {report.spend}.")


def print_details(report: Reported, now: float) -> None:
    plan, records = report.plan, list(report.plan.ledger.records.values())
    workers, groups = [r for r in records if r.role is Role.WORKER], []
    for group in report.cluster.groups:
        stages = Counter(stage_of(r) for r in workers if r.group == group.name)
        counts = ", ".join(f"{count} {stage}" for stage, count in stages.items()) or "none"
        limits = f"{group.min} to {group.max}" if group.max < 2**30 else f"{group.min} or more"
        groups.append((group.name, limits, counts, wording.amounts(group.resources)))
    if not report.cluster.resource.is_owner:
        _table(("GROUP", "LIMITS", "MACHINES", "EACH HAS"), groups)

    _print_machines(report, now)

    waiting = [
        (str(w.count), f"{wording.work(w.work)}{report.whose(w)}: {w.why}") for w in plan.waiting
    ]
    _table(("WAITING", ""), waiting)
    launches = [
        (pool_key(i.group, i.pool), str(len(i.names)), wording.span(now - i.created))
        for i in report.launches
    ]
    _table(("LAUNCHING", "MACHINES", "FOR"), launches)
