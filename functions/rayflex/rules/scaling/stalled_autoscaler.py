"""Ray's own autoscaler leaves undone what it should do; or there is none."""

from rayflex.model.actions import Remove
from rayflex.model.cluster import Mode
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.scaling.demand import Sizing, size
from rayflex.rules.scaling.scale_down import unneeded_workers
from rayflex.rules.view import Effects, View


def stalled_since(view: View, sizing: Sizing | None) -> float | None:
    """Since when Ray has left a launch undone. A failed read does not start the wait again."""
    if view.mode is Mode.MANAGE or view.cluster.wants_none or (sizing and not sizing.launch):
        return None
    return view.ledger.stalled_since or (view.now if sizing else None)


def stalled_autoscaler(view: View) -> Effects:
    """What Rayflex would have done, up or down, has long been left undone."""
    sizing = size(view)
    if (
        not sizing
        or view.mode is Mode.MANAGE
        or not (view.cluster.scales_itself or view.is_abandoned)
    ):
        return
    if view.now < view.rejoined_by and Cause.AUTOSCALER_STALLED not in view.ledger.alerts:
        return
    since, patience = view.ledger.stalled_since, view.policy.stall_timeout
    removals = (each for each in unneeded_workers(view) if isinstance(each, Remove))
    spare = {each.machine.id for each in removals if each.cause == Cause.IDLE}
    overdue = {
        worker.machine.name: view.now - late
        for worker in view.workers
        if worker.machine.id in spare and worker.idle_for is not None
        if (late := worker.idle_for - view.idle_timeout(worker.machine.group)) >= patience
    }
    undone = "nothing scales this cluster" if view.is_abandoned else "Ray's autoscaler {} none"
    if sizing.launch and since is not None and view.now >= since + patience:
        what = f"More workers of {wording.some(sizing.launch)} are needed and within the limits"
        severity, message = Severity.ERROR, f"{what}, but {undone.format('launches')}."
    elif overdue:
        what = f"Long idle and not needed: {wording.some(overdue)}"
        severity, message = Severity.WARNING, f"{what}, but {undone.format('removes')}."
        since = min(overdue.values())
    else:
        return
    remedy = view.traits.remedies["autoscaler"]
    if view.is_abandoned:
        remedy = "Its head runs no autoscaler. Use manage; or, for a fixed size, make each minimum "
        remedy += (
            f"and maximum equal; or go back to Ray's: rayflex handover {view.cluster.name} --back"
        )
    yield Finding(Cause.AUTOSCALER_STALLED, severity, view.cluster.name, message, remedy, since)
