"""A fleet is the workers that can do the same work: a group's pools, or sibling groups."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from rayflex.model.cluster import RESERVATION, Group, Mode, Offering
from rayflex.model.gcs import OF_A_POOL, NodeState
from rayflex.model.ledger import Stage
from rayflex.rules.scaling.demand import Sizing, size
from rayflex.rules.scaling.planner.problem import Unmet, Why
from rayflex.rules.state.lifecycle import NOTICE_MARGIN, Member
from rayflex.rules.view import View, once


@dataclass(frozen=True)
class Fleet:
    """Its counts are of machines. They are worked out afresh in each round, so none can drift."""

    view: View
    sizing: Sizing
    groups: tuple[Group, ...]

    @cached_property
    def names(self) -> set[str]:
        return {group.name for group in self.groups}

    @property
    def hosts(self) -> int:
        return self.groups[0].hosts

    @cached_property
    def workers(self) -> list[Member]:
        return [w for w in self.view.workers if w.machine.group in self.names and w.holds_slot]

    def is_spot(self, offering: Offering) -> bool:
        """For sure. A group that selects no market may get either."""
        return offering.pool.spot if offering.pool else self.view.groups[offering.group].spot

    def zone(self, offering: Offering) -> str:
        return offering.pool.zone if offering.pool else self.view.groups[offering.group].zone

    def source(self, worker: Member) -> Offering:
        machine = worker.machine
        return self.view.groups[machine.group].offering_in(machine.zone, machine.market)

    def is_cheap(self, worker: Member) -> bool:
        """A reservation is paid for anyway, and flex-start is discounted and slow to get again."""
        machine, view = worker.machine, self.view
        # A pod's market may not be known. A VM's is, and its group may have changed since.
        is_meant = view.traits.keeps_count and view.groups[machine.group].spot
        return machine.spot or bool(machine.other_market) or is_meant

    def is_reserved(self, offering: Offering) -> bool:
        return self.view.groups[offering.group].market(offering.pool).startswith(RESERVATION)

    @cached_property
    def has_spot(self) -> bool:
        return any(self.is_spot(each) for group in self.groups for each in group.offerings)

    @cached_property
    def seeks_spot(self) -> bool:
        return self.view.policy.spot and self.has_spot

    @cached_property
    def usable(self) -> list[Member]:
        """Those that are ready, or are waited for."""
        stages, overdue = (Stage.JOINING, Stage.READY, Stage.UNSURE), self.view.overdue
        return [w for w in self.workers if w.stage in stages and w.machine.id not in overdue]

    @cached_property
    def supply(self) -> Counter[Offering]:
        """Those that are usable or on order."""
        view, counts = self.view, Counter(map(self.source, self.usable))
        ordered = view.in_flight - view.refused
        for intent in (i for i in view.ledger.intents if i.group in self.names):
            count = min(len(view.unlisted(intent)), ordered[intent.group])
            counts[view.groups[intent.group].offering_now(intent.pool)] += count
            ordered[intent.group] -= count
        return counts + Counter({group.offering(): ordered[group.name] for group in self.groups})

    @cached_property
    def spot_supply(self) -> int:
        strays = sum(w.machine.spot and not self.is_spot(self.source(w)) for w in self.usable)
        return strays + sum(count for each, count in self.supply.items() if self.is_spot(each))

    @cached_property
    def idle(self) -> list[Member]:
        """Those that no waiting work will use. The ones most worth keeping come first."""
        idle = (w for w in self.usable if self.view.units.of(w).idle_for is not None)
        free = (worker for worker in idle if worker.machine.id not in self.sizing.needed)
        units = self.view.units  # a replica's hosts stay together
        return sorted(
            free,
            key=lambda w: (
                w.machine.id not in self.view.protected,
                not w.machine.market.startswith(RESERVATION),
                not self.is_cheap(w),
                units.of(w).idle_for,
                w.machine.replica,
            ),
        )

    @cached_property
    def busy(self) -> list[Member]:
        return [w for w in self.usable if w.stage is Stage.READY and w.idle_for is None]

    @cached_property
    def planned(self) -> int:
        """What the planner launches, for work that waits and for minimums."""
        return sum(self.sizing.launch.get(name, 0) for name in self.names)

    @cached_property
    def working(self) -> int:
        """Those that have work, or will."""
        unwanted = sum(self.sizing.unwanted.get(name, 0) for name in self.names)
        count = self.supply.total() + self.planned - len(self.idle) - unwanted
        return count + -count % self.hosts

    @cached_property
    def leaving(self) -> list[Member]:
        """Those whose work has yet to find another machine."""
        own = (w for w in self.view.workers if w.machine.group in self.names and w.live_nodes)
        return [
            worker
            for worker in own
            if worker.record.moved is not None
            or not worker.holds_slot
            or (worker.notice and self.view.now < worker.notice.deadline + NOTICE_MARGIN)
        ]

    @cached_property
    def overstaying(self) -> list[tuple[Member, Member | None]]:
        """Those that we drained, whose work has had its time; each with a worker that has room."""
        homes, found = list(self.usable), []
        moved = (w for w in self.leaving if w.holds_slot and w.record.moved is not None)
        for worker in (w for w in moved if self.view.policy.may_move(w.machine.group)):
            if self.view.now >= (worker.record.moved or 0) + self.view.policy.move_grace:
                found.append((worker, home := home_for(worker, homes)))
                homes = [other for other in homes if other is not home]
        return found

    def can_move(self, worker: Member) -> bool:
        """A placement group that spans machines stays where it is, and so does a replica."""
        own = {gang for node in worker.live_nodes for gang in node.gangs}
        is_busy = any(node.state is NodeState.BUSY for node in worker.live_nodes)
        is_free = self.hosts == 1 and all(_gang_sizes(self.view)[gang] == 1 for gang in own)
        may_move = self.view.policy.may_move(worker.machine.group)
        may_move &= not worker.machine.market.startswith(RESERVATION)
        may_move &= worker.machine.id not in self.view.protected
        may_move &= worker.machine.started > self.view.ledger.pinned_until
        return worker.stage is Stage.READY and is_busy and is_free and may_move

    def above_minimum(self, workers: list[Member]) -> list[Member]:
        """Those that could be exchanged: in their own group, or for a sibling group's."""
        room = self.view.count(Stage.READY) - Counter({g.name: g.min for g in self.groups})
        found = []
        for worker in workers:
            room[name := worker.machine.group] -= 1
            if room[name] >= 0 or self.view.groups[name].pools or self.view.groups[name].spot:
                found.append(worker)
        return found

    @cached_property
    def spare(self) -> int:
        """A fleet with no work has none; but an idle cluster keeps those of its first."""
        fleets = all_fleets(self.view)
        is_first = self is fleets[0] and not any(fleet.working for fleet in fleets)
        is_due = (self.working or is_first) and not any(map(self._keeps_out, self.sizing.unmet))
        return self.view.policy.spare * self.hosts if is_due else 0

    def _keeps_out(self, unmet: Unmet) -> bool:
        """Could spares be what uses up a limit that another fleet's work waits at?"""
        view, others = self.view, set(unmet.groups) - self.names
        has_room = any(view.held[name] < view.groups[name].max for name in others)
        is_shared = unmet.why is Why.LIMIT and view.cluster.max_workers is not None
        return has_room and (is_shared or unmet.why is Why.SPEND_CAP)

    @cached_property
    def wanted(self) -> int:
        return max(self.working + self.spare, sum(group.min for group in self.groups))

    @cached_property
    def to_move(self) -> list[Member]:
        """Busy workers on on-demand that may go back to spot, as far as the budget allows."""
        dear = [w for w in self.usable if self.seeks_spot and not self.is_cheap(w)]
        return self.above_minimum([w for w in dear if self.can_move(w)])[: moves_left(self.view)]

    @cached_property
    def bridging(self) -> list[Member]:
        """Idle workers on on-demand, that a spare, a minimum or a floor would keep."""
        gcs = self.view.gcs
        is_free = gcs and not (gcs.demand or gcs.gangs or gcs.selects(OF_A_POOL))
        idle = [w for w in self.usable if w.idle_for is not None] if is_free else self.idle
        dear = [w for w in idle if self.seeks_spot and not self.is_cheap(w)]
        dear = [worker for worker in dear if worker.machine.id not in self.view.protected]
        return self.above_minimum(dear) if self.hosts == 1 else []


