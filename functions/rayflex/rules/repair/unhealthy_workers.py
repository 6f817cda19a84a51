"""Machines that run, and cost money, without being in Ray."""

from rayflex.model.actions import Remove
from rayflex.model.cluster import Mode
from rayflex.model.ledger import Stage
from rayflex.model.status import Cause, Finding, Severity, Unknown
from rayflex.rules import wording
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.waits import DETACHED, UNJOINED, State, Then, Wait
from rayflex.rules.view import Effects, View, Wake

MOST_ATTEMPTS = 3


def _why(worker: Member, wait: Wait) -> tuple[str, str]:
    time = wording.span(wait.due - wait.since)
    return {
        State.SETTING_UP: (Cause.SETUP_STALLED, f"it did not join Ray within {time}"),
        State.SETUP_FAILED: (
            Cause.SETUP_STALLED,
            f"its set-up failed at {worker.machine.failed_step}",
        ),
        State.NODE_DEAD: (Cause.NODE_LOST, f"its node stayed dead for {time}"),
        State.CUT_OFF: (Cause.NODE_LOST, "Ray was started anew on the head"),
        State.DRAINED: (Cause.PREEMPTED if worker.notice else Cause.IDLE, "its node has drained"),
    }[wait.state]


def overdue_workers(view: View) -> Effects:
    """The longest overdue come first, so that none is passed over by the budget for ever."""
    for worker, wait in sorted(view.waiting(*UNJOINED, *DETACHED), key=lambda each: each[1].due):
        is_suspected, due = wait.then is Then.REMOVE_IN_BUDGET, wait.due
        if is_suspected:  # it must also have been seen missing: GCS may only just have come back
            seen_for = min(view.policy.dead_node_timeout, wait.due - wait.since)
            due = max(due, worker.record.since + seen_for)
        if view.now < due:
            yield from (Wake(wait.late), Wake(due))
        elif view.gcs and not view.may_be_working(worker):
            yield Remove(worker.machine, *_why(worker, wait), on_suspicion=is_suspected)


def _remedy(view: View, about: str) -> str:
    does = "Rayflex replaces such machines." if view.mode is Mode.MANAGE else "Then delete it."
    return f"{view.traits.remedies[about]} {does}"


def stalled_setups(view: View) -> Effects:
    if isinstance(view.snapshot.gcs, Unknown) or not view.head_is_ready:
        return
    late = [
        worker.machine
        for worker, wait in view.waiting(*UNJOINED)
        if view.now >= wait.late or worker.machine.detail == view.traits.setup_failed
    ]
    if late:
        names = wording.some(f"{m.name} ({m.failed_step or m.detail})" for m in late)
        said = next((f" {machine.said}" for machine in late if machine.said), "")
        yield Finding(
            Cause.SETUP_STALLED,
            Severity.WARNING,
            wording.some(machine.name for machine in late),
            f"Started, but not in Ray: {names}.{said}",
            _remedy(view, "worker set-up"),
            min(machine.started for machine in late),
        )


def dead_nodes(view: View) -> Effects:
    """A drained node is finished. Any other may be restarting, so it gets some time."""
    dead = [
        worker
        for worker, wait in view.waiting(*DETACHED)
        if view.now >= wait.late or (view.is_first_look and wait.state is not State.DRAINED)
    ]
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
    ended = [State.STOPPED] * view.traits.replaces_machines  # which clears those away at once
    for worker, wait in view.waiting(State.STOPPING, *ended):
        if not worker.machine.trouble and view.now > wait.late:
            stuck[worker.machine.name] = None
    if stuck:
        remedy = view.traits.remedies["removal"]
        why = next((fault.message for fault in stuck.values() if fault), "it is still there")
        yield Finding(
            Cause.STUCK_TERMINATING,
            Severity.WARNING,
            wording.some(stuck),
            f"Could not remove {wording.some(stuck)}: {why}",
            remedy,
        )
