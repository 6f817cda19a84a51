"""The cluster's conditions. What could not be read is Unknown, never True."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rayflex.model.cluster import Mode
from rayflex.model.ledger import Stage
from rayflex.model.machines import Phase
from rayflex.model.redis import Storage
from rayflex.model.status import Cause, Condition, ConditionType, Finding, Severity, Status
from rayflex.rules import wording
from rayflex.rules.diagnosis.missing_workers import unseen_groups
from rayflex.rules.diagnosis.redis import REACHES, last_seen, unchecked
from rayflex.rules.scaling.demand import Sizing
from rayflex.rules.serve_routing import serving
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.units import by_group
from rayflex.rules.view import Found, Topic, View


class Verdict(NamedTuple):
    status: Status
    reason: str
    message: str


def _because(finding: Finding, status: Status = Status.FALSE) -> Verdict:
    return Verdict(status, finding.cause, finding.message)


def _alarm(findings: Sequence[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.severity is not Severity.INFO), None)


def _queue(findings: Sequence[Finding]) -> Finding | None:
    """It is no alarm, but nothing says that its machines will come."""
    return next((finding for finding in findings if finding.cause == Cause.QUEUED), None)


def _head(view: View, fault: Finding | None) -> Verdict:
    if fault:
        unread = view.inventory is None or fault.cause == Cause.UNREADABLE
        return _because(fault, Status.UNKNOWN if unread else Status.FALSE)
    if view.head is None:
        return Verdict(Status.FALSE, "Starting", "The cluster is being resumed.")
    name = view.head.machine.name
    if view.head_is_ready:
        return Verdict(Status.TRUE, "Ready", f"The head {name} is ready.")
    state = "was in Ray, and is not ready now" if view.head.record.node else "is being set up"
    return Verdict(Status.FALSE, "Starting", f"The head {name} {state}.")


def _gcs(view: View, head: Verdict, fault: Finding | None) -> Verdict:
    if view.gcs or view.snapshot.ray_is_too_old:
        return Verdict(Status.TRUE, "Serving", "GCS answers.")
    if fault is None and head.status is Status.TRUE:
        return Verdict(Status.UNKNOWN, Cause.NOT_GIVEN, "Saved output cannot show this.")
    if fault is None:
        # An operator's head that is not ready may still have a GCS, which we did not hear from.
        unasked = (
            view.snapshot.gcs is None and view.head and view.head.machine.phase is Phase.RUNNING
        )
        return head._replace(status=Status.UNKNOWN) if unasked else head
    return _because(fault, Status.FALSE if fault.severity is Severity.ERROR else Status.UNKNOWN)


def _wanted(view: View) -> Counter[str]:
    if view.cluster.wants_none:
        return Counter()
    least = Counter({group.name: group.min for group in view.cluster.groups if group.listed})
    if view.traits.keeps_count:
        # One that is drained with no notice is only waiting for its work to end.
        going = by_group(worker for worker in view.at(Stage.LEAVING) if not worker.notice)
        wanted = Counter({group.name: group.wanted for group in view.cluster.groups})
        return (wanted - going) | least
    held = view.at(Stage.JOINING, Stage.READY, Stage.DETACHED, Stage.SUSPENDED, Stage.UNSURE)
    # A machine that is being removed is not wanted.
    held = [w for w in held if w.record.removal is None or w.stage is Stage.READY]
    optional = (i.group for i in view.ledger.intents if i.is_optional for _ in view.unlisted(i))
    return (view.in_flight - Counter(optional) + by_group(held)) | least


def _none_wanted(view: View) -> str:
    has_unlisted = any(group.min and not group.listed for group in view.cluster.groups)
    return "GCS lists its slices." if has_unlisted else "No worker is asked for."


def _workers(view: View, unread: Verdict, faults: Sequence[Finding]) -> Verdict:
    if view.inventory is None:
        return unread
    probed = view.traits.probes_readiness
    listed = {machine.id for machine in view.inventory.machines}
    ready, unsure = [], []
    for worker in view.at(Stage.READY, Stage.UNSURE):
        if worker.machine.id not in listed or (worker.stage is Stage.UNSURE and not probed):
            unsure.append(worker)
        elif worker.machine.ready or not probed:
            ready.append(worker)
        elif worker.machine.probes_proxy:  # its probe says nothing of Ray; only GCS can
            (ready if worker.live_nodes else unsure).append(worker)

    def short(workers: list[Member]) -> int:
        return (wanted - by_group(view.units.in_whole(workers))).total()

    wanted = _wanted(view)
    total, missing = wanted.total(), short(ready)
    message = f"{total - missing} of {wording.counted(total, 'wanted worker')} ready."
    if not missing and (unseen := unseen_groups(view)):
        return _because(unseen, Status.UNKNOWN)
    if not missing:
        return Verdict(Status.TRUE, "Ready", message if total else _none_wanted(view))
    if not short(ready + unsure):
        message = f"Could not tell whether {wording.counted(len(unsure), 'worker')} can take work."
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, message)
    if fault := _alarm(faults) or _queue(faults):
        return Verdict(Status.FALSE, fault.cause, f"{message} {fault.message}")
    return Verdict(
        Status.FALSE, Cause.NODE_LOST if view.at(Stage.DETACHED) else "Starting", message
    )


def _fault_tolerance(view: View, storage: Storage, faults: Sequence[Finding]) -> Verdict:
    if faults:
        return Verdict(Status.FALSE, faults[0].cause, " ".join(f.message for f in faults))
    if storage.embedded:
        return Verdict(Status.TRUE, "Embedded", "GCS keeps its tables on a disk, with no Redis.")
    if view.snapshot.gcs is None:
        return Verdict(Status.UNKNOWN, Cause.NOT_GIVEN, "Saved output cannot show this.")
    if view.inventory is None:
        message = "Redis is not checked while the cluster's machines are not known."
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, message)
    if (seen := last_seen(view)) is None:
        looked = view.ledger.checkup and view.ledger.checkup.redis
        why = REACHES[looked.reach] if looked else "could not be looked at"
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, f"Redis {why}.")
    unseen = f" Not checked: {', '.join(unchecked(seen))}." if unchecked(seen) else ""
    if seen.shards is None:
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, f"Redis answers.{unseen}")
    return Verdict(Status.TRUE, "Ready", f"Redis will work.{unseen}")


def _routable(view: View, faults: Sequence[Finding]) -> Verdict:
    if (route := view.route) is None:
        message = faults[0].message if faults else "The cluster's machines are not known."
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, message)
    if route.standby:
        return Verdict(Status.FALSE, "Standby", "Another cluster of its RayService serves.")
    if serving(view, route):
        return Verdict(Status.TRUE, "Routable", f"A proxy takes traffic through {route.name}.")
    running = {member.machine.id for member in view.members if member.holds_slot}
    if route.inside & running - route.proxies.keys():
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, f"No proxy in {route.name} answers us.")
    why = f" {faults[0].message}" if faults else ""
    if route.unread or (view.inventory and view.inventory.unread):
        return Verdict(Status.UNKNOWN, Cause.UNREADABLE, f"Part of {route.name} is unknown.{why}")
    return Verdict(Status.FALSE, Cause.NO_PROXY, f"No proxy in {route.name} takes traffic.{why}")


def _incarnation(view: View) -> str:
    """What must stay the same for "it has once been ready" to count."""
    if view.traits.replaces_machines:
        return "" if view.cluster.resource.suspended else view.cluster.resource.uid
    return view.head.machine.id if view.head else ""


def was_ready(view: View, readiness: Condition) -> str:
    """For the next ledger."""
    is_over = view.inventory is not None and not _incarnation(view)
    return (
        _incarnation(view) if readiness.status is Status.TRUE or is_over else view.ledger.was_ready
    )


def _cluster(view: View, head: Verdict, gcs: Verdict, workers: Verdict) -> Verdict:
    has_been_ready = bool(view.ledger.was_ready) and view.ledger.was_ready == _incarnation(view)
    has_been_ready |= view.cluster.resource.was_ready
    if view.is_first_look and view.head and not view.traits.shows_conditions:
        has_been_ready = view.now > view.head.machine.started + view.policy.join_timeout
    # Where we have no word of GCS, a probed head or a saved one is judged by itself.
    vouched = gcs.status is Status.UNKNOWN and (
        view.traits.probes_readiness or view.snapshot.gcs is None
    )
    parts = [head, *([] if vouched else [gcs]), *([] if has_been_ready else [workers])]
    for status in (Status.FALSE, Status.UNKNOWN):
        if worst := next((part for part in parts if part.status is status), None):
            return worst
    return Verdict(Status.TRUE, "Ready", "The head is ready for requests.")


def _unwatched(view: View, sizing: Sizing) -> Verdict | None:
    ray_scales = view.mode is not Mode.MANAGE and view.cluster.scales_itself
    message = "More workers are needed. A single check cannot tell whether Ray is launching them."
    is_unwatched = view.is_first_look and ray_scales and sizing.launch
    return Verdict(Status.UNKNOWN, "NotWatched", message) if is_unwatched else None


def _autoscaler(view: View, sizing: Sizing | None, found: Found) -> Verdict | None:
    """None if it cannot be told."""
    if view.is_held_by_pause:
        return Verdict(Status.FALSE, Cause.PAUSED, "Rayflex is paused, so nothing scales.")
    refused = next((f for f in found[Topic.MODE] if f.severity is Severity.ERROR), None)
    if refused and not view.is_scaled:
        return Verdict(Status.FALSE, refused.cause, f"Nothing scales it. {refused.message}")
    if sizing is None:
        return None
    if found[Topic.SCALING]:
        return _because(found[Topic.SCALING][0])
    if not view.is_scaled:
        return Verdict(Status.TRUE, "FixedSize", "Nothing scales this cluster.")
    message = f"{'Rayflex' if view.mode is Mode.MANAGE else 'Ray'} scales this cluster"
    return _unwatched(view, sizing) or Verdict(
        Status.TRUE, "Progressing", f"{message}, and is not stuck."
    )


def _demand(view: View, sizing: Sizing | None, found: Found) -> Verdict | None:
    """None if it cannot be told."""
    if sizing is None or view.gcs is None:
        return None
    unmet = next(iter(found[Topic.DEMAND]), None)
    if (view.gcs.demand or view.gcs.gangs) and (not unmet or unmet.cause == Cause.LAUNCH_FAILED):
        unmet = next(iter(found[Topic.SCALING]), None) or _alarm(found[Topic.BLOCKED]) or unmet
        unmet = unmet or _queue(found[Topic.BLOCKED])
    if unmet:
        return _because(unmet)
    return _unwatched(view, sizing) or Verdict(
        Status.TRUE, "Met", "No work waits for capacity that is not on its way."
    )


def conditions(view: View, sizing: Sizing | None, found: Found) -> tuple[Condition, ...]:
    of_head, of_gcs = (next(iter(found[topic]), None) for topic in (Topic.HEAD, Topic.GCS))
    head = _head(view, of_head)
    gcs = _gcs(view, head, of_gcs)
    unread = (_because(of_gcs) if of_gcs else gcs)._replace(status=Status.UNKNOWN)
    causes = [
        *found[Topic.SCALING],
        *found[Topic.BLOCKED],
        *found[Topic.WORKERS],
        *found[Topic.HEAD],
    ]
    workers = _workers(view, unread, causes)

    verdicts = {
        ConditionType.CLUSTER_READY: _cluster(view, head, gcs, workers),
        ConditionType.HEAD_READY: head,
        ConditionType.WORKERS_READY: workers,
        ConditionType.GCS_HEALTHY: gcs,
        ConditionType.DEMAND_MET: _demand(view, sizing, found) or unread,
        ConditionType.AUTOSCALER_HEALTHY: _autoscaler(view, sizing, found) or unread,
    }
    # These two would be vacuously True elsewhere, which would be read as a promise.
    if storage := view.cluster.storage:
        verdicts[ConditionType.FAULT_TOLERANCE_READY] = _fault_tolerance(
            view, storage, found[Topic.REDIS]
        )
    was_routed = any(c.type is ConditionType.SERVE_ROUTABLE for c in view.ledger.conditions)
    if view.inventory.route if view.inventory else was_routed:
        verdicts[ConditionType.SERVE_ROUTABLE] = _routable(view, found[Topic.ROUTE])
    stated = view.cluster.resource.stated
    since = {
        (c.type, c.status): c.since
        for c in {c.type: c for c in (*stated, *view.ledger.conditions)}.values()
    }
    return tuple(
        Condition(type, v.status, str(v.reason), v.message, since.get((type, v.status), view.now))
        for type, v in verdicts.items()
    )
