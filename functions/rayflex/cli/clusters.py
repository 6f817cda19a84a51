"""Finding the clusters that a command is about."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rayflex.cli.options import YAML
from rayflex.cli.output.terminal import errors, say
from rayflex.clients.google import Google
from rayflex.controller.requests import tell
from rayflex.controller.timers import ask_for_round
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput, Unavailable
from rayflex.ports import Owning, Services, Site
from rayflex.settings import CURRENT, read_settings
from rayflex.wiring import wire

NONE_KNOWN = (
    "A VM cluster must first be enrolled, with `rayflex enroll LAUNCHER_FILE`. "
    "A RayCluster needs a kubeconfig, or a deployed installation."
)


def kubernetes_settings(contexts: list[str] | None, namespaces: list[str] | None) -> dict[str, str]:
    """The flags, as the variables that they stand for."""
    if namespaces and not contexts and not os.environ.get("RAYFLEX_CONTEXTS"):
        contexts = [CURRENT]
    chosen = {"RAYFLEX_CONTEXTS": contexts, "RAYFLEX_NAMESPACES": namespaces}
    return {name: ",".join(values) for name, values in chosen.items() if values}


def matching(keys: list[str], name: str) -> list[str]:
    """By a key, or any end of one: NAME, or NAMESPACE/NAME. No name matches all."""
    return [key for key in keys if not name or f"/{key}".endswith(f"/{name}")]


def the_one(keys: list[str], name: str, if_none: str = NONE_KNOWN) -> str:
    if not name or not (found := matching(keys, name)):
        known = ", ".join(key.rpartition("/")[2] for key in keys)
        fix = f"There are: {known}." if known else if_none
        if name.endswith(YAML):
            fix = f"Give the cluster's name, not its file. {fix}"
        raise BadInput(f"There is no cluster named {name!r}. {fix}")
    return _only(found)


def _only(found: list[str]) -> str:
    if len(found) > 1:
        raise BadInput(f"Give the key of one cluster: {', '.join(found)}.")
    return found[0]


def _has_kubeconfig() -> bool:
    paths = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep))


def services_for(name: str, contexts: list[str] | None, namespaces: list[str] | None) -> Services:
    """A local installation with no such VM cluster looks in the kubeconfig's current context."""
    environment = dict(os.environ) | kubernetes_settings(contexts, namespaces)
    is_local = not read_settings(environment).project
    if is_local and _has_kubeconfig() and not matching(wire(environment).store.enrolled(), name):
        environment.setdefault("RAYFLEX_CONTEXTS", CURRENT)
    return wire(environment)


def owners_named(services: Services, name: str) -> Iterator[Owning]:
    """Jobs and services, whose keys may be given without the kind."""
    for platform in services.platforms:
        try:
            owners = platform.owners()
        except Unavailable as error:
            say((f"Jobs and services could not be listed: {error}", "dim"), to=errors)
            continue
        for owner in owners:
            place, _, own = owner.key.rsplit("/", 2)
            if matching([owner.key, f"{place}/{own}"], name):
                yield owner


def key_of(services: Services, name: str, *, or_its_owners: bool = False) -> str:
    """A whole key needs no cluster to answer, which in an emergency it may not."""
    if name.startswith(("compute/", "kuberay/")) and name.count("/") >= 3:
        return name
    keys, faults = services.clusters()
    if not matching(keys, name):
        if faults:
            raise Unavailable(f"{faults[0]}. A cluster's whole key needs no search.")
        owners = owners_named(services, name) if or_its_owners else ()
        if owned := [owner.cluster for owner in owners if owner.cluster]:
            return _only(owned)
    return the_one(keys, name)


def site_of(services: Services, name: str) -> Site:
    if (site := services.site(key := key_of(services, name, or_its_owners=True))) is None:
        raise BadInput(f"There is no cluster {key}.")
    return site


def enrolled_as(services: Services, key: str) -> Enrolment | None:
    """None for a RayCluster, and for a damaged enrolment, which `status` reports."""
    with suppress(BadInput):
        return services.store.enrolment(key) if key.startswith("compute/") else None
    return None


def announce(services: Services, what: str) -> bool:
    """Says what a command is about to change, and where. False in a dry run."""
    will = "Would" if services.dry_run else "Will"
    say((f"Installation: {read_settings(os.environ).place}. {will} {what}", "dim"), to=errors)
    return not services.dry_run


def own_google() -> Google:
    return Google(read_settings(os.environ).stand_in)


def is_served(services: Services, key: str) -> bool:
    """By the store alone. The functions may know a context by another name than we do."""
    return bool(services.store.ledger(key).conditions or services.store.enrolment(key))


def put_in_history(services: Services, key: str, what: str) -> None:
    """For a change that is made already, and stands even if this fails."""
    try:
        tell(services, key, what)
    except Unavailable as error:
        say(f"This will not be in its history. {error}", to=errors)


def ask_soon(services: Services, key: str) -> None:
    with suppress(Unavailable):  # the sweep or a probe would come to it anyway
        ask_for_round(services, key)
