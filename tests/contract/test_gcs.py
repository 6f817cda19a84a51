"""The GCS client against real Ray; and simulated Ray, where a test takes `any_ray`.

`make older-ray` runs these against older releases.
"""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace

import pytest

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.clients.gcs import work_tables
from rayflex.clients.gcs.client import connect
from rayflex.clients.gcs.credentials import Credentials, Keyring
from rayflex.clients.gcs.work_names import TASKS_FROM
from rayflex.model.actions import Drain, Report, Result, Unregister
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.gcs import Failed, Launches, Request, Requested, Starting
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Machine, Phase, Role
from rayflex.model.plan import Snapshot
from rayflex.rules import wording
from rayflex.rules.decide import decide
from rayflex.rules.ray_versions import DRAIN_FROM, UNREGISTER_FROM
from rayflex.rules.state.fingerprints import gcs_fingerprint
from rayflex.sandbox.processes import wait_for
from tests.support.certificates import certificate
from tests.support.older_ray import python_with
from tests.support.real_ray import real_ray
from tests.support.simulated_ray import SimulatedRay

pytestmark = pytest.mark.slow
ray_from = pytest.mark.ray_from
# It holds no resource, which is the kind that older releases overlook.
ACTOR = """
there = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(%r, soft=False)
a = ray.remote(num_cpus=0, scheduling_strategy=there)(type("A", (), {})).remote()
ray.get(a.__ray_ready__.remote())
"""


@pytest.fixture(scope="module")
def version(pytestconfig):
    return tuple(map(int, (pytestconfig.getoption("ray") or "2.61.0").split(".")))


@pytest.fixture(autouse=True)
def only_where_ray_has_it(request, version):
    if (mark := request.node.get_closest_marker("ray_from")) and version < mark.args:
        pytest.skip(f"this comes in Ray {mark.args[0]}.{mark.args[1]}")


@pytest.fixture(scope="module")
def ray(pytestconfig):
    older = pytestconfig.getoption("ray")
    with real_ray(python_with(older) if older else sys.executable) as ray:
        ray.start_head()
        yield ray


class Simulated:
    """With as much of RealRay's face as the shared tests use. Any driver makes one actor."""

    def __init__(self):
        self.ray = SimulatedRay(time.time)
        halt = partial(self.ray.halt, silently=True)
        self.processes = SimpleNamespace(freeze=halt, kill=halt)
        self.start_worker("head", role="head")

    def start_worker(self, name, role="worker"):
        vm = SimpleNamespace(name=name, ip=self.ray.address(), labels={"ray-node-type": role})
        self.ray.start(vm, name, {"CPU": int(role == "worker")})
        return vm, self.node(name)

    def node(self, name):
        self.ray.tick()
        return next(node for node in self.ray.read().nodes if node.instance == name)

    def gcs(self):
        return nullcontext(self.ray)

    @contextmanager
    def driver(self):
        self.ray.want(1)
        self.ray.tick()
        yield SimpleNamespace(run=lambda code: self.ray.running)
        self.ray.finish()


@pytest.fixture(params=["real", "simulated"])
def any_ray(request):
    return request.getfixturevalue("ray") if request.param == "real" else Simulated()


@ray_from(2, 6)
def test_a_read_has_the_version_the_head_and_no_monitor(ray, version):
    state = ray.read()

    assert state.ray_version == version and not state.has_monitor
    (head,) = (node for node in state.nodes if node.is_head)
    assert time.time() - 600 < head.started < time.time()


def test_every_release_gives_conditions_and_a_finding_for_each_feature_that_it_lacks(ray, version):
    head = Machine("1", "head", Role.HEAD, "head", Phase.RUNNING, 0, ip="127.0.0.1", ready=True)
    cluster = Cluster("demo", "demo", (), None, Mode.MANAGE)
    plan = decide(Snapshot(time.time(), cluster, Inventory((head,)), ray.read()), Ledger())

    assert {c.type for c in plan.conditions if c.status != "True"} == (
        {"DemandMet", "AutoscalerHealthy"} if version < (2, 6) else set()
    )
    lacking = {f"2.{minor}" for minor in (6, 8, 23) if version < (2, minor)}
    assert {finding.remedy.split()[3] for finding in plan.findings} == lacking
    assert plan.mode == ("assist" if version < (2, 8) else "manage")


