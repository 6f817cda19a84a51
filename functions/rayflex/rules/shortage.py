"""Why work waits for capacity that is not on its way."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rayflex.model.capacity import Unmet, Why
from rayflex.model.cluster import Mode, pool_key
from rayflex.model.demand import Gang, Request
from rayflex.model.ledger import Stage
from rayflex.model.machines import NO_ROOM
from rayflex.model.plan import Action, Remove, Waiting
from rayflex.model.status import Cause, ConditionType, Fault, Finding, Severity, Status, Unknown
from rayflex.rules import wording
from rayflex.rules.pools import open_pools, spend
from rayflex.rules.sizing import Sizing
from rayflex.rules.view import View

PATIENCE = 30.0
MOST_LISTED = 100
LAUNCH_REMEDIES = {
    Cause.STOCKOUT: "Wait, or add a pool in another zone, or a group of another machine type.",
    Cause.QUOTA_EXCEEDED: "Raise the quota, or lower the group's maximum.",
    Cause.PERMISSION_DENIED: "Grant Rayflex's service account what the message names.",
    Cause.SETUP_STALLED: "Read a new machine's serial console for the set-up step that fails.",
}


def failing_groups(view: View, sizing: Sizing) -> Iterator[Finding]:
    """Groups that are backing off, or trying again, while more of their machines are wanted."""
    wanted = {*sizing.launch, *sizing.replace, *view.in_flight}
    wanted.update(name for unmet in sizing.unmet for name in unmet.groups)
    wanted.update(worker.machine.group for worker in view.at(Stage.JOINING))
    ready = [worker.machine.group for worker in view.at(Stage.READY)]
    wanted.update(g.name for g in view.cluster.groups if ready.count(g.name) < g.min)
    struck = {key: b for key, b in view.ledger.backoffs.items() if b.until > b.failed_at}
    for group in view.cluster.groups:
        keys = [pool_key(group.name, pool) for pool in group.pools] or [group.name]
        if group.name not in wanted or not struck.keys() >= set(keys):
            continue
        fault = max((struck[key] for key in keys), key=lambda backoff: backoff.failed_at).fault
        if not (view.cluster.operator and fault.cause in NO_ROOM):  # its pods have their finding
            remedy = LAUNCH_REMEDIES.get(fault.cause, "Correct that in the group's definition.")
            message = f"Group {group.name} cannot grow: {fault.message}"
            yield Finding(fault.cause, Severity.ERROR, group.name, message, remedy)
    yield from _unfollowed_launches(view)


def _unfollowed_launches(view: View) -> Iterator[Finding]:
    stuck = {}
    for intent in view.ledger.intents:
        operation = view.inventory.operations.get(intent.id) if view.inventory else None
        fault = (
            Fault(operation.cause, operation.reason)
            if isinstance(operation, Unknown)
            else intent.fault
        )
        if (
            fault
            and view.now > intent.created + PATIENCE
            and pool_key(intent.group, intent.pool) not in view.ledger.backoffs
        ):
            stuck[intent.group] = fault
    for group, fault in sorted(stuck.items()):
        message = f"A launch of group {group} cannot be made or followed: {fault.message}"
        remedy = LAUNCH_REMEDIES.get(fault.cause, "Wait: Rayflex keeps trying.")
        yield Finding(fault.cause, Severity.WARNING, group, message, remedy)


def stalled_since(view: View, sizing: Sizing | None) -> float | None:
    """Since when Ray has left a launch undone. A failed read does not start the wait again."""
    if view.mode is Mode.MANAGE or view.cluster.wants_none or (sizing and not sizing.launch):
        return None
    return view.ledger.stalled_since or (view.now if sizing else None)


def stalled_autoscaler(view: View, sizing: Sizing, proposed: Sequence[Action]) -> Iterator[Finding]:
    """What Rayflex would have done, up or down, has long been left undone."""
    if view.mode is Mode.MANAGE or not (view.cluster.scales_itself or view.is_abandoned):
        return
    if view.now < view.rejoined_by and Cause.AUTOSCALER_STALLED not in view.ledger.alerts:
        return
    since, patience = view.ledger.stalled_since, view.policy.stall_timeout
    spare = {a.machine.id for a in proposed if isinstance(a, Remove) and a.cause is Cause.IDLE}
    overdue = {
        worker.machine.name: view.now - late
        for worker in view.workers
        if worker.machine.id in spare and worker.idle_for is not None
        if (late := worker.idle_for - view.idle_timeout(worker.machine.group)) >= patience
    }
    undone = "nothing scales this cluster" if view.is_abandoned else "Ray's autoscaler {} none"
    if sizing.launch and since is not None and view.now >= since + patience:
        what = f"More workers of {wording.some(sizing.launch)} are needed and within the limits"
        severity, message = Severity.ERROR, f"{what}, but {undone.format('launches')}."
    elif overdue:
        what = f"Long idle and not needed: {wording.some(overdue)}"
        severity, message = Severity.WARNING, f"{what}, but {undone.format('removes')}."
        since = min(overdue.values())
    else:
        return
    remedy = "Read /tmp/ray/session_latest/logs/monitor.log on the head."
    if view.cluster.operator:
        remedy = "Read the autoscaler's log: the head pod's `autoscaler` container."
    if view.is_abandoned:
        remedy = "Its head runs no autoscaler. Use manage; or, for a fixed size, make each minimum "
        remedy += (
            f"and maximum equal; or go back to Ray's: rayflex handover {view.cluster.name} --back"
        )
    yield Finding(Cause.AUTOSCALER_STALLED, severity, view.cluster.name, message, remedy, since)


def _why_unscaled(view: View) -> str:
    return "Rayflex is paused" if view.is_held_by_pause else "nothing scales this cluster"


def _unscaled(view: View, sizing: Sizing) -> Iterator[Finding]:
    if sizing.launch and not view.is_scaled:
        groups, cause = wording.some(sizing.launch), Cause.LIMIT_REACHED
        remedy = "None, if its size is meant to be fixed. Otherwise add workers, or use manage."
        if view.is_held_by_pause:
            cause, remedy = Cause.PAUSED, "End the pause."
        message = f"Work waits for more workers of {groups}, and {_why_unscaled(view)}."
        yield Finding(cause, Severity.INFO, groups, message, remedy)


def _limits(view: View, groups: tuple[str, ...]) -> str:
    limits = [f"group {g.name} allows {g.max}" for g in view.cluster.groups if g.name in groups]
    most = view.cluster.max_workers
    if most is not None and most < sum(group.max for group in view.cluster.groups):
        limits.append(f"the cluster allows {most}")
    return f" ({'; '.join(limits)})" if limits else ""


def _capped(view: View, subject: str, message: str) -> Finding:
    message += f" ({spend(view):.6g} of {view.policy.spend_cap:g} an hour is spent)."
    remedy = "Wait for running work to end, or raise spend_cap."
    return Finding(Cause.SPEND_CAP_REACHED, Severity.WARNING, subject, message, remedy)


def _minimums_over_the_cap(view: View, sizing: Sizing) -> Iterator[Finding]:
    if view.policy.spend_cap is None or view.mode is not Mode.MANAGE:
        return
    held = Counter(worker.machine.group for worker in view.workers if worker.holds_slot)
    held += view.in_flight + Counter(sizing.launch)
    launched = (view.groups[name].cost_in(None) for name in Counter(sizing.launch).elements())
    room = view.policy.spend_cap - spend(view) - sum(filter(None, launched))
    short = [
        group.name
        for group in view.cluster.groups
        if held[group.name] < group.min
        and any((group.cost_in(pool) or 0) > room for pool in open_pools(view, group)[:1])
    ]
    if names := wording.some(short):
        yield _capped(view, names, f"The spend cap leaves no room for the minimum of {names}")


def placed_by(view: View, unmet: Unmet) -> float:
    """Ray takes moments to settle a gang and other work on machines that have just joined."""
    was_met = any(
        (c.type, c.status) == (ConditionType.DEMAND_MET, Status.TRUE)
        for c in view.ledger.conditions
    )
    if unmet.why is not Why.OLDER_WORK or not was_met:
        return 0
    joined = (w.record.since for w in view.at(Stage.READY) if w.machine.group in unmet.groups)
    return max((since + PATIENCE for since in joined), default=0)


def unmet_work(view: View, sizing: Sizing) -> Iterator[Finding]:
    alike: dict[tuple[Why, tuple[str, ...]], list[Unmet]] = defaultdict(list)
    for unmet in (each for each in sizing.unmet if view.now >= placed_by(view, each)):
        alike[unmet.why, unmet.groups].append(unmet)
    yield from _unscaled(view, sizing)
    yield from _minimums_over_the_cap(view, sizing)
    for (why, groups), items in sorted(alike.items(), key=lambda e: list(Why).index(e[0][0])):
        what = wording.some(
            {("requested " if u.of_floor else "") + wording.work(u.work) for u in items}
        )
        subject = wording.some(groups) or view.cluster.name
        message = f"No capacity is coming for {what}: {why}"
        if why is Why.NO_GROUP:
            remedy = "Ask for less, or add a group that has these resources and labels."
            yield Finding(Cause.INFEASIBLE, Severity.ERROR, subject, f"{message}.", remedy)
        elif why is Why.SPEND_CAP:
            yield _capped(view, subject, message)
        elif why is Why.CLOSED:
            remedy = "See the finding for the group."
            yield Finding(Cause.LAUNCH_FAILED, Severity.WARNING, subject, f"{message}.", remedy)
        else:
            message += f"{_limits(view, groups)}."
            remedy = "Wait for running work to end, or raise the maximum."
            yield Finding(Cause.LIMIT_REACHED, Severity.WARNING, subject, message, remedy)


def waiting_work(view: View, sizing: Sizing | None) -> Iterator[Waiting]:
    def identity(work: Request | Gang) -> object:
        return work.id if isinstance(work, Gang) else (work.resources, work.selectors)

    unmet = [each for each in sizing.unmet if not each.of_floor] if sizing else []
    all_work: Sequence[Request | Gang] = (*view.gcs.gangs, *view.gcs.demand) if view.gcs else ()
    otherwise = "room is there, or on its way" if view.is_scaled else _why_unscaled(view)
    for work in all_work[:MOST_LISTED]:
        why = next((each.why for each in unmet if identity(each.work) == identity(work)), None)
        yield Waiting(work, why or otherwise)
