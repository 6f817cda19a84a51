"""Serve's traffic goes only to nodes that can answer. On doubt, nothing changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rayflex.model.actions import Action, Remove, Reroute
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Stage
from rayflex.model.machines import Machine
from rayflex.model.redis import OWN_HOST
from rayflex.model.route import Route
from rayflex.model.status import Cause, ConditionType, Finding, Severity, Status, Unknown
from rayflex.model.times import next_slot
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.view import POLL, Effects, View, Wake

PROXY_START = 120.0  # a new node's proxy is watched for this long; after that, by the sweep
LONGEST_DOUBT = 300.0  # for this long, a route that cannot be read holds up removals
MOST_A_CALL = 500


def _objection(view: View, route: Route, member: Member) -> str | None:
    """Why it must get no traffic; None if nothing is known against it."""
    if route.standby:
        return "another cluster of its RayService serves"
    if not member.holds_slot or member.stage is Stage.SUSPENDED:
        return f"it is {member.machine.phase}"
    is_asked = not view.ledger.drained.keys().isdisjoint(view.units.of(member).ids)
    if member.notice or member.stage is Stage.LEAVING or is_asked:
        return "it is about to leave"
    unregistered = (Stage.DETACHED,) if route.gated else (Stage.DETACHED, Stage.JOINING)
    if member.stage in unregistered and view.gcs and view.now >= view.rejoined_by:
        return "GCS does not list it"
    if not route.gated and route.proxies.get(member.machine.id) is False:
        return "its proxy does not pass its health check"
    return None


def _admits(route: Route, member: Member) -> bool:
    passes = route.proxies.get(member.machine.id)
    # Behind a probe, the label only withdraws an objection.
    is_set_up = member.machine.ready or member.machine.launched_by_us  # which starts Ray last
    vouched = passes is not None if route.gated else bool(passes) and is_set_up
    return member.stage is Stage.READY and vouched


def serving(view: View, route: Route) -> list[Member]:
    """Those in the route that can take traffic."""
    inside = (member for member in view.members if member.machine.id in route.inside)
    return [m for m in inside if m.holds_slot and route.proxies.get(m.machine.id)]


def _kept(view: View, route: Route, objected: set[str], removed: set[str]) -> set[str]:
    """Those that stay in spite of an objection. The last endpoint is never taken out."""
    good = {member.machine.id for member in serving(view, route)}
    if good - objected or route.others or not route.inside:
        return set()
    if good:
        return good if route.standby else {min(good, key=lambda id: (id in removed, id))}
    # If none can answer, the fault may be in how we look; then only what is surely going goes.
    inside = [member for member in view.members if member.machine.id in route.inside]
    staying = {m.machine.id for m in inside if m.holds_slot and not m.notice} - removed
    return staying or {max(inside, key=lambda member: member.holds_slot).machine.id}


def _waits_for_the_route(action: Action) -> bool:
    """A broken machine or an orphan serves nothing, whatever its proxy says."""
    return isinstance(action, Remove) and action.cause in (Cause.IDLE, Cause.LIMIT_REACHED)


def routed(view: View, actions: Sequence[Action]) -> Effects:
    """The route's changes, then the actions; but a running machine leaves before it is removed."""
    route = view.route
    if not (route and route.ours and view.mode.includes(Mode.ASSIST)):
        unknown = (ConditionType.SERVE_ROUTABLE, Status.UNKNOWN)
        since = next(
            (c.since for c in view.ledger.conditions if (c.type, c.status) == unknown), view.now
        )
        is_unread = view.inventory and isinstance(view.inventory.route, Unknown)
        holds = is_unread and view.now < since + LONGEST_DOUBT
        yield from (action for action in actions if not (holds and _waits_for_the_route(action)))
        return
    removed = {id for action in actions for id in _removes(action)}
    objections = dict.fromkeys(removed, "it is to be removed") | {
        member.machine.id: why
        for member in view.members
        if (why := _objection(view, route, member))
    }
    kept = _kept(view, route, set(objections), removed)
    leaving = route.inside & objections.keys() - kept

    changes: dict[tuple[bool, str, str], list[Machine]] = defaultdict(list)
    for member in view.members:
        machine, is_inside = member.machine, member.machine.id in route.inside
        if machine.id in leaving:
            changes[False, objections[machine.id], machine.zone].append(machine)
        elif not is_inside and machine.id not in objections and _admits(route, member):
            changes[True, "it is in Ray, and can answer", machine.zone].append(machine)
        elif not is_inside and not route.gated and view.now < member.record.since + PROXY_START:
            yield Wake(next_slot(view.now, POLL))
    for (inside, why, _), machines in sorted(changes.items(), key=lambda change: change[0]):
        for first in range(0, len(machines), MOST_A_CALL):
            yield Reroute(tuple(machines[first : first + MOST_A_CALL]), inside, why)
    yield Wake(view.rejoined_by if route.others is None else next_slot(view.now, POLL))

    # What cannot answer anyway, or cannot be taken out, is not waited for.
    held = (
        set() if "route" in view.ledger.refusals else {m.machine.id for m in serving(view, route)}
    )
    for action in actions:
        if not _waits_for_the_route(action) or (held | route.unread).isdisjoint(_removes(action)):
            yield action
        elif isinstance(action, Remove) and kept & _removes(action):
            name = action.machine.name
            message = f"{name} is not needed, but stays as the last endpoint of {route.name}."
            yield Finding(Cause.IDLE, Severity.INFO, name, message, "None.")


def _removes(action: Action) -> set[str]:
    return (
        {m.id for m in (action.machine, *action.fellows)} if isinstance(action, Remove) else set()
    )


def route_findings(view: View) -> Iterator[Finding]:
    route = view.inventory.route if view.inventory else None
    if isinstance(route, Unknown):
        remedy = "Check that it exists, and Rayflex's permissions. The route stays as it is."
        yield Finding(route.cause, Severity.WARNING, view.cluster.name, route.reason, remedy)
    if not isinstance(route, Route):
        return
    yield from route.findings
    setup, head = view.ledger.checkup and view.ledger.checkup.serve, view.head
    if not setup or not head:
        return
    unusable = (
        (
            setup.proxy_location == "Disabled",
            "Serve runs no proxy",
            "Set proxy_location: EveryNode.",
        ),
        (
            setup.proxy_location == "HeadOnly" and route.gated and bool(view.workers),
            "Workers run no proxy, so a probe that asks for one never passes",
            "Set proxy_location: EveryNode, or route to the head alone.",
        ),
        (
            setup.host in OWN_HOST and not head.machine.ip.startswith("127."),
            f"Serve's proxies listen only on {setup.host}",
            "Set http_options.host: 0.0.0.0.",
        ),
        (
            route.port not in (0, setup.port),
            f"Serve's proxies listen on port {setup.port}, and {route.name} uses {route.port}",
            "Make the two agree.",
        ),
    )
    for holds, message, remedy in unusable:
        if holds:
            yield Finding(Cause.NO_PROXY, Severity.WARNING, "Serve", f"{message}.", remedy)
