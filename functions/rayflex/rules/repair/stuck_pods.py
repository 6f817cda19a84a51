"""Replicas that one broken pod keeps from ever working."""

from collections import Counter

from rayflex.model.ledger import Stage
from rayflex.model.machines import Phase
from rayflex.model.status import Cause
from rayflex.rules.scaling.demand import size
from rayflex.rules.state.waits import State
from rayflex.rules.view import Effects, View


def _above_minimum(view: View) -> Counter[str]:
    return view.held - Counter({group.name: group.min for group in view.cluster.groups})


def stuck_replicas(view: View) -> Effects:
    """Their group backs off meanwhile. If a minimum asks for one, the operator makes another."""
    overdue = view.overdue & {w.machine.id for w, _ in view.waiting(State.QUEUED, State.BROKEN)}
    if not overdue or size(view) is None:
        return
    spare = _above_minimum(view)
    for unit in view.units.whole(view.at(Stage.JOINING, Stage.DETACHED, Stage.READY)):
        stuck = next((host.machine for host in unit.hosts if host.machine.id in overdue), None)
        if not (stuck and stuck.trouble):
            continue
        if stuck.is_refused(view.now) and spare[unit.group] < len(unit.hosts):
            continue  # another would only wait further back in the queue
        # While none of its hosts has a node it costs nothing, and may keep its place in the queue.
        is_queued = stuck.is_refused(view.now) and all(
            h.machine.phase is Phase.STARTING for h in unit.hosts
        )
        if not (is_queued or view.may_have_work(unit)):
            spare[unit.group] -= len(unit.hosts)
            yield unit.removal(
                stuck.trouble.cause, f"{stuck.name} cannot run Ray ({stuck.trouble.cause})"
            )


def remade_replicas(view: View) -> Effects:
    """The operator would go on making them without a pause."""
    if not view.remade or size(view) is None:
        return
    spare = _above_minimum(view)
    for unit in view.units.whole(view.remade):
        # One that runs without trouble may join at any moment, and take work.
        is_unused = all(h.machine.phase is Phase.STARTING or h.machine.trouble for h in unit.hosts)
        is_unused &= not view.may_have_work(unit)
        if is_unused and spare[unit.group] >= len(unit.hosts):
            spare[unit.group] -= len(unit.hosts)
            yield unit.removal(Cause.SETUP_STALLED, "its group's pods keep ending before they join")