@ray_from(2, 6)
def test_demand_gangs_and_busy_and_idle_nodes_are_read(ray):
    ray.start_worker("watched", '--resources={"watched": 2}')
    gang = "ray.util.placement_group([{'watched': %d}] * %d, 'STRICT_SPREAD')"
    with ray.driver() as driver:
        driver.run(f"placed = {gang % (1, 1)}; assert placed.wait(30)")
        driver.run(f"waiting = {gang % (3, 2)}")
        driver.run("tasks = [ray.remote(resources={'x': 1})(lambda: 0).remote() for _ in 'ab']")
        wait_for("the demand", lambda: ray.read().demand == (Request({"CPU": 1, "x": 1}, 2),), 30)
        (waiting,) = wait_for("the gang", lambda: ray.read().gangs, 30)
        wait_for("the room", lambda: ray.node("watched").available.get("watched") == 1, 30)
        node = ray.node("watched")

    assert (waiting.strategy, waiting.bundles) == ("STRICT_SPREAD", (Request({"watched": 3}, 2),))
    assert (node.state, node.total["watched"], len(node.gangs)) == ("busy", 2, 1)
    wait_for("its idling", lambda: ray.node("watched").idle_for > 1, 30)
    assert ray.node("watched").state == "idle"


@ray_from(2, 6)
def test_a_new_node_is_idle_from_the_moment_that_it_registers(ray):
    flags = [f"--address={ray.address}", "--num-cpus=1"]
    ray.nodes.start("new", flags, {"RAY_CLOUD_INSTANCE_ID": "new"})
    states, until = set(), time.monotonic() + 120
    # With no pause, since GCS calls it running for less than a second.
    while not ((node := ray.node("new")) and node.idle_for):
        assert time.monotonic() < until
        states |= {node.state} if node else set()

    assert states | {node.state} == {"idle"}


def named(holders):
    return sorted(map(wording.holder, holders))


SUBMITTED = """
ray.shutdown()
config = ray.job_config.JobConfig(metadata={"job_submission_id": "train-7", "key": "s3cret"})
_ = ray.init(job_config=config, runtime_env={"env_vars": {"KEY": "s3cret"}})
Model = ray.remote(type("Model", (), {}))
"""


@ray_from(2, 8)
def test_actors_and_gangs_are_named_where_they_run_and_while_they_wait(ray):
    ray.start_worker("named", '--resources={"named": 4}')
    with ray.driver() as driver:
        driver.run(SUBMITTED)
        driver.run("a = Model.options(name='n' * 500, resources={'named': 1}, num_cpus=0).remote()")
        driver.run("b = Model.options(resources={'absent': 1}, num_cpus=1).remote()")
        driver.run("kept = ray.util.placement_group([{'named': 2}], name='kept')")
        driver.run("late = ray.util.placement_group([{'absent': 2}])")
        wait_for("the names", lambda: (n := ray.node("named")).actors and n.gangs, 60)
        wait_for("the waiting", lambda: len(ray.read().waiting) == 2, 30)
        wait_for("the claims", lambda: ray.node("named").claimed["named"] == 3, 30)
        state, node = ray.read(), ray.node("named")
        with ray.gcs() as gcs:
            brief = gcs.read(brief=True)

        inside = "ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy(kept)"
        driver.run(f"c = Model.options(num_cpus=0, scheduling_strategy={inside}).remote()")
        wait_for("its use", lambda: (n := ray.node("named")).actors == 2 and not n.reserved, 60)

    assert named(node.holders) == [
        f"actor {'n' * 63}… of job train-7",
        "placement group kept of job train-7",
    ]
    assert (node.jobs, node.actors, node.has_tasks) == (("train-7",), 1, False)
    assert node.reserved == {"named": 2} and "s3cret" not in repr(state)
    assert [wording.whose(work, state.waiting) for work in (*state.demand, *state.gangs)] == [
        " (actor Model of job train-7)",
        " of job train-7",
    ]
    assert not brief.waiting and not any(node.holders for node in brief.nodes)
    assert gcs_fingerprint(brief, is_capped=False) == gcs_fingerprint(state, is_capped=False)


@ray_from(2, 8)
def test_an_actor_with_no_options_is_named_while_it_waits(ray):
    with real_ray(ray.python) as no_cpus:
        no_cpus.start_head()
        with no_cpus.driver() as driver:
            driver.run("plain = ray.remote(type('Model', (), {})).remote()")
            (who,) = wait_for("its name", lambda: no_cpus.read().waiting, 30)

    assert (who.name, who.needs) == ("Model", {"CPU": 1})


@ray_from(2, 8)
def test_actors_that_are_alike_are_counted_and_gcs_keeps_to_our_limit(monkeypatch, ray):
    ray.start_worker("crowded", "--num-cpus=0", '--resources={"crowded": 2}')
    with ray.driver() as driver:
        driver.run(SUBMITTED)
        driver.run("Placed = Model.options(resources={'crowded': 1}, num_cpus=0)")
        driver.run("two = [Placed.remote(), Placed.remote()]")
        wait_for("both", lambda: ray.node("crowded").actors == 2, 60)
        assert named(ray.node("crowded").holders) == ["2 actors Model of job train-7"]

        with ray.gcs() as gcs:
            request = pb.ActorsRequest(limit=1, filter={"state": work_tables.ALIVE})
            assert len(gcs._call(work_tables.ACTORS, request, pb.ActorList).actors) == 1
        monkeypatch.setattr(work_tables, "MOST_ROWS", 1)
        node = ray.node("crowded")
        assert node.actors is None and sum(who.count for who in node.holders) <= 1


