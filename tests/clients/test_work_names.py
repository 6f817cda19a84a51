"""The client against a stand-in for GCS. `tests/contract/test_gcs.py` has real Ray."""

import threading
import time
from types import SimpleNamespace

import pytest

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.clients.gcs.client import NAMES_DEADLINE, connect
from rayflex.clients.gcs.credentials import Credentials
from rayflex.clients.gcs.work_tables import MOST_ROWS
from tests.support.gcs_server import JOB, GcsServer
from tests.support.simulated_ray import SimulatedRay

TABLES = {"GetAllJobInfo", "GetAllActorInfo", "GetAllPlacementGroup", "GetTaskEvents"}


class Counting(GcsServer):
    def service(self, details):
        self.calls.append(details.method.rpartition("/")[2])
        return super().service(details)


@pytest.fixture
def gcs():
    ray = SimulatedRay(time.time)
    for role in ("head", "worker"):
        vm = SimpleNamespace(name=role, ip=ray.address(), labels={"ray-node-type": role})
        ray.start(vm, role, {"CPU": 100_000})
    server = Counting(ray, threading.Lock(), "127.0.0.1:0")
    server.calls, server.actors = [], ray.raylets[1].actors
    with connect(f"127.0.0.1:{server.port}", Credentials()) as server.client:
        yield server
    server.close()


def worker(gcs):
    return gcs.client.read().nodes[1]


def test_no_table_is_read_at_rest_or_by_the_probe(gcs):
    gcs.client.read()
    gcs.actors.append({"CPU": 1})
    gcs.client.read(brief=True)
    assert not TABLES & {*gcs.calls}

    assert worker(gcs).jobs == ("01000000",)
    assert TABLES & {*gcs.calls} == {"GetAllJobInfo", "GetAllActorInfo"}


def test_the_table_of_tasks_is_read_only_if_several_jobs_may_have_some(gcs):
    rays_own = {"id": b"\2\0\0\0", "config": {"namespace": "_ray_internal_dashboard"}}
    jobs = [{"id": JOB}, rays_own, {"id": b"\3\0\0\0", "has_ended": True}]
    gcs.GetAllJobInfo = lambda _: pb.JobList(jobs=jobs)
    gcs.GetAllActorInfo = lambda _: pb.ActorList()
    gcs.actors.append({"CPU": 1})
    assert worker(gcs).jobs == ("01000000",) and "GetTaskEvents" not in gcs.calls

    jobs.append({"id": b"\4\0\0\0"})
    assert worker(gcs).jobs == () and "GetTaskEvents" in gcs.calls


def test_of_100_000_actors_a_few_are_read_and_their_number_is_unknown(gcs):
    gcs.actors += [{"CPU": 1}] * 100_000
    node = worker(gcs)

    assert [who.count for who in node.holders] == [MOST_ROWS] and node.actors is None


@pytest.mark.parametrize("table", ["GetAllJobInfo", "GetAllActorInfo"])
@pytest.mark.parametrize(
    "answer",
    [
        lambda _: 1 / 0,
        lambda _: time.sleep(3 * NAMES_DEADLINE),
        lambda _: pb.JobList(status={"code": 4}),
        lambda _: SimpleNamespace(SerializeToString=lambda: b"\xff"),
    ],
    ids=["error", "silence", "refusal", "nonsense"],
)
def test_a_table_that_fails_only_leaves_the_names_unknown(gcs, table, answer):
    gcs.actors.append({"CPU": 1})
    setattr(gcs, table, answer)
    start, node = time.monotonic(), worker(gcs)

    assert (node.state, node.holders, node.jobs, node.actors) == ("busy", (), (), None)
    assert time.monotonic() - start < 2.5 * NAMES_DEADLINE


def test_a_job_that_ended_ones_crowd_out_is_asked_for_by_its_id(gcs):
    ours = {"id": JOB, "config": {"metadata": {"job_submission_id": "new\x1b\nline"}}}
    ended = [{"id": n.to_bytes(4, "little")} for n in range(2, MOST_ROWS + 2)]
    gcs.GetAllJobInfo = lambda data: pb.JobList(
        jobs=[ours] if pb.JobsRequest.FromString(data).only == JOB.hex() else ended
    )
    gcs.actors.append({"CPU": 1})

    assert worker(gcs).jobs == ("new  line",)
