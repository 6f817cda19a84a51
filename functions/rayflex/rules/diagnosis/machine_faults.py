"""What the platform shows to be wrong with machines: one finding for each cause."""

from collections import defaultdict
from collections.abc import Iterator

from rayflex.model.machines import Machine, Role
from rayflex.model.status import Cause, Finding, Severity, Trouble
from rayflex.rules import wording
from rayflex.rules.view import Effects, View, Wake

# What tends to bring about the others comes before them. A cause that is not here comes last.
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
    Cause.VERSION_MISMATCH,
    Cause.PERMISSION_DENIED,
    Cause.PROBE_FAILING,
    Cause.CRASH_LOOPING,
    Cause.SETUP_STALLED,
    Cause.STUCK_TERMINATING,
)
Troubled = list[tuple[Machine, Trouble]]


def _alike(view: View) -> Iterator[Troubled]:
    alike: dict[tuple[int, str, str], Troubled] = defaultdict(list)
    for member in view.members:
        if trouble := member.machine.trouble:
            alike[
                (*ROOT_FIRST, trouble.cause).index(trouble.cause), trouble.cause, trouble.kind
            ].append((member.machine, trouble))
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
    if trouble.cause == Cause.SCHEDULING_GATED:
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


def worker_troubles(view: View) -> Effects:
    for troubled in _alike(view):
        yield from (Wake(trouble.since + trouble.patience) for _, trouble in troubled)
        own = [each for each in troubled if view.head_is_ready or not each[1].follows_head]
        if own and (view.head_is_ready or not _has_head(view, troubled)):
            yield _finding(view, own)
