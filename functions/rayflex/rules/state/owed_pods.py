"""Pods that an operator has been asked for, and does not make."""

from collections import Counter
from collections.abc import Iterable

from rayflex.model.cluster import Cluster, Policy
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Role
from rayflex.model.status import Cause, Fault
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.units import by_group
from rayflex.rules.state.waits import State, wait

MOMENTS = 15.0  # an operator that can make a pod does so within this


def owed(cluster: Cluster, members: Iterable[Member]) -> Counter[str]:
    """By group. The operator must also replace a pod that has ended, or is ending."""
    held = by_group(m for m in members if m.machine.role is Role.WORKER and m.holds_slot)
    return Counter({g.name: g.wanted for g in cluster.groups if not cluster.wants_none}) - held


def given_up(ledger: Ledger, inventory: Inventory, policy: Policy, now: float) -> dict[str, Fault]:
    """By group, why they are no longer waited for.

    A refusal does not name its group. It is taken for that of the one that has waited longest.
    """
    faults, said = {}, next(iter(inventory.findings), None)
    first = min(ledger.owed_since.values(), default=now)
    for group, since in ledger.owed_since.items():
        if said and (since == first or now >= since + MOMENTS):
            faults[group] = Fault(said.cause, said.message)
        elif now >= wait(State.UNMADE, since, policy).due:
            faults[group] = Fault(Cause.LAUNCH_FAILED, "the operator does not make its pods")
    return faults
