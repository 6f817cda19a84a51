"""Machines that are about to be taken, or have been."""

from rayflex.model.actions import Drain, Unregister
from rayflex.model.gcs import NodeState
from rayflex.model.machines import Machine
from rayflex.model.status import Cause, Finding, Severity
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.ray_versions import DRAIN_FROM, UNREGISTER_FROM, is_before
from rayflex.rules.state.lifecycle import NOTICE_MARGIN
from rayflex.rules.view import POLL, Effects, View, Wake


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


def fate(machine: Machine) -> str:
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
                yield Unregister(machine, node.id, f"its {fate(machine)}")
