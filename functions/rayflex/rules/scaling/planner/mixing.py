"""The cheapest mix of whole machines for many requests.

Machines that run are filled first. Then come the relaxation's whole machines, and a greedy finish.
While a small plan is far from the relaxation, the rest is relaxed and rounded again.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import le

from rayflex.rules.scaling.planner.draft import PAID_FOR, USED, Bin, Draft
from rayflex.rules.scaling.planner.patterns import Copies, Knapsack, Pattern, fill
from rayflex.rules.scaling.planner.relaxation import Relaxation, Way, relax
from rayflex.rules.scaling.planner.vectors import Room, Size, fits, less

EFFORT = 2400
FEW = 12  # machines; then the first one bought decides much, so each is tried
LARGE = 150  # machines; the last few then get only two short looks
FIRST_LOOK = 5  # rounds
MOST_SHAPES = 80  # the relaxation is for the heaviest: it grows with the cube of their number
GOOD_PRICE = 1.01  # of the relaxation's


@dataclass(slots=True)
class Mix:
    draft: Draft
    sizes: list[Size]
    left: list[int]  # this and the next are by shape
    values: list[float]

    def copy(self) -> "Mix":
        return replace(self, draft=self.draft.copy(), left=self.left[:])

    @property
    def badness(self) -> tuple[int, float]:
        return sum(self.left), self.draft.price

    def _repeats(self, copies: Copies) -> int:
        return min((self.left[shape] // count for shape, count in copies.items()), default=0)

    def _load(self, copies: Copies, room: Room, times: int) -> None:
        self.draft.bins[USED, room] += times
        for shape, count in copies.items():
            self.left[shape] -= count * times

    def usable(self, bins: Iterable[Bin]) -> list[Bin]:
        return sorted(bin for bin in bins if any(all(map(le, s, bin[1])) for s in self.sizes))

    def pour(self, bins: Iterable[Bin]) -> None:
        for bin in self.usable(bins):
            while self.draft.bins[bin]:
                pattern = fill(bin[1], self.sizes, self.values, self.left)
                if bin[0] != USED and pattern.copies:
                    knapsack = Knapsack(bin[1], self.sizes, self.left)
                    better = knapsack.worth_more(self.values, pattern.worth * GOOD_PRICE)
                    pattern = better or pattern
                if not (times := min(self.draft.bins[bin], self._repeats(pattern.copies))):
                    break
                self.draft.remove(bin, times)
                self._load(pattern.copies, pattern.room, times)

    def take(self, way: Way, count: int) -> None:
        """Filled less once a shape runs out: the relaxation may cover one more than fully."""
        index, copies = way
        while count > 0:
            room, kept = self.draft.offers[index].room, {}
            for shape, most in copies.items():
                if taken := min(most, self.left[shape], fits(self.sizes[shape], room)):
                    room, kept[shape] = less(room, self.sizes[shape], taken), taken
            if not (times := self.draft.take(index, min(count, self._repeats(kept)))):
                return
            self._load(kept, room, times)
            count -= times

    def _options(self) -> list[tuple[float, int, Pattern]]:
        options = []
        for index in self.draft.sources():
            offer, is_spare = self.draft.offers[index], self.draft.spare[index]
            if (pattern := fill(offer.room, self.sizes, self.values, self.left)).copies:
                price = offer.price * (PAID_FOR if is_spare else offer.hosts)
                options.append((price, index, pattern))
        return options

    def _value_for_money(self, option: tuple[float, int, Pattern]) -> float:
        price, index, pattern = option
        filled = min(self.draft.offers[index].hosts, self._repeats(pattern.copies))
        return pattern.worth * filled / price

    def finished(self) -> "Mix":
        """The best value for money, again and again; or at some point one machine for all."""
        mix, ends = self.copy(), []
        while options := mix._options():
            whole = (o for o in options if sum(o[2].copies.values()) == sum(mix.left))
            if last := min(whole, default=None):
                ends.append(mix.copy())
                ends[-1].take((last[1], last[2].copies), 1)
            _, index, pattern = max(options, key=mix._value_for_money)
            times = mix.draft.take(index, mix._repeats(pattern.copies))
            mix._load(pattern.copies, pattern.room, times)
        return min([mix, *ends], key=lambda end: end.badness)

    def rounded_up(self, found: Relaxation) -> "Mix":
        """With about as many more machines of each offer as the relaxation has in fractions."""
        mix, parts = self.copy(), defaultdict[int, float](float)
        for count, (index, _) in found.ways:
            parts[index] += (count + 1e-6) % 1
        for _ in range(math.ceil(sum(parts.values()) - 1e-3)):
            index = max(parts, key=parts.__getitem__)
            parts[index] -= 1
            mix.draft.buy(index, 1)
        return mix

    def alone(self, shape: int) -> tuple[float, Way] | None:
        """The least price of a copy on a machine that holds nothing else."""
        offers = ((index, self.draft.offers[index]) for index in self.draft.sources())
        size = self.sizes[shape]
        each = ((o.price / n, (i, {shape: n})) for i, o in offers if (n := fits(size, o.room)))
        return min(each, default=None)


def mixed(draft: Draft, work: Counter[Size]) -> tuple[Draft, Counter[Size]]:
    """The draft with as much of the work as the limits allow, and the rest of the work."""
    alike = _coarsened([size for size, count in work.items() if count and any(size)], draft)
    if not (sizes := sorted(alike, reverse=True)):
        return draft, Counter()
    counts = [sum(work[member] for member in alike[size]) for size in sizes]
    mix = _rounded(Mix(draft.copy(), sizes, counts, []))
    left: Counter[Size] = Counter()
    for size, count in zip(sizes, mix.left, strict=True):
        for member in sorted(alike[size], reverse=True):
            left[member] = min(count, work[member])
            count -= left[member]
    return mix.draft, +left


def _coarsened(sizes: list[Size], draft: Draft) -> dict[Size, list[Size]]:
    """Too many shapes are merged: those with the same leading digits count as their largest."""
    alike = {size: [size] for size in sizes}
    for bits in range(5, 0, -1):
        if len(alike) <= MOST_SHAPES:
            break
        classes = defaultdict(list)
        for size in sizes:
            able = tuple(all(map(le, size, offer.room)) for offer in draft.offers)
            digits = tuple((n.bit_length(), n >> max(0, n.bit_length() - bits)) for n in size[1:])
            classes[able, size[0], digits].append(size)
        alike = defaultdict(list)
        for members in classes.values():
            alike[tuple(map(max, zip(*members, strict=True)))] += members
    return alike


def _rounded(mix: Mix) -> Mix:
    alone = {s: each for s in range(len(mix.sizes)) if (each := mix.alone(s))}
    own = [alone[s][0] if s in alone else mix.draft.dear for s in range(len(mix.sizes))]
    shapes = set(heapq.nlargest(MOST_SHAPES, alone, key=lambda s: own[s] * mix.left[s]))
    ways, effort, mix.values = list[Way](), EFFORT, own

    def relaxed(most: int) -> Relaxation:
        nonlocal ways, effort
        left = [count * (shape in shapes) for shape, count in enumerate(mix.left)]
        seeds = ways + [alone[shape][1] for shape in sorted(shapes) if left[shape]]
        found = relax(mix.draft, mix.sizes, left, seeds, min(most, effort))
        ways, effort = [way for _, way in found.ways], effort - found.effort
        # What the relaxation gets for nothing must still be placed.
        mix.values = [
            max(v, o / 8) if n else o for v, o, n in zip(found.values, own, left, strict=True)
        ]
        return found

    if mix.draft.bins and len(shapes) > 1 and mix.usable(mix.draft.bins):
        # Only to learn what the room that is there is best spent on.
        relaxed(min(EFFORT // 3, FIRST_LOOK * len(shapes)))
    mix.pour(mix.draft.bins)
    best, good, looks = None, None, 0
    while effort > 0 and any(mix.left[shape] for shape in shapes):
        is_large = sum(mix.draft.bought) > LARGE
        found = relaxed(2 * len(shapes) if is_large else effort)
        unmet = sum(n for s, n in enumerate(mix.left) if s not in alone)
        unmet += math.ceil(found.unmet - 1e-6)
        price = (mix.draft.price + found.price) * GOOD_PRICE
        if not found.ways or (best and best.badness <= (unmet, price)):
            break
        good = good or (unmet, price)
        before, starts = set(mix.draft.bins), list[Mix]()
        if best is None and sum(count for count, _ in found.ways) < FEW:
            for index in sorted({index for _, (index, _) in found.ways}):
                starts.append(mix.copy())
                starts[-1].draft.buy(index, 1)
        for rank, (count, way) in enumerate(found.ways):
            mix.take(way, int(count + 1e-6) or (best is not None and (rank == 0 or count > 0.8)))
        mix.pour(mix.draft.bins.keys() - before)
        ends = [mix.finished(), *([best] if best else [])]
        if ends[0].badness > good:
            ends += (start.finished() for start in (mix.rounded_up(found), *starts))
        best = min(ends, key=lambda end: end.badness)
        looks += is_large
        if looks == 2 or (best.badness[0] <= good[0] and best.badness[1] <= good[1]):
            break
    return best or mix.finished()
