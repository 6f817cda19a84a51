"""Real Ray nodes without the rest of the sandbox."""

import sys
from contextlib import closing, contextmanager

from rayflex.clients.gcs.client import connect
from rayflex.clients.gcs.credentials import Credentials
from rayflex.model.gcs import GcsState
from rayflex.sandbox.driver import Driver
from rayflex.sandbox.processes import Processes, wait_for
from rayflex.sandbox.ray_nodes import RayNodes, own_environment
from rayflex.sandbox.sandbox import scratch_folder


class RealRay:
    def __init__(self, processes, folder, python):
        self.processes, self.nodes = processes, RayNodes(processes, folder, python)
        self.python = python
        self.port = self.nodes.port("test")
        self.address = f"127.0.0.1:{self.port}"
        self.credentials = Credentials(self.nodes.token)

    def start_head(self, variables=None, **options):
        self.nodes.start_head("head", self.port, variables or {}, **options)

        def is_up():
            state = self.read()
            return state.nodes if isinstance(state, GcsState) else state.cause == "RayTooOld"

        wait_for("the head", is_up)

    def start_worker(self, name, *flags):
        variables = {"RAY_CLOUD_INSTANCE_ID": name}
        process = self.nodes.start(
            name, [f"--address={self.address}", "--num-cpus=1", *flags], variables
        )
        return process, wait_for(name, lambda: self.node(name))

    def gcs(self):
        return connect(self.address, self.credentials)

    def read(self):
        with self.gcs() as gcs:
            return gcs.read()

    def node(self, name):
        return next((node for node in self.read().nodes if node.instance == name), None)

    @property
    def environment(self):
        return own_environment() | self.nodes.settings | {"RAY_ADDRESS": self.address}

    def driver(self):
        return closing(Driver(self.processes, self.environment, self.python))


@contextmanager
def real_ray(python=sys.executable):
    with scratch_folder() as folder, closing(Processes(folder / "logs")) as processes:
        yield RealRay(processes, folder, python)
