"""Where money and time went. It is a stored format: see `VERSION`."""

from operator import add

from msgspec import Struct, structs

# A new field with a default keeps the version. Any other change raises it.
VERSION = 1
HOUR = 3600
KEPT = 400 * 86_400.0  # so that a month can be set beside the same month a year before
# What a machine is used for.
BUSY, IDLE, STARTING, HEAD, OUTSIDE = "busy", "idle", "starting", "head", "outside Ray"
UNSEEN = "use not known"


class Meter(Struct, frozen=True, omit_defaults=True):
    """A machine that is paid for. Its prices are for one hour, and None is unknown."""

    group: str
    use: str
    spot: bool = False
    price: float | None = None
    other_price: float | None = None  # in the other market
    jobs: tuple[str, ...] = ()
    needless: bool = False  # `manage` would have removed it
    warned: bool = False  # the platform has said that it will take it
    other_market: str = ""  # than spot and on-demand


class Amounts(Struct, frozen=True):
    """Hours are those of machines. Money leaves out what has no price."""

    hours: float = 0
    cost: float = 0
    unpriced_hours: float = 0
    spot_saved: float = 0
    uncompared_hours: float = 0  # on spot, with one of the two prices unknown
    idle_hours: float = 0
    idle_cost: float = 0
    # Estimates of what `manage` would have saved.
    estimated_by_removing: float = 0
    estimated_by_spot: float = 0

    def __add__(self, other: "Amounts") -> "Amounts":
        return Amounts(*map(add, structs.astuple(self), structs.astuple(other)))


class Line(Struct, frozen=True, omit_defaults=True):
    group: str
    spot: bool
    use: str
    job: str
    amounts: Amounts
    other_market: str = ""


class Span(Struct, frozen=True):
    start: float
    end: float
    why: str = ""  # the record of it is not whole


class Preemption(Struct, frozen=True):
    time: float
    machine: str
    group: str
    zone: str
    held_work: bool
    recovery_seconds: float | None = None  # None: no recovery was seen


class Hour(Struct, frozen=True, omit_defaults=True):
    """One hour of one cluster, by the clock. It is known by its first two fields."""

    start: int
    begun: float  # its `Usage`'s, since a cluster may be made again within the hour
    lines: tuple[Line, ...] = ()
    waits: dict[str, float] = {}  # seconds, by why
    preemptions: tuple[Preemption, ...] = ()
    spans: tuple[Span, ...] = ()  # in which rounds ran
    observed: bool = False  # some of it was spent in `observe`


class Rates(Struct, frozen=True, omit_defaults=True):
    """What a round saw. It holds until another sees something else."""

    meters: dict[str, Meter] = {}  # by machine id
    waiting: str = ""  # why, if any work does
    unread: str = ""  # what could not be read
    observing: bool = False


class Usage(Struct, frozen=True, omit_defaults=True):
    """What a ledger keeps between rounds."""

    begun: float = 0
    at: float = 0  # the hours are counted up to here, and the rates hold from here
    whole_since: float = 0  # the end of the last gap
    rates: Rates = Rates()
    hours: tuple[Hour, ...] = ()  # those not yet filed in the store
    recovering: dict[str, Preemption] = {}  # by machine id
    doubted: frozenset[str] = frozenset()  # of those, the ones whose work may yet show as pending
