"""`rayflex explain`."""

import shlex
import time
from functools import partial
from typing import Annotated

import typer
from msgspec.structs import replace

from rayflex.cli.explain.dump import Dump
from rayflex.cli.explain.snapshots import snapshots
from rayflex.cli.output.report import Reported, print_obstacles, print_report, report_data
from rayflex.cli.output.terminal import AsJson, complain, print_json, say
from rayflex.garbage import collecting_no_garbage
from rayflex.inputs.saved_cluster import Saved
from rayflex.inputs.validate import moment
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Ledger
from rayflex.model.status import ConditionType, Severity, Status
from rayflex.platforms.kuberay.dump.clusters import KINDS
from rayflex.rules.decide import decide

EXAMPLE = f"kubectl get {KINDS} -o yaml | rayflex explain -"


def _report(saved: Saved) -> Reported:
    cluster, plan = saved.snapshot.cluster, decide(saved.snapshot, Ledger())
    conditions = plan.conditions
    if doubt := saved.doubt:
        # Until a cluster with a ready head has once been ready, that too rests on its workers.
        head = next(c for c in conditions if c.type is ConditionType.HEAD_READY)
        unsure = {ConditionType.WORKERS_READY}
        if head.status is Status.TRUE and not cluster.resource.was_ready:
            unsure.add(ConditionType.CLUSTER_READY)
        message = doubt.finding(cluster.name, Severity.WARNING).message
        doubted = partial(replace, status=Status.UNKNOWN, reason=doubt.cause, message=message)
        conditions = tuple(doubted(c) if c.type in unsure else c for c in conditions)
    plan = replace(plan, actions=(), conditions=conditions)
    key = ", ".join(filter(None, [saved.source.removesuffix(f", {cluster.key}"), cluster.key]))
    return Reported(replace(cluster, key=key), plan, is_live=False)


def _say_it_can_be_managed(path: str) -> None:
    say()
    say("  Rayflex can manage it, as far as its launcher file shows. For the steps:")
    say("      ", (shlex.join(["rayflex", "handover", "FILE" if path == "-" else path]), "cyan"))


@collecting_no_garbage()
def explain(
    files: Annotated[
        list[str],
        typer.Argument(
            help="kubectl or gcloud output, manifests, launcher files, logs named POD.log, or - "
            "for standard input."
        ),
    ],
    now: Annotated[
        str,
        typer.Option(metavar="TIME", help="When they were saved, such as 2026-03-01T10:30:00Z."),
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Say what is wrong with a saved cluster, job or service.

    It also checks a manifest or a launcher file before you use it, and says what would keep
    Rayflex from managing the cluster. It needs no cloud and no installation.

    \b
    Example: rayflex collect -n ml -o - | rayflex explain -
    """
    given, dump, is_whole = moment(now, "--now") if now else None, Dump(), True
    for path in files:
        try:
            dump.add_file(path)
        except BadInput as error:
            complain(str(error))
            is_whole = False
    at = given or dump.saved_at or time.time()
    try:
        found = list(snapshots(dump, at))
    except BadInput as error:
        complain(str(error))
        found, is_whole = [], False
    for failure in sorted(set(dump.failures).difference(*(saved.failures for saved in found))):
        if not (found and failure.is_answer):
            complain(failure.quote)
            is_whole = False

    if dump.logs and not found and is_whole:
        complain(f"A log needs its cluster's objects beside it: kubectl get {KINDS} -o yaml")
        is_whole = False

    reports = [_report(saved) for saved in found]
    if as_json:
        pairs = zip(reports, found, strict=True)
        print_json({"clusters": [report_data(r) | {"source": s.source or None} for r, s in pairs]})
    elif reports:
        for number, (report, saved) in enumerate(zip(reports, found, strict=True)):
            if number:
                say()
            print_report(report, at)
            print_obstacles(report)
            if saved.launcher and not report.obstacles:
                _say_it_can_be_managed(saved.launcher)
    elif is_whole:
        say("These files hold no Ray cluster. To look at a namespace:")
        say((f"  {EXAMPLE}", "bold"))
    raise typer.Exit(int(any(report.alarms for report in reports)) if is_whole else 2)
