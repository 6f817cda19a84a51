"""`rayflex pause` and `rayflex resume`."""

import getpass
from typing import Annotated

import typer

from rayflex.cli.clusters import announce, ask_soon, is_served, key_of, put_in_history, services_for
from rayflex.cli.functions import are_running
from rayflex.cli.options import Contexts, Name, Namespaces
from rayflex.cli.output.terminal import complain, say
from rayflex.controller.pause import ALL, VERSION, own_pause, set_pause
from rayflex.model.control import Pause
from rayflex.model.errors import BadInput
from rayflex.ports import Services

Every = Annotated[bool, typer.Option("--all", help="Every cluster, and any that comes later.")]


def _chosen(
    cluster: str, every: bool, contexts: list[str] | None, namespaces: list[str] | None
) -> tuple[Services, str]:
    if bool(cluster) == every or (every and (contexts or namespaces)):
        raise BadInput("Name one cluster, or give --all alone.")
    services = services_for(cluster, contexts, namespaces)
    return services, ALL if every else key_of(services, cluster)


def pause(
    cluster: Name = "",
    every: Every = False,
    why: Annotated[str, typer.Option(help="Shown in the status.")] = "no reason was given",
    contexts: Contexts = None,
    namespaces: Namespaces = None,
) -> None:
    """Stop every action from the next reconcile on. Conditions and findings go on.

    Example: rayflex pause --all --why "incident 4711"
    """
    services, key = _chosen(cluster, every, contexts, namespaces)
    if not announce(services, f"pause {key or 'every cluster'}."):
        return
    earlier = own_pause(services.store, key)
    if not (earlier and earlier.released) or is_served(services, key):
        set_pause(services.store, key, Pause(VERSION, services.clock(), why, getpass.getuser()))
    if doubt := _doubt(services, key):
        complain(f"The pause is stored, but it may stop nothing. {doubt}")
        raise typer.Exit(1)
    _record(services, key, f"paused it ({why})")
    say("Paused. A reconcile that is under way may still finish, within a minute.")


def _record(services: Services, key: str, what: str) -> None:
    """In its history. A stop of all must not wait for a list of clusters, so it is in none."""
    if key:
        put_in_history(services, key, what)


def _doubt(services: Services, key: str) -> str:
    """Why no function may ever read this pause."""
    if not are_running(services):
        return (
            "No function has lately used this store. For a deployed installation, set "
            "RAYFLEX_PROJECT and RAYFLEX_REGION, and run this again."
        )
    if key and not is_served(services, key):
        return f"Rayflex has never reconciled {key}. Check its key, or use --all."
    return ""


def resume(
    cluster: Name = "",
    every: Every = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
) -> None:
    """Undo `pause`, or serve a released RayCluster again. --all undoes only `pause --all`.

    Example: rayflex resume --all
    """
    services, key = _chosen(cluster, every, contexts, namespaces)
    if not announce(services, f"resume {key or 'every cluster that has no pause of its own'}."):
        return
    was_paused = own_pause(services.store, key)
    set_pause(services.store, key, None)
    if key and own_pause(services.store, ALL):
        say("It is still paused, with all the others. Run: rayflex resume --all")
        raise typer.Exit(1)
    if was_paused and not _doubt(services, key):
        _record(services, key, "resumed it")
    elif key:
        ask_soon(services, key)
    unchanged = "It was not paused." if key else "There was no `pause --all`."
    say("Resumed, from the next reconcile." if was_paused else unchanged)
    for other in () if key else services.clusters()[0]:
        if (own := own_pause(services.store, other)) and not own.released:
            say(f"{other} has a pause of its own. To end that: rayflex resume {other}")
