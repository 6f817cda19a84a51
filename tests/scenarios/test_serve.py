"""Real Serve behind the stand-in's endpoint group.

Every node is on 127.0.0.1, so each worker's VM is an address of its own that forwards to it.
"""

import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest
import requests

from rayflex.sandbox.compute.launch_checks import is_spot
from rayflex.sandbox.processes import free_port, wait_for
from tests.support.files import launcher_file
from tests.support.forwarder import Forwarder

pytestmark = pytest.mark.slow
APP = """
from ray import serve
@serve.deployment(num_replicas=2, ray_actor_options={"num_cpus": 1})
def echo():
    return "hello"
serve.start(proxy_location="EveryNode", http_options={"host": "127.0.0.1", "port": %d})
_ = serve.run(echo.bind())
"""


@pytest.fixture
def serving(scenario, box):
    port, dashboard, hosts = free_port(), free_port(), count(1)
    group = box.cloud.endpoint_groups["us-central1-a", "serve"] = []
    heard, control = [], []
    with ExitStack() as stack:

        def variables(vm):
            if "head" in vm.name:
                return {}
            own = free_port()
            stack.enter_context(Forwarder((vm.ip, port), own, heard))
            return {"RAY_SERVE_WORKER_PROXY_HTTP_PORT": str(own)}

        def address():
            ip = f"127.0.0.{next(hosts)}"
            if ip != "127.0.0.1":
                stack.enter_context(Forwarder((ip, dashboard), free_port(), control))
            return ip

        def start(*, with_dashboard, choices=None, **worker):
            flags = ["--include-dashboard=true", f"--dashboard-port={dashboard}"]
            box.nodes.head_flags = flags * with_dashboard
            file = launcher_file(
                worker, head_start_ray_commands=[f"ray start --no-monitor {flags[1]}"]
            )
            s = scenario(file, endpoint_group="serve", serve_port=port, **choices or {})
            s.group, s.port, s.heard, s.control = group, port, heard, control
            return s

        box.nodes.address, box.nodes.variables = address, variables
        yield start


def routed(s):
    return {endpoint["instance"] for endpoint in s.group}


def test_unregistered_worker(serving, box):
    s = serving(with_dashboard=True)
    box.cloud.boot_time = 3600  # it is up, and its Ray has not started
    s.driver.run(
        APP.replace("replicas=2", "replicas=1").replace(
            "serve.run(", "serve._run(_blocking=False, target="
        )
        % s.port
    )
    (worker,) = wait_for("a worker", lambda: box.workers("RUNNING"))
    # Even something that passes the health check there must not let it in.
    with Forwarder((worker.ip, s.port), s.port, s.heard):
        wait_for("the head's endpoint", lambda: routed(s))
        ledger = box.services.store.ledger
        setup = wait_for("Serve's settings", lambda: (c := ledger(s.key).checkup) and c.serve)
        wait_for("probes of the worker", lambda: len(s.heard) >= 3)
        assert setup.port == s.port and worker.name not in routed(s)

    box.nodes.boot(worker)
    wait_for("the worker's endpoint", lambda: worker.name in routed(s))
    assert any(node.instance == worker.name for node in s.gcs().nodes)
    assert set(s.heard) == {"GET /-/healthz"} and not s.control


@contextmanager
def steady_requests(s):
    """To every endpoint in the route. Yields how often each has given each answer."""
    answers, done = Counter(), threading.Event()

    def client():
        while not done.wait(0.05):
            for endpoint in list(s.group):
                try:
                    reply = requests.get(
                        f"http://{endpoint['ipAddress']}:{s.port}/", timeout=10
                    ).text
                except requests.RequestException as error:
                    reply = repr(error)
                answers[endpoint["instance"], reply] += 1

    thread = threading.Thread(target=client)
    thread.start()
    try:
        time.sleep(2)
        yield answers
        time.sleep(3)
    finally:
        done.set()
        thread.join()


@pytest.mark.long
def test_steady_requests_see_no_failure_through_a_noticed_preemption(serving, box):
    s = serving(with_dashboard=False)
    s.driver.run(APP % s.port)
    wait_for("three endpoints", lambda: len(s.group) == 3)
    with steady_requests(s) as answers:
        box.cloud.preempt(victim := box.workers()[0], notice=30)
        wait_for("its end", lambda: victim not in box.workers())
        wait_for("its replacement's endpoint", lambda: len(s.group) == 3)

    assert {reply for _, reply in answers} == {"hello"}
    assert len(answers) == 4 and answers.total() > 200


@pytest.mark.long
def test_steady_requests_see_no_failure_through_a_return_to_spot(serving, box):
    box.cloud.sold_out = {("us-central1-a", True)}
    pools = [f"cpu=us-central1-a:{market}" for market in ("spot", "on-demand")]
    choices = {"pools": pools, "policy": {"spot": True, "movable": "cpu"}}
    s = serving(with_dashboard=False, choices=choices)
    s.driver.run(APP.replace("replicas=2", "replicas=1") % s.port)
    wait_for("two endpoints", lambda: len(s.group) == 2)
    (dear,) = box.workers()
    with steady_requests(s) as answers:
        box.cloud.sold_out = set()
        wait_for("the end of the on-demand worker", lambda: dear not in box.workers(), 200)

    (cheap,) = box.workers()
    assert is_spot(cheap.properties) and not is_spot(dear.properties)
    assert {reply for _, reply in answers} == {"hello"}
    assert answers[dear.name, "hello"] and answers[cheap.name, "hello"]
    assert "its node has drained" in [action["why"] for action in s.actions]
