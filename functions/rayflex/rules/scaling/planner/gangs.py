"""Gangs: all or nothing, oldest first."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import compress, product
from operator import le
from typing import NamedTuple

from rayflex.model.gcs import Gang, Request, Strategy
from rayflex.rules.scaling.planner.draft import USED, Bin, Draft
from rayflex.rules.scaling.planner.vectors import ONE, Room, Size, Space, fits, less

EFFORT = 200  # gangs that may be placed again, in all, to make room for younger ones


class Need(NamedTuple):
    bundles: tuple[tuple[Size, int], ...]
    apart: bool


def requests(gang: Gang) -> tuple[Request, ...]:
    """Ray falls back from PACK and SPREAD, so only the strict two constrain."""
    if gang.strategy is not Strategy.STRICT_PACK or not gang.bundles:
        return gang.bundles
    total: Counter[str] = Counter()
    for bundle in gang.bundles:
        total.update({name: round(n * ONE) * bundle.count for name, n in bundle.resources.items()})
    if total["GPU"] > ONE:  # fractions may leave a part of each GPU unused
        gpus: Room = (10**15 * ONE,)
        for need, count in sorted((-b.resources.get("GPU", 0), b.count) for b in gang.bundles):
            gpus = less(gpus, (round(-need * ONE),), count)
        total["GPU"] = 10**15 * ONE - gpus[0] + sum(gpus[1:])
    choices = sorted({bundle.selectors for bundle in gang.bundles} - {()})
    selectors = tuple(sum(choice, ()) for choice in product(*choices)) if choices else ()
    return (Request({name: amount / ONE for name, amount in total.items()}, 1, selectors),)


def need_of(gang: Gang, parts: Sequence[Request], space: Space) -> Need:
    bundles: Counter[Size] = Counter()
    for part in parts:
        bundles[space.size(part, gang.id)] += part.count
    kept = sorted(((size, n) for size, n in bundles.items() if n and any(size)), reverse=True)
    return Need(tuple(kept), gang.strategy is Strategy.STRICT_SPREAD)


class Gangs:
    def __init__(self, draft: Draft, needs: Sequence[Need]) -> None:
        sizes = {size for need in needs for size, _ in need.bundles}
        self._holds = {size: [fits(size, offer.room) for offer in draft.offers] for size in sizes}
        self._is_useful = cache(lambda room: any(all(map(le, size, room)) for size in sizes))
        self._start, self._needs = draft, needs

    def _hardness(self, size: Size) -> tuple[int, int]:
        """What few groups can hold goes first, lest easy work take its only place."""
        holds = self._holds[size]
        return sum(map(bool, holds)), sum(holds)

    def placed(self, draft: Draft, needs: Sequence[Need]) -> Draft | None:
        draft, spent = draft.copy(), Counter[Bin]()

        def order(need: Need) -> tuple[list[tuple[int, int]], bool, Need]:
            return sorted(self._hardness(size) for size, _ in need.bundles), not need.apart, need

        for need in sorted(needs, key=order):
            for bin in [bin for bin in draft.bins if not self._is_useful(bin[1])]:
                spent[bin] += draft.bins.pop(bin)
            taken: Counter[Bin] = Counter()  # by a gang that shares no machine
            for size, count in sorted(need.bundles, key=lambda b: self._hardness(b[0])):
                if not self._place(draft, size, count, taken if need.apart else None):
                    return None
            draft.bins.update(taken)
        draft.bins.update(spent)
        return draft

    def _place(self, draft: Draft, size: Size, left: int, taken: Counter[Bin] | None) -> bool:
        into, most = (draft.bins, left) if taken is None else (taken, 1)
        # The tightest first.
        for _, bin in sorted((bin[1], bin) for bin in draft.bins if all(map(le, size, bin[1]))):
            while left and draft.bins[bin] and (each := min(most, left, fits(size, bin[1]))):
                count = min(draft.bins[bin], left // each)
                draft.remove(bin, count)
                into[USED, less(bin[1], size, each)] += count
                left -= count * each
        while left:
            options = []
            for i, (offer, holds) in enumerate(zip(draft.offers, self._holds[size], strict=True)):
                if (each := min(most, left, holds)) and (draft.spare[i] or draft.buyable(i)):
                    price = offer.price * offer.hosts / min(left, each * offer.hosts)
                    options.append((not draft.spare[i], price, i, each))
            if not options:
                return False
            *_, index, each = min(options)
            count = draft.take(index, min(left // each, draft.spare[index] or left))
            into[USED, less(draft.offers[index].room, size, each)] += count
            left -= count * each
        return True

    def admit(self) -> tuple[Draft, list[bool]]:
        """Each in turn, if it fits beside the older ones."""
        if draft := self.placed(self._start, self._needs):
            return draft, [True] * len(self._needs)
        draft, admitted, verdicts, refused, effort = self._start, list[Need](), [], set(), EFFORT
        for need in self._needs:
            wider = None if need in refused else self.placed(draft, [need])
            if not wider and need not in refused and 0 < len(admitted) <= effort:
                effort -= len(admitted)
                wider = self.placed(self._start, [*admitted, need])
            if wider:
                draft = wider
                admitted.append(need)
            else:
                refused.add(need)
            verdicts.append(wider is not None)
        again = self.placed(self._start, admitted)
        return again if again and again.price < draft.price else draft, verdicts

    def first_purchase(self, admitted: Sequence[bool]) -> list[int]:
        """By offer, for the oldest gang that needs any: fewer machines would serve no gang."""
        draft = self._start
        for need in compress(self._needs, admitted):
            draft = self.placed(draft, [need]) or draft
            if draft.bought != self._start.bought:
                break
        return [a - b for a, b in zip(draft.bought, self._start.bought, strict=True)]
