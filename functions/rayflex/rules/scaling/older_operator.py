"""KubeRay before 1.3 may count a pod that it has just deleted, and then delete any other."""

from collections.abc import Sequence

from rayflex.model.actions import Action, Remove
from rayflex.model.machines import Phase
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.view import Effects, View


def only_quiet_groups_shrink(view: View, actions: Sequence[Action]) -> Effects:
    is_older = not view.cluster.resource.awaits_deletions
    busy = {worker.machine.group for worker in view.workers if is_older and worker.has_work}
    kept = []
    for action in actions:
        is_counted = isinstance(action, Remove) and action.machine.phase is not Phase.STOPPED
        if isinstance(action, Remove) and is_counted and action.machine.group in busy:
            kept.append(action.machine.name)
        else:
            yield action
    if names := wording.some(kept):
        message = f"Not removing {names} until the whole group is idle: before 1.3, KubeRay may "
        message += "delete a busy pod along with the one that it was asked to."
        yield Finding(
            Cause.IDLE, Severity.WARNING, names, message, "Upgrade KubeRay to 1.3 or later."
        )
