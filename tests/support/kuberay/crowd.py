"""A large RayCluster on the real API server: a node for each pod, and simulated Ray over gRPC."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.processes import free_port
from tests.support.files import DATA
from tests.support.gcs_server import GcsServer
from tests.support.simulated_ray import SimulatedRay

READY = [{"type": "Ready", "status": "True"}]
# The operator gives each pod about this many.
VARIABLES = [{"name": f"RAY_SETTING_{n}", "value": "x" * 60} for n in range(25)]


@contextmanager
def crowded_cluster(plane, workers):
    """The settings that serve it, and its key."""
    api, namespace, port, ray = plane.admin, f"crowd{workers}", free_port(), SimulatedRay(time.time)
    plane.use_crd(DATA / "raycluster-crd.yaml")
    api.call("POST", path("namespaces"), {"metadata": {"name": namespace}})
    container = {
        "name": "ray",
        "image": "ray",
        "env": VARIABLES,
        "resources": {"limits": {"cpu": "1"}},
    }
    group = {"template": {"spec": {"containers": [container]}}}
    sizes = dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), workers)
    spec = {
        "headGroupSpec": group | {"rayStartParams": {"no-monitor": "true", "port": str(port)}},
        "workerGroupSpecs": [group | sizes | {"groupName": "cpu"}],
    }
    metadata = {"name": "demo", "annotations": {"rayflex.dev/mode": "manage"}}
    cluster = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": metadata, "spec": spec}
    api.call("POST", path("rayclusters", namespace), cluster)

    def make(machine):
        node = f"{namespace}-{machine.name}"
        api.call(
            "POST", path("nodes"), {"metadata": {"name": node}, "status": {"conditions": READY}}
        )
        role = machine.labels["ray-node-type"]
        labels = {"ray.io/cluster": "demo", "ray.io/group": "cpu", "ray.io/node-type": role}
        spec = {"containers": [container], "nodeName": node}
        api.call(
            "POST",
            path("pods", namespace),
            {"metadata": {"name": machine.name, "labels": labels}, "spec": spec},
        )
        status = {"status": {"phase": "Running", "podIP": machine.ip, "conditions": READY}}
        api.call(
            "PATCH",
            path("pods", namespace, machine.name, "status"),
            status,
            kind="merge-patch+json",
        )
        ray.start(machine, machine.name, {"CPU": 1})

    roles = ["head"] + ["worker"] * workers
    machines = [
        SimpleNamespace(name=f"demo-{n}", labels={"ray-node-type": role}, ip=ray.address())
        for n, role in enumerate(roles)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, machines))
    settings = {
        "KUBECONFIG": plane.kubeconfig("manage"),
        "RAYFLEX_CONTEXTS": "test",
        "RAYFLEX_NAMESPACES": namespace,
    }
    with closing(GcsServer(ray, threading.Lock(), f"{machines[0].ip}:{port}")):
        yield settings, f"kuberay/test/{namespace}/demo"
