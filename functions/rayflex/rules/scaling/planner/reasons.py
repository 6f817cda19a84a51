"""Why work is left unmet."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache

from rayflex.rules.scaling.planner.draft import IDLE, Draft
from rayflex.rules.scaling.planner.gangs import Gangs, Need
from rayflex.rules.scaling.planner.problem import Why
from rayflex.rules.scaling.planner.setting import Setting
from rayflex.rules.scaling.planner.vectors import PLENTY, fits


class Reasons:
    def __init__(self, setting: Setting, draft: Draft) -> None:
        problem, space = setting.problem, setting.space
        self._groups, self._closed, self._draft = setting.groups, problem.closed, draft
        # A machine that no group could make, such as the head, may have room later.
        made = {group.name for group in self._groups if group.max}
        others = (nodes for nodes in problem.nodes if nodes.usable and nodes.group not in made)
        whole = Counter((IDLE, space.room(nodes.total, nodes.labels)) for nodes in others)
        self._whole = [space.room(n.total, n.labels) for n in problem.nodes if n.usable]
        offers = [replace(o, most=g.max) for o, g in zip(draft.offers, self._groups, strict=True)]
        most = PLENTY if problem.max_workers is None else problem.max_workers
        self._vacant = Draft(offers, most, math.inf, [0] * len(offers), [0] * len(offers), whole)
        self.of = cache(self._find)

    def _find(self, need: Need, *, is_gang: bool) -> tuple[Why, tuple[str, ...]]:
        """With the groups that could hold it."""
        sizes, offers = [size for size, _ in need.bundles], self._vacant.offers
        able = [[o.name for o in offers if o.most and fits(size, o.room)] for size in sizes]
        groups = tuple(sorted({name for names in able for name in names}))

        def is_placed(draft: Draft) -> bool:
            return Gangs(draft, [need]).placed(draft, [need]) is not None

        for size, names in zip(sizes, able, strict=True):
            if not names and not any(fits(size, room) for room in self._whole):
                return Why.NO_GROUP, groups
        if self._draft.budget < math.inf and is_placed(replace(self._draft, budget=math.inf)):
            return Why.SPEND_CAP, groups
        if is_gang and not is_placed(self._vacant):
            return Why.LIMIT, groups
        if self._closed.intersection(groups):
            return Why.CLOSED, groups
        return Why.OLDER_WORK if is_gang or not groups else Why.LIMIT, groups
