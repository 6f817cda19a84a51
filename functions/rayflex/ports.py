"""What the round needs from the outside. `platforms/`, `backends/` and `clients/` give it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, Protocol

from cachetools import TTLCache, cached

from rayflex.model.accounting.usage import Hour
from rayflex.model.actions import Drain, Outcome, Report, Unregister
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Difference, Drill, Handover, Released, Sight, Step, Wanted
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import Unavailable
from rayflex.model.gcs import GcsState, NodeId
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory
from rayflex.model.plan import Round
from rayflex.model.redis import Address, Redis
from rayflex.model.route import ServeSetup
from rayflex.model.signals import Event, Signal
from rayflex.model.status import Finding, Unknown

# Like `map`, and free to make the calls side by side.
FanOut = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
MOST_PARKED = 10_000
KEPT = 30 * 86_400.0  # a ledger that no round has touched for this long may be dropped


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to run one cluster's round, with what was stored when it was granted."""

    cluster: str
    token: str
    expires: float
    ledger: Ledger
    signals: tuple[Signal, ...]
    receipts: tuple[str, ...] = ()  # the store's own names for them
    granted: float = 0
    last_round: float = 0  # see `Store.last_round`


@dataclass(frozen=True, slots=True)
class Held:
    """Another round has the lease."""

    until: float


class LeaseLost(Exception):
    """The lease expired, and another round has taken it."""


@dataclass(frozen=True, slots=True)
class Parked:
    time: float
    reason: str
    body: bytes


class Store(Protocol):
    """Every method raises Unavailable if the store cannot be reached."""

    def record(self, cluster: str, signals: Sequence[Signal]) -> None: ...

    def acquire(self, cluster: str, now: float, seconds: float) -> Lease | Held: ...

    def save(self, lease: Lease, ledger: Ledger) -> None:
        """Raises LeaseLost unless the lease is still the current one."""

    def release(self, lease: Lease, *, handled: bool, bar_until: float = 0) -> bool:
        """Ends the lease and, if they were handled, drops its signals. Are any signals left?

        Nobody gets the next lease before `bar_until`.
        """

    def ledger(self, cluster: str) -> Ledger: ...

    def last_round(self, cluster: str) -> float:
        """When the last lease that was released as handled was granted, or 0.

        It is written with the release, so it costs no write of its own.
        """

    def forget(self, lease: Lease) -> None:
        """Drops the ledger, under the current lease."""

    def enrolled(self) -> list[str]:
        """The clusters' keys."""

    def enrolment(self, cluster: str) -> Enrolment | None: ...

    def enroll(self, enrolment: Enrolment) -> None: ...

    def enroll_over(self, earlier: Enrolment | None, enrolment: Enrolment) -> bool:
        """False, and nothing is stored, unless `earlier` is what is stored now."""

    def unenroll(self, cluster: str) -> None: ...

    def journal(self, round: Round, expires: float) -> None: ...

    def journaled(self) -> list[str]:
        """The keys of the clusters that may have a journal, whether or not they still exist."""

    def rounds(
        self, cluster: str, since: float, until: float, complain: Callable[[str], None]
    ) -> Iterator[Round]:
        """Oldest first, a few at a time. One that cannot be opened is complained of."""

    def file_hour(self, cluster: str, hour: Hour, expires: float) -> None:
        """It replaces one with the same `start` and `begun`."""

    def hours(self, cluster: str, since: float, until: float) -> list[Hour]:
        """Those that start from `since`, and before `until`."""

    def metered(self) -> list[str]:
        """The keys of the clusters that may have usage, whether or not they still exist."""

    def note(self, key: str) -> bytes | None:
        """A small value about the installation."""

    def put_note(self, key: str, note: bytes | None) -> None: ...

    def park(self, event: Parked) -> None: ...

    def parked(self) -> list[Parked]: ...


class Bus(Protocol):
    def publish(self, event: Event) -> None:
        """Returns once the event is safely handed over."""

    def forward(self, function: str, body: bytes) -> None:
        """Likewise, for an event that is not our own."""


class Timers(Protocol):
    def schedule(self, task: Event) -> None:
        """Delivers the task at its time. An id that was used before is ignored."""


class Gcs(Protocol):
    def read(self, *, brief: bool = False) -> GcsState | Unknown:
        """A brief read has only what a fingerprint is made of."""

    def ask_raylets(self, addresses: Mapping[NodeId, str]) -> Mapping[NodeId, bool | None]:
        """Does each answer? None where that cannot be told."""

    def drain_idle(self, node: NodeId, why: str) -> Outcome: ...

    def drain(self, action: Drain) -> Outcome: ...

    def unregister(self, action: Unregister) -> Outcome: ...

    def report(self, action: Report) -> Outcome: ...


