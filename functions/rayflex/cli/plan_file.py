"""The planning problems that `rayflex plan` takes."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct

from rayflex.inputs.validate import Amount, resources, shaped
from rayflex.model.cluster import Group
from rayflex.model.errors import BadInput
from rayflex.model.gcs import Gang, Request, Strategy
from rayflex.rules.scaling.planner.problem import Nodes, Problem

Count = Annotated[int, Meta(ge=0, le=10**15)]


class _Group(Struct, forbid_unknown_fields=True):
    name: str
    resources: dict[str, object]
    max: Count
    min: Count = 0
    cost: Amount | None = None


class _Nodes(Struct, forbid_unknown_fields=True):
    group: str
    available: dict[str, object]
    count: Count = 1


class _Requests(Struct, forbid_unknown_fields=True):
    resources: dict[str, object]
    count: Count = 1


class _Gang(Struct, forbid_unknown_fields=True):
    id: str
    strategy: Strategy
    bundles: list[dict[str, object]]


class _Problem(Struct, forbid_unknown_fields=True):
    groups: list[_Group]
    max_workers: Count | None = None
    spend_cap: Amount | None = None
    nodes: list[_Nodes] | None = None
    demand: list[_Requests] | None = None
    gangs: list[_Gang] | None = None
    floor: list[_Requests] | None = None


def _requests(entries: list[_Requests] | None, where: str) -> tuple[Request, ...]:
    return tuple(
        Request(resources(entry.resources, f"{where}[{i}].resources"), entry.count)
        for i, entry in enumerate(entries or ())
    )


def _gang(gang: _Gang, where: str) -> Gang:
    shapes = (resources(b, f"{where}.bundles[{i}]") for i, b in enumerate(gang.bundles))
    counted = Counter(tuple(sorted(shape.items())) for shape in shapes)
    return Gang(gang.id, gang.strategy, tuple(Request(dict(s), n) for s, n in counted.items()))


def read_problem(document: object, path: str) -> Problem:
    raw = shaped(document, _Problem, path)
    groups: dict[str, Group] = {}
    for i, g in enumerate(raw.groups):
        where = f"{path}: groups[{i}]"
        if g.name in groups:
            raise BadInput(f"{where}.name: {g.name!r} is used twice")
        if g.min > g.max:
            raise BadInput(f"{where}.min: {g.min} is above its max of {g.max}")
        shape = resources(g.resources, f"{where}.resources")
        groups[g.name] = Group(g.name, shape, g.min, g.max, cost=g.cost)
    nodes = []
    for i, n in enumerate(raw.nodes or ()):
        if n.group not in groups:
            raise BadInput(f"{path}: nodes[{i}].group: there is no group named {n.group!r}")
        free = resources(n.available, f"{path}: nodes[{i}].available")
        nodes.append(Nodes(n.group, free, groups[n.group].resources, n.count))
    gangs = tuple(_gang(g, f"{path}: gangs[{i}]") for i, g in enumerate(raw.gangs or ()))
    if twice := [id for id, n in Counter(gang.id for gang in gangs).items() if n > 1]:
        raise BadInput(f"{path}: gangs: the id {twice[0]!r} is used twice")
    budget = raw.spend_cap
    if budget is not None:
        for i, g in enumerate(raw.groups):
            if g.cost is None:
                raise BadInput(f"{path}: groups[{i}].cost: missing. A spend_cap needs every price.")
        budget -= sum((groups[n.group].cost or 0) * n.count for n in raw.nodes or ())
    return Problem(
        budget=budget,
        groups=tuple(groups.values()),
        max_workers=raw.max_workers,
        nodes=tuple(nodes),
        demand=_requests(raw.demand, f"{path}: demand"),
        gangs=gangs,
        floor=_requests(raw.floor, f"{path}: floor"),
    )
