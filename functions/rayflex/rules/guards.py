"""The last word on what rules propose: the mode, no repeats, and the budget for suspicion."""

from collections.abc import Sequence

from msgspec.structs import replace

from rayflex.model.actions import Action, Remove
from rayflex.model.machines import Phase, Role
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.state.units import Unit
from rayflex.rules.view import Effects, View, Wake


def _in_turn(view: View, proposed: Sequence[Action]) -> list[Action]:
    """Neither a machine that cannot be deleted nor ever newer ones may use up every window."""

    def turn(action: Remove) -> tuple[float, float]:
        record = view.ledger.records[action.machine.id]
        return (record.removal and record.removal.charged) or 0, record.since

    suspects = {n: a for n, a in enumerate(proposed) if isinstance(a, Remove) and a.on_suspicion}
    in_turn = dict(zip(suspects, sorted(suspects.values(), key=turn), strict=True))
    return [in_turn.get(n, action) for n, action in enumerate(proposed)]


def restrain(view: View, proposed: Sequence[Action]) -> Effects:
    policy, suspicions = view.policy, view.ledger.suspicions
    budget = policy.removal_budget - len(suspicions)
    is_held_up = view.traits.keeps_count and view.cluster.resource.awaits_deletions
    frozen = {worker.machine.group for worker in view.lingering if is_held_up}
    by_id = {worker.machine.id: worker for worker in view.workers}
    removing, held = set[str](), []
    for action in _in_turn(view, proposed):
        if not action.is_allowed_in(view.mode):
            continue
        if not isinstance(action, Remove):
            yield action
            continue
        machine = action.machine
        if machine.role is not Role.WORKER or machine.id in removing:
            continue
        # Of a pod whose VM is gone there is nothing left to keep, and it would hold up its group.
        is_empty = machine.phase is Phase.STOPPED and view.traits.replaces_machines
        if not (is_empty or view.protected.isdisjoint(m.id for m in action.machines)):
            continue
        if machine.phase is Phase.STOPPED and machine.replica and not view.traits.keeps_count:
            hosts = tuple(host.machine for host in view.units.of(by_id[machine.id]).hosts)
            action = replace(action, fellows=hosts)  # one call deletes them all
        elif machine.phase is not Phase.STOPPED and not action.is_broken:
            unit = (
                Unit([by_id[m.id] for m in action.fellows])
                if action.fellows
                else view.units.of(by_id[machine.id])
            )
            if machine.group in frozen:
                continue  # drained, it would stay all the same
            if action.fellows or machine.replica:
                # To remove one host is to remove them all, so Ray must let go of every one.
                if view.may_have_work(unit):
                    continue
                hosts = tuple(host.machine for host in unit.hosts)
                action = replace(action, drain=tuple(n.id for n in unit.live_nodes), fellows=hosts)
            elif view.units.size(machine.group) > 1:
                continue  # the other hosts of its replica cannot be told
        if machine.is_kept_by(view.cluster):
            action = replace(action, why=f"{action.why}; it is stopped, not deleted")
        earlier = view.ledger.records[machine.id].removal
        charged = action.on_suspicion and not (earlier and earlier.charged in suspicions)
        if earlier and view.now < earlier.retry_at:
            yield Wake(earlier.retry_at)
        elif action.on_suspicion and view.now < view.rejoined_by:
            yield Wake(view.rejoined_by)
        elif charged and budget <= 0:
            held.append(machine.name)
        else:
            budget -= charged
            removing.update([machine.id, *(fellow.id for fellow in action.fellows)])
            yield action
    if held:
        yield Wake(min(suspicions, default=view.now) + policy.removal_window)
        yield Finding(
            Cause.BUDGET_SPENT,
            Severity.ERROR,
            wording.some(held),
            f"Not removing {wording.some(held)}: only {policy.removal_budget} unhealthy machines "
            f"may be removed in {wording.span(policy.removal_window)}.",
            "Find what these machines have in common; or raise removal_budget.",
        )
