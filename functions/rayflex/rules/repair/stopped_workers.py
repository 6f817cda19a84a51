"""Workers that have stopped, or whose head has."""

from rayflex.model.actions import Remove
from rayflex.model.cluster import Mode
from rayflex.model.gcs import Health
from rayflex.model.ledger import Stage
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.repair.preemption import fate
from rayflex.rules.state.head_restarts import try_of
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.waits import State
from rayflex.rules.view import Effects, View, Wake


def _may_clear(removal: Remove, view: View) -> bool:
    machine = removal.machine
    if view.traits.replaces_machines:
        return machine.preempted  # it clears the others, but waits minutes for a dead VM's word
    if machine.id in view.protected:
        return False
    if view.mode is Mode.MANAGE:
        return not machine.is_kept_by(view.cluster)
    return not view.cluster.keeps_stopped and removal.is_allowed_in(view.mode)


def stopped_workers(view: View) -> Effects:
    """A stopped machine still pays for its disks, and Ray never deletes one."""
    left: list[Member] = []
    for worker, wait in view.waiting(State.STOPPED):
        machine = worker.machine
        cause = Cause.PREEMPTED if machine.preempted else Cause.LEAKED
        if _may_clear(removal := Remove(machine, cause, f"its {fate(machine)}"), view):
            yield removal
        elif not view.traits.replaces_machines and view.now > wait.late:
            left.append(worker)
    if left:
        names = wording.some(worker.machine.name for worker in left)
        # Stopping is what `cache_stopped_nodes` is for; but a preemption is nobody's wish.
        taken = any(w.machine.spot and not w.record.removal for w in left)
        wished = view.cluster.keeps_stopped and not taken
        yield Finding(
            Cause.LEAKED,
            Severity.INFO if wished else Severity.WARNING,
            names,
            f"{wording.counted(len(left), 'stopped worker')} still paying for disks: {names}.",
            "Delete those that will not be started again. In manage, without "
            "cache_stopped_nodes, Rayflex does so.",
            min(worker.machine.stopped or worker.record.since for worker in left),
        )


def _has_no_ray(view: View, head: Member) -> bool:
    """We started it again, Ray has not run there since, and the head itself says so."""
    is_ours = any(each.boot[0] == head.machine.id for each in view.ledger.head_tries)
    return is_ours and not head.record.node and view.ledger.gcs_health is Health.REFUSING


def orphans(view: View) -> Effects:
    """Workers without a head can do no work. `ray down` misses those that were still on order."""
    if view.traits.replaces_machines or (head := view.head) is None:
        return
    if head.lost_at is not None:
        tried = try_of(view.ledger, head.machine)  # a start that fails does not begin the wait anew
        since = min(head.lost_at, tried.first) if tried else head.lost_at
        due, state = since + view.policy.lost_head_timeout, f"is {head.machine.phase}"
    elif _has_no_ray(view, head):
        due, state = head.machine.started + view.policy.join_timeout, "did not start Ray again"
    else:
        return
    for worker in view.workers:
        if not worker.holds_slot or worker.stage is Stage.SUSPENDED:
            continue
        if view.now < due:
            yield Wake(due)
        else:
            yield Remove(
                worker.machine, Cause.HEAD_MISSING, f"its head {head.machine.name} {state}"
            )
