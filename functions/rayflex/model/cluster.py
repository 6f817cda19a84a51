"""What the user asked for: groups, limits, mode and policy."""

import re
from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from rayflex.model.redis import Storage
from rayflex.model.status import Cause, Condition, Finding, Severity

Resources = dict[str, float]
GCS_PORT, DASHBOARD_PORT, SERVE_PORT = 6379, 8265, 8000  # Ray's defaults
ACCELERATOR_LABEL = "ray.io/accelerator-type"
ACCELERATORS = ("GPU", "TPU")
FIRST_HOST = re.compile(r"TPU-.*-head")  # the resources that only one host of a slice has
FLEX_START, RESERVATION = "flex-start", "reservation/"
Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class Mode(StrEnum):
    OBSERVE = "observe"
    ASSIST = "assist"
    MANAGE = "manage"

    def includes(self, other: "Mode") -> bool:
        return MODES.index(self) >= MODES.index(other)


MODES = tuple(Mode)


class Policy(Struct, frozen=True):
    """A cluster's thresholds. The manual's table of settings explains each."""

    idle_timeout: Seconds = 300
    join_timeout: Seconds = 1200
    dead_node_timeout: Seconds = 120
    lost_head_timeout: Seconds = 60
    head_restarts: Annotated[int, Meta(ge=0, le=100)] = 3  # in a row
    restart_without_redis: bool = False
    gcs_timeout: Seconds = 90
    rejoin_timeout: Seconds = 60
    stall_timeout: Seconds = 300
    backoff: Seconds = 30
    removal_budget: Annotated[int, Meta(ge=0)] = 5
    removal_window: Seconds = 600
    upscaling_speed: Annotated[float, Meta(ge=0, le=1e9)] = 1
    alert_after: Seconds = 300
    mute: bool = False
    spend_cap: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    spot: bool = False
    spare: Annotated[int, Meta(ge=0, le=10_000)] = 0
    movable: str = ""  # groups' names, joined by +; or `all`
    move_grace: Seconds = 300
    move_budget: Annotated[int, Meta(ge=0)] = 12  # an hour
    queue_timeout: Seconds = 3600  # this and the next are what a flex-start request asks for
    run_duration: Seconds = 86_400
    end_grace: Seconds = 300

    @property
    def movable_groups(self) -> set[str]:
        return set(self.movable.split("+")) - {""}

    def may_move(self, group: str) -> bool:
        return not self.movable_groups.isdisjoint((group, "all"))


def market_of(other: str, *, spot: bool) -> str:
    return other or ("spot" if spot else "on-demand")


class Pool(Struct, frozen=True):
    zone: str
    spot: bool
    cost: float | None = None  # None: its group's
    other: str = ""  # neither spot nor on-demand: flex-start, or reservation/[PROJECT/]NAME

    @property
    def market(self) -> str:
        return market_of(self.other, spot=self.spot)

    @property
    def reservation(self) -> str:
        """NAME, or PROJECT/NAME for one that another project shares. Empty in other markets."""
        return self.other.removeprefix(RESERVATION) if self.other.startswith(RESERVATION) else ""


def pool_key(group: str, pool: Pool | None) -> str:
    """A group that names no pools has one, which goes by the group's own name."""
    return f"{group}={pool.zone}:{pool.market}" if pool else group


class Offering(Struct, frozen=True, dict=True):
    """What a group's next machine may be bought as: a type, a zone and a market, at a price."""

    group: str
    machine_type: str
    pool: Pool | None  # its zone and market; None: as the group's own definition has them
    price: float | None

    @cached_property
    def key(self) -> str:
        return pool_key(self.group, self.pool)


