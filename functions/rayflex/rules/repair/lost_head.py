"""A head that is dead or hangs. There are never two, and no state is lost that could be kept."""

from collections.abc import Iterator
from typing import NamedTuple

from rayflex.model.actions import RestartHead
from rayflex.model.gcs import Health
from rayflex.model.ledger import Stage
from rayflex.model.machines import Phase, Role
from rayflex.model.status import Cause, Finding, Severity
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.diagnosis.redis import storage_findings
from rayflex.rules.diagnosis.redis_namespaces import IN_USE
from rayflex.rules.repair.preemption import fate
from rayflex.rules.state.head_restarts import boot_of, try_of
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.view import POLL, Effects, View, Wake

NOT_RESTARTED = "HeadNotRestarted"
# `ray down` passes over a stopped head, so one that has been down for longer may be unwanted.
GIVEN_UP, LONGEST_PAUSE = 900.0, 60.0
UNREADY = 60.0  # its container may only just have been started again
ONLY_HANGS = (Cause.SETUP_STALLED, Cause.PROBE_FAILING)


class Loss(NamedTuple):
    cause: str
    why: str
    since: float
    is_sure: bool = True  # otherwise it may come back by itself, with all that it holds


def _loss(view: View, head: Member) -> Loss | None:
    """Silence alone may be our own network's, so the platform must say so too."""
    machine, failing = head.machine, view.ledger.gcs_failing_since
    if machine.phase is Phase.STOPPED and machine.preempted:
        return Loss(Cause.PREEMPTED, f"its {fate(machine)}", head.record.since)
    if machine.phase is not Phase.RUNNING or view.gcs:
        return None
    if machine.ray_ended:
        return Loss(Cause.GCS_DOWN, machine.ray_ended, view.now)
    is_silent = view.ledger.gcs_health in (Health.REFUSING, Health.TIMING_OUT)
    if not (failing and is_silent and head.record.node) or machine.ready:
        return None
    since = failing + view.policy.gcs_timeout
    if machine.trouble:
        since = max(since, machine.trouble.since + UNREADY)
    elif not (machine.probes_proxy and _has_left_redis(view)):
        return None
    return Loss(Cause.GCS_UNREACHABLE, "its GCS hangs", since, is_sure=False)


def _has_left_redis(view: View) -> bool:
    """A probe of Serve's proxy can fail while GCS is well. But then GCS would use its tables."""
    checkup = view.ledger.checkup
    used = checkup and checkup.redis and checkup.redis.last_used
    return bool(checkup and used and checkup.at > used + IN_USE)


def _holds_state(view: View) -> bool:
    """By a look at Redis since GCS fell silent."""
    checkup = view.ledger.checkup
    is_fresh = checkup is not None and checkup.at > (view.ledger.gcs_failing_since or 0)
    return bool(is_fresh and checkup and checkup.redis and checkup.redis.has_state)


def _objections(view: View, head: Member, loss: Loss) -> Iterator[str]:
    machine, tries, checkup = head.machine, view.ledger.head_tries, view.ledger.checkup
    if view.inventory and view.inventory.no_restart:
        yield view.inventory.no_restart
    if checkup and checkup.sharers:
        yield f"its storage namespace is also that of {wording.some(checkup.sharers)}."
    if machine.phase is Phase.RUNNING:
        passing = (*ONLY_HANGS, *[Cause.CRASH_LOOPING] * loss.is_sure)
        if machine.trouble and machine.trouble.cause not in passing:
            yield f"that would not cure its trouble, {machine.trouble.cause}."
        if any(finding.severity is Severity.ERROR for finding in storage_findings(view)):
            yield "the next head would meet the same Redis."
    if not (loss.is_sure or _holds_state(view) or view.policy.restart_without_redis):
        yield "no Redis is shown to hold its state. To accept the loss, set restart_without_redis."
    own = try_of(view.ledger, machine)
    if not own and len(tries) >= view.policy.head_restarts:
        yield f"it was restarted {wording.counted(len(tries), 'time')} in a row (head_restarts)."
    is_old = (
        not view.traits.replaces_machines and view.now > (machine.stopped or view.now) + GIVEN_UP
    )
    if is_old or (own and view.now > own.first + GIVEN_UP):
        yield f"it has been down for over {wording.span(GIVEN_UP)}."


def lost_head(view: View) -> Effects:
    head = view.head
    is_ours = view.mode.includes(view.traits.restarts_head_from) and view.policy.head_restarts
    if head is None or head.record.replaced or not is_ours or view.cluster.wants_none:
        return
    if any(m.machine.role is Role.HEAD and m.holds_slot and m is not head for m in view.members):
        return
    if head.stage is Stage.STOPPING and view.now < head.record.since + GIVEN_UP:
        yield Wake(next_slot(view.now, POLL))  # no event tells when a VM has finished stopping
    if (loss := _loss(view, head)) is None:
        return
    name, due = head.machine.name, loss.since
    if own := try_of(view.ledger, head.machine):
        pause = min(own.last - own.first, LONGEST_PAUSE) * (own.boot == boot_of(head.machine))
        due = max(due, own.last + max(POLL, pause))
    if view.now >= loss.since and (objection := next(_objections(view, head, loss), "")):
        message = f"Rayflex does not restart the head {name}: {objection}"
        yield Finding(NOT_RESTARTED, Severity.WARNING, name, message, view.traits.remedies["head"])
    elif view.now < due:
        yield Wake(due)
    else:
        yield RestartHead(head.machine, loss.cause, loss.why)
