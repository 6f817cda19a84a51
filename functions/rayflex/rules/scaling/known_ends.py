"""Workers that were bought for a time: when each needs its successor, and when it is drained."""

from rayflex.model.cluster import FLEX_START
from rayflex.model.ledger import Stage
from rayflex.model.status import Finding, Severity
from rayflex.rules import wording
from rayflex.rules.ray_versions import DRAIN_FROM, is_before
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.units import Unit
from rayflex.rules.view import Effects, View, Wake, once

WHY = "its time is nearly over"
# Of its whole run, at most. A short one must not spend its life being replaced.
SUCCEEDED_FOR, DRAINED_FOR = 1 / 2, 1 / 4


def _ahead(worker: Member, ends: float, seconds: float, share: float) -> float:
    return ends - min(seconds, share * (ends - worker.started))


def _lead(view: View, name: str) -> float:
    """For a successor to be granted and set up, and for the work to move."""
    policy, group = view.policy, view.groups.get(name)
    may_queue = group and any(group.market(o.pool) == FLEX_START for o in group.offerings)
    return policy.queue_timeout * bool(may_queue) + policy.join_timeout / 2 + policy.end_grace


@once
def ending(view: View) -> dict[str, float]:
    """By machine id, the workers that are near their end, and since when."""
    limited = ((w, ends) for w in view.workers if (ends := w.record.ends))
    due = {
        w.machine.id: _ahead(w, ends, _lead(view, w.machine.group), SUCCEEDED_FOR)
        for w, ends in limited
    }
    return {id: at for id, at in due.items() if view.now >= at}


@once
def closing_pools(view: View) -> set[str]:
    """The keys of those whose next machine would be near its end too."""
    fixed = (w.machine for w in view.workers if w.machine.end_is_fixed and w.holds_slot)
    return {
        view.groups[machine.group].offering_in(machine.zone, machine.market).key
        for machine in fixed
        if machine.id in ending(view) and machine.group in view.groups
    }


def last_drains(view: View) -> Effects:
    """With or without a successor, it takes no work that it would soon lose."""
    busy = {}
    for worker in view.at(Stage.READY, Stage.LEAVING):
        if not (ends := worker.record.ends) or worker.machine.id not in ending(view):
            continue
        if view.now < (due := _ahead(worker, ends, view.policy.end_grace, DRAINED_FOR)):
            yield Wake(due)
        elif not is_before(view.ledger, DRAIN_FROM):
            yield from Unit([worker]).drains(WHY, ends)
        if worker.has_work:
            busy[worker.machine.replica or worker.machine.name] = ends
    if busy:
        names, first = wording.some(busy), wording.moment(min(busy.values()))
        message = f"Bought for a time that ends from {first}, and still at work: {names}."
        remedy = "None, if that work ends by then or can start again elsewhere."
        yield Finding("Ending", Severity.INFO, names, message, remedy)
