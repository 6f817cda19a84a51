"""`rayflex drain` and `rayflex protect`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from rayflex.cli.clusters import announce, services_for, site_of
from rayflex.cli.functions import are_running
from rayflex.cli.options import Contexts, Name, Namespaces
from rayflex.cli.output.terminal import complain, say
from rayflex.controller.reconcile import look_at
from rayflex.controller.requests import tell
from rayflex.inputs.validate import not_among
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.machines import Machine, Role
from rayflex.model.plan import Plan
from rayflex.model.signals import DRAIN, PROTECT, UNPROTECT
from rayflex.model.status import Unknown
from rayflex.ports import Services
from rayflex.rules.ray_versions import DRAIN_FROM, is_before

Worker = Annotated[str, typer.Argument(help="A VM's or a pod's name, as `rayflex status` has it.")]


@dataclass(frozen=True)
class Chosen:
    services: Services
    cluster: Cluster
    plan: Plan
    machine: Machine

    @property
    def whole(self) -> str:
        return self.machine.name + ", with the other hosts of its replica" * bool(
            self.machine.replica
        )

    def ask(self, wish: str, done: str) -> None:
        """Nothing is stored that no function would read: it might act on it much later."""
        services, key = self.services, self.cluster.key
        if not are_running(services) or not services.store.ledger(key).conditions:
            raise Unavailable(
                f"No function is reconciling {key}, so nothing was asked. Run: rayflex doctor"
            )
        if announce(services, f"{wish} {self.whole}."):
            tell(services, key, f"{wish} {self.machine.name}", wish, self.machine)
            say(done)


def _chosen(cluster: str, name: str, contexts: Contexts, namespaces: Namespaces) -> Chosen:
    services = services_for(cluster, contexts, namespaces)
    snapshot, plan = look_at(services, site_of(services, cluster))
    if isinstance(inventory := snapshot.inventory, Unknown):
        raise Unavailable(f"The machines of {cluster} are not known: {inventory.reason}")
    workers = {m.name: m for m in inventory.machines if m.role is Role.WORKER}
    if any(m.name == name and m.role is Role.HEAD for m in inventory.machines):
        raise BadInput(f"{name} is the head of {cluster}, and this is only for a worker.")
    if name not in workers:
        raise BadInput(f"{cluster}: {not_among(name, workers, 'worker named')}")
    return Chosen(services, snapshot.cluster, plan, workers[name])


def drain(
    cluster: Name, worker: Worker, contexts: Contexts = None, namespaces: Namespaces = None
) -> None:
    """Keep new work off a worker, which goes once its work has ended. Ray cannot undo this.

    \b
    Example: rayflex drain train ray-train-worker-5e0c91b2-compute
    """
    chosen = _chosen(cluster, worker, contexts, namespaces)
    if not chosen.plan.mode.includes(Mode.ASSIST):
        why = "is paused" if chosen.cluster.mode.includes(Mode.ASSIST) else "is in observe"
        raise Unavailable(
            f"{cluster} {why}, so Rayflex drains nothing. See: rayflex status {cluster}"
        )
    if is_before(chosen.plan.ledger, DRAIN_FROM):
        raise Unavailable("Before Ray 2.8 a drain ends a node's actors, so Rayflex asks for none.")
    is_kept = chosen.machine.id in chosen.plan.ledger.protected
    end = (
        "Rayflex then removes it."
        if chosen.plan.mode is Mode.MANAGE
        else "Rayflex does not remove it."
    )
    end = "It is protected, and so stays." if is_kept else end
    chosen.ask(
        DRAIN,
        f"From the next reconcile it takes no new work, and its node ends once it is empty. {end}",
    )


def protect(
    cluster: Name,
    worker: Worker,
    undo: Annotated[bool, typer.Option("--undo", help="Let it be removed again.")] = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
) -> None:
    """Keep Rayflex from removing a worker, or moving its work.

    \b
    Example: rayflex protect train ray-train-worker-5e0c91b2-compute
    """
    chosen = _chosen(cluster, worker, contexts, namespaces)
    if undo:
        chosen.ask(UNPROTECT, "From the next reconcile, it is like any other worker.")
        return
    chosen.ask(PROTECT, "It is protected from the next reconcile. One under way may still finish.")
    if chosen.plan.mode is not Mode.MANAGE and chosen.cluster.scales_itself:
        complain("Ray's own autoscaler scales this cluster, and may still remove that worker.")
        raise typer.Exit(1)
