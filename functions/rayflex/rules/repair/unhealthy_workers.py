"""Machines that run, and cost money, without being in Ray."""

from rayflex.model.actions import Remove
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Stage
from rayflex.model.status import Cause, Finding, Severity, Unknown
from rayflex.rules import wording
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.view import Effects, View, Wake

MOST_ATTEMPTS = 3
LONGEST_STOP = 900.0


def _remedy(view: View, about: str) -> str:
    does = "Rayflex replaces such machines." if view.mode is Mode.MANAGE else "Then delete it."
    return f"{view.traits.remedies[about]} {does}"


def stalled_setups(view: View) -> Effects:
    """Machines that never joined Ray hold a slot. A known cause would hit a new one too."""
    policy, stalled = view.policy, list[Member]()
    for worker in view.at(Stage.JOINING, Stage.LEAVING):
        if worker.nodes or worker.machine.trouble or isinstance(view.snapshot.gcs, Unknown):
            continue
        late = worker.machine.started + policy.join_timeout
        # It must also have been seen missing for a while: GCS may only just have come back.
        due = max(late, worker.record.since + min(policy.dead_node_timeout, policy.join_timeout))
        why = f"it did not join Ray within {wording.span(policy.join_timeout)}"
        if step := worker.machine.failed_step:
            late, due, why = view.now, view.now, f"its set-up failed at {step}"
        if view.now >= late and view.head_is_ready:
            stalled.append(worker)
        if view.now < due:
            yield Wake(due)
        elif view.gcs and not view.may_be_working(worker):
            yield Remove(worker.machine, Cause.SETUP_STALLED, why, on_suspicion=not step)
    if stalled:
        names = wording.some(
            f"{w.machine.name} ({w.machine.failed_step or w.machine.detail})" for w in stalled
        )
        yield Finding(
            Cause.SETUP_STALLED,
            Severity.WARNING,
            wording.some(worker.machine.name for worker in stalled),
            f"Never joined Ray: {names}.",
            _remedy(view, "worker set-up"),
            min(worker.machine.started for worker in stalled),
        )


def _has_drained(worker: Member) -> bool:
    return bool(worker.nodes) and worker.nodes[-1].drained


def _is_of_an_earlier_ray(view: View, worker: Member) -> bool:
    """This GCS is younger than the worker, and never knew it. Its raylet cannot join another."""
    heads = [node.started or 0 for node in view.gcs.nodes if node.is_head] if view.gcs else []
    return not worker.nodes and min(heads, default=0) > worker.machine.started


def dead_nodes(view: View) -> Effects:
    """A drained node is finished. Any other may be restarting, so it gets some time."""
    dead: list[Member] = []
    for worker in view.at(Stage.DETACHED):
        due = worker.record.since + view.policy.dead_node_timeout
        if worker.machine.trouble:
            continue
        if view.now < due:
            yield Wake(due)
        if view.now >= due or (view.is_first_look and not _has_drained(worker)):
            dead.append(worker)
        if view.may_be_working(worker):
            continue
        if _has_drained(worker):
            cause = Cause.PREEMPTED if worker.notice else Cause.IDLE
            yield Remove(worker.machine, cause, "its node has drained")
        elif view.now >= max(due, view.rejoined_by) and _is_of_an_earlier_ray(view, worker):
            yield Remove(worker.machine, Cause.NODE_LOST, "Ray was started anew on the head")
        elif view.now >= due:
            why = f"its node stayed dead for {wording.span(view.policy.dead_node_timeout)}"
            yield Remove(worker.machine, Cause.NODE_LOST, why, on_suspicion=True)
    if dead:
        names = wording.some(worker.machine.name for worker in dead)
        death = next((f" GCS says: {n.death}" for w in dead for n in w.nodes[-1:] if n.death), "")
        yield Finding(
            Cause.NODE_LOST,
            Severity.WARNING,
            names,
            f"Running, but no longer in Ray: {names}.{death}",
            _remedy(view, "raylet"),
            min(worker.record.since for worker in dead),
        )


def stuck_machines(view: View) -> Effects:
    """Machines that hold a slot, and that Rayflex cannot or will not remove."""
    if suspended := view.at(Stage.SUSPENDED):
        names = wording.some(worker.machine.name for worker in suspended)
        yield Finding(
            Cause.SUSPENDED,
            Severity.WARNING,
            names,
            f"Suspended or under repair, and counted against the limits: {names}.",
            "Resume or delete the machine; Rayflex leaves it alone.",
            min(worker.record.since for worker in suspended),
        )
    stuck = {
        worker.machine.name: removal.fault
        for worker in view.workers
        if (removal := worker.record.removal)
        and worker.stage not in (Stage.GONE, Stage.STOPPING)
        and not (worker.stage is Stage.STOPPED and worker.machine.is_kept_by(view.cluster))
        and (removal.fault or removal.attempts >= MOST_ATTEMPTS)
    }
    for worker in view.at(Stage.STOPPING):
        if not worker.machine.trouble and view.now > worker.record.since + LONGEST_STOP:
            stuck[worker.machine.name] = None
    if stuck:
        why = next((fault.message for fault in stuck.values() if fault), "it is still there")
        yield Finding(
            Cause.STUCK_TERMINATING,
            Severity.WARNING,
            wording.some(stuck),
            f"Could not remove {wording.some(stuck)}: {why}",
            "Check its operations, its deletion protection and Rayflex's permissions.",
        )