@dataclass(frozen=True, slots=True)
class Together:
    """A handler that takes several actions at once, and asks before each call whether it may."""

    handle: Callable[[Sequence[Any], Callable[[Any], bool]], Iterable[Outcome]]


Handlers = Mapping[type, Callable[[Any], Outcome] | Together]


@dataclass(frozen=True, slots=True)
class Act:
    step: Step
    run: Callable[[], None]
    try_out: Callable[[], None] = lambda: None  # raises what `run` would, and changes nothing
    if_it_fails: str = ""  # what to do then, unless it is to ask again


@dataclass(frozen=True, slots=True)
class Proposal:
    """A change that has been checked, and of which nothing is done yet."""

    before: Cluster | None  # None if it is not enrolled
    after: Cluster  # with its new settings, and its head as it is
    differences: Sequence[Difference]
    grant: Step  # of the rights that its mode needs
    acts: Sequence[Act]
    first: Sequence[Act] = ()  # without these, the functions cannot look at it
    warning: str = ""  # what a handover among the acts does to running work
    question: str = ""  # what else needs consent
    obstacles: Sequence[Finding] = ()  # to `manage`, that no act removes
    by_hand: Sequence[Step] = ()  # where the acts cannot be done for the user
    notes: Sequence[str] = ()


class Site(Protocol):
    """One cluster on its platform, for the length of one round."""

    @property
    def cluster(self) -> Cluster: ...

    def inventory(
        self, ledger: Ledger, signals: Sequence[Signal], now: float
    ) -> Inventory | Unknown:
        """The machines, and whatever the ledger expects that was not listed, asked for directly.

        Signals may say where a closer look is worth its cost.
        """

    def gcs(self, address: str) -> AbstractContextManager[Gcs]:
        """Raises Unavailable if its credentials cannot be read."""

    def handover(self, *, back: bool) -> Handover: ...

    def change(self, wanted: Wanted) -> Proposal:
        """Raises BadInput for what the cluster could not take."""

    def release(self, ledger: Ledger, now: float) -> Released:
        """Takes Rayflex's marks off the cluster."""

    def lacking(self, mode: Mode, account: str = "") -> list[str]:
        """The permissions that its mode needs, and that we, or that account, do not have."""

    def redis(self, address: Address) -> Redis:
        """A look at it, with as much of the head's credentials as may be read."""

    def sharers(self) -> list[str]:
        """The names of the other clusters that have this one's claim on Redis."""

    def serve(self, head_ip: str) -> ServeSetup | None: ...

    def handlers(self) -> Handlers:
        """For each kind of action that the platform has, once the inventory has been read."""


@dataclass(frozen=True, slots=True)
class Owning:
    """A job or a service. Its key has a site, as a cluster's has."""

    key: str
    cluster: str  # the key of the one that it stands for, if that exists
    is_watched: bool  # an alert could come of it, that its cluster would not raise
    has_succeeded: bool


class Platform(Protocol):
    def clusters(self) -> list[str]:
        """The keys of those that are enrolled."""

    def owners(self) -> list[Owning]: ...

    def locate(self, signal: Signal) -> list[str]:
        """The keys of the enrolled clusters that the signal may be about."""

    def site(self, cluster: str) -> Site | None:
        """None if the cluster is not this platform's, or is no more."""


@dataclass(frozen=True)
class Services:
    store: Store
    bus: Bus
    timers: Timers
    platforms: Sequence[Platform]
    clock: Callable[[], float]
    probe_busy: float
    probe_rest: float
    fan_out: FanOut = map
    journal_seconds: float = 0
    dry_run: bool = False
    refresh_prices: Callable[[], None] = lambda: None
    sight: Callable[[Drill], Sight] = lambda drill: Sight(fault="there is no way to Compute")

    @cached_property
    def _recent(self) -> Any:
        return cached(TTLCache[Any, Site | None](4096, 25, self.clock), lock=Lock())(self.site)

    def recent_site(self, cluster: str) -> Site | None:
        """For probes, which need only its way to GCS."""
        site: Site | None = self._recent(cluster)
        if site is None or site.cluster.resource.is_at_rest:
            self._recent.cache_clear()  # it may be about to be made again
            return None
        return site

    def clusters(self) -> tuple[list[str], list[str]]:
        """Every platform's keys; and why some could not be listed."""
        keys, faults = list[str](), list[str]()
        for platform in self.platforms:
            try:
                keys += platform.clusters()
            except Unavailable as error:
                faults.append(str(error))
        return keys, faults

    def site(self, cluster: str) -> Site | None:
        return next(filter(None, (platform.site(cluster) for platform in self.platforms)), None)
