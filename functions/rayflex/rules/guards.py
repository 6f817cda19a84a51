"""The last word on what rules propose: the mode, no repeats, and the budget for suspicion."""

from collections.abc import Iterable

from msgspec.structs import replace

from rayflex.model.actions import Action, Remove
from rayflex.model.gcs import NodeState
from rayflex.model.machines import Phase, Role
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.view import Effects, View, Wake


def restrain(view: View, proposed: Iterable[Action]) -> Effects:
    policy = view.policy
    budget = policy.removal_budget - len(view.ledger.suspicions)
    multi_host = {group.name for group in view.cluster.groups if group.hosts > 1}
    operator = view.cluster.operator
    frozen = {w.machine.group for w in view.lingering if operator and operator.awaits_deletions}
    by_id = {worker.machine.id: worker for worker in view.workers}
    removing, held = set[str](), []
    for action in proposed:
        if not action.is_allowed_in(view.mode):
            continue
        if not isinstance(action, Remove):
            yield action
            continue
        machine = action.machine
        if machine.role is not Role.WORKER or machine.id in removing:
            continue
        if machine.group in frozen and machine.phase is not Phase.STOPPED:
            continue  # drained, it would stay all the same
        chosen = [by_id[fellow.id] for fellow in action.fellows]
        fellows = (chosen or view.replica_of(machine)) if machine.phase is not Phase.STOPPED else []
        if fellows:
            # To remove one host is to remove them all, so Ray must let go of every one.
            nodes = [node for fellow in fellows for node in fellow.live_nodes]
            is_busy = any(node.state is not NodeState.IDLE for node in nodes)
            if is_busy or any(view.may_be_working(fellow) for fellow in fellows):
                continue
            hosts = tuple(fellow.machine for fellow in fellows)
            action = replace(action, drain=tuple(node.id for node in nodes), fellows=hosts)
        elif machine.phase is not Phase.STOPPED and machine.group in multi_host:
            continue  # its fellows cannot be told
        if machine.is_kept_by(view.cluster):
            action = replace(action, why=f"{action.why}; it is stopped, not deleted")
        earlier = view.ledger.records[machine.id].removal
        charged = action.on_suspicion and not (earlier and earlier.suspected)
        if earlier and view.now < earlier.retry_at:
            yield Wake(earlier.retry_at)
        elif action.on_suspicion and view.now < view.rejoined_by:
            yield Wake(view.rejoined_by)
        elif charged and budget <= 0:
            held.append(machine.name)
        else:
            budget -= charged
            removing.update([machine.id, *(fellow.machine.id for fellow in fellows)])
            yield action
    if held:
        yield Wake(min(view.ledger.suspicions, default=view.now) + policy.removal_window)
        yield Finding(
            Cause.BUDGET_SPENT,
            Severity.ERROR,
            wording.some(held),
            f"Not removing {wording.some(held)}: only {policy.removal_budget} running machines "
            f"may be removed on suspicion in {wording.span(policy.removal_window)}.",
            "Find what these machines have in common; or raise removal_budget.",
        )
