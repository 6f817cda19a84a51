"""Which pools the next machines come from, within every limit."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from rayflex.model.cluster import Group, Offering
from rayflex.model.gcs import OF_A_POOL
from rayflex.rules.scaling.demand import Sizing
from rayflex.rules.scaling.known_ends import closing_pools
from rayflex.rules.scaling.pools import open_offerings
from rayflex.rules.scaling.spend_cap import spend
from rayflex.rules.scaling.spot.fleets import Fleet, all_fleets
from rayflex.rules.state.backoff import LONGEST_WAIT, SPOT_WAIT
from rayflex.rules.state.pool_history import risk
from rayflex.rules.view import View

CROWDING = 0.5  # each machine that a pool has makes it count as this much riskier
MOST_ODDS = 4  # however well one pool has done, the others get a share of a large fleet
WIDESPREAD = 3  # with this many pools failing at once, waiting work is not kept for a further try
SPARE, RETURN = "it is a spare", "it is to take over from an on-demand worker"


@dataclass(frozen=True, slots=True)
class Order:
    offering: Offering
    count: int
    least: int = 1  # fewer would serve no gang
    planned_as: str = ""  # the group of which the planner asked for it
    purpose: str = ""  # if it did not


class _Room:
    """What the limits leave, while orders are made."""

    def __init__(self, view: View) -> None:
        self._view, self._held = view, view.held + view.in_flight
        cap = view.policy.spend_cap
        self._money = math.inf if cap is None else cap - spend(view) + 1e-9

    def left(self, offering: Offering, set_aside: float = 0) -> float:
        view, group = self._view, self._view.groups[offering.group]
        most = math.inf if view.cluster.max_workers is None else view.cluster.max_workers
        affordable = (self._money - set_aside) / offering.price if offering.price else math.inf
        in_all = (most - view.cluster.replicas(self._held)) * group.hosts
        return min(group.max - self._held[group.name], in_all, affordable)

    def take(self, offering: Offering, count: int) -> None:
        self._held[offering.group] += count
        self._money -= count * (offering.price or 0)


def orders(view: View, sizing: Sizing) -> Iterator[Order]:
    """What the planner asks for comes first, so that no spare takes its room."""
    if not ((fleets := all_fleets(view)) or sizing.launch):
        return
    room = _Room(view)
    reserved = {n: open_offerings(view, view.groups[n])[0] for n in sizing.launch}
    for name, offering in reserved.items():
        room.take(offering, sizing.launch[name])
    placers = {
        name: p for p in (_Placer(fleet, room) for fleet in fleets) for name in p.fleet.names
    }
    for name, count in sizing.launch.items():
        room.take(reserved[name], -count)
        least, placer = min(count, sizing.together.get(name, 1)), placers.get(name)
        if placer and placer.fleet.seeks_spot:
            yield from placer.planned(view.groups[name], count, least)
        else:
            offering = (open_offerings(view, view.groups[name], least) or [reserved[name]])[0]
            # A gang may go to a dearer pool than the planner reckoned with.
            count = count if offering == reserved[name] else int(min(count, room.left(offering)))
            count -= count % view.groups[name].hosts
            room.take(offering, count)
            yield from [Order(offering, count, min(least, count), name)] * (count > 0)
    for placer in dict.fromkeys(placers.values()):
        yield from placer.further()


class _Placer:
    def __init__(self, fleet: Fleet, room: _Room) -> None:
        self.fleet, self._view, self._room = fleet, fleet.view, room
        self._supply, self._new_spot = fleet.supply.copy(), 0
        # What is still to be placed of the planner's launch, and the price that it reckoned with.
        self._owed: tuple[int, float] = 0, 0

    def _failed_lately(self, offering: Offering) -> bool:
        ledger = self._view.ledger
        times = [*ledger.preemptions.get(offering.key, ())]
        times += [backoff.failed_at] if (backoff := ledger.backoffs.get(offering.key)) else []
        return self._view.now < max(times, default=0) + SPOT_WAIT

    def _is_short(self, offering: Offering) -> bool:
        backoff = self._view.ledger.backoffs.get(offering.key)
        return bool(backoff and backoff.failed_at < backoff.until > self._view.now - LONGEST_WAIT)

    def _open(self, groups: tuple[Group, ...], least: int, *, spot: bool) -> list[Offering]:
        view = self._view
        found = (
            o for g in groups if g.name not in view.frozen for o in open_offerings(view, g, least)
        )
        return [offering for offering in found if self.fleet.is_spot(offering) == spot]

    def _reserved(self, groups: tuple[Group, ...], least: int = 1) -> list[Offering]:
        """These are paid for whether or not they are used, so they come before spot."""
        found = filter(self.fleet.is_reserved, self._open(groups, least, spot=False))
        return [each for each in found if each.key not in closing_pools(self._view)]

    def _calm(self, groups: tuple[Group, ...], least: int = 1) -> list[Offering]:
        """A pool that has just taken a machine back has none to give."""
        lost, now = self._view.ledger.preemptions, self._view.now
        found = self._open(groups, least, spot=True)
        return [o for o in found if now >= max(lost.get(o.key, ()), default=0) + SPOT_WAIT]

    def _spread(self, offerings: list[Offering], count: int, at_once: int = 0) -> Counter[Offering]:
        """One replica at a time, or one gang, each to the pool where a loss would matter least."""
        step, chosen = at_once or self.fleet.hosts, Counter[Offering]()
        if count < step or not offerings:
            return chosen
        risks = {each: risk(self._view.ledger, each.key) for each in offerings}
        reserved = self._reserved(self.fleet.groups)
        worst = MOST_ODDS * min(risks.values(), default=0)

        def badness(each: Offering) -> float:
            if self.fleet.seeks_spot and each in reserved:
                return 0
            if not (self.fleet.seeks_spot and self.fleet.is_spot(each)):
                return math.inf  # these keep their order
            return min(risks[each], worst) * (1 + CROWDING * self._supply[each])

        for _ in range(count // step):
            rest, price = max(0, self._owed[0] - step), self._owed[1]
            fitting = [each for each in offerings if self._room.left(each, rest * price) >= step]
            if (best := min(fitting, key=badness, default=None)) is None:
                break
            self._room.take(best, step)
            self._supply[best] += step
            self._owed = rest, price
            self._new_spot += step * (self.fleet.is_spot(best) or best in reserved)
            chosen[best] += step
        return chosen

    def planned(self, group: Group, count: int, least: int) -> Iterator[Order]:
        fleet, gcs = self.fleet, self._view.gcs
        has = sum(n for each, n in fleet.supply.items() if each.group == group.name)
        is_bound = has < group.min or bool(gcs and gcs.selects(OF_A_POOL))
        groups = (group,) if is_bound else fleet.groups
        unmet = [each.work for each in fleet.sizing.unmet]
        gangs = [gang for gang in gcs.gangs if gang not in unmet] if gcs else []
        bundles = sum(bundle.count for gang in gangs for bundle in gang.bundles)
        together = min(count, bundles + -bundles % fleet.hosts) * (
            group.name in fleet.sizing.together
        )
        self._owed = count, open_offerings(self._view, group)[0].price or 0
        tiers, zones = self._tiers(groups, least), self._zones_of_the_gang()
        near = [[each for each in tier if fleet.zone(each) in zones] for tier in tiers[:-1]]
        for tier in (*near, *tiers):
            for offering in self._spread(tier, together, together):
                yield Order(offering, together, min(least, together), group.name)
                together, least = 0, 1
        for tier in self._tiers(groups, 1):
            for offering, placed in self._spread(tier, self._owed[0]).items():
                yield Order(offering, placed, min(least, placed), group.name)
        self._owed = 0, 0

    def _tiers(self, groups: tuple[Group, ...], least: int) -> list[list[Offering]]:
        """The pools for work that waits, the preferred first."""
        offerings = (o for g in groups for o in g.offerings if self.fleet.is_spot(o))
        is_widespread = sum(map(self._failed_lately, offerings)) >= WIDESPREAD
        # A refusal may take longer than its back-off, so two pools could take turns for ever.
        spot = [each for each in self._calm(groups, least) if not self._is_short(each)]
        dear, rest = (self._open(groups, least, spot=is_spot) for is_spot in (False, True))
        middle = [dear, spot] if is_widespread else [spot, dear]
        return [self._reserved(groups, least), *middle, rest]

    def _zones_of_the_gang(self) -> set[str]:
        """Those of the machines that it has, or will use."""
        waiting = {gang.id for gang in self._view.gcs.gangs} if self._view.gcs else set()
        return {
            worker.machine.zone
            for worker in self.fleet.usable
            if worker.machine.id in self.fleet.sizing.needed
            or any(node.gangs & waiting for node in worker.live_nodes)
        }

    def _would_hold_work(self) -> bool:
        """Waiting work counts on what is on order, and so would never go to another group."""
        gcs, offerings = self._view.gcs, (o for g in self.fleet.groups for o in g.offerings)
        return bool(gcs and (gcs.demand or gcs.gangs)) and all(map(self._is_short, offerings))

    def further(self) -> Iterator[Order]:
        """Spares, and spot workers for the work and the spares that are on on-demand."""
        fleet, supply = self.fleet, self.fleet.supply.total() + self.fleet.planned
        if fleet.planned:
            return  # what comes of that launch is seen first
        short, stuck = fleet.wanted - supply, sum(home is None for _, home in fleet.overstaying)
        exchanged = len(fleet.to_move) + len(fleet.bridging) + stuck
        if short + exchanged <= 0 or self._would_hold_work():
            return
        held_up = {w.machine.group for w in self._view.lingering if self._view.traits.keeps_count}
        groups = tuple(g for g in fleet.groups if g.name not in {*held_up, *self._view.unmade})
        spot = [*self._reserved(groups), *self._calm(groups)] if fleet.seeks_spot else []
        for offering, count in self._spread(spot, short + exchanged * fleet.seeks_spot).items():
            yield Order(offering, count, purpose=SPARE if short > 0 else RETURN)
        short -= self._new_spot
        if fleet.seeks_spot:
            # A spare guards against preemption, so work that is all on on-demand needs none.
            short = min(short, fleet.working - (supply - fleet.spot_supply))
            others = self._open(groups, 1, spot=False)
        else:
            short += stuck
            others = [o for g in groups for o in open_offerings(self._view, g)]
        for offering, count in self._spread(others, short).items():
            yield Order(offering, count, purpose=SPARE)
