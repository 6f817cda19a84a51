"""The planner's question and answer."""

from enum import StrEnum

from msgspec import Struct

from rayflex.model.cluster import Group, Resources
from rayflex.model.gcs import Gang, Request


class Nodes(Struct, frozen=True):
    """`count` machines in the same state, running or on their way."""

    group: str | None  # None: outside every limit, as the head is
    available: Resources
    total: Resources
    count: int = 1
    labels: dict[str, str] = {}
    gangs: frozenset[str] = frozenset()
    usable: bool = True  # False: they count against the maximums, and hold nothing


class Problem(Struct, frozen=True):
    groups: tuple[Group, ...]
    max_workers: int | None = None
    nodes: tuple[Nodes, ...] = ()  # earlier ones are filled first
    demand: tuple[Request, ...] = ()
    gangs: tuple[Gang, ...] = ()  # oldest first
    floor: tuple[Request, ...] = ()  # must fit in the cluster's total capacity
    closed: frozenset[str] = frozenset()  # groups that cannot launch just now
    budget: float | None = None  # what the spend cap leaves for more machines, an hour


class Why(StrEnum):
    NO_GROUP = "it fits no worker group"
    LIMIT = "the limits leave no room for it"
    SPEND_CAP = "the spend cap leaves no room for it"
    OLDER_WORK = "it waits behind older work"
    CLOSED = "its groups cannot launch just now"


class Unmet(Struct, frozen=True):
    work: Request | Gang  # a request's count is what is left of it
    why: Why
    groups: tuple[str, ...]  # those that could hold it
    of_floor: bool = False


class Answer(Struct, frozen=True):
    launch: dict[str, int]
    urgent: dict[str, int]  # the part that is for minimums, the floor and gangs
    together: dict[str, int]  # the part that one gang needs: all of it, or none
    unmet: tuple[Unmet, ...]
    needed: tuple[int, ...]  # how many of each entry in `Problem.nodes` were given something

    @property
    def unmet_gangs(self) -> list[str]:
        return [u.work.id for u in self.unmet if isinstance(u.work, Gang)]

    @property
    def unmet_demand(self) -> int:
        left = (u.work for u in self.unmet if not u.of_floor)
        return sum(work.count for work in left if isinstance(work, Request))
