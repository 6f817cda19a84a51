"""What the platform shows to be wrong with machines: one finding for each cause."""

from collections import defaultdict
from collections.abc import Iterator

from rayflex.model.ledger import Stage
from rayflex.model.machines import Machine, Role
from rayflex.model.status import Cause, Finding, Severity, Trouble
from rayflex.rules import wording
from rayflex.rules.view import LINGER, POLL, Effects, View, Wake

# What tends to bring about the others comes before them.
ROOT_FIRST = (
    Cause.MISCONFIGURED,
    Cause.QUOTA_EXCEEDED,
    Cause.STOCKOUT,
    Cause.PREEMPTED,
    Cause.NODE_LOST,
    Cause.EVICTED,
    Cause.OUT_OF_MEMORY,
    Cause.IMAGE_PULL_FAILED,
    Cause.SCHEDULING_GATED,
    Cause.UNSCHEDULABLE,
    Cause.CRASH_LOOPING,
    Cause.SETUP_STALLED,
    Cause.STUCK_TERMINATING,
)
OPERATOR_PATIENCE = 120.0
Troubled = list[tuple[Machine, Trouble]]


def _alike(view: View) -> Iterator[Troubled]:
    alike: dict[tuple[int, str], Troubled] = defaultdict(list)
    for member in view.members:
        if trouble := member.machine.trouble:
            alike[ROOT_FIRST.index(trouble.cause), trouble.kind].append((member.machine, trouble))
    return (troubled for _, troubled in sorted(alike.items()))


def _finding(view: View, troubled: Troubled) -> Finding:
    troubled = sorted(troubled, key=lambda each: (each[0].role is not Role.HEAD, each[1].since))
    (machine, trouble), others = troubled[0], [m.name for m, _ in troubled[1:]]
    names = wording.some([machine.name, *others])
    if machine.role is Role.HEAD:
        who = f"The head {machine.name}" + (
            f" and {wording.counted(len(others), 'worker')}" if others else ""
        )
    else:
        groups = wording.some({m.group for m, _ in troubled})
        who = f"{wording.counted(len(troubled), 'worker')} of group {groups} ({names})"
    severity = (
        Severity.ERROR if machine.role is Role.HEAD and not machine.ready else Severity.WARNING
    )
    if trouble.cause is Cause.SCHEDULING_GATED:
        severity = Severity.WARNING  # a queue may be long, and that is no fault
    if all(view.now < t.since + t.patience for _, t in troubled):
        severity = Severity.INFO
    remedy = trouble.remedy.replace("{name}", machine.name)
    places = {t.place for _, t in troubled} - {trouble.place}
    likewise = f" Likewise {wording.some(places, most=5)}." if places else ""
    message = f"{who}: {trouble.message}{likewise}"
    return Finding(trouble.cause, severity, names, message, remedy, trouble.since)


def _has_head(view: View, troubled: Troubled) -> bool:
    return view.head is not None and any(machine is view.head.machine for machine, _ in troubled)


def head_trouble(view: View) -> Finding | None:
    """With the workers that have the very same trouble."""
    return next((_finding(view, t) for t in _alike(view) if _has_head(view, t)), None)


def worker_troubles(view: View, *, head_is_ready: bool) -> Effects:
    for troubled in _alike(view):
        yield from (Wake(trouble.since + trouble.patience) for _, trouble in troubled)
        own = [each for each in troubled if head_is_ready or not each[1].follows_head]
        if own and (head_is_ready or not _has_head(view, troubled)):
            yield _finding(view, own)


def frozen_groups(view: View) -> Iterator[Finding]:
    for group, blockers in sorted(view.frozen.items()):
        names = wording.some(worker.machine.name for worker in blockers)
        message = f"The operator makes and deletes no pod of group {group} until {names} has gone."
        remedy = "See what keeps it terminating: a finalizer, or a node that does not answer."
        since = view.ledger.unmade_since
        yield Finding(Cause.STUCK_TERMINATING, Severity.ERROR, names, message, remedy, since)


def unmade_workers(view: View) -> Effects:
    """The operator makes a pod within moments, or says why it cannot."""
    if (since := view.ledger.unmade_since) is None or not view.inventory or view.inventory.findings:
        return
    yield from (Wake(since + 3 * POLL), Wake(since + OPERATOR_PATIENCE))
    yield from (Wake(w.record.since + LINGER) for w in view.at(Stage.STOPPING, Stage.STOPPED))
    if view.now >= since + OPERATOR_PATIENCE and (unmade := view.unmade - view.refused):
        what = wording.some(f"{wording.counted(n, 'pod')} of group {g}" for g, n in unmade.items())
        message = f"The operator has not made {what}, and gives no reason."
        remedy = "Check that it runs and watches this namespace, and read its log."
        yield Finding(Cause.SETUP_STALLED, Severity.WARNING, wording.some(unmade), message, remedy)


def unseen_groups(view: View) -> Finding | None:
    """Compute does not list TPU nodes, so only GCS can show that a minimum of them is there."""
    wanted = {
        group.name: group.min for group in view.cluster.groups if group.min and not group.listed
    }
    firsts = (n for n in view.strangers if n.labels.get("ray.io/tpu-worker-id", "0") == "0")
    if sum("TPU" in node.total for node in firsts) >= sum(wanted.values()):
        return None
    names = wording.some(wanted)
    message = f"TPU nodes are not seen, so whether {names} has its minimum is not known."
    remedy = "Look for them yourself: gcloud compute tpus tpu-vm list"
    return Finding(Cause.UNREADABLE, Severity.INFO, names, message, remedy)
