"""One round's decision: every rule, in order of urgency."""

import dataclasses
from collections.abc import Iterable
from itertools import chain

from msgspec.structs import replace

from rayflex.model.actions import Action
from rayflex.model.cluster import Mode
from rayflex.model.gcs import NodeState
from rayflex.model.ledger import Ledger, Stage
from rayflex.model.plan import Plan, Snapshot
from rayflex.model.signals import Signal
from rayflex.model.status import Cause, ConditionType, Finding, Severity
from rayflex.model.times import next_slot
from rayflex.rules import serve_routing
from rayflex.rules.diagnosis.gcs import gcs_finding, retries
from rayflex.rules.diagnosis.head import head_finding, head_is_ready, stale_state
from rayflex.rules.diagnosis.machine_faults import worker_troubles
from rayflex.rules.diagnosis.missing_workers import frozen_groups, unmade_workers, unseen_groups
from rayflex.rules.diagnosis.redis import storage_findings
from rayflex.rules.guards import restrain
from rayflex.rules.mode_cleanup import undone_marks
from rayflex.rules.modes import mode_in_force
from rayflex.rules.repair import preemption, unhealthy_workers
from rayflex.rules.repair.stopped_workers import orphans, stopped_workers
from rayflex.rules.scaling import scale_down, scale_up, unmet_demand
from rayflex.rules.scaling.demand import Sizing, size
from rayflex.rules.scaling.failed_launches import failing_groups
from rayflex.rules.scaling.pools import pool_findings
from rayflex.rules.scaling.replica_conflicts import owner_in_step
from rayflex.rules.scaling.stalled_autoscaler import stalled_autoscaler, stalled_since
from rayflex.rules.state.fingerprints import gcs_fingerprint
from rayflex.rules.state.head_restarts import head_loop
from rayflex.rules.state.record_actions import intend
from rayflex.rules.state.refresh import remember
from rayflex.rules.status import updates
from rayflex.rules.status.alerts import alerts
from rayflex.rules.status.conditions import Diagnosis, conditions, was_ready
from rayflex.rules.view import POLL, Effects, View, Wake

SWEEP = 60.0  # the sweep comes this often anyway, so no later recheck is worth a timer


def decide(snapshot: Snapshot, ledger: Ledger, signals: Iterable[Signal] = ()) -> Plan:
    ledger, members, strangers = remember(snapshot, ledger, signals)
    mode, obstacles = mode_in_force(snapshot, ledger)
    view = View(snapshot, ledger, mode, members, strangers)
    sizing = size(view)

    proposed, worker_findings, wakes = _sorted_out(_rules(view, sizing))
    allowed, scaling, later = _sorted_out(restrain(view, proposed))
    actions, last_endpoint, proxies = _sorted_out(
        chain(serve_routing.routed(view, allowed), undone_marks(view))
    )
    _, troubles, patience = _sorted_out(worker_troubles(view, head_is_ready=head_is_ready(view)))
    head, unmet = head_finding(view), []
    scaling += frozen_groups(view)
    if sizing:
        later += (unmet_demand.placed_by(view, each) for each in sizing.unmet)
        scaling += [
            *failing_groups(view, sizing),
            *stalled_autoscaler(view, sizing, proposed),
        ]
        unmet = list(unmet_demand.unmet_work(view, sizing))
    unmade = [f for f in view.inventory.findings if f != head] if view.inventory else []
    found = Diagnosis(
        storage=list(storage_findings(view)),
        head=head,
        gcs=gcs_finding(view),
        scaling=scaling,
        blocked=[*unmade, *troubles],
        workers=worker_findings,
        unmet=unmet,
        route=[*serve_routing.route_findings(view), *last_endpoint],
        refused=next((f for f in obstacles if f.severity is Severity.ERROR), None),
    )
    view = dataclasses.replace(view, ledger=intend(ledger, actions, view.now))
    stated = conditions(view, sizing, found)

    # See what came of it; but what was refused outright can wait for the sweep.
    if any(action.kind not in ledger.refusals for action in actions):
        later.append(next_slot(view.now, POLL))
    soon = (at for at in (*wakes, *later, *proxies, *patience) if view.now < at <= view.now + SWEEP)
    is_capped = mode is not Mode.MANAGE or (sizing is not None and bool(sizing.unmet))
    readiness = next(c for c in stated if c.type is ConditionType.CLUSTER_READY)
    findings = _root_cause_first(view, found, obstacles)
    return Plan(
        mode,
        actions=(*actions, *updates.changed_conditions(view, stated)),
        conditions=stated,
        findings=findings,
        waiting=tuple(unmet_demand.waiting_work(view, sizing)),
        ledger=replace(
            view.ledger,
            conditions=stated,
            was_ready=was_ready(view, readiness),
            stalled_since=stalled_since(view, sizing),
            alerts=alerts(view, findings, readiness),
            owner=snapshot.cluster.owner,
            busy=_is_busy(view),
            is_capped=is_capped,
            gcs_fingerprint=gcs_fingerprint(snapshot.gcs, is_capped=is_capped)
            if snapshot.gcs and view.inventory
            else ledger.gcs_fingerprint,
        ),
        recheck_at=min(soon, default=None),
    )


