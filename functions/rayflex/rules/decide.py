"""Deciding: a pure function from what was read to a plan."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rayflex.model.actions import Action
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Ledger
from rayflex.model.plan import Plan, Snapshot
from rayflex.model.signals import Signal
from rayflex.model.status import ConditionType, Finding, Severity
from rayflex.model.times import next_slot
from rayflex.rules.by_hand import with_wishes, without_spent_wishes
from rayflex.rules.modes import mode_in_force
from rayflex.rules.scaling.demand import size
from rayflex.rules.scaling.stalled_autoscaler import stalled_since
from rayflex.rules.scaling.unmet_demand import waiting_work
from rayflex.rules.state.fingerprints import gcs_fingerprint
from rayflex.rules.state.record_actions import intend
from rayflex.rules.state.refresh import remember
from rayflex.rules.status.alerts import alerts
from rayflex.rules.status.conditions import conditions, was_ready
from rayflex.rules.status.updates import changed_conditions
from rayflex.rules.table import GUARDS, NOTES, RULES
from rayflex.rules.view import POLL, Effects, Found, Topic, View, Wake

SWEEP = 60.0  # the sweep comes this often anyway, so no later recheck is worth a timer


def decide(snapshot: Snapshot, ledger: Ledger, signals: Sequence[Signal] = ()) -> Plan:
    ledger, members, unmatched_nodes = remember(snapshot, with_wishes(ledger, signals), signals)
    ledger = without_spent_wishes(ledger) if members else ledger
    view = View(snapshot, ledger, mode_in_force(snapshot, ledger)[0], members, unmatched_nodes)
    actions, found, wakes = _run_the_table(view)
    mode, sizing = view.mode, size(view)
    view = dataclasses.replace(view, ledger=intend(ledger, actions, view.now))
    found[Topic.NOTES] += (finding for note in NOTES for finding in note(view))
    stated = conditions(view, sizing, found)

    # See what came of it; but what was refused outright can wait for the sweep.
    if any(action.kind not in ledger.refusals for action in actions):
        wakes.append(next_slot(view.now, POLL))
    soon = (at for at in wakes if view.now < at <= view.now + SWEEP)
    is_capped = mode is not Mode.MANAGE or (sizing is not None and bool(sizing.unmet))
    readiness = next(c for c in stated if c.type is ConditionType.CLUSTER_READY)
    findings = _root_cause_first(found)
    return Plan(
        mode,
        actions=(*actions, *changed_conditions(view, stated)),
        conditions=stated,
        findings=findings,
        waiting=tuple(waiting_work(view, sizing)),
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


def _run_the_table(view: View) -> tuple[list[Action], dict[Topic, list[Finding]], list[float]]:
    found, wakes = {topic: list[Finding]() for topic in Topic}, list[float]()

    def actions_of(effects: Effects, findings: list[Finding]) -> Iterator[Action]:
        for effect in effects:
            if isinstance(effect, Finding):
                findings.append(effect)
            elif isinstance(effect, Wake):
                wakes.append(effect.at)
            else:
                yield effect

    actions = [action for topic, rule in RULES for action in actions_of(rule(view), found[topic])]
    for topic, guard in GUARDS:
        actions = list(actions_of(guard(view, actions), own := list[Finding]()))
        found[topic][:0] = own
    return actions, found, wakes


def _root_cause_first(found: Found) -> tuple[Finding, ...]:
    def rank(topic: Topic, finding: Finding) -> tuple[bool, float]:
        # A Redis that Ray cannot use explains the head. One that is only unsafe explains nothing.
        is_minor = topic is Topic.REDIS and finding.severity is not Severity.ERROR
        return finding.severity is Severity.INFO, Topic.WORKERS + 0.5 if is_minor else topic

    each = ((topic, finding) for topic, findings in found.items() for finding in findings)
    return tuple(finding for _, finding in sorted(each, key=lambda pair: rank(*pair)))


def _is_busy(view: View) -> bool:
    """Is it worth probing GCS every few seconds? Only the one who scales is in a hurry."""
    return view.mode is Mode.MANAGE and view.gcs is not None
