"""`rayflex explain`."""

import time
from typing import Annotated

import typer
from msgspec.structs import replace

from rayflex.cli.report import Reported, print_reports
from rayflex.cli.terminal import AsJson, complain, say
from rayflex.decoding.files import yaml_documents
from rayflex.decoding.saved.dump import Dump
from rayflex.decoding.saved.snapshots import snapshots
from rayflex.decoding.shapes import moment
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Ledger
from rayflex.rules.decide import decide


def explain(
    files: Annotated[
        list[str],
        typer.Argument(
            help="kubectl or gcloud output, manifests, launcher files, or - for standard input."
        ),
    ],
    now: Annotated[
        str, typer.Option(help="When they were saved, such as 2026-03-01T10:30:00Z.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Say why a cluster is not ready, from saved output. It needs no cloud and no installation.

    \b
    Example: kubectl get rayclusters,pods,services,events,nodes -o yaml | rayflex explain -
    """
    at, dump, is_whole = moment(now, "--now") if now else time.time(), Dump(), True
    for path in files:
        try:
            for document in yaml_documents(path):
                dump.add(document, path)
        except BadInput as error:
            complain(str(error))
            is_whole = False

    reports = []
    for saved in snapshots(dump, at):
        cluster, plan = saved.snapshot.cluster, decide(saved.snapshot, Ledger())
        plan = replace(plan, actions=(), findings=plan.findings + saved.gaps)
        reports.append(Reported(cluster, plan, is_live=False))
    print_reports(reports, at, as_json=as_json)
    if not reports and not as_json and is_whole:
        say("These files hold no Ray cluster. To look at a namespace:")
        say(
            (
                "  kubectl get rayclusters,pods,services,events,nodes -o yaml | rayflex explain -",
                "bold",
            )
        )
    raise typer.Exit(int(any(report.alarms for report in reports)) if is_whole else 2)
