"""Counts that someone sets back, or could: the operator then deletes pods of its own choosing."""

from rayflex.model.actions import Tidy
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules.state.replica_resets import ARGO, OWNER_REVERTS
from rayflex.rules.view import Effects, View


def owner_in_step(view: View) -> Effects:
    """At its own upgrade, the operator overwrites a cluster with what its RayService says."""
    if view.inventory and view.inventory.owner_differs:
        yield Tidy(owner=True)
    if len(view.ledger.owner_short) >= OWNER_REVERTS:
        owner, spec = view.cluster.owner, ".spec.rayClusterConfig"
        message = f"The replicas of {owner} keep being set back. At the operator's next upgrade, "
        message += "its cluster would lose workers."
        remedy = ARGO % ("RayService", spec, spec)
        yield Finding(Cause.REPLICAS_REVERTED, Severity.ERROR, owner, message, remedy)
