"""Ways to fill one machine."""

from collections.abc import Sequence
from operator import le, mul
from typing import NamedTuple

from rayflex.rules.scaling.planner.simplex import Column, Program
from rayflex.rules.scaling.planner.vectors import Room, Size, fits, less

Copies = dict[int, int]  # by shape


class Pattern(NamedTuple):
    copies: Copies
    worth: float
    room: Room  # what it leaves


def fill(
    room: Room,
    sizes: Sequence[Size],
    values: Sequence[float],
    left: Sequence[int],
    start: Copies | None = None,
) -> Pattern:
    """Greedily, by value for the share of the remaining room that a shape takes.

    Taking only half of what fits, and then looking again, keeps the resources in balance.
    """
    copies: Copies = {}
    worth = 0.0
    for shape, most in (start or {}).items():
        if taken := min(most, left[shape], fits(sizes[shape], room)):
            copies[shape] = taken
            room, worth = less(room, sizes[shape], taken), worth + taken * values[shape]
    open = [shape for shape, value in enumerate(values) if value > 0 and left[shape]]
    while open := [shape for shape in open if all(map(le, sizes[shape], room))]:
        scarcity = [1 / have if have else 0 for have in room]
        shape = open[0]
        if len(open) > 1:
            shares = [sum(map(mul, sizes[each], scarcity)) / values[each] for each in open]
            shape = open[shares.index(min(shares))]
        wanted, most = left[shape] - copies.get(shape, 0), fits(sizes[shape], room)
        taken = min(wanted, most if len(open) == 1 else (most + 1) // 2)
        if taken in (wanted, most):
            open.remove(shape)
        if taken:
            copies[shape] = copies.get(shape, 0) + taken
            room, worth = less(room, sizes[shape], taken), worth + taken * values[shape]
    return Pattern(copies, worth, room)


class Knapsack:
    """One kind of machine, to be filled again and again at changing values."""

    def __init__(self, room: Room, sizes: Sequence[Size], left: Sequence[int]) -> None:
        self._room, self._sizes, self._left = room, sizes, left
        able = [s for s, size in enumerate(sizes) if left[s] and all(map(le, size, room))]
        used = [d for d in range(len(sizes[0])) if any(sizes[s][d] for s in able)]
        self._rows = tuple(range(len(used)))
        self._shares = {s: tuple(sizes[s][d] / room[d] for d in used) for s in able}

    def worth_more(self, values: Sequence[float], price: float) -> Pattern | None:
        """Greed alone is misled by a resource that is not scarce, so it starts from fractions."""
        program = Program([1] * len(self._rows), [0] * len(self._rows))
        shapes = [
            Column(-values[s], self._rows, share, s)
            for s, share in self._shares.items()
            if values[s] > 0
        ]
        if shapes:
            program.improve([*program.basis, *shapes], price * 1e-9)
        if -sum(program.prices) <= price:
            return None  # not even in fractions
        chosen = zip(program.basis, program.levels, strict=True)
        start = {c.meaning: int(n + 1e-6) for c, n in chosen if isinstance(c.meaning, int)}
        for first in (start, None):
            pattern = fill(self._room, self._sizes, values, self._left, first)
            if pattern.worth > price:
                return pattern
        return None
