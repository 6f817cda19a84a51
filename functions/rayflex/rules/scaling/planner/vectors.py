"""Work and machines as vectors of exact amounts. A label selector is one more resource."""

import math
from collections.abc import Iterable

from rayflex.model.cluster import Resources
from rayflex.model.gcs import Request, Selector

ONE = 10_000  # Ray counts in ten-thousandths
PLENTY = 10**30
# Every Ray node has 1 of each such resource without saying so; Serve spreads replicas by them.
IMPLICIT = "node:__internal_implicit_resource_"
MOST_SLIVERS = 16

# GPUs come first. A room goes on, past a size's length, with what is left of each GPU in use.
Size = tuple[int, ...]
Room = tuple[int, ...]


class Space:
    """Only what some work asks for is a dimension, so machines that differ otherwise are alike."""

    def __init__(self, requests: Iterable[Request], partly_placed: Iterable[str]) -> None:
        requests = list(requests)
        names = {name for request in requests for name in request.resources}
        self._names = ["GPU", *sorted(names - {"GPU"})]
        self._unsaid = [int(name.startswith(IMPLICIT)) for name in self._names]
        self._selectors = sorted({request.selectors for request in requests} - {()})
        self._gangs = sorted(partly_placed)

    def size(self, request: Request, apart_from: str = "") -> Size:
        gpus, *rest = (round(request.resources.get(name, 0) * ONE) for name in self._names)
        return (
            gpus if gpus < ONE else math.ceil(gpus / ONE) * ONE,
            *rest,
            *(int(selectors == request.selectors) for selectors in self._selectors),
            *(int(gang == apart_from) for gang in self._gangs),
        )

    def room(
        self, free: Resources, labels: dict[str, str], gangs: frozenset[str] = frozenset()
    ) -> Room:
        room = [round(free.get(n, d) * ONE) for n, d in zip(self._names, self._unsaid, strict=True)]
        room += [PLENTY * _selected(selectors, labels) for selectors in self._selectors]
        room += [PLENTY * (gang not in gangs) for gang in self._gangs]
        return (*room, room[0] % ONE) if room[0] % ONE else tuple(room)


def _selected(selectors: tuple[Selector, ...], labels: dict[str, str]) -> bool:
    return any(
        all((labels.get(rule.key) in rule.values) != rule.negated for rule in selector)
        for selector in selectors
    )


def fits(size: Size, room: Room) -> int:
    """How many copies. A fraction of a GPU never spans two."""
    most = PLENTY
    for need, have in zip(size, room, strict=False):
        if need and have < need * most:
            most = have // need
    if not (gpus := size[0]) or not most:
        return most
    slivers = room[len(size) :]
    whole = (room[0] - sum(slivers)) // ONE
    if gpus >= ONE:
        return min(most, whole * ONE // gpus)
    return min(most, whole * (ONE // gpus) + sum([sliver // gpus for sliver in slivers]))


def less(room: Room, size: Size, copies: int) -> Room:
    rest = [have - need * copies for need, have in zip(size, room, strict=False)]
    slivers = room[len(size) :]
    if 0 < size[0] < ONE:
        rest[0], slivers = _shared(room[0], slivers, size[0], copies)
    return (*rest, *slivers)


def _shared(gpus: int, slivers: Room, need: int, copies: int) -> tuple[int, Room]:
    """As in Ray, a fraction goes to the fullest GPU that can take it."""
    whole, after = (gpus - sum(slivers)) // ONE, []
    for sliver in slivers:
        taken = min(copies, sliver // need)
        copies -= taken
        after.append(sliver - taken * need)
    filled, begun = divmod(copies, ONE // need)
    after += [ONE % need] * min(filled, MOST_SLIVERS) + [ONE - begun * need] * bool(begun)
    kept = tuple(sorted(filter(None, after))[-MOST_SLIVERS:])
    return (whole - filled - bool(begun)) * ONE + sum(kept), kept
