"""Machines that are about to be taken, or have been."""

from rayflex.model.cluster import Mode
from rayflex.model.gcs import NodeState
from rayflex.model.ledger import Stage
from rayflex.model.machines import Machine
from rayflex.model.plan import Drain, Remove, Unregister
from rayflex.model.status import Cause, Finding, Severity
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.members import NOTICE_MARGIN, Member
from rayflex.rules.modes import least_mode
from rayflex.rules.ray_versions import DRAIN_FROM, UNREGISTER_FROM, is_before
from rayflex.rules.view import POLL, Effects, View, Wake

LEAK_AFTER = 600.0


def notices(view: View) -> Effects:
    """A noticed machine takes no new work, and is watched until it goes."""
    noticed, outlived = list[str](), list[str]()
    for worker in view.workers:
        if (
            worker.machine.named
            and worker.lost_at is None
            and not is_before(view.ledger, DRAIN_FROM)
        ):
            # While the operator is held up, its container may have started Ray again.
            for node in (n for n in worker.live_nodes if n.state is not NodeState.DRAINING):
                yield Drain(worker.machine, node.id, view.now, "the operator is to delete it")
        if worker.notice is None or worker.lost_at is not None:
            continue
        if is_due := view.now < worker.notice.deadline + NOTICE_MARGIN:
            yield Wake(next_slot(view.now, POLL))
        for node in worker.live_nodes:
            if node.state is not NodeState.DRAINING and not is_before(view.ledger, DRAIN_FROM):
                why = "it has notice that it will be taken"
                yield Drain(worker.machine, node.id, worker.notice.deadline, why)
        if worker.holds_slot and not worker.machine.trouble:
            (noticed if is_due else outlived).append(worker.machine.name)
    if outlived:
        names = wording.some(outlived)
        message = (
            f"Not taken after all, but Ray cannot undo a drain, so no new work goes to {names}."
        )
        remedy = "None: its work runs on. Once that has ended, the machine can go."
        yield Finding(Cause.PREEMPTED, Severity.INFO, names, message, remedy)
    if noticed:
        names = wording.some(noticed)
        message = f"About to be taken: {names}."
        yield Finding(Cause.PREEMPTED, Severity.INFO, names, message, "None: this is expected.")


def _fate(machine: Machine) -> str:
    if machine.preempted:
        return "VM is gone" if machine.host else "machine was preempted"
    return f"machine is {machine.phase}"


def confirmed_losses(view: View) -> Effects:
    """GCS needs a minute to notice a silent loss. The platform already knows."""
    if view.gcs is None or view.gcs.ray_version < UNREGISTER_FROM:
        return
    for worker in view.workers:
        if worker.lost_at is None or not worker.live_nodes:
            continue
        if view.now < worker.lost_at:
            yield Wake(min(worker.lost_at, next_slot(view.now, POLL)))
            continue
        machine = worker.machine
        for node in worker.live_nodes:
            if not node.is_head:
                yield Unregister(machine, node.id, f"its {_fate(machine)}")


def _may_clear(removal: Remove, view: View) -> bool:
    machine = removal.machine
    if view.cluster.operator:
        return machine.preempted  # it clears the others, but waits minutes for a dead VM's word
    if view.mode is Mode.MANAGE:
        return not machine.is_kept_by(view.cluster)
    return not view.cluster.keeps_stopped and view.mode.includes(least_mode(removal))


def stopped_workers(view: View) -> Effects:
    """A stopped machine still pays for its disks, and Ray never deletes one."""
    left: list[Member] = []
    for worker in view.at(Stage.STOPPED):
        machine = worker.machine
        cause = Cause.PREEMPTED if machine.preempted else Cause.LEAKED
        if _may_clear(removal := Remove(machine, cause, f"its {_fate(machine)}"), view):
            yield removal
        elif (
            not view.cluster.operator
            and view.now - (machine.stopped or worker.record.since) > LEAK_AFTER
        ):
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
    if view.cluster.operator or view.head is None or view.head.lost_at is None:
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
