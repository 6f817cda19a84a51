"""One RayCluster in a namespace of its own.

Real: the API server with only the shipped RBAC, the scheduler, and all of Rayflex. Stand-ins: the
operator, the kubelet and Compute. Simulated, unless a test brings real nodes: Ray.
"""

import json
import secrets
import time
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

from rayflex import delivery
from rayflex.adapters.kuberay.api import path
from rayflex.model import events
from rayflex.round import preview
from rayflex.sandbox.cloud import Cloud
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.rest import RestApi
from rayflex.wiring import wire
from tests.kuberay.stand_ins import Kubelet, Operator, condition, label, name_of
from tests.simulated_ray import SimulatedRay
from tests.world import Watched


def ray_resources(pod):
    limits = pod["spec"]["containers"][0]["resources"]["limits"]
    found = {"CPU": int(limits["cpu"]), "GPU": int(limits.get("nvidia.com/gpu", 0))}
    return {} if label(pod, "ray.io/node-type") == "head" else {k: v for k, v in found.items() if v}


class SimulatedPods:
    def __init__(self, ray):
        self.ray, self.by_name = ray, {}

    def start(self, pod):
        name, labels = name_of(pod), {"ray-node-type": label(pod, "ray.io/node-type")}
        machine = SimpleNamespace(name=name, labels=labels, ip=self.ray.address())
        machine = self.by_name.setdefault(name, machine)
        self.ray.start(machine, name, ray_resources(pod))
        return machine.ip

    def raylet(self, name):
        return self.ray.on(self.by_name[name])

    def has_exited(self, pod):
        return bool(self.raylet(name_of(pod)).death)

    def stop(self, pod):
        if machine := self.by_name.get(name_of(pod)):
            self.ray.halt(machine, silently=False)
            self.ray.die(self.ray.on(machine), "stopped")


