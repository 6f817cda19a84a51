"""Workers that have stopped, or whose head has."""

from rayflex.model.actions import Remove
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Stage
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.repair.preemption import fate
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.waits import State
from rayflex.rules.view import Effects, View, Wake


def _may_clear(removal: Remove, view: View) -> bool:
    machine = removal.machine
    if view.traits.replaces_machines:
        return machine.preempted  # it clears the others, but waits minutes for a dead VM's word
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


def orphans(view: View) -> Effects:
    """Workers without a head can do no work. `ray down` misses those that were still on order."""
    if view.traits.replaces_machines or view.head is None or view.head.lost_at is None:
        return
    due = view.head.lost_at + view.policy.lost_head_timeout
    for worker in view.workers:
        if not worker.holds_slot or worker.stage is Stage.SUSPENDED:
            continue
        if view.now < due:
            yield Wake(due)
        else:
            why = f"its head {view.head.machine.name} is {view.head.machine.phase}"
            yield Remove(worker.machine, Cause.HEAD_MISSING, why)
