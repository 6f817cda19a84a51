"""One RayCluster in a namespace of its own.

Real: the API server with only the shipped RBAC, the scheduler, and all of Rayflex. Stand-ins: the
operator, the kubelet and Compute. Simulated, unless a test brings real nodes: Ray.
"""

import json
import os
import secrets
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from rayflex.controller import delivery
from rayflex.controller.reconcile import preview
from rayflex.model import events
from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.rest import RestApi
from rayflex.sandbox.processes import free_port, wait_for
from rayflex.wiring import wire
from tests.support.kuberay.kubelet import Kubelet
from tests.support.kuberay.objects import condition, holds, label, name_of
from tests.support.kuberay.stand_in.owners import WholeOperator
from tests.support.simulated_ray import SimulatedRay
from tests.support.world import Watched

LIVENESS = 600


def ray_resources(pod):
    limits = pod["spec"]["containers"][0]["resources"]["limits"]
    found = {"CPU": int(limits["cpu"]), "GPU": int(limits.get("nvidia.com/gpu", 0))}
    return {} if label(pod, "ray.io/node-type") == "head" else {k: v for k, v in found.items() if v}


class SimulatedPods:
    def __init__(self, ray):
        self.ray, self.by_name, self._drained = ray, {}, {}

    def start(self, pod):
        name, labels = name_of(pod), {"ray-node-type": label(pod, "ray.io/node-type")}
        machine = SimpleNamespace(name=name, labels=labels, ip=self.ray.address())
        machine = self.by_name.setdefault(name, machine)
        self.ray.start(machine, name, ray_resources(pod))
        return machine.ip

    def raylet(self, name):
        return self.ray.on(self.by_name[name])

    def has_exited(self, pod):
        """`ray start --block` outlives a drained raylet, until the liveness probe gives up."""
        raylet, now = self.raylet(name_of(pod)), self.ray.clock()
        if raylet.death == "drained":
            return now >= self._drained.setdefault(raylet.id, now) + LIVENESS
        return bool(raylet.death)

    def dashboard(self, cluster, method, at, body=None):
        """Every job runs, and every application serves."""
        return {"status": "RUNNING", "applications": {"app": {"status": "RUNNING"}}}

    def stop(self, pod):
        if machine := self.by_name.get(name_of(pod)):
            self.ray.halt(machine, silently=False)
            self.ray.die(self.ray.on(machine), "stopped")