def home_for(worker: Member, others: list[Member]) -> Member | None:
    """One with room for all of its work at once, however that is divided."""
    totals = ((node, *each) for node in worker.live_nodes for each in node.total.items())
    used = {name: total - node.available.get(name, 0) for node, name, total in totals}
    for other in (o for o in others if o is not worker and o.stage is Stage.READY):
        if all(other.live_nodes[-1].available.get(name, 0) >= n for name, n in used.items()):
            return other
    return None


def moves_left(view: View) -> int:
    return max(0, view.policy.move_budget - len(view.ledger.moves))


@once
def _gang_sizes(view: View) -> Counter[str]:
    return Counter(
        gang for n in (view.gcs.nodes if view.gcs else ()) if n.alive for gang in n.gangs
    )


def _kind(view: View, group: Group) -> object:
    if not view.policy.spot or group.pools:
        return group.name
    labels = sorted(each for each in group.labels.items() if each[0] not in OF_A_POOL)
    return repr((sorted(group.resources.items()), group.hosts, labels))


@once
def all_fleets(view: View) -> list[Fleet]:
    """None unless a setting asks for them."""
    policy, sizing = view.policy, size(view)
    if not (
        sizing and view.mode is Mode.MANAGE and (policy.spot or policy.spare or policy.movable)
    ):
        return []
    alike = defaultdict(list)
    for group in (group for group in view.cluster.groups if group.listed and group.max):
        alike[_kind(view, group)].append(group)
    return [Fleet(view, sizing, tuple(groups)) for groups in alike.values()]
