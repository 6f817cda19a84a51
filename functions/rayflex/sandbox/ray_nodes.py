"""The stand-in's guests: each VM that boots is a real Ray node on this machine."""

import itertools
import os
import re
import secrets
import shlex
import site
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rayflex.clients.compute.instances import CLUSTER_LABEL, ROLE_LABEL, read_metadata
from rayflex.platforms.compute.launch.request import SCRIPT_KEY
from rayflex.platforms.compute.launch.startup_script import START_VARIABLES
from rayflex.platforms.compute.tpu.request import FIRST_HOST_VARIABLES
from rayflex.sandbox.compute.vm import Vm
from rayflex.sandbox.processes import Process, Processes, free_port, is_listening, wait_for

OFFLINE = {
    "NO_GCE_CHECK": "true",  # or Google's clients probe the cloud's metadata address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # Ray sends a report even to say that they are off
    # A node that has a TPU resource asks the metadata address for each of these that is empty.
    "TPU_ACCELERATOR_TYPE": "none",
    "TPU_NAME": "sandbox",
    "TPU_WORKER_ID": "0",
    "TPU_TOPOLOGY": "1x1",
}
HEAD = ("--head", "--include-dashboard=false", "--num-cpus=0", "--num-gpus=0")
HOST_NUMBER = "agent-worker-number"
UNLESS_SET = re.compile(r"\$\{\w+:-(.*)\}")


def own_environment() -> dict[str, str]:
    """The user's, less whatever could point the sandbox at a real cluster or cloud."""
    foreign = ("RAY_", "RAYFLEX_", "GOOGLE_", "GCE_")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
    return kept | OFFLINE | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}


def start_variables(vm: Vm) -> dict[str, str]:
    """What the VM's startup script would give `ray start`. The script is read, and never run."""
    metadata = read_metadata(vm.properties)
    script, is_first = metadata.get(SCRIPT_KEY, ""), metadata.get(HOST_NUMBER) == "0"
    return _exported(script, START_VARIABLES) | _exported(script * is_first, FIRST_HOST_VARIABLES)


def tpu_variables(vm: Vm) -> dict[str, str]:
    """What Ray would read from the metadata server of a slice's host. None is empty."""
    metadata = read_metadata(vm.properties)
    told = {
        "TPU_ACCELERATOR_TYPE": metadata.get("accelerator-type"),
        "TPU_NAME": metadata.get("instance-id"),
        "TPU_WORKER_ID": metadata.get(HOST_NUMBER),
        "TPU_TOPOLOGY": metadata.get("tpu-env", "").partition("'")[2].rstrip("'"),
    }
    return {name: value for name, value in told.items() if value}


def _exported(script: str, variable: str) -> dict[str, str]:
    _, found, rest = script.partition(f"\n{variable}=")
    if not found:
        return {}
    lexer = shlex.shlex(rest, posix=True)
    lexer.whitespace_split = True
    words = (word.removesuffix(";").partition("=") for word in shlex.split(next(lexer)))
    return {name: UNLESS_SET.sub(r"\1", value) for name, equals, value in words if equals}


class RayNodes:
    def __init__(self, processes: Processes, folder: Path, python: str = sys.executable) -> None:
        self._processes, self._folder = processes, folder
        self.ray = (python, "-m", "rayflex.sandbox.loopback_ray")
        self.token = secrets.token_hex(16)
        self.ports: dict[str, int] = {}  # GCS's, by cluster
        self._nodes: dict[str, Process] = {}  # by VM id
        self.variables: Callable[[Vm], dict[str, str]] = lambda vm: {}
        self.head_flags: list[str] = []
        self._serial = itertools.count()
        # Every head runs the dashboard's usage module. Without this file in its home, that asks
        # three clouds' metadata addresses, even with usage reports off.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")

    @property
    def settings(self) -> dict[str, str]:
        return OFFLINE | {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self.token,
            "RAY_enable_metrics_collection": "0",  # its exporter can crash a raylet as it starts
            "RAY_TMPDIR": str(self._folder),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }

    def flags(self) -> list[str]:
        """For a small node that shares no port or socket with the others."""
        return [
            "--disable-usage-stats",
            "--object-store-memory=80000000",
            "--min-worker-port=0",
            "--max-worker-port=0",
            "--dashboard-agent-listen-port=0",
            f"--temp-dir={self._folder}/{next(self._serial)}",
        ]

    def start(self, name: str, flags: Sequence[str], variables: Mapping[str, str]) -> Process:
        command = [*self.ray, "start", "--block", *self.flags(), *flags]
        # Python would otherwise look for a user's own packages under the new home.
        home = {"HOME": str(self._folder), "PYTHONUSERBASE": site.getuserbase()}
        environment = own_environment() | self.settings | home | dict(variables)
        return self._processes.start(name, command, environment)

    def start_head(
        self, name: str, port: int, variables: Mapping[str, str], *, monitor: bool = False
    ) -> Process:
        flags = [*HEAD, f"--port={port}", *([] if monitor else ["--no-monitor"])]
        return self.start(name, flags + self.head_flags, variables)

    def port(self, cluster: str) -> int:
        return self.ports.setdefault(cluster, free_port())

    def wait_for_gcs(self, cluster: str) -> None:
        wait_for(f"the head of {cluster}", lambda: is_listening(self.port(cluster)))

    def address(self) -> str:
        return "127.0.0.1"

    def boot(self, vm: Vm) -> None:
        port = self.port(vm.labels[CLUSTER_LABEL])
        own = {"RAY_CLOUD_INSTANCE_ID": vm.name, "RAY_AUTH_MODE": "token"}
        variables = start_variables(vm) | tpu_variables(vm) | self.variables(vm) | own
        if vm.labels[ROLE_LABEL] == "head":
            self.halt(vm, silently=False)  # an earlier boot's frozen processes hold the port
            variables.pop("RAY_OVERRIDE_RESOURCES", None)  # the sandbox's heads run no work
            self._nodes[vm.id] = self.start_head(vm.name, port, variables)
        else:
            self._nodes[vm.id] = self.start(vm.name, [f"--address=127.0.0.1:{port}"], variables)

    def halt(self, vm: Vm, *, silently: bool) -> None:
        if node := self._nodes.get(vm.id):
            (self._processes.freeze if silently else self._processes.kill)(node)
