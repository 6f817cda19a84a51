"""Bugs that the simulation must find. Each is an edit to one real function.

`make planted` searches the first seeds for each, and keeps its shortest history in `histories/`.
"""

import inspect
import multiprocessing
import re
import sys
import textwrap
from contextlib import contextmanager

from rayflex.controller import reconcile
from rayflex.model.actions import Launch
from rayflex.platforms.compute import endpoint_groups, listing
from rayflex.platforms.compute.actions import Actions
from rayflex.platforms.kuberay import owner_site
from rayflex.platforms.kuberay.actions.replicas import guarded_patch
from rayflex.platforms.unlisted import confirmed_gone
from rayflex.rules import guards, modes
from rayflex.rules.repair import lost_head, preemption, stuck_pods
from rayflex.rules.scaling import demand, known_ends, replacement, scale_down
from rayflex.rules.state import backoff, lifecycle, raylets, waits
from rayflex.rules.state.units import Unit
from tests.simulation.draw import drawn
from tests.simulation.history import HISTORIES, as_text
from tests.simulation.runs import fault_of
from tests.simulation.shrink import shrunk

SEEDS = 1000

# The function, the right code, the wrong code, and the promise that then breaks.
BUGS = {
    "no intent saved": (
        reconcile._pass,
        "services.store.save(lease, saved)",
        "services.store.save(lease, structs.replace(saved, intents=lease.ledger.intents))",
        "the ledger does not have",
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
    "queued request kept": (
        scale_down._Thinning._pending,
        "all(w.is_queued for w in unit.hosts)",
        "False",
        "is requested, and no work waits",
    ),
    "no drain before a known end": (
        known_ends.last_drains,
        "not is_before(view.ledger, DRAIN_FROM)",
        "False",
        "about to end, and is not drained",
    ),
    "no successor before a known end": (
        replacement._can_be_succeeded,
        "each.key not in",
        "each.key in",
        "about to end, and has no successor",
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
        r"in \{None\}",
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
        "brings no drain",
    ),
    "loss not told": (
        preemption.confirmed_losses,
        "view.gcs is None",
        "True",
        "is not unregistered",
    ),
    "a hidden raylet is taken for dead": (
        raylets.silent,
        "(worker.record.has_answered and in_reach) or _kind(worker) in in_reach",
        "True",
        "live node .* was unregistered",
    ),
    "a hung head loses its state": (
        lost_head._holds_state,
        "is_fresh and checkup and checkup.redis and checkup.redis.has_state",
        "True",
        "its state with it",
    ),
    "head never outlives its notice": (
        lifecycle.members,
        "machine.role is Role.HEAD",
        "False",
        "could be served|DemandMet is True",
    ),
    "idle workers kept": (
        scale_down._Thinning._idle,
        "idle_for < timeout",
        "True",
        "is idle, and is paid for",
    ),
    "a failed job is not watched": (
        owner_site.is_watched,
        "not owner.has_succeeded and",
        "has_cluster and",
        "no alert says so",
    ),
    "a gang backs its group off": (
        backoff.struck,
        "AT_ONCE * (strike.least > 1)",
        '""',
        "(work that needs|the minimum of) .* could be served",
    ),
    "a broken pod is waited for": (
        waits.wait_of,
        "max(trouble.since, since), policy, trouble.patience",
        "max(trouble.since, since), policy, 1e9",
        "could be served|cannot work",
    ),
    "a replica with a broken host stays": (
        stuck_pods.stuck_replicas,
        "if not (is_queued or",
        "if not (unit.hosts[1:] or is_queued or",
        "cannot work",
    ),
    "deadly work has no brake": (
        backoff.backoffs,
        "*_died_young(ledger, found, snapshot),",
        "",
        "have no brake|keep dying",
    ),
    "one zone blinds the cluster": (
        listing.list_instances,
        "unread[zone] = error",
        "raise",
        "GcsHealthy is not True|HeadReady is not True|could be served",
    ),
    "a launch is waited for without end": (
        waits._of_a_launch,
        "return min(policy.stall_timeout, deadline / 2), deadline",
        "return 1e9, 1e9",
        "DemandMet is True|could be served",
    ),
    "a blocked gang cuts the idle timeout": (
        scale_down._Thinning._timeout,
        "is_new and not has_worked",
        "is_new",
        "went before its idle timeout",
    ),
    "a new head is only a suspicion": (
        waits._outside_ray,
        "member.predates_ray and not member.nodes",
        "False",
        "is of an earlier Ray",
    ),
    "one zone freezes the route": (
        endpoint_groups.read_route,
        "faults[zone] = error",
        "return Unknown(str(error))",
        "the route",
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


def file_of(name):
    return HISTORIES / f"{name.replace(' ', '-')}.yaml"


def is_caught(name, history):
    with planted(name):
        return bool(re.search(BUGS[name][-1], fault_of(history) or ""))


def _search(name):
    seed = next((seed for seed in range(SEEDS) if is_caught(name, drawn(seed))), None)
    if seed is not None:
        with planted(name):
            file_of(name).write_text(as_text(shrunk(drawn(seed), fault_of)))
    print(f"{name}: {'NOT FOUND' if seed is None else f'seed {seed}'}", flush=True)
    return seed is not None


if __name__ == "__main__":
    with multiprocessing.Pool() as pool:
        sys.exit(not all(pool.map(_search, sys.argv[1:] or BUGS, 1)))