class KubeWorld:
    def __init__(self, plane, folder):
        self.plane, self.api, self.folder = plane, plane.admin, folder
        self.namespace = f"t{secrets.token_hex(4)}"
        self.key = f"kuberay/test/{self.namespace}/demo"
        self.api.call("POST", path("namespaces"), {"metadata": {"name": self.namespace}})
        self.ahead, self.writes, self.nodes = 0, [], []
        self.on_write = lambda name, write: write()
        self.ray = SimulatedRay(self.clock)
        self.pods = SimulatedPods(self.ray)
        self.operator = Operator(self.api, self.namespace)
        # When it has too many pods, it picks the worst one that it could.
        self.operator.choose = lambda pod: not self.is_busy(name_of(pod))
        self.kubelet = Kubelet(self.api, self.namespace, self.pods)
        no_guests = SimpleNamespace(
            address=lambda: "", boot=lambda vm: None, halt=lambda vm, silently: None
        )
        self.cloud = Cloud(time.time, no_guests, lambda event: self.emitted.append(event))
        self.cloud.operation_time = self.cloud.stop_time = 0
        self.compute, self.emitted = RestApi(self.cloud), []
        self.add_node()

    def close(self):
        self.compute.close()
        self.api.call("DELETE", path("rayclusters", self.namespace))
        self.api.call("DELETE", path("pods", self.namespace), {"gracePeriodSeconds": 0})
        self.api.call("DELETE", path("nodes"), labelSelector=f"world={self.namespace}")

    def clock(self):
        return time.time() + self.ahead

    def is_busy(self, name):
        return name in self.pods.by_name and bool(self.pods.raylet(name).actors)

    def add_node(self, cpu=64, gpu=4, **labels):
        name = f"{self.namespace}-node-{len(self.nodes)}"
        room = {"cpu": str(cpu), "memory": "1Ti", "pods": "200", "nvidia.com/gpu": str(gpu)}
        node = {
            "metadata": {
                "name": name,
                "labels": {"world": self.namespace, "pool": "main", **labels},
            },
            "spec": {"providerID": f"gce://demo-project/us-central1-a/{name}"},
            "status": {
                "allocatable": room,
                "capacity": room,
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }
        self.api.call("POST", path("nodes"), node)
        properties = {"networkInterfaces": [{}], "scheduling": {"preemptible": True}}
        self.nodes.append(self.cloud.create("demo-project", "us-central1-a", name, properties))
        self.cloud.advance()
        return self.nodes[-1]

    def group(self, name="cpu", *, pool="main", limits=None, restart="Always", **keys):
        container = {"name": "ray", "image": "ray", "resources": {"limits": limits or {"cpu": "1"}}}
        spec = {
            "containers": [container],
            "restartPolicy": restart,
            "nodeSelector": {"world": self.namespace, "pool": pool},
        }
        sizes = {"replicas": 0, "minReplicas": 0, "maxReplicas": 10}
        return {"groupName": name, **sizes, "rayStartParams": {}, "template": {"spec": spec}} | keys

    def create(
        self, mode, *groups, name="demo", policy="", start=None, labels=None, act=True, **spec
    ):
        head = {
            "rayStartParams": {"no-monitor": "true", **(start or {})},
            "template": self.group()["template"],
        }
        annotations = {"rayflex.dev/mode": mode, "rayflex.dev/policy": policy}
        cluster = {
            "apiVersion": "ray.io/v1",
            "kind": "RayCluster",
            "metadata": {"name": name, "annotations": annotations, "labels": labels},
            "spec": {
                "headGroupSpec": head,
                "workerGroupSpecs": list(groups or [self.group()]),
                **spec,
            },
        }
        self.api.call("POST", path("rayclusters", self.namespace), cluster)
        if act:
            self.act_as(mode if mode in ("assist", "manage") else "observe")

    def environment(self, user):
        return {
            "KUBECONFIG": self.plane.kubeconfig(user),
            "RAYFLEX_CONTEXTS": "current",
            "RAYFLEX_NAMESPACES": self.namespace,
            "RAYFLEX_HOME": str(self.folder),
            "RAYFLEX_STAND_IN": self.compute.url,
        }

    def act_as(self, user):
        services = wire(self.environment(user))
        self.platform = platform = services.platforms[-1]
        call, gcs = platform.api._open, Watched(self.ray, self)

        def watched_call(method, at, *arguments, **options):
            name = f"{method} {at.partition(self.namespace)[2]}"
            self.writes += [name] * (method != "GET")
            return self.on_write(name, lambda: call(method, at, *arguments, **options))

        def site(key):
            found = platform.site(key)
            return found and Watched(
                found, self, gcs=lambda address: nullcontext(gcs), mark=found.mark
            )

        platform.api._open = watched_call
        self.services = replace(
            services, platforms=[Watched(platform, self, site=site)], clock=self.clock
        )

    def once_before(self, wanted, meddle):
        def on_write(name, write):
            if name == wanted:
                self.on_write = lambda name, write: write()
                meddle()
            return write()

        self.on_write = on_write

    def deliver(self, event):
        return delivery.deliver(self.services, [], json.dumps(event).encode(), delivery.reconcile)[
            1
        ]

    def round(self):
        assert self.deliver(events.cloud_event(events.recheck_task(self.key, self.clock()))) == 204

    def cluster_moves(self):
        def all_looked_at():
            return all(condition(pod, "PodScheduled") for pod in self.operator.pods())

        self.kubelet.sync()
        self.operator.reconcile()
        wait_for("the scheduler", all_looked_at, 30)
        self.kubelet.sync()
        self.ray.tick()

    def step(self, times=1, *, seconds=1):
        for _ in range(times):
            self.ahead += seconds
            self.cluster_moves()
            self.round()

    def edit(self, *operations):
        patch = [{"op": "add", "path": at, "value": value} for at, value in operations]
        self.api.call(
            "PATCH", path("rayclusters", self.namespace, "demo"), patch, kind="json-patch+json"
        )

    @property
    def cluster(self):
        return self.api.get(path("rayclusters", self.namespace, "demo"))

    @property
    def spec(self):
        return self.cluster["spec"]["workerGroupSpecs"][0]

    def named(self, role):
        return sorted(
            name_of(p) for p in self.operator.pods() if label(p, "ray.io/node-type") == role
        )

    @property
    def workers(self):
        return self.named("worker")

    def stated(self, type):
        """As it stands on the RayCluster."""
        cluster = self.cluster
        annotated = json.loads(
            cluster["metadata"].get("annotations", {}).get("rayflex.dev/conditions", "[]")
        )
        return condition(
            {"status": {"conditions": annotated}} if annotated else cluster, f"rayflex.dev/{type}"
        )

    def condition(self, type):
        return "{status}/{reason}".format(**self.stated(type))

    def status(self):
        return preview(self.services, self.services.site(self.key))

    def alarms(self):
        return {f.cause: f.message for f in self.status().findings if f.severity != "info"}

    def wait_until_bound(self):
        wait_for(
            "the scheduler", lambda: all("nodeName" in p["spec"] for p in self.operator.pods())
        )
