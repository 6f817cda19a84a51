"""GCS's tables of actors, jobs, placement groups and tasks, each read up to a limit."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from google.protobuf.message import Message

from rayflex.clients.gcs import gcs_pb2 as pb

M = TypeVar("M", bound=Message)
ACTORS = "/ray.rpc.ActorInfoGcsService/GetAllActorInfo"
JOBS = "/ray.rpc.JobInfoGcsService/GetAllJobInfo"
GANGS = "/ray.rpc.PlacementGroupInfoGcsService/GetAllPlacementGroup"
TASKS = "/ray.rpc.TaskInfoGcsService/GetTaskEvents"
MOST_ROWS, MOST_WAITING, MOST_LOOKUPS = 2000, 200, 5
PENDING, ALIVE, RESTARTING = 1, 2, 3
PLAIN_TASK = 0


class Ask(Protocol):
    def __call__(self, method: str, request: Message, reply: type[M]) -> M | None:
        """None if the call fails, or there is no time left for it."""


class Tables:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def actors(self, state: int) -> tuple[list[pb.Actor], bool]:
        """And whether those are all. Old releases ignore the filter, but not the limit."""
        limit = MOST_ROWS if state == ALIVE else MOST_WAITING
        request = pb.ActorsRequest(limit=limit, filter=pb.ActorFilter(state=state))
        reply = self._ask(ACTORS, request, pb.ActorList)
        if reply is None or reply.status.code:
            return [], False
        return [a for a in reply.actors[:limit] if a.state == state], len(reply.actors) < limit

    def jobs(self, only: str | None = None) -> dict[str, pb.Job] | None:
        """By id. Without the two flags, GCS would call every driver."""
        request = pb.JobsRequest(
            limit=MOST_ROWS, only=only, skip_submission=True, skip_drivers=True
        )
        reply = self._ask(JOBS, request, pb.JobList)
        return None if reply is None or reply.status.code else {j.id.hex(): j for j in reply.jobs}

    def jobs_left_out(self, listed: dict[str, pb.Job], ids: Iterable[str]) -> dict[str, pb.Job]:
        """Ended jobs stay in the table, and may fill the limit."""
        missing = sorted(set(ids) - listed.keys()) if len(listed) >= MOST_ROWS else []
        found = (self.jobs(id) or {} for id in missing[:MOST_LOOKUPS])
        return {id: job for each in found for id, job in each.items()}

    def gang_names(self) -> dict[str, str]:
        reply = self._ask(GANGS, pb.GangsRequest(limit=MOST_ROWS), pb.GangList)
        return {gang.id.hex(): gang.name for gang in reply.gangs} if reply else {}

    def tasks(self, state: str) -> list[pb.Task]:
        """Not the calls of actors. Workers report their tasks about once a second."""
        limit = MOST_ROWS if state == "RUNNING" else MOST_WAITING
        only = pb.TaskFilter(skip_drivers=True, states=[pb.TaskState(name=state)])
        reply = self._ask(TASKS, pb.TasksRequest(limit=limit, filter=only), pb.TaskList)
        return [task for task in reply.tasks if task.info.kind == PLAIN_TASK] if reply else []
