"""A placement group whose machines cannot all be had at once waits, and holds up nothing else."""

from msgspec.structs import replace

from rayflex.model.gcs import Gang
from rayflex.rules.scaling.planner.problem import Problem, Unmet, Why
from rayflex.rules.scaling.planner.solve import solve
from rayflex.rules.scaling.pools import open_offerings, refused_at_once
from rayflex.rules.view import View


def without_blocked_gangs(view: View, problem: Problem) -> tuple[Problem, list[Unmet]]:
    """The problem less those that need as many machines of a group as it has just failed to get."""
    failed = {
        group.name: min(sizes)
        for group in view.cluster.groups
        if (sizes := refused_at_once(view, group)) and not open_offerings(view, group, max(sizes))
    }
    if not (failed and problem.gangs):
        return problem, []
    answer = solve(replace(problem, closed=problem.closed.union(failed), demand=()))
    blocked = [
        unmet
        for unmet in answer.unmet
        if isinstance(gang := unmet.work, Gang) and unmet.why is Why.CLOSED
        if any(
            sum(b.count for b in gang.bundles) >= failed[name]
            for name in failed.keys() & unmet.groups
        )
    ]
    gangs = tuple(gang for gang in problem.gangs if all(gang != unmet.work for unmet in blocked))
    return replace(problem, gangs=gangs), blocked
