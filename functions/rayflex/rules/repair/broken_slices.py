"""A replica whose hosts are wired to each other is of no use once it has lost one."""

from collections import defaultdict

from rayflex.model.actions import Remove
from rayflex.model.ledger import Stage
from rayflex.model.status import Cause
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.waits import State
from rayflex.rules.view import Effects, View


def _removal(lost: Member, hosts: list[Member], what: str, *, on_suspicion: bool) -> Remove:
    machines, why = tuple(host.machine for host in hosts), f"its host {lost.machine.name} {what}"
    return Remove(machines[0], Cause.NODE_LOST, why, (), machines, on_suspicion, is_broken=True)


def broken_slices(view: View) -> Effects:
    """Its other hosts would hold the rest of a gang for ever, so their work is not waited for."""
    slices = defaultdict[tuple[str, str], list[Member]](list)
    for worker in (worker for worker in view.workers if worker.record.slice):
        slices[worker.machine.group, worker.record.slice].append(worker)
    outside = (State.NODE_DEAD, State.SETTING_UP, State.SETUP_FAILED, State.BROKEN)
    overdue = view.overdue & {worker.machine.id for worker, _ in view.waiting(*outside)}
    for hosts in slices.values():
        # A stopping host may be saving its work, and so may its fellows.
        ended = (h for h in hosts if h.stage in (Stage.STOPPED, Stage.GONE))
        losses = [h for h in ended if not (h.record.removal or h.machine.named)]
        bereft = {id: lost for lost in losses for id in lost.record.fellows}
        if rest := [host for host in hosts if host.holds_slot and host.machine.id in bereft]:
            yield _removal(bereft[rest[0].machine.id], rest, "is lost", on_suspicion=False)
        elif lost := next((h for h in hosts if h.machine.id in overdue), None):
            is_busy = any(host.has_work for host in hosts)
            is_seen = view.now >= lost.record.since + view.policy.dead_node_timeout
            if view.gcs and is_busy and is_seen and not view.may_be_working(lost):
                running = [host for host in hosts if host.holds_slot]
                yield _removal(lost, running, "stays out of Ray", on_suspicion=True)
