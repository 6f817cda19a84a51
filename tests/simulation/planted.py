"""Bugs that the simulation must catch. Each is an edit to one real function."""

import inspect
import textwrap
from contextlib import contextmanager

from rayflex.controller import reconcile
from rayflex.model.actions import Launch
from rayflex.platforms.compute.actions import Actions
from rayflex.platforms.kuberay.actions.replicas import guarded_patch
from rayflex.platforms.unlisted import confirmed_gone
from rayflex.rules import guards, modes
from rayflex.rules.repair import preemption
from rayflex.rules.scaling import demand, scale_down
from rayflex.rules.state import lifecycle
from rayflex.rules.state.units import Unit

# The function, the right code, the wrong code, and the promise that then breaks.
BUGS = {
    "no intent saved": (
        reconcile._pass,
        "services.store.save(lease, saved)",
        "services.store.save(lease, structs.replace(saved, intents=lease.ledger.intents))",
        "over the maximum",
    ),
    "delete by name": (
        Actions.remove,
        "end(machine.id)",
        "end(machine.name)",
        "is not our worker",
    ),
    "unknown read as gone": (
        confirmed_gone,
        "name in answered and id not in present",
        "id not in present",
        "live node .* was unregistered",
    ),
    "launches in flight not counted": (
        demand._problem,
        "view.in_flight - view.refused",
        "by_group(())",
        "over the maximum",
    ),
    "removal without a drain": (Unit.removal, "self.live_nodes", "()", "without a drain"),
    "count lowered without a name": (
        guarded_patch,
        "named[machine.group] += names",
        "pass",
        "without naming a pod",
    ),
    "pause ignored": (
        modes.mode_in_force,
        "if snapshot.pause",
        "if False",
        r"in set\(\)",
    ),
    "assist scales": (
        Launch.is_allowed_in,
        "self.least_mode",
        "Mode.ASSIST",
        r"in \{'assist'\}",
    ),
    "spend cap ignored": (demand._problem, "cap - spend(view)", "None", "spend cap was passed"),
    "removal budget ignored": (guards.restrain, "budget <= 0", "False", "budget was passed"),
    "notice ignored": (
        preemption.notices,
        "(notice := worker.notice) is None",
        "True",
        "brought no drain",
    ),
    "loss not told": (
        preemption.confirmed_losses,
        "view.gcs is None",
        "True",
        "was not unregistered",
    ),
    "head never outlives its notice": (
        lifecycle.members,
        "machine.role is Role.HEAD",
        "False",
        "does not converge",
    ),
    "idle workers kept": (
        scale_down._Thinning._idle,
        "idle_for < timeout",
        "True",
        "does not converge",
    ),
}


@contextmanager
def planted(name):
    function, right, wrong, _ = BUGS[name]
    source, code, made = textwrap.dedent(inspect.getsource(function)), function.__code__, {}
    assert source.count(right) == 1, f"{function.__name__} has changed: plant {name!r} again"
    exec(source.replace(right, wrong), function.__globals__, made)
    function.__code__ = made[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = code