def _rules(view: View, sizing: Sizing | None) -> Effects:
    """From launches to settled deletions they change the size, and are applied together."""
    yield from retries(view)
    yield from unmade_workers(view)
    yield from preemption.notices(view)
    yield from preemption.confirmed_losses(view)
    yield from scale_up.launches(view, sizing)
    yield from stopped_workers(view)
    yield from orphans(view)
    yield from unhealthy_workers.stalled_setups(view)
    yield from unhealthy_workers.dead_nodes(view)
    yield from unhealthy_workers.stuck_machines(view)
    yield from scale_down.unneeded_workers(view, sizing)
    yield from scale_down.settled_deletions(view)
    yield from owner_in_step(view)
    yield from updates.ray_status(view)
    yield from updates.joined_workers(view)


def _root_cause_first(
    view: View, found: Diagnosis, obstacles: list[Finding]
) -> tuple[Finding, ...]:
    notes = view.cluster.operator.notes if view.cluster.operator else ()
    notes += tuple(pool_findings(view))
    notes += view.inventory.notes if view.inventory else ()
    # A Redis that Ray cannot use explains the head. One that is only unsafe explains nothing.
    fatal = [finding for finding in found.storage if finding.severity is Severity.ERROR]
    findings = (
        *fatal,
        None
        if found.head and found.head.cause == Cause.CRASH_LOOPING
        else head_loop(view.cluster, view.ledger, view.now),
        *(found.head, found.gcs, *obstacles, *found.scaling, *found.blocked, *found.workers),
        *(finding for finding in found.storage if finding not in fatal),
        *(
            *found.unmet,
            *found.route,
            *notes,
            unseen_groups(view) if view.inventory else None,
            *updates.lost_ledger(view),
            *updates.refused_writes(view),
            stale_state(view, found.head),
        ),
    )
    return tuple(sorted(filter(None, findings), key=lambda f: f.severity is Severity.INFO))


def _sorted_out(effects: Effects) -> tuple[list[Action], list[Finding], list[float]]:
    actions, findings, wakes = list[Action](), list[Finding](), list[float]()
    for effect in effects:
        if isinstance(effect, Finding):
            findings.append(effect)
        elif isinstance(effect, Wake):
            wakes.append(effect.at)
        else:
            actions.append(effect)
    return actions, findings, wakes


def _is_busy(view: View) -> bool:
    """Is it worth probing GCS every few seconds? Only the one who scales is in a hurry."""
    if view.mode is not Mode.MANAGE or view.gcs is None:
        return False
    working = any(node.state is NodeState.BUSY for node in view.gcs.nodes)
    return working or bool(view.gcs.demand or view.gcs.gangs or view.at(Stage.JOINING))
