"""One cluster of real Ray on the Compute stand-in, under Ray's autoscaler or under Rayflex."""

import json
import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from rayflex.backends.sqlite.database import Database
from rayflex.clients.compute.instances import GROUP_LABEL, ROLE_LABEL
from rayflex.clients.gcs.client import connect
from rayflex.clients.gcs.credentials import Credentials
from rayflex.model.actions import Unregister
from rayflex.model.cluster import Mode
from rayflex.model.keepalive import KEEPALIVE
from rayflex.platforms.compute.launcher.enrolling import Choices
from rayflex.platforms.compute.launcher.file import read_launcher_file
from rayflex.sandbox.driver import Driver
from rayflex.sandbox.processes import free_port, wait_for
from rayflex.sandbox.ray_nodes import own_environment
from rayflex.sandbox.reaper import signal_sessions
from rayflex.sandbox.sandbox import Sandbox, create_head, sandbox
from rayflex.settings import read_settings
from tests.support.files import ROOT, launcher, node_type
from tests.support.real_redis import RealRedis

START_UP = 5.0  # from a VM's running to its `ray start`
STOCK_POLL = 5.0
SPOT = {"scheduling": {"provisioningModel": "SPOT"}}
FILE = launcher(
    {"min_workers": 2, "max_workers": 4, "node_config": SPOT},
    groups={
        "head": node_type(resources={"CPU": 0}, max_workers=0),
        "extra": node_type(resources={"CPU": 0, "extra": 1}, max_workers=4),
    },
    idle_timeout_minutes=60,
)
# What `ray up` would fill in.
LISTS = ("setup_commands", "head_setup_commands", "worker_setup_commands", "cluster_synced_files")
DEFAULTS = {key: [] for key in LISTS} | {"file_mounts": {}, "auth": {}}
RECHECKS = "SELECT 1 FROM queue WHERE done IS NULL AND target != 'probe_gcs' AND due < ?"


@dataclass
class Side:
    box: Sandbox
    driver: Driver
    is_stock: bool
    period: float  # between two looks at demand

    def job(self):
        """Another driver, with the variables that `rayflex handover` gives a head, or none."""
        settings = self.box.driver_settings("demo") | ({} if self.is_stock else KEEPALIVE)
        return Driver(self.box.processes, own_environment() | settings)

    def gcs(self):
        address = self.box.driver_settings("demo")["RAY_ADDRESS"]
        return connect(address, Credentials(self.box.nodes.token))

    def live_nodes(self):
        with self.gcs() as gcs:
            return {n.instance: n for n in gcs.read().nodes if n.alive and not n.is_head}

    def pause_head(self, seconds):
        head = {self.box.nodes._nodes[self.box.cloud.made[0].id].pid}
        signal_sessions(head, signal.SIGSTOP)
        time.sleep(seconds)
        signal_sessions(head, signal.SIGCONT)

    def end(self, vm):
        """Between measurements, so that neither side is waited for."""
        self.box.cloud.stop_time = 0
        self.box.cloud.delete(vm)
        if node := self.live_nodes().get(vm.name):
            with self.gcs() as gcs:
                gcs.unregister(Unregister(None, node.id, "the measurement is over"))

    def settle(self):
        """Until two workers are in Ray, and no round is about to see something by luck."""
        queue = Database(read_settings(self.box.settings).database)

        def is_settled():
            workers = {vm.name for vm in self.box.workers("PROVISIONING", "RUNNING")}
            is_whole = len(workers) == 2 and self.live_nodes().keys() == workers
            return is_whole and not queue.rows(RECHECKS, time.time() + 10)

        wait_for("the cluster to settle", is_settled, 120)
        if not self.is_stock:
            time.sleep(self.period + 1)  # a probe sees the last change, and wakes a round
            wait_for("that round's recheck", is_settled, 120)


def _if_head(vm, variables):
    return variables if vm.labels[ROLE_LABEL] == "head" else {}


def _under_ray(box, of_head):
    zone = "projects/demo-project/zones/us-central1-a"
    provider = {
        "type": "external",
        "module": "tests.benchmarks.recovery.stock_provider.StandInProvider",
        "instances": f"{box.api.url}/compute/v1/{zone}/instances",
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    }
    config = box.processes.logs / "autoscaling.json"
    config.write_text(json.dumps(DEFAULTS | FILE | {"provider": provider}))
    box.nodes.head_flags = [f"--autoscaling-config={config}"]
    box.nodes.start_head = partial(box.nodes.start_head, monitor=True)
    box.nodes.variables = lambda vm: {
        "PYTHONPATH": str(ROOT),
        "AUTOSCALER_METRIC_PORT": str(free_port()),
        "RAY_enable_autoscaler_v2": "1",
        "RAY_NODE_TYPE_NAME": (group := vm.labels[GROUP_LABEL]),
        "RAY_OVERRIDE_RESOURCES": json.dumps(FILE["available_node_types"][group]["resources"]),
        **_if_head(vm, of_head),
    }
    create_head(box.cloud, read_launcher_file(FILE, "cluster.yaml"))
    box.nodes.wait_for_gcs("demo")
    return STOCK_POLL


def _under_rayflex(box, of_head):
    of_head = of_head | KEEPALIVE
    box.nodes.variables = lambda vm: _if_head(vm, of_head)
    words = " ".join(f"{name}={value}" for name, value in of_head.items())
    file = FILE | {"head_start_ray_commands": [f"{words} ray start --head --no-monitor"]}
    box.ray_up(read_launcher_file(file, "cluster.yaml"), "cluster.yaml", Choices(Mode.MANAGE))
    return box.services.probe_busy


@contextmanager
def side(*, stock, redis=False):
    with sandbox(lambda event: None) as box:
        box.cloud.boot_time = START_UP
        of_head = {}
        if redis:
            server = RealRedis(box.processes, box.processes.logs).start()
            of_head["RAY_REDIS_ADDRESS"] = server.address
        period = (_under_ray if stock else _under_rayflex)(box, of_head)
        wait_for("the first workers", lambda: box.workers("RUNNING"))
        yield Side(box, box.driver("demo"), stock, period)