@ray_from(2, 8)
@pytest.mark.parametrize("is_alone", [True, False])
def test_tasks_are_named_by_their_job_and_a_detached_actor_outlives_its_own(ray, version, is_alone):
    if not is_alone and version < TASKS_FROM:
        pytest.skip("the table of tasks is not read")
    if not ray.node("tasked"):
        ray.start_worker("tasked", '--resources={"tasked": 2}')
    with ray.driver() as driver, nullcontext() if is_alone else ray.driver():
        job = driver.run("import time; ray.get_runtime_context().get_job_id()")
        driver.run("f = ray.remote(resources={'tasked': 1})(lambda: time.sleep(600))")
        driver.run("tasks = [f.remote(), f.remote()]")
        told = [f"tasks of job {job}"]
        wait_for("the task", lambda: named(ray.node("tasked").holders) == told, 60)
        wait_for("the other", lambda: named(ray.read().waiting) == told, 30)
        node = ray.node("tasked")
        assert node.has_tasks and node.jobs == (job,)

        options = "name='left', lifetime='detached', num_cpus=0, resources={'tasked': 1}"
        driver.run(f"a = ray.remote(type('A', (), {{}})).options({options}).remote()")
        driver.run("ray.get(a.__ray_ready__.remote())")
        space = driver.run("ray.get_runtime_context().namespace")

    left = [f"actor left of ended job {job}"]
    wait_for("the job's end", lambda: named(ray.node("tasked").holders) == left, 60)
    with ray.driver() as driver:
        driver.run(f"ray.kill(ray.get_actor('left', {space!r}))")


@ray_from(2, 6)
def test_unregistering_ends_a_live_node_unless_ray_lacks_the_call(ray, version):
    _, node = ray.start_worker("spared", "--num-cpus=0")
    with ray.gcs() as gcs:
        unregistered = gcs.unregister(Unregister(None, node.id, "gone"))

    assert ray.node("spared").alive == (version < UNREGISTER_FROM)
    assert (unregistered.result is Result.DONE) == (version >= UNREGISTER_FROM)


@ray_from(2, 61)
@pytest.mark.parametrize("token", ["", "wrong"])
def test_a_missing_or_wrong_token_is_told_from_an_outage(ray, token):
    with connect(ray.address, Credentials(token)) as gcs:
        assert gcs.read().cause == "PermissionDenied"


def test_a_server_that_never_answers_costs_one_deadline():
    mute = socket.create_server(("127.0.0.1", 0))
    with mute, connect(f"127.0.0.1:{mute.getsockname()[1]}", Credentials()) as gcs:
        assert "does not answer in time" in gcs.read().reason


@ray_from(*DRAIN_FROM)
def test_ray_status_prints_our_report_and_request_resources_is_read_before_and_after_it(ray):
    ask = "import ray.autoscaler.sdk as sdk; sdk.request_resources(num_cpus=%d)"
    with ray.driver() as driver:
        driver.run(ask % 2)
    assert (ray.read().floor, ray.read().legacy_floor) == (None, (Request({"CPU": 1}, 2),))

    now = int(time.time())
    launches = Launches(
        (Requested("ordered", now),) * 2,
        (Starting("booting", "vm-1", "10.0.0.9"),),
        (Failed("sold_out", 3, now, "Stockout: none left"),),
    )
    with ray.gcs() as gcs:
        assert gcs.report(Report(launches, gcs.read().report_version + 1)).result is Result.DONE
        assert gcs.read().launches == launches
    printed = subprocess.check_output(
        [*ray.nodes.ray, "status", "-v"], env=ray.environment, text=True
    )
    for words in ("ordered, 2 launching", "booting", "sold_out", "Stockout: none left"):
        assert words in printed

    with ray.driver() as driver:
        driver.run(ask % 3)
    assert ray.read().floor == (Request({"CPU": 1}, 3),)


