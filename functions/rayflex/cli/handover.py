"""`rayflex handover`."""

import math
import shlex
from typing import Annotated

import typer

from rayflex.cli.clusters import services_for, site_of
from rayflex.cli.options import Contexts, Name, Namespaces
from rayflex.cli.output.report import as_data, print_findings
from rayflex.cli.output.terminal import AsJson, print_json, rows, say
from rayflex.controller.pause import pause_of
from rayflex.controller.sweep import SILENT, since_last_sweep
from rayflex.rules.handover import obstacles_in, way_back, way_in


def handover(
    cluster: Name,
    back: Annotated[bool, typer.Option("--back", help="To Ray's own autoscaler.")] = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    as_json: AsJson = False,
) -> None:
    """Print the exact steps that make Rayflex a cluster's autoscaler. It changes nothing.

    Where Rayflex could not take over, it prints the reasons instead, and exits 1.

    Example: rayflex handover ml/train
    """
    services = services_for(cluster, contexts, namespaces)
    site = site_of(services, cluster)
    parts, key = site.handover(back=back), site.cluster.key
    obstacles, steps = list(parts.obstacles), way_back(site.cluster, parts)
    if not back:
        ledger, pause = services.store.ledger(key), pause_of(services.store, site.cluster)
        inventory = site.inventory(ledger, (), services.clock())
        is_running = not SILENT <= since_last_sweep(services) < math.inf
        found = obstacles_in(site.cluster, parts, ledger, inventory, pause, is_running=is_running)
        obstacles, steps = list(found), way_in(site.cluster, parts)
    steps = [] if obstacles else steps
    if as_json:
        print_json({"steps": steps, "obstacles": [as_data(each) for each in obstacles]})
    elif obstacles:
        say((f"{site.cluster.name} cannot be handed over yet.", "bold red"))
        print_findings(obstacles, now=0)
    elif not steps:
        say(f"Its settings already have {'Ray' if back else 'Rayflex'} scale it.")
        say("To see whether it does: ", (shlex.join(["rayflex", "status", key]), "cyan"))
    for number, step in enumerate(() if as_json else steps, 1):
        rows((f"{number}.", step.what), indent=0)
        if step.command:
            say("      ", (step.command, "cyan"))
    raise typer.Exit(int(bool(obstacles)))
