"""A small linear program whose columns come as they are found: the revised simplex method."""

from collections.abc import Sequence
from operator import itemgetter, mul
from typing import NamedTuple

TINY = 1e-9


class Column(NamedTuple):
    cost: float
    rows: tuple[int, ...]
    amounts: tuple[float, ...]
    meaning: object = None


class Program:
    """The least cost at which the columns add up to each row's target."""

    def __init__(self, targets: Sequence[float], own_costs: Sequence[float]) -> None:
        """Each row starts with a column of its own, at that cost."""
        rows = range(len(targets))
        self.basis = [Column(own_costs[row], (row,), (1,)) for row in rows]
        self.levels = [float(target) for target in targets]
        self.prices = [float(cost) for cost in own_costs]  # of one more of each row's target
        self._inverse = [[float(row == other) for other in rows] for row in rows]

    def gain(self, column: Column) -> float:
        worth: float = sum(map(mul, map(self.prices.__getitem__, column.rows), column.amounts))
        return worth - column.cost

    def improve(self, columns: Sequence[Column], least_gain: float) -> None:
        """Brings in the best column, again and again. The count of steps bounds any cycling."""
        for _ in range(2 * len(self.basis)):
            price = self.prices.__getitem__
            gains = [
                price(rows[0]) * amounts[0] - cost
                if len(rows) == 1
                else sum(map(mul, map(price, rows), amounts)) - cost
                for cost, rows, amounts, _ in columns
            ]
            if (gain := max(gains)) <= least_gain:
                return
            self._enter(columns[gains.index(gain)], gain)

    def _enter(self, column: Column, gain: float) -> None:
        inverse, levels, rows, amounts = self._inverse, self.levels, column.rows, column.amounts
        pick = itemgetter(*rows, 0)  # the 0 makes it a tuple always, and is not used
        moves = [sum(map(mul, pick(line), amounts)) for line in inverse]
        bounds = [(levels[row] / move, row) for row, move in enumerate(moves) if move > TINY]
        if not bounds:
            return
        step, out = min(bounds)
        pivot = [entry / moves[out] for entry in inverse[out]]
        entries = [(at, entry) for at, entry in enumerate(pivot) if entry]
        for row, move in enumerate(moves):
            if abs(move) > TINY * TINY:
                line = inverse[row]
                for at, entry in entries:
                    line[at] -= move * entry
                levels[row] = max(0, levels[row] - move * step)
        inverse[out], levels[out], self.basis[out] = pivot, step, column
        self.prices = [a - gain * b for a, b in zip(self.prices, pivot, strict=True)]