@ray_from(*DRAIN_FROM)
def test_an_idle_drain_is_declined_by_a_busy_node_and_ends_an_idle_one(any_ray, version):
    _, node = any_ray.start_worker("drained")
    with any_ray.gcs() as gcs:
        with any_ray.driver() as driver:
            driver.run(ACTOR % node.id.hex)
            assert gcs.drain_idle(node.id, "idle").result is Result.DECLINED
        wait_for("the drain", lambda: gcs.drain_idle(node.id, "idle").result is Result.DONE)

    wait_for("its end", lambda: not any_ray.node("drained").alive)
    assert any_ray.node("drained").drained or version < UNREGISTER_FROM  # which brought the reason


@ray_from(*DRAIN_FROM)
@pytest.mark.parametrize("name", ["noticed", "surplus"])
def test_a_drained_node_keeps_its_actor_and_ends_once_idle(any_ray, version, name):
    _, node = any_ray.start_worker(name)
    deadline = time.time() + 1 if name == "noticed" else 0
    with any_ray.gcs() as gcs, any_ray.driver() as driver:
        driver.run(ACTOR % node.id.hex)
        assert gcs.drain(Drain(None, node.id, deadline, name)).result is Result.DONE
        time.sleep(2)
        assert any_ray.node(name).state == "draining"
        assert driver.run("ray.get(a.__ray_ready__.remote())")

    wait_for("its end", lambda: not any_ray.node(name).alive)
    assert any_ray.node(name).drained or version < UNREGISTER_FROM


@ray_from(2, 7)
def test_a_drain_spares_an_actor_only_from_the_release_in_which_we_use_it(ray, version):
    _, node = ray.start_worker("trusted")
    with ray.gcs() as gcs, ray.driver() as driver:
        driver.run(ACTOR % node.id.hex)
        gcs.drain(Drain(None, node.id, time.time() + 60, "notice"))
        time.sleep(3)

        assert ray.node("trusted").alive == (version >= DRAIN_FROM)


@ray_from(*UNREGISTER_FROM)
def test_unregistering_records_our_reason_and_is_safe_to_repeat(any_ray):
    process, node = any_ray.start_worker("frozen")
    any_ray.processes.freeze(process)
    with any_ray.gcs() as gcs:
        results = [gcs.unregister(Unregister(None, node.id, "gone")).result for _ in range(2)]

    assert results == [Result.DONE] * 2
    assert (any_ray.node("frozen").death, any_ray.node("frozen").drained) == (
        "Rayflex: gone",
        False,
    )


def asked(ray, *nodes):
    with ray.gcs() as gcs:
        return list(gcs.ask_raylets({node.id: f"{node.ip}:{node.port}" for node in nodes}).values())


@ray_from(*UNREGISTER_FROM)
def test_a_raylet_answers_without_a_token_unless_it_is_frozen_or_killed(any_ray):
    started = [any_ray.start_worker(name) for name in ("sound", "mute", "killed")]
    (_, frozen, killed), nodes = zip(*started, strict=True)
    assert asked(any_ray, *nodes) == [True] * 3
    any_ray.processes.freeze(frozen)
    any_ray.processes.kill(killed)

    assert asked(any_ray, *nodes) == [True, False, False]


def tls_variables(folder):
    cert, key = certificate(folder)
    files = {"RAY_TLS_CA_CERT": cert, "RAY_TLS_SERVER_CERT": cert, "RAY_TLS_SERVER_KEY": key}
    return files | {"RAY_USE_TLS": "1"}


@ray_from(2, 61)
def test_mutual_tls_needs_our_certificate_and_a_monitor_is_noticed(tmp_path):
    variables = tls_variables(tmp_path)
    with real_ray() as ray:
        ray.credentials = Credentials(ray.nodes.token, Keyring(variables, None).tls())
        ray.start_head(variables, monitor=True)
        wait_for("the monitor", lambda: ray.read().has_monitor)
        assert asked(ray, *ray.read().nodes) == [True]

        with connect(ray.address, Credentials(ray.nodes.token)) as gcs:
            assert gcs.read().cause == "GcsUnreachable"
        unmatched_nodes = Keyring(tls_variables(tmp_path), None).tls()
        with connect(ray.address, Credentials(ray.nodes.token, unmatched_nodes)) as gcs:
            assert gcs.read().cause == "PermissionDenied"


@ray_from(2, 61)
@pytest.mark.parametrize("v2", ["0", "1"])
def test_a_monitors_mark_that_redis_kept_is_told_from_a_monitor_that_runs(redis, v2):
    variables = {"RAY_REDIS_ADDRESS": redis.start().address, "RAY_enable_autoscaler_v2": v2}
    with real_ray() as ray:
        ray.start_head(variables, monitor=True)
        wait_for("its report", lambda: (s := ray.read()).has_monitor and not s.monitor_is_silent)
    with real_ray() as ray:
        ray.start_head(variables)
        wait_for("the new head", lambda: len(ray.read().nodes) == 2)

        assert ray.read().has_monitor and ray.read().monitor_is_silent