class KubeWorld:
    def __init__(self, plane, folder, operator=None):
        self.plane, self.api, self.folder = plane, plane.admin, folder
        self.namespace = f"t{secrets.token_hex(4)}"
        self.name, self._clusters = "demo", []
        self.api.call("POST", path("namespaces"), {"metadata": {"name": self.namespace}})
        self.ahead, self.writes, self.nodes = 0, [], []
        self.on_write = lambda name, write: write()
        self.ray = SimulatedRay(self.clock)
        self.pods = SimulatedPods(self.ray)
        self.may_lose_any = False  # the test itself has the operator delete arbitrary pods
        self.operator = (operator or partial(WholeOperator, self.api))(
            self.namespace, lambda *call: self.kubelet.guests.dashboard(*call)
        )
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
        self.operator.close()
        for owners in ("rayjobs", "rayservices"):
            self.api.call("DELETE", path(owners, self.namespace))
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

    def group(self, name="cpu", *, pool="main", limits=None, restart=None, **keys):
        container = {"name": "ray", "image": "ray", "resources": {"limits": limits or {"cpu": "1"}}}
        spec = {
            "containers": [container],
            **({"restartPolicy": restart} if restart else {}),
            "nodeSelector": {"world": self.namespace, "pool": pool},
        }
        sizes = {"replicas": 0, "minReplicas": 0, "maxReplicas": 10, "numOfHosts": 1}
        return {"groupName": name, **sizes, "rayStartParams": {}, "template": {"spec": spec}} | keys

    def cluster_spec(self, *groups, start=None, **spec):
        head = {
            "rayStartParams": {"no-monitor": "true", **(start or {})},
            "template": self.group()["template"],
        }
        return {"headGroupSpec": head, "workerGroupSpecs": list(groups or [self.group()]), **spec}

    def create_owner(self, kind, mode, cluster_spec, **spec):
        """A RayJob or a RayService named app. From here on, the world's cluster is its first."""
        own = {
            "RayJob": {
                "rayClusterSpec": cluster_spec,
                "submissionMode": "HTTPMode",
                "entrypoint": "x",
            },
            "RayService": {"rayClusterConfig": cluster_spec, "serveConfigV2": "applications: []"},
        }[kind]
        head = cluster_spec["headGroupSpec"]["template"]["spec"]["containers"][0]
        head["ports"] = [{"name": n, "containerPort": free_port()} for n in ("dashboard", "serve")]
        metadata = {"name": "app", "annotations": {"rayflex.dev/mode": mode} if mode else {}}
        owner = {"apiVersion": "ray.io/v1", "kind": kind, "metadata": metadata, "spec": own | spec}
        self.api.call("POST", path(f"{kind.lower()}s", self.namespace), owner)
        self.owner_path = path(f"{kind.lower()}s", self.namespace, "app")
        self.name = self.next_cluster()

    def next_cluster(self):
        def other():
            self.operator.reconcile()
            names = map(name_of, self.api.items(path("rayclusters", self.namespace)))
            return next((name for name in names if name not in self._clusters), None)

        self._clusters.append(wait_for("the owner's cluster", other))
        return self._clusters[-1]

    @property
    def owner(self):
        return self.api.get(self.owner_path)

    @property
    def key(self):
        return f"kuberay/test/{self.namespace}/{self.name}"

    def create(
        self, mode, *groups, name="demo", policy="", labels=None, act=True, whole=None, **spec
    ):
        annotations = {"rayflex.dev/mode": mode, "rayflex.dev/policy": policy}
        cluster = {
            "apiVersion": "ray.io/v1",
            "kind": "RayCluster",
            "metadata": {"name": name, "annotations": annotations, "labels": labels},
            "spec": whole or self.cluster_spec(*groups, **spec),
        }
        self.api.call("POST", path("rayclusters", self.namespace), cluster)
        if act:
            self.act_as(mode if mode in ("assist", "manage") else "observe")

    def kubectl(self, *arguments):
        return self.plane.kubectl("-n", self.namespace, *arguments)

    def rayflex(self, *arguments, code=0):
        """As an admin who shares the functions' store."""
        command = [Path(sys.executable).with_name("rayflex"), *arguments]
        environment = os.environ | self.environment("admin")
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def hand_over(self, *flags):
        """Carries out exactly the printed commands, and returns the steps' words."""
        steps = json.loads(self.rayflex("handover", self.name, "--json", *flags))["steps"]
        for command in filter(None, (step["command"] for step in steps)):
            program, *arguments = shlex.split(command)
            assert program == "kubectl"
            with ThreadPoolExecutor() as pool:
                done = pool.submit(self.plane.kubectl, *arguments)
                while not wait([done], 0.2).done:  # a delete waits for the kubelet
                    self.kubelet.sync()
            done.result()
            self.operator.reconcile()
        return " ".join(step["what"] for step in steps)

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
            return found and Watched(found, self, gcs=lambda address: nullcontext(gcs))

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

    def until_it_says(self, type):
        """The real operator rests for 2 s after each status that it writes."""
        wait_for(type, lambda: self.cluster_moves() or holds(self.cluster, type))

    def step(self, times=1, *, seconds=1):
        for _ in range(times):
            self.ahead += seconds
            self.cluster_moves()
            self.round()

    def edit(self, *operations, of=None):
        patch = [{"op": "add", "path": at, "value": value} for at, value in operations]
        self.api.call("PATCH", of or self.cluster_path, patch, kind="json-patch+json")

    @property
    def cluster(self):
        return self.api.get(self.cluster_path)

    @property
    def cluster_path(self):
        return path("rayclusters", self.namespace, self.name)

    @property
    def spec(self):
        return self.cluster["spec"]["workerGroupSpecs"][0]

    def named(self, role):
        return sorted(
            name_of(p)
            for p in self.operator.pods()
            if label(p, "ray.io/node-type") == role and label(p, "ray.io/cluster") == self.name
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
