"""Groups that cannot grow: a stock-out, a quota, or a launch that cannot be followed."""

from collections.abc import Iterator

from rayflex.model.cluster import Group
from rayflex.model.gcs import Gang
from rayflex.model.ledger import Stage
from rayflex.model.machines import NO_ROOM
from rayflex.model.status import Cause, Fault, Finding, Severity, Unknown
from rayflex.rules.scaling.demand import size
from rayflex.rules.scaling.unmet_demand import PATIENCE
from rayflex.rules.state.backoff import AT_ONCE
from rayflex.rules.state.waits import State, wait
from rayflex.rules.view import Effects, View

LAUNCH_REMEDIES: dict[str, str] = {
    Cause.STOCKOUT: "Wait, or add a pool in another zone, or a group of another machine type.",
    Cause.QUOTA_EXCEEDED: "Raise the quota, or lower the group's maximum.",
    Cause.PERMISSION_DENIED: "Grant Rayflex's service account what the message names.",
    Cause.NODE_LOST: "See what that work does to a node, such as using up its memory.",
    Cause.SETUP_STALLED: "Read a new machine's serial console for the set-up step that fails.",
}


def failing_groups(view: View) -> Effects:
    """Groups that are backing off, or trying again, while more of their machines are wanted."""
    if not (view.ledger.backoffs or view.ledger.intents) or (sizing := size(view)) is None:
        return
    short = {name for unmet in sizing.unmet for name in unmet.groups}
    wanted = {*sizing.launch, *sizing.replace, *view.in_flight, *short}
    wanted.update(view.count(Stage.JOINING, Stage.DETACHED))
    ready = view.count(Stage.READY)
    wanted.update(g.name for g in view.cluster.groups if ready[g.name] < g.min)
    for_gangs = {name for u in sizing.unmet if isinstance(u.work, Gang) for name in u.groups}
    for_gangs |= {*sizing.together, *(i.group for i in view.ledger.intents if i.least > 1)}
    backoffs, told = view.ledger.backoffs, set()
    struck = {key for key, each in backoffs.items() if each.until > each.failed_at}
    for group in view.cluster.groups:
        ends = ["", AT_ONCE] if group.name in for_gangs else [""]
        keys = [
            next((o.key + end for end in ends if o.key + end in struck), "")
            for o in group.offerings
        ]
        deadly = _deadly(view, group, is_short=group.name in short)
        if group.name not in wanted or not (deadly or all(keys)):
            continue
        last = max(deadly or keys, key=lambda key: backoffs[key].failed_at)
        told.add(group.name)
        fault = backoffs[last].fault
        by = f" by {backoffs[last].machines}{AT_ONCE}" if last.endswith(AT_ONCE) else ""
        # Its pods have their finding, or the lack of them has.
        is_told = fault.cause in NO_ROOM or (view.refused[group.name] and view.unmade[group.name])
        if not (view.traits.keeps_count and is_told):
            remedy = LAUNCH_REMEDIES.get(fault.cause, "Correct that in the group's definition.")
            message = f"Group {group.name} cannot grow{by}: {fault.message}"
            yield Finding(fault.cause, Severity.ERROR, group.name, message, remedy)
    yield from (each for each in _unfollowed_launches(view) if each.subject not in told)


def _deadly(view: View, group: Group, *, is_short: bool) -> list[str]:
    """The pools whose nodes keep dying. If that is of their work, they would in any pool."""
    found = ((o.key, view.ledger.backoffs.get(o.key)) for o in group.offerings)
    dying = {key: b for key, b in found if b and b.fault.cause == Cause.NODE_LOST}
    # Dead machines may fill a group before it has used up its free tries.
    is_again = sum(each.strikes for each in dying.values()) > 1
    is_full = is_again and is_short and view.count(Stage.DETACHED)[group.name]
    return [key for key, each in dying.items() if is_full or each.until > each.failed_at]


def _unfollowed_launches(view: View) -> Iterator[Finding]:
    stuck = {}
    for intent in view.ledger.intents:
        operation = view.inventory.operations.get(intent.id) if view.inventory else None
        fault = (
            Fault(operation.cause, operation.reason)
            if isinstance(operation, Unknown)
            else intent.fault
        )
        if not fault and view.now > wait(State.ORDERED, intent.created, view.policy).late:
            fault = Fault(Cause.LAUNCH_FAILED, "Compute Engine has not finished it")
        if fault and view.now > intent.created + PATIENCE:
            stuck[intent.group] = fault
    for group, fault in sorted(stuck.items()):
        message = f"A launch of group {group} cannot be made or followed: {fault.message}"
        remedy = LAUNCH_REMEDIES.get(fault.cause, "Wait: Rayflex keeps trying.")
        yield Finding(fault.cause, Severity.WARNING, group, message, remedy)
