"""The cluster as the rules see it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property, wraps
from typing import Any, TypeVar, TypeVarTuple

from rayflex.model.actions import Action
from rayflex.model.cluster import Cluster, Group, Mode, Policy
from rayflex.model.gcs import GcsState, Node
from rayflex.model.ledger import Intent, Ledger, Stage
from rayflex.model.machines import Inventory, Phase, Role
from rayflex.model.plan import Snapshot
from rayflex.model.route import Route
from rayflex.model.status import Cause, Finding
from rayflex.rules.state.backoff import SLACK
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.state.owed_pods import MOMENTS, given_up
from rayflex.rules.state.units import Unit, Units, by_group
from rayflex.rules.state.waits import State, Wait, wait, wait_of
from rayflex.rules.traits import Traits, traits_of

POLL = 5.0  # seconds between looks at something under way
LINGER = 45.0  # a pod that is deleted has 30 s to end, by default


@dataclass(frozen=True, slots=True)
class Wake:
    """Look again at this time."""

    at: float


Effects = Iterator[Action | Finding | Wake]


class Topic(IntEnum):
    """What a finding is about. The order is that of causes and their effects."""

    REDIS = auto()
    HEAD_RESTARTS = auto()
    HEAD = auto()
    GCS = auto()
    MODE = auto()  # why a lower one is in force than was asked for
    SCALING = auto()  # `AutoscalerHealthy` is False for any of these
    BLOCKED = auto()  # why machines that were asked for do not come
    WORKERS = auto()
    DEMAND = auto()  # `DemandMet` is False for any of these
    ROUTE = auto()
    NOTES = auto()  # no condition rests on these


Found = Mapping[Topic, Sequence[Finding]]
T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def once(work_out: Callable[["View", *Ts], T]) -> Callable[["View", *Ts], T]:
    """For what several rules need: it is worked out once for each view."""

    @wraps(work_out)
    def kept(view: "View", *arguments: *Ts) -> T:
        known, key = view.worked_out, (work_out, *arguments)
        if key not in known:
            known[key] = work_out(view, *arguments)
        found: T = known[key]
        return found

    return kept


@dataclass(frozen=True)
class View:
    snapshot: Snapshot
    ledger: Ledger  # brought up to date with the snapshot
    mode: Mode  # the one in force
    members: list[Member]  # empty where the platform could not be read
    unmatched_nodes: list[Node]  # live nodes that belong to no member
    worked_out: dict[object, Any] = field(default_factory=dict, init=False)

    @cached_property
    def now(self) -> float:
        return self.snapshot.time

    @cached_property
    def cluster(self) -> Cluster:
        return self.snapshot.cluster

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.cluster)

    @cached_property
    def policy(self) -> Policy:
        return self.cluster.policy

    @property
    def is_first_look(self) -> bool:
        """No round has run, as for `status` without the functions: nothing can have been timed."""
        return not self.ledger.conditions

    @property
    def is_scaled(self) -> bool:
        """By Rayflex or by Ray."""
        return self.mode is Mode.MANAGE or self.cluster.scales_itself

    @property
    def is_abandoned(self) -> bool:
        """Nothing scales it, although its head has no monitor, as one that is meant for Rayflex."""
        is_elastic = any(group.min < group.max for group in self.cluster.groups)
        is_for_us = self.gcs is not None and not self.ledger.has_monitor
        return is_elastic and is_for_us and not self.is_scaled and not self.snapshot.pause

    @property
    def is_held_by_pause(self) -> bool:
        """Rayflex was told to scale it and is paused, and Ray does not scale it either."""
        return bool(self.snapshot.pause) and self.cluster.mode is Mode.MANAGE and not self.is_scaled

    @cached_property
    def inventory(self) -> Inventory | None:
        return self.snapshot.inventory if isinstance(self.snapshot.inventory, Inventory) else None

    @cached_property
    def gcs(self) -> GcsState | None:
        return self.snapshot.gcs if isinstance(self.snapshot.gcs, GcsState) else None

    @property
    def route(self) -> Route | None:
        route = self.inventory.route if self.inventory else None
        return route if isinstance(route, Route) else None

    @property
    def rejoined_by(self) -> float:
        """Until then a node may be missing only because GCS was away."""
        returned = self.ledger.gcs_returned
        return 0 if returned is None else returned + self.policy.rejoin_timeout

    @cached_property
    def workers(self) -> list[Member]:
        return [member for member in self.members if member.machine.role is Role.WORKER]

    @cached_property
    def head(self) -> Member | None:
        """The newest head that still runs, or failing that the newest."""
        heads = (member for member in self.members if member.machine.role is Role.HEAD)
        return max(heads, key=lambda head: (head.holds_slot, head.machine.started), default=None)

    def at(self, *stages: Stage) -> list[Member]:
        return [worker for worker in self.workers if worker.record.stage in stages]

    @cached_property
    def _waits(self) -> list[tuple[Member, Wait]]:
        return [(w, wait) for w in self.workers if (wait := wait_of(w, self.policy))]

    def waiting(self, *states: State) -> list[tuple[Member, Wait]]:
        return [(worker, wait) for worker, wait in self._waits if wait.state in states]

    @cached_property
    def overdue(self) -> set[str]:
        """The ids of the workers that are no longer waited for."""
        late = (worker for worker, wait in self._waits if self.now >= wait.due)
        return {worker.machine.id for worker in (*late, *self.remade)}

    @cached_property
    def remade(self) -> list[Member]:
        """The operator's successors to pods that keep ending before they join.

        None of them lasts until its own deadline.
        """
        since = {
            each.group: each.failed_at - SLACK
            for each in self.ledger.backoffs.values()
            if each.fault.cause == Cause.SETUP_STALLED and self.now < each.until
        }
        joining = self.at(Stage.JOINING) if since and self.traits.replaces_machines else []
        return [w for w in joining if w.machine.started > since.get(w.machine.group, math.inf)]

    def count(self, *stages: Stage) -> Counter[str]:
        return by_group(self.at(*stages))

    @cached_property
    def held(self) -> Counter[str]:
        """By group, the workers that count against the limits, less those still on order."""
        return by_group(worker for worker in self.workers if worker.holds_slot)

    @cached_property
    def groups(self) -> dict[str, Group]:
        return {group.name: group for group in self.cluster.groups}

    def pool_rank(self, worker: Member) -> tuple[int, int]:
        """Higher for a fallback."""
        machine, group = worker.machine, self.groups.get(worker.machine.group)
        if group is None:
            return 0, len(self.groups)
        pool = group.offering_in(machine.zone, machine.market).pool
        return group.pools.index(pool) if pool else len(group.pools), group.rank

    def idle_timeout(self, group: str) -> float:
        own = self.groups[group].idle_timeout if group in self.groups else None
        return self.policy.idle_timeout if own is None else own

    @cached_property
    def units(self) -> Units:
        return Units(self.workers, self.groups)

    @cached_property
    def _names(self) -> set[str]:
        return {member.machine.name for member in self.members}

    def unlisted(self, intent: Intent) -> list[str]:
        return [name for name in intent.names if name not in self._names]

    @cached_property
    def refused(self) -> Counter[str]:
        """By group, those of `in_flight` that are not waited for, as the operator cannot make
        them, or their launch is overdue."""
        inventory = self.inventory or Inventory(())
        groups = given_up(self.ledger, inventory, self.policy, self.now).keys() | self.frozen.keys()
        late = (
            i
            for i in self.ledger.intents
            if self.now >= wait(State.ORDERED, i.created, self.policy).due
        )
        overdue = Counter(intent.group for intent in late for _ in self.unlisted(intent))
        return overdue | Counter({name: n for name, n in self.in_flight.items() if name in groups})

    @cached_property
    def unmade(self) -> Counter[str]:
        return self.inventory.unmade(self.cluster) if self.inventory else Counter()

    @cached_property
    def lingering(self) -> list[Member]:
        """Pods that the operator has been deleting for longer than that takes."""
        return [
            worker
            for worker in self.at(Stage.STOPPING, Stage.STOPPED)
            if worker.machine.named or worker.stage is Stage.STOPPED
            if worker.machine.trouble or self.now >= worker.record.since + LINGER
        ]

    @cached_property
    def frozen(self) -> dict[str, list[Member]]:
        """From 1.4 the operator leaves a group alone while a pod that it deleted is there.

        By group, such pods; where it has indeed not made those that it should.
        """
        blockers = defaultdict(list)
        for worker in self.lingering:
            since = self.ledger.owed_since.get(worker.machine.group, self.now)
            if self.unmade[worker.machine.group] and self.now >= since + MOMENTS:
                blockers[worker.machine.group].append(worker)
        return dict(blockers)

    @cached_property
    def in_flight(self) -> Counter[str]:
        """By group, the machines that were asked for and are not yet listed."""
        unlisted = (intent.group for intent in self.ledger.intents for _ in self.unlisted(intent))
        return Counter(unlisted) + (
            Counter({g.name: g.wanted for g in self.cluster.groups}) - self.held
        )

    @cached_property
    def protected(self) -> set[str]:
        """The ids of the workers that a person wants kept, with the other hosts of each."""
        kept = (worker for worker in self.workers if worker.machine.id in self.ledger.protected)
        return {id for worker in kept for id in self.units.of(worker).ids}

    def may_have_work(self, unit: Unit) -> bool:
        return unit.has_work or any(map(self.may_be_working, unit.hosts))

    def may_be_working(self, worker: Member) -> bool:
        """Could a live node that we failed to match be this machine's?

        One that does not tell Ray its name is matched by IP, which can miss unless it once has not.
        """
        machine = worker.machine
        return any(
            node.instance == machine.name or node.ip == machine.ip
            if machine.tells_name or worker.record.node
            else not node.is_head
            for node in self.unmatched_nodes
        )

    @cached_property
    def head_is_ready(self) -> bool:
        if self.head is None or (head := self.head.machine).phase is not Phase.RUNNING:
            return False
        # A probe is current. A VM's label is only the launcher's last word.
        in_ray = self.gcs is not None and bool(self.gcs.heads)
        return head.ready or (in_ray and (head.probes_proxy or not self.traits.probes_readiness))
