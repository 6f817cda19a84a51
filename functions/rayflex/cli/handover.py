"""`rayflex handover`."""

import shlex
from typing import Annotated

import typer

from rayflex.cli.clusters import services_for, site_of
from rayflex.cli.explain.launchers import read_launcher
from rayflex.cli.functions import have_stopped
from rayflex.cli.options import Contexts, NameOrFile, Namespaces, is_launcher_file
from rayflex.cli.output.report import as_data, print_findings, print_steps
from rayflex.cli.output.terminal import AsJson, print_json, say
from rayflex.controller.pause import pause_of
from rayflex.inputs.files import only, yaml_documents
from rayflex.model.cluster import Cluster
from rayflex.model.control import Step
from rayflex.model.errors import BadInput
from rayflex.model.status import Finding
from rayflex.platforms.compute import handover as on_vms
from rayflex.ports import Services
from rayflex.rules.handover import obstacles_in, way_back, way_in

Way = tuple[Cluster, list[Finding], list[Step]]


def _of_file(path: str, *, back: bool) -> Way:
    if back:
        raise BadInput("The way back depends on the enrolment. Give the cluster's name.")
    launcher = read_launcher(only(yaml_documents(path), path), path)
    cluster = launcher.enrolled.cluster
    parts = on_vms.parts(cluster, launcher.enrolled, back=False)
    steps = [*on_vms.first_steps(launcher.file, path), *way_in(cluster, parts)]
    return cluster, list(parts.obstacles), steps


def _of_cluster(services: Services, name: str, *, back: bool) -> Way:
    site = site_of(services, name)
    cluster, parts = site.cluster, site.handover(back=back)
    if back:
        return cluster, list(parts.obstacles), way_back(cluster, parts)
    ledger, pause = services.store.ledger(cluster.key), pause_of(services.store, cluster)
    inventory = site.inventory(ledger, (), services.clock())
    is_running = not have_stopped(services)
    found = obstacles_in(cluster, parts, ledger, inventory, pause, is_running=is_running)
    return cluster, list(found), way_in(cluster, parts)


def handover(
    cluster: NameOrFile,
    back: Annotated[bool, typer.Option("--back", help="To Ray's own autoscaler.")] = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    as_json: AsJson = False,
) -> None:
    """Print the exact steps that make Rayflex a cluster's autoscaler. It changes nothing.

    Where Rayflex could not take over, it prints the reasons instead, and exits 1.

    `rayflex set CLUSTER mode=manage` takes the steps for you.

    Example: rayflex handover ml/train
    """
    if is_launcher_file(cluster):
        found, obstacles, steps = _of_file(cluster, back=back)
    else:
        services = services_for(cluster, contexts, namespaces)
        found, obstacles, steps = _of_cluster(services, cluster, back=back)
    steps = [] if obstacles else steps
    if as_json:
        print_json({"steps": steps, "obstacles": [as_data(each) for each in obstacles]})
    elif obstacles:
        say((f"{found.name} cannot be handed over yet.", "bold red"))
        print_findings(obstacles, now=0)
    elif steps:
        print_steps(steps)
        if not back:
            name = cluster if is_launcher_file(cluster) else found.key
            say("Once the rights are granted, this one command takes the other steps:")
            say("      ", (shlex.join(["rayflex", "set", name, "mode=manage"]), "cyan"))
    else:
        say(f"Its settings already have {'Ray' if back else 'Rayflex'} scale it.")
        say("To see whether it does: ", (shlex.join(["rayflex", "status", found.key]), "cyan"))
    raise typer.Exit(int(bool(obstacles)))
