"""What each launch is for: only the work without which it would be smaller."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.model.accounting.work import Holder
from rayflex.model.cluster import Group
from rayflex.model.gcs import Request
from rayflex.rules import wording
from rayflex.rules.scaling.planner.problem import Answer, Problem
from rayflex.rules.scaling.planner.solve import solve
from rayflex.rules.scaling.planner.vectors import Space, fits


def purposes(
    problem: Problem, answer: Answer, who: tuple[Holder, ...] = ()
) -> dict[str, list[str]]:
    """By group, beyond its minimum. Each kind of work is added in the planner's own order."""
    if not answer.launch:
        return {}
    found: dict[str, list[str]] = defaultdict(list)
    part = replace(problem, floor=(), gangs=(), demand=())
    before = solve(part).launch
    for kind in ("floor", "gangs", "demand"):
        if work := getattr(problem, kind):
            part = replace(part, **{kind: work})
            after = answer.launch if part == problem else solve(part).launch
            for group in problem.groups:
                if after.get(group.name, 0) > before.get(group.name, 0):
                    found[group.name].append(_said(kind, problem, answer, group, who))
            before = after
    return found


def _said(
    kind: str, problem: Problem, answer: Answer, group: Group, who: tuple[Holder, ...]
) -> str:
    if kind == "floor":
        return "request_resources asks for more"
    if kind == "demand":
        waiting = [
            wording.requests(r) + wording.whose(r, who) for r in _held(problem.demand, group)
        ]
    else:
        unmet = answer.unmet_gangs
        gangs = (gang for gang in problem.gangs if gang.id not in unmet)
        waiting = [
            wording.work(g) + wording.whose(g, who) for g in gangs if any(_held(g.bundles, group))
        ]
    return f"to serve {wording.some(waiting) or 'other work, which takes the room it had'}"


def _held(work: tuple[Request, ...], group: Group) -> Iterator[Request]:
    space = Space(work, ())
    room = space.room(group.resources, group.labels)
    return (request for request in work if fits(space.size(request), room))