class Group(Struct, frozen=True, dict=True):
    name: str
    resources: Resources
    min: int
    max: int
    labels: dict[str, str] = {}
    cost: float | None = None  # of one machine for one hour
    rank: int = 0  # between groups that are alike, the lower is bought first
    idle_timeout: float | None = None  # None: the policy's
    listed: bool = True  # False where the platform's list of machines leaves this group out
    hosts: int = 1  # machines come and go in replicas of this many; the limits count machines
    wanted: int = 0  # the machines that an operator has been asked to keep
    pools: tuple[Pool, ...] = ()  # the preferred first
    detected: tuple[str, ...] = ()  # resources whose amount Ray finds by itself on the machine
    revision: str = ""  # changes with its pods' template
    machine_type: str = ""
    on_demand_price: float | None = None  # Google's, of one machine for one hour
    # Where its definition says, for a group that has no pools.
    zone: str = ""
    spot: bool = False
    other_market: str = ""  # its on-demand pools buy there too
    # Where each replica is a request of its own: its hosts' names, by cluster, number and host.
    naming: str = ""

    @property
    def is_slice(self) -> bool:
        """Its replicas' hosts are wired to each other, so none can stand in for another."""
        return self.hosts > 1 and bool(self.resources.get("TPU"))

    @cached_property
    def offerings(self) -> tuple[Offering, ...]:
        """The preferred first."""
        return tuple(map(self.offering, self.pools or (None,)))

    def offering(self, pool: Pool | None = None) -> Offering:
        """For no pool in particular, its price is the highest that is known."""
        price = pool.cost if pool and pool.cost is not None else self.cost
        if self.pools and not pool:
            costs = (price, *(each.cost for each in self.pools))
            price = max((cost for cost in costs if cost is not None), default=None)
        return Offering(self.name, self.machine_type, pool, price)

    def market(self, pool: Pool | None) -> str:
        """Where a launch in this pool really buys."""
        if pool and (pool.spot or pool.other):
            return pool.market
        return market_of(self.other_market, spot=self.spot and not pool)

    def offering_now(self, pool: Pool | None) -> Offering:
        """For a pool as it was stored, whose price may have changed since."""
        key = pool_key(self.name, pool)
        return next((each for each in self.offerings if each.key == key), self.offering(pool))

    def offering_in(self, zone: str, market: str) -> Offering:
        here = {pool.market: pool for pool in self.pools if pool.zone == zone}
        as_defined = here.get("on-demand") if market == self.other_market else None
        return self.offering(here.get(market, as_defined))


class Operator(Struct, frozen=True):
    """What the operator's record of a cluster says."""

    uid: str
    created: float | None = None
    changed: float | None = None  # when one of its own conditions last did
    suspended: bool = False
    deleted: bool = False
    says_ready: bool = False
    was_ready: bool = False
    stated: tuple[Condition, ...] = ()  # Rayflex's conditions, as they stand there now
    notes: tuple[Finding, ...] = ()  # on its settings
    resuming: bool = False  # after a suspension, and no head has been made yet
    remedies: dict[str, str] = {}  # where its settings call for another than the usual one
    awaits_deletions: bool = True  # otherwise it may count a pod that has just gone
    served_elsewhere: bool = False  # by a deployed installation, which we are not
    has_ended: bool = False  # its RayJob has
    is_owner: bool = False  # this is a RayJob or a RayService by itself, and no RayCluster
    is_at_rest: bool = False  # such an owner, of which no alert can come any more


BLANK = Operator("")


class Cluster(Struct, frozen=True):
    key: str  # unique in an installation
    name: str
    groups: tuple[Group, ...]
    max_workers: int | None  # a replica of several hosts counts as one, as in Ray
    mode: Mode = Mode.OBSERVE
    policy: Policy = Policy()
    gcs_port: int = GCS_PORT
    keeps_stopped: bool = False  # Ray stops machines on purpose, to start them again later
    obstacles: tuple[Finding, ...] = ()  # why it cannot be managed
    revision: str = ""  # changes with the way that its workers are made, or when it is made again
    scales_itself: bool = True  # it has an autoscaler of its own
    operator: Operator | None = None
    owner: str = ""  # such as "RayJob train"
    head_config: str = ""  # what `ray up` had last applied to the head, when it was enrolled
    storage: Storage | None = None  # None without fault tolerance

    @property
    def resource(self) -> Operator:
        """What its RayCluster says. It is blank where there is none."""
        return self.operator or BLANK

    def replicas(self, machines: Mapping[str, int]) -> int:
        """What this many of each group count for against `max_workers`."""
        hosts = {group.name: group.hosts for group in self.groups}
        return sum(-(-count // hosts.get(name, 1)) for name, count in machines.items())

    @property
    def unpriced(self) -> list[Offering]:
        """Those that its spend cap would keep from ever being bought."""
        offerings = (
            each for group in self.groups if group.max and group.listed for each in group.offerings
        )
        return [o for o in offerings if o.price is None and self.policy.spend_cap is not None]

    @property
    def wants_none(self) -> bool:
        """It is suspended or being deleted, so its operator keeps no pods."""
        return self.resource.suspended or self.resource.deleted

    @property
    def claim(self) -> str:
        """On a part of some Redis. A cluster that has no pods makes none."""
        return self.storage.claim if self.storage and not self.wants_none else ""


def obstacle(key: str, message: str, remedy: str) -> Finding:
    """To `manage`, in the setting of this name."""
    return Finding(Cause.MISCONFIGURED, Severity.ERROR, key, f"{key}: {message}", remedy)
