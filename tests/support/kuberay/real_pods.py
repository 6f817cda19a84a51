"""Real Ray in the stand-in kubelet's pods, started as the operator's own command says."""

import itertools
import json
import shlex
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import requests

from rayflex.sandbox.processes import free_port, is_listening
from tests.support.files import ROOT
from tests.support.forwarder import Forwarder
from tests.support.kuberay.objects import is_head, label, name_of

# The others name addresses and ports, which pods on one machine cannot share.
FLAGS = ("--head", "--no-monitor", "--num-cpus", "--num-gpus", "--resources", "--system-config")
UNSET = ("RAY_ADDRESS", "RAY_IP", "RAY_PORT", "RAY_USAGE_STATS_KUBERAY_IN_USE")
SIDECAR = """
import sys
from ray.autoscaler._private.kuberay import node_provider, run_autoscaler
token, authority, *arguments = sys.argv[1:]
node_provider.load_k8s_secrets = lambda: ({"Authorization": f"Bearer {token}"}, authority, None)
run_autoscaler.run_kuberay_autoscaler(*arguments)
"""


class RealPods:
    """Ray listens on 127.0.0.1. A head's pod has an address of its own, which leads there."""

    def __init__(self, ray, plane):
        self.ray, self._plane, self.started = ray, plane, []
        self._running, self._exits, self._hosts = {}, defaultdict(ExitStack), itertools.count(2)
        self._ips, self._dashboards = defaultdict(lambda: f"127.0.0.{next(self._hosts)}"), {}
        # A cluster's next head takes the same port, as its Service's name would lead to it.
        self.port = ray.nodes.port

    def start(self, pod):
        """The pod's address, once it is up."""
        name, cluster = name_of(pod), label(pod, "ray.io/cluster")
        is_up = is_listening(self.port(cluster))
        if name in self._running and self.has_exited(pod):
            self.stop(pod)
        if name not in self._running and (is_head(pod) or is_up):  # as the init container waits
            self._run(pod, cluster)
        if is_head(pod) and cluster in self._dashboards:
            is_up = is_up and self.dashboard(cluster, "GET", "/api/jobs/") is not None
        return self._ips[name] if is_up and name in self._running else None

    def _run(self, pod, cluster):
        name, container, exits = name_of(pod), pod["spec"]["containers"][0], ExitStack()
        given = {each["name"]: each.get("value") for each in container["env"]}
        words = shlex.split(given.get("KUBERAY_GEN_RAY_START_CMD") or container["args"][0])
        options = {word.partition("=")[0]: word for word in words}
        flags = [word for flag, word in options.items() if flag in FLAGS]
        variables = {k: v for k, v in given.items() if v and k[:4] == "RAY_" and k not in UNSET}
        variables |= {
            "RAY_CLOUD_INSTANCE_ID": name,
            "RAY_NODE_TYPE_NAME": label(pod, "ray.io/group"),
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONPATH": str(ROOT),
            "AUTOSCALER_METRIC_PORT": str(free_port()),
        }
        if is_head(pod):
            declared = int(options["--port"].partition("=")[2])
            exits.enter_context(Forwarder((self._ips[name], declared), self.port(cluster)))
            flags += [f"--port={self.port(cluster)}", *self._dashboard_flags(cluster, container)]
        else:
            flags.append(f"--address=127.0.0.1:{self.port(cluster)}")
        self._running[name] = process = self.ray.nodes.start(name, flags, variables)
        exits.callback(self.ray.processes.kill, process)
        if any(each["name"] == "autoscaler" for each in pod["spec"]["containers"]):
            exits.callback(self.ray.processes.kill, self._sidecar(pod, cluster, variables))
        self._exits[name] = exits
        self.started.append(name)

    def _dashboard_flags(self, cluster, container):
        """Only a RayJob and a RayService need one, and only they name its port here."""
        if not container.get("ports") or "dashboard" not in str(container["ports"]):
            return ["--include-dashboard=false"]
        self._dashboards[cluster] = port = free_port()
        agent = f"--dashboard-agent-listen-port={free_port()}"
        return ["--include-dashboard=true", f"--dashboard-port={port}", agent]

    def _sidecar(self, pod, cluster, variables):
        """Ray's own autoscaler for KubeRay."""
        config = json.loads(Path(self._plane.kubeconfig("admin")).read_text())
        access = config["users"][0]["user"]["token"], f"{self._plane.folder}/certs/apiserver.crt"
        place = cluster, pod["metadata"]["namespace"], f"127.0.0.1:{self.port(cluster)}"
        settings = {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT_HTTPS": str(self._plane.port),
            "RAY_HEAD_POD_NAME": name_of(pod),
            "AUTOSCALER_UPDATE_INTERVAL_S": "2",
        }
        command = [sys.executable, "-c", SIDECAR, *access, *place]
        environment = self.ray.environment | variables | settings
        return self.ray.processes.start(f"{name_of(pod)}-autoscaler", command, environment)

    def dashboard(self, cluster, method, at, body=None):
        if cluster not in self._dashboards:
            return None
        with suppress(requests.RequestException), requests.Session() as session:
            session.trust_env, url = False, f"http://127.0.0.1:{self._dashboards[cluster]}{at}"
            token = {"Authorization": f"Bearer {self.ray.nodes.token}"}
            reply = session.request(method, url, json=body, headers=token, timeout=20)
            if reply.ok:
                return reply.json() if reply.content else {}
        return None

    def has_exited(self, pod):
        return psutil.Process(self._running[name_of(pod)].pid).status() == "zombie"

    def stop(self, pod):
        self._running.pop(name_of(pod), None)
        self._exits.pop(name_of(pod), ExitStack()).close()

    def close(self):
        for exits in self._exits.values():
            exits.close()
