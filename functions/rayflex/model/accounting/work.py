"""The work on a machine, by name. Every name is a user's text."""

from enum import StrEnum

from msgspec import Struct

from rayflex.model.cluster import Resources


class WorkKind(StrEnum):
    ACTOR = "actor"
    GANG = "placement group"
    TASKS = "tasks"


class Holder(Struct, frozen=True, omit_defaults=True):
    """Work that is on a node, or waits for one."""

    kind: WorkKind
    job: str  # its submission id, or else its job id
    name: str = ""  # an actor's name or class, or a gang's name or id
    count: int = 1  # of actors that are alike
    job_has_ended: bool = False
    # Only while it waits: what it needs, or which gang it is.
    needs: Resources = {}
    gang: str = ""


class Work(Struct, frozen=True, omit_defaults=True):
    jobs: tuple[str, ...] = ()  # as last seen on it
    holders: tuple[Holder, ...] = ()  # likewise
    noted: float = 0  # when these, or `light_since`, last changed
    bought: str = ""  # the reason of its launch, if Rayflex launched it
    light_since: float | None = None  # it is costly, and held by work that claims little of it
    is_held: bool = False  # and that has lasted


class Order(Struct, frozen=True):
    """The reason of a launch, until its machines are listed."""

    why: str
    count: int
    at: float
