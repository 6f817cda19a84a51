"""What a round reads, what it decides, and what comes of it."""

from msgspec import Struct

from rayflex.model.actions import Action, Outcome
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Pause
from rayflex.model.gcs import Gang, GcsState, Request
from rayflex.model.ledger import Checkup, Ledger
from rayflex.model.machines import Inventory
from rayflex.model.signals import Signal
from rayflex.model.status import Cause, Condition, Finding, Unknown


class Snapshot(Struct, frozen=True):
    time: float  # taken before the first read
    cluster: Cluster
    inventory: Inventory | Unknown
    gcs: GcsState | Unknown | None  # None: it was not asked, so readiness goes by the machines
    gcs_address: str = ""
    checkup: Checkup | None = None  # if one was due
    pause: Pause | None = None
    notes: tuple[Finding, ...] = ()  # on what was read, or could not be, beside the machines
    read_for: float = 0  # what it shows may be this much later than its time

    @property
    def ray_is_too_old(self) -> bool:
        """GCS answers, but cannot list its nodes, so readiness goes by the machines here too."""
        return isinstance(self.gcs, Unknown) and self.gcs.cause == Cause.RAY_TOO_OLD


class Waiting(Struct, frozen=True):
    work: Request | Gang
    why: str

    @property
    def count(self) -> int:
        return self.work.count if isinstance(self.work, Request) else 1


class Plan(Struct, frozen=True):
    mode: Mode  # the one in force, which may be lower than the one asked for
    actions: tuple[Action, ...]  # the most urgent first
    conditions: tuple[Condition, ...]
    findings: tuple[Finding, ...]  # root cause first
    ledger: Ledger
    recheck_at: float | None
    waiting: tuple[Waiting, ...] = ()


# A new field with a default keeps the version. Any other change raises it, a new enum member too.
VERSION = 1


class Round(Struct, frozen=True, omit_defaults=True):
    signals: tuple[Signal, ...]
    snapshot: Snapshot  # with the time, and the cluster's policy
    ledger: Ledger  # as the round found it
    plan: Plan | None = None  # None if deciding failed
    outcomes: tuple[Outcome, ...] = ()  # of the plan's actions, as far as it came
    failure: str = ""
    anonymous: bool = False

    @property
    def time(self) -> float:
        return self.snapshot.time
