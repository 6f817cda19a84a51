"""Whose work is on each node, and whose waits. What GCS does not tell stays unknown."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.clients.gcs.work_tables import ALIVE, MOST_ROWS, PENDING, RESTARTING, Tables
from rayflex.model.accounting.work import Holder, WorkKind
from rayflex.model.gcs import GcsState, Node

LONGEST_NAME, MOST_HOLDERS, MOST_JOBS, MOST_WAITERS = 64, 3, 10, 30
TASKS_FROM = (2, 50)  # earlier releases may give the filter's fields another meaning
WHOLE_GANG = re.compile(r"(.+)_group_([0-9a-f]{36})")  # and not one bundle of it
JOB_DIGITS = 8  # a gang's id ends with its job's
RAYS_OWN = "_ray_internal_"  # starts the namespace of a job


def _short(name: str) -> str:
    cut = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in cut)


def _shape(resources: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    return tuple(sorted((name, float(n)) for name, n in resources.items() if n))


def _of_actor(actor: pb.Actor) -> Holder:
    return Holder(WorkKind.ACTOR, actor.job.hex(), _short(actor.name or actor.class_name))


def _with_claims(node: Node, load: pb.NodeLoad, actors: list[pb.Actor]) -> Node:
    """Whatever runs in a gang takes a little of its `bundle`, even if it asks for nothing."""
    explained, reserved = defaultdict[str, float](float), defaultdict[str, float](float)
    for name, amount in sorted(load.total.items()):
        if (part := WHOLE_GANG.fullmatch(name)) and part[1] != "bundle":
            explained[part[1]] += amount
            marker = f"bundle_group_{part[2]}"
            if load.available.get(marker, 0) == load.total.get(marker):
                reserved[part[1]] += amount
    for name, amount in (item for actor in actors for item in actor.resources.items()):
        explained[name] += amount
    claims = (item for item in node.claimed.items() if item[0] != "object_store_memory")
    has_tasks = any(amount > explained[name] + 1e-3 for name, amount in claims)
    return replace(node, reserved=dict(reserved), has_tasks=has_tasks)


def _only_job(jobs: Mapping[str, pb.Job], alive: list[pb.Actor]) -> str | None:
    """If just one can have tasks, the dearest table need not be read. Ray's own jobs have none."""
    ids = {id for id, job in jobs.items() if not job.has_ended} | {a.job.hex() for a in alive}
    ids -= {id for id, job in jobs.items() if job.config.namespace.startswith(RAYS_OWN)}
    return ids.pop() if len(ids) == 1 and len(jobs) < MOST_ROWS else None


def _waiting(state: GcsState, tables: Tables, only_job: str | None) -> Iterator[Holder]:
    for gang in state.gangs:
        if gang.id.isalnum():  # old releases tell no id
            yield Holder(WorkKind.GANG, gang.id[-JOB_DIGITS:], gang=gang.id)
    # Requests that differ only in their labels cannot be told apart here.
    shapes = Counter(_shape(request.resources) for request in state.demand)
    left = {_shape(r.resources): r.count for r in state.demand if shapes[_shape(r.resources)] == 1}
    if not left:
        return
    (new, all_new), (again, all_again) = tables.actors(PENDING), tables.actors(RESTARTING)
    for actor in (*new, *again):
        # By default an actor needs a CPU to be placed, and none to run.
        if (shape := _shape(actor.resources or {"CPU": 1})) in left:
            left[shape] -= 1
            yield replace(_of_actor(actor), needs=dict(shape))
    if not (rest := {shape for shape, count in left.items() if count > 0}):
        return
    if only_job and all_new and all_again:
        yield from (Holder(WorkKind.TASKS, only_job, needs=dict(shape)) for shape in rest)
    elif state.ray_version >= TASKS_FROM:
        for task in tables.tasks("PENDING_NODE_ASSIGNMENT"):
            if (shape := _shape(task.info.resources)) in rest:
                yield Holder(WorkKind.TASKS, task.job.hex(), needs=dict(shape))


def _merged(found: Iterable[Holder], jobs: Mapping[str, pb.Job]) -> list[Holder]:
    """With their jobs' names, and in a fixed order."""
    alike = defaultdict(list)
    for who in found:
        alike[who.kind, who.job, who.name, who.gang, *who.needs.items()].append(who)
    merged = []
    for _, (who, *others) in sorted(alike.items()):
        job = jobs.get(who.job, pb.Job())
        name = _short(job.config.metadata.get("job_submission_id") or who.job)
        count = 1 + len(others) * (who.kind is WorkKind.ACTOR)
        merged.append(replace(who, job=name, count=count, job_has_ended=job.has_ended))
    return merged


def with_names(state: GcsState, status: pb.ClusterStatus, tables: Tables) -> GcsState:
    """The dearest table is read last: GCS goes through every task that it remembers."""
    busy = {node.id.hex: node for node in state.nodes if node.has_work}
    if not (busy or state.demand or state.gangs):
        return state
    jobs = tables.jobs()
    alive, is_whole = tables.actors(ALIVE) if jobs is not None else ([], False)
    actors = defaultdict(list)
    for actor in alive:
        actors[actor.place.node.hex()].append(actor)
    for load in status.resources.nodes:
        if (id := load.id.hex()) in busy:
            busy[id] = _with_claims(busy[id], load, actors[id])
            if is_whole:
                busy[id] = replace(busy[id], actors=len(actors[id]))
    if jobs is None:
        return replace(state, nodes=tuple(busy.get(n.id.hex, n) for n in state.nodes))

    found = {id: list(map(_of_actor, actors[id])) for id in busy}
    names = tables.gang_names() if any(node.gangs for node in busy.values()) else {}
    for id, gang in ((id, gang) for id, node in busy.items() for gang in node.gangs):
        found[id].append(Holder(WorkKind.GANG, gang[-JOB_DIGITS:], _short(names.get(gang) or gang)))
    only_job = _only_job(jobs, alive) if is_whole else None
    waiting = list(_waiting(state, tables, only_job))
    tasked = [id for id, node in busy.items() if node.has_tasks]
    if only_job:
        for id in tasked:
            found[id].append(Holder(WorkKind.TASKS, only_job))
    elif tasked and state.ray_version >= TASKS_FROM:
        for task in tables.tasks("RUNNING"):
            found.get(task.place.node.hex(), []).append(Holder(WorkKind.TASKS, task.job.hex()))
    ids = (who.job for each in (waiting, *found.values()) for who in each)
    jobs |= tables.jobs_left_out(jobs, ids)

    for id, node in busy.items():
        holders = _merged(found[id], jobs)
        owners = tuple(sorted({who.job for who in holders})[:MOST_JOBS])
        busy[id] = replace(node, jobs=owners, holders=tuple(holders[:MOST_HOLDERS]))
    nodes = tuple(busy.get(node.id.hex, node) for node in state.nodes)
    return replace(state, nodes=nodes, waiting=tuple(_merged(waiting, jobs)[:MOST_WAITERS]))
