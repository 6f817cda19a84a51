"""`rayflex handover`."""

import shlex
from typing import Annotated

import typer

from rayflex.cli.clusters import Contexts, Name, Namespaces, services_for, site_of
from rayflex.cli.terminal import AsJson, print_json, rows, say
from rayflex.pausing import pause_of
from rayflex.rules.handover import way_back, way_in


def handover(
    cluster: Name,
    back: Annotated[bool, typer.Option("--back", help="To Ray's own autoscaler.")] = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    as_json: AsJson = False,
) -> None:
    """Print the exact steps that make Rayflex a cluster's autoscaler. It changes nothing.

    Example: rayflex handover ml/train
    """
    services = services_for(cluster, contexts, namespaces)
    site = site_of(services, cluster)
    parts, key = site.handover(back=back), site.cluster.key
    if back:
        steps = way_back(site.cluster, parts)
    else:
        ledger, pause = services.store.ledger(key), pause_of(services.store, site.cluster)
        inventory = site.inventory(ledger, (), services.clock())
        steps = way_in(site.cluster, parts, ledger, inventory, pause)
    if as_json:
        print_json({"steps": steps})
    elif not steps:
        say(f"Its settings already have {'Ray' if back else 'Rayflex'} scale it.")
        say("To see whether it does: ", (shlex.join(["rayflex", "status", key]), "cyan"))
    for number, step in enumerate(() if as_json else steps, 1):
        rows((f"{number}.", step.what), indent=0)
        if step.command:
            say("      ", (step.command, "cyan"))
