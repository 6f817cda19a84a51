"""Many clusters in one table, and one cluster's groups, machines and waiting work."""

from collections import Counter
from collections.abc import Sequence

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
        workers = f"{stages.count(Stage.READY)}/{len(stages)}"
        why = ", ".join(causes) or ("" if ready.reason == "Ready" else ready.reason)
        lines.append((name, kind, mode, status, workers, (why, style)))
    _table(("CLUSTER", "KIND", "MODE", "READY", "WORKERS", "WHY"), lines, indent=0)
    say()
    say(("For more: rayflex status CLUSTER", "dim"))


def print_details(report: Reported, now: float) -> None:
    plan, records = report.plan, list(report.plan.ledger.records.values())
    workers, groups = [r for r in records if r.role is Role.WORKER], []
    for group in report.cluster.groups:
        stages = Counter(r.stage for r in workers if r.group == group.name)
        counts = ", ".join(f"{count} {stage}" for stage, count in stages.items()) or "none"
        limits = f"{group.min} to {group.max}" if group.max < 2**30 else f"{group.min} or more"
        groups.append((group.name, limits, counts, wording.amounts(group.resources)))
    if not report.cluster.resource.is_owner:
        _table(("GROUP", "LIMITS", "MACHINES", "EACH HAS"), groups)

    records.sort(key=lambda record: (record.stage is Stage.READY, record.role, record.name))
    shown = [(r.name, r.stage, wording.span(now - r.started), r.zone) for r in records]
    _table(("MACHINE", "STAGE", "AGE", "ZONE"), shown[:MOST_MACHINES])
    if len(shown) > MOST_MACHINES:
        say((f"  and {len(shown) - MOST_MACHINES} more; --json has them all", "dim"))

    waiting = [(str(w.count), f"{wording.work(w.work)}: {w.why}") for w in plan.waiting]
    _table(("WAITING", ""), waiting)
    launches = [
        (pool_key(i.group, i.pool), str(len(i.names)), wording.span(now - i.created))
        for i in report.launches
    ]
    _table(("LAUNCHING", "MACHINES", "FOR"), launches)
