"""What a plan may do, and what comes of it."""

from enum import StrEnum

from msgspec import Struct

from rayflex.model.gcs import Launches, NodeId
from rayflex.model.ledger import Intent
from rayflex.model.machines import Machine
from rayflex.model.status import Cause, Condition, Fault


class Reroute(Struct, frozen=True, tag="route"):
    """Put machines of one zone into Serve's route, or take them out."""

    machines: tuple[Machine, ...]
    inside: bool
    why: str


class Drain(Struct, frozen=True, tag="drain"):
    """Keep new work off a machine that is about to go."""

    machine: Machine
    node: NodeId
    deadline: float  # 0 for none
    why: str


class Unregister(Struct, frozen=True, tag="unregister"):
    """Tell GCS that a node's machine is gone. It would kill a live node."""

    machine: Machine
    node: NodeId
    why: str


class Launch(Struct, frozen=True, tag="launch"):
    group: str
    count: int
    why: str
    intent: Intent | None = None  # an operator's count needs none: it is its own record
    head_ip: str = ""
    ray_version: str = ""
    replaces: tuple[str, ...] = ()  # machine ids


class Remove(Struct, frozen=True, tag="remove"):
    machine: Machine
    cause: Cause
    why: str
    drain: tuple[NodeId, ...] = ()  # Ray must first accept an idle drain of each
    fellows: tuple[Machine, ...] = ()  # the hosts of its replica, which go with it
    on_suspicion: bool = False  # so it draws on the budget


class Tidy(Struct, frozen=True, tag="tidy"):
    """Put the operator's records straight. No machine comes or goes."""

    names: frozenset[str] = frozenset()  # it is still asked to delete these, which are gone
    unmade: dict[str, int] = {}  # by group: machines that it has not made, and no longer should
    owner: bool = False  # give the cluster's owner its counts and settings


class WriteConditions(Struct, frozen=True, tag="conditions"):
    """On the operator's record of the cluster."""

    conditions: tuple[Condition, ...]


class MarkReady(Struct, frozen=True, tag="mark_ready"):
    """Record on the machine that it has joined, as Ray's launcher does."""

    machine: Machine


class Report(Struct, frozen=True, tag="report"):
    launches: Launches
    version: int


class Announce(Struct, frozen=True, tag="announce"):
    condition: Condition
    serial: int  # the same when it is tried again


Resize = Launch | Remove | Tidy
Action = Reroute | Drain | Unregister | Resize | MarkReady | Report | WriteConditions | Announce


def kind_of(action: Action) -> str:
    return str(action.__struct_config__.tag)


class Result(StrEnum):
    DONE = "done"
    DECLINED = "declined"  # Ray said no, as it may
    FAILED = "failed"  # it did not happen, and would fail again
    UNSURE = "unsure"  # it may have happened; asking again is safe
    SKIPPED = "skipped"  # it was not tried


class Outcome(Struct, frozen=True, omit_defaults=True):
    result: Result
    operation: str = ""
    fault: Fault | None = None


DONE = Outcome(Result.DONE)
SKIPPED = Outcome(Result.SKIPPED)
