"""The planner. In order: group minimums, the floor, gangs oldest first, then plain demand."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import add, le, sub

import msgspec

from rayflex.rules.scaling.planner.draft import Bin, Draft
from rayflex.rules.scaling.planner.gangs import Gangs, Need
from rayflex.rules.scaling.planner.mixing import mixed
from rayflex.rules.scaling.planner.problem import Answer, Problem, Unmet
from rayflex.rules.scaling.planner.reasons import Reasons
from rayflex.rules.scaling.planner.setting import Setting
from rayflex.rules.scaling.planner.vectors import Size

MOST_TRIES = 6


@dataclass(frozen=True, slots=True)
class Outcome:
    spare: Sequence[int]  # what it started with
    floor: Draft  # its room is the machines' whole capacity
    work: Draft
    urgent: list[int]
    together: list[int]
    admitted: list[bool]
    floor_left: Counter[Size]
    left: Counter[Size]

    @property
    def badness(self) -> tuple[bool, list[bool], int, float]:
        refused = [not is_admitted for is_admitted in self.admitted]
        return bool(self.floor_left), refused, self.left.total(), self.work.price

    @property
    def is_whole(self) -> bool:
        return all(self.admitted) and not self.left and not self.floor_left


def _plan(setting: Setting, spare: Sequence[int]) -> Outcome:
    """Stage by stage; but one stage's small machines may use up a limit that all of them share."""
    problem, least = setting.problem, setting.start(spare)
    for index, offer in enumerate(least.offers):
        least.buy(index, offer.least)
    apart = _in_stages(setting, spare, least)
    is_shared = problem.max_workers is not None or problem.budget is not None
    if apart.is_whole or not is_shared or not (problem.gangs or problem.floor):
        return apart
    bundles = sum((Counter(dict(need.bundles)) for need in setting.needs), Counter[Size]())
    work = (bundles + setting.counted(problem.demand)) | setting.counted(problem.floor)
    joint = mixed(replace(least, bins=setting.free), work)[0]
    ahead = replace(joint, spare=list(map(add, spare, joint.bought)), bins=setting.whole)
    other = _in_stages(setting, spare, ahead)
    unused = map(min, other.work.spare, other.floor.spare, map(sub, joint.bought, least.bought))
    for index, count in enumerate(unused):
        count -= count % least.offers[index].hosts
        other.work.add(index, -count)
        other.floor.add(index, -count)
    return min(apart, other, key=lambda outcome: outcome.badness)


def _in_stages(setting: Setting, spare: Sequence[int], least: Draft) -> Outcome:
    def beside(draft: Draft, bins: Counter[Bin]) -> Draft:
        """The same purchases, with nothing placed on them yet."""
        return replace(draft, spare=list(map(add, spare, draft.bought)), bins=bins).copy()

    wanted = setting.counted(setting.problem.floor)
    floor, floor_left = mixed(least, wanted)
    # A floor that cannot be had in full must not take the room of work that can run.
    start = beside(least if floor_left else floor, setting.free)
    gangs = Gangs(start, setting.needs)
    urgent, admitted = gangs.admit()
    together = gangs.first_purchase(admitted if urgent.bought != start.bought else ())
    work, left = mixed(urgent, setting.counted(setting.problem.demand))
    if floor_left:
        floor, floor_left = mixed(beside(work, setting.whole), wanted)
        more = map(sub, floor.bought, work.bought)
        work = replace(floor, spare=list(map(add, work.spare, more)), bins=work.bins)
    return Outcome(
        spare, floor.copy(), work.copy(), urgent.bought, together, admitted, floor_left, left
    )


def _settled(setting: Setting) -> tuple[Outcome, Outcome, list[int]]:
    """The first outcome, the last, and so much to launch that planning again asks for nothing.

    Packing is heuristic, so the same work can come out looser on the very machines bought for it.
    Hence empty machines are first compared with what a plan without them would buy.
    """
    unaided, empty = _plan(setting, [0] * len(setting.empty)), setting.empty
    wanted, spare, tried = unaided.work.bought, empty, list[Outcome]()
    if not any(empty):
        return unaided, unaided, wanted
    while len(tried) < MOST_TRIES:
        if wanted == spare or (unaided.is_whole and all(map(le, wanted, spare))):
            tried.append(unaided)
            break
        tried.append(_plan(setting, spare))
        if not any(tried[-1].work.bought):
            break
        spare = list(map(add, spare, tried[-1].work.bought))
    return tried[0], tried[-1], list(map(sub, spare, empty))


def _unmet(setting: Setting, outcome: Outcome) -> Iterator[Unmet]:
    problem, reasons = setting.problem, Reasons(setting, outcome.work)
    for gang, need, is_admitted in zip(problem.gangs, setting.needs, outcome.admitted, strict=True):
        if not is_admitted:
            yield Unmet(gang, *reasons.of(need, is_gang=True))
    for of_floor, asked, left in (
        (True, problem.floor, outcome.floor_left),
        (False, problem.demand, outcome.left),
    ):
        by_size = {setting.space.size(request): request for request in asked}
        for size, count in left.items():
            why, groups = reasons.of(Need(((size, 1),), apart=False), is_gang=False)
            yield Unmet(msgspec.structs.replace(by_size[size], count=count), why, groups, of_floor)


def _needed(setting: Setting, outcome: Outcome) -> Iterator[int]:
    """Of alike machines, the earlier entries are the ones used."""
    views = []
    for draft, bins in ((outcome.work, setting.free), (outcome.floor, setting.whole)):
        filled = map(sub, map(add, outcome.spare, draft.bought), draft.spare)
        used: dict[int | Bin, int] = {bin: count - draft.bins[bin] for bin, count in bins.items()}
        views.append(used | dict(enumerate(filled)))
    for nodes, place in zip(setting.problem.nodes, setting.places, strict=True):
        most = 0
        keys: Sequence[int | Bin] = (place, place) if isinstance(place, int) else place or ()
        for used, key in zip(views, keys, strict=False):
            count = min(nodes.count, used[key])
            used[key] -= count
            most = max(most, count)
        yield most


def solve(problem: Problem) -> Answer:
    """The cheapest launches that hold as much of the work as the limits allow."""
    setting = Setting(problem)
    first, last, launch = _settled(setting)

    def by_group(counts: Sequence[int]) -> dict[str, int]:
        within = zip(setting.groups, map(min, counts, launch), strict=True)
        return dict(sorted((group.name, count) for group, count in within if count))

    return Answer(
        launch=by_group(launch),
        urgent=by_group(first.urgent),
        together=by_group(first.together),
        unmet=() if last.is_whole else tuple(_unmet(setting, last)),
        needed=tuple(_needed(setting, last)),
    )
