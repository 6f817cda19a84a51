"""A simulated cluster on KubeRay. It has a namespace of its own."""

import math
from types import SimpleNamespace

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import path
from rayflex.platforms.kuberay.objects.kinds import OWNER_LABEL
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS
from rayflex.sandbox.cluster_watch import audit_entry
from rayflex.sandbox.compute.cloud import Cloud
from tests.simulation.cluster import Cluster, Worker
from tests.simulation.history import SHAPES
from tests.simulation.kuberay.calls import Calls
from tests.simulation.kuberay.pods import (
    FaultyKubelet,
    FaultyOperator,
    group_of,
    schedule,
)
from tests.simulation.kuberay.steps import KubeRaySteps
from tests.support.kuberay.objects import is_head, label, name_of
from tests.support.kuberay.stand_in.clusters import REPLICA

ROUTE = "rayflex.dev/route"
NO_GUESTS = SimpleNamespace(address=str, boot=id, halt=lambda vm, silently: None)
NO_PODS = ("no room", "refused pods", "scheduling gate", "broken pods")


class OnKubeRay(Calls, KubeRaySteps, Cluster):
    KEEPS_MINIMUMS = True
    SHORTAGES = ("no room", "low stock")
    FEATURES = Cluster.FEATURES | {
        "shared nodes": 0.3,
        "autopilot": 0.15,
        "older operator": 0.1,
        "RayService": 0.15,
        "RayJob": 0.15,
        "no restarts": 0.3,
        "slices": 0.5,
        "Volcano": 0.02,
    }

    def begin(self):
        self.api, self.key = self.world.api, f"kuberay/test/{self.name}/{self.name}"
        self.path = path("rayclusters", self.name, self.name)
        # On Autopilot the nodes' VMs are in a project of Google's.
        self.project = "google" if "autopilot" in self.features else f"project-{self.name}"
        self.cloud = Cloud(lambda: self.now, NO_GUESTS, self._vm_event)
        self.cloud.operation_time, self.cloud.boot_time = 0, 0
        self.cloud.stop_time = 50 if "slow shutdown" in self.features else 10
        self.operator, self.kubelet = FaultyOperator(self), FaultyKubelet(self)
        self.stock, self.bad_pods, self.doomed_nodes = math.inf, {}, set()
        self.have_hung = []  # the heads' raylets
        self.may_cost_any, self._is_still, self._is_edited = False, False, False
        groups = [self._group_spec(group) for group in self.groups.values()]
        head = {"rayStartParams": {"no-monitor": "true"}, "template": self._template({})}
        spec, metadata = {"headGroupSpec": head, "workerGroupSpecs": groups}, {"name": self.name}
        if "redis" in self.features:
            spec["gcsFaultToleranceOptions"] = {"redisAddress": f"{self.subnet}.9.9:6379"}
        if "Volcano" in self.features:
            metadata["labels"] = {"volcano.sh/queue-name": "ray"}
        for kind in filter(self.features.__contains__, OWNED_SPECS):
            self._owned_by(kind, spec, metadata)
        if "route" in self.features:
            route = {"selector": {ROUTE: "true"}, "ports": [{"port": 8000}]}
            self.api.call(
                "POST", path("services", self.name), {"metadata": {"name": "serve"}, "spec": route}
            )
        self.api.call("POST", path("rayclusters", self.name), {"metadata": metadata, "spec": spec})
        self.configure()
        self.platform_moves()

    def _owned_by(self, kind, spec, metadata):
        """Of both kinds, the later owns it, and the other only names it."""
        status = {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"}
        status |= {"rayClusterName": self.name}
        owner = {"kind": kind, "metadata": {"name": "app"}, "spec": {OWNED_SPECS[kind]: spec}}
        at = path(f"{kind.lower()}s", self.name)
        uid = self.api.call("POST", at, owner | {"status": status})["metadata"]["uid"]
        metadata["ownerReferences"] = [{"kind": kind, "name": "app", "uid": uid}]
        metadata["labels"] = metadata.get("labels", {}) | {OWNER_LABEL: "app"}
        self.job_key = f"kuberay/test/{self.name}/rayjob/app"

    def _template(self, shape, hosts=1):
        limits = {"cpu": str(shape.get("CPU", 1)), "nvidia.com/gpu": str(shape.get("GPU", 0))}
        limits |= {"google.com/tpu": "4"} if hosts > 1 and "slices" in self.features else {}
        container, labels = {"name": "ray", "image": "ray:2", "resources": {"limits": limits}}, {}
        if "route" in self.features:
            container["readinessProbe"], labels = (
                {"httpGet": {"path": "/-/healthz"}},
                {ROUTE: "true"},
            )
        restarts = "Never" if "no restarts" in self.features else "Always"
        return {
            "metadata": {"labels": labels},
            "spec": {"containers": [container], "restartPolicy": restarts},
        }

    def _group_spec(self, group):
        return {
            "groupName": group.name,
            "template": self._template(SHAPES[group.name], group.hosts),
            "rayStartParams": {"num-cpus": str(SHAPES[group.name].get("CPU", 0))},
            "replicas": group.least,
            "minReplicas": group.least,
            "maxReplicas": 9,
            "numOfHosts": group.hosts,
        }

    @property
    def is_refused_manage(self):
        return bool(self.has("handed back"))

    def _edit(self, at, values):
        edits = [{"op": "add", "path": key, "value": value} for key, value in values.items()]
        self.api.call("PATCH", at, edits, kind="json-patch+json")

    def configure(self):
        settings = {
            "mode": self.mode,
            "policy": ",".join(f"{key}={value}" for key, value in self.policy.items()),
            "prices": ",".join(f"{name}={self.prices[False]}" for name in self.groups),
            "max-replicas": ",".join(f"{g.name}={g.most}" for g in self.groups.values()),
        }
        annotations = {f"rayflex.dev/{key}": value for key, value in settings.items()}
        scales = bool(self.has("handed back"))
        self._edit(
            self.path,
            {"/metadata/annotations": annotations, "/spec/enableInTreeAutoscaling": scales},
        )

    def _vm_event(self, entry):
        if "insert" not in entry["insertId"] and "autopilot" not in self.features:
            self.world.emit("on_instance_event", entry)

    def changed(self, resource, verb, metadata):
        """The sinks see only deletions of pods, and changes of RayClusters."""
        if resource != "events":
            self._is_still, self.world.stirred = False, self.now
        if resource == "rayclusters" or (resource, verb) == ("pods", "delete"):
            self._audit(resource, verb, metadata)

    def _audit(self, resource, verb, metadata):
        entry = audit_entry("test", resource, verb, metadata)
        self.world.emit("on_pod_event", entry | {"timestamp": format_time(self.now)})

    def _exits(self):
        running = (p for p in self.pods() if p["status"]["phase"] == "Running")
        heard = (p for p in running if p["spec"]["nodeName"] not in self.kubelet.silent)
        return min((self.kubelet.exits_at(name_of(pod)) for pod in heard), default=math.inf)

    def next_move(self):
        exits = self._exits()
        return min(
            super().next_move(),
            exits if exits > self.now else math.inf,
            math.inf if self._is_still else self.now,
        )

    def platform_moves(self):
        self.cloud.advance()
        if self._is_still and self._exits() > self.now and not self.has("refused pods"):
            return
        self._is_still, self.kubelet.lingering = True, bool(self.has("stuck terminating"))
        self.kubelet.sync()
        if not self.has("operator outage"):
            self.operator.reconcile()
        self.noticed.update(name_of(p) for p in self.pods() if "deletionTimestamp" in p["metadata"])
        for pod in self.pods():
            if "nodeName" not in pod["spec"]:
                schedule(self, pod)
        self.promise(
            self.may_cost_any or not self.operator.arbitrary,
            "the count was lowered without naming a pod",
        )

    # As it really is

    def pods(self):
        return [
            pod
            for (namespace, _), pod in self.api.objects["pods"].items()
            if namespace == self.name
        ]

    def _vm(self, pod):
        return next(
            (vm for vm in self.cloud.vms.values() if vm.name == pod["spec"].get("nodeName")), None
        )

    def _state(self, pod):
        if (node := pod["spec"].get("nodeName")) in self.kubelet.silent:
            return "stopping" if (vm := self._vm(pod)) and vm.status == "STOPPING" else "stopped"
        if "deletionTimestamp" in pod["metadata"] or pod["status"]["phase"] == "Succeeded":
            return "stopping"
        return "running" if node else "queued"

    def workers(self):
        return [
            Worker(
                name_of(p),
                group_of(p),
                self._state(p),
                self.last_raylet.get(name_of(p)),
                p,
                replica=label(p, REPLICA) or "",
            )
            for p in self.pods()
            if not is_head(p)
        ]

    def is_readable(self, zone=""):
        return not self.has("unlistable pods")

    def is_in_sight(self):
        """A head that is being deleted may still answer, and is not to be gone by."""
        heads = (pod for pod in self.pods() if is_head(pod))
        return self.is_readable() and any("deletionTimestamp" not in p["metadata"] for p in heads)

    def leaves_orphans(self):
        return False

    def _is_frozen(self, name):
        """The operator leaves a group alone while a pod that it has deleted is there."""
        going = (w for w in self.workers() if w.group == name and not w.holds_slot)
        return self.has("operator outage") or (self.has("stuck terminating") and any(going))

    def supply(self, name):
        return (
            0
            if self._is_frozen(name) or any(self.has(what, name) for what in NO_PODS)
            else self.stock
        )

    def is_troubled(self, name):
        is_held = any(w.group == name and not w.is_in_ray for w in self.workers())
        return (
            self.supply(name) < math.inf
            or self.has("deadly work")
            or (is_held and (self.kubelet.broken or self.kubelet.silent))
        )

    def highest_price(self, name):
        return self.prices[False]

    def can_remove(self, worker):
        is_busy = any(
            w.group == worker.group and w.is_in_ray and w.raylet.actors for w in self.workers()
        )
        return not (
            self._is_frozen(worker.group) or (is_busy and "older operator" in self.features)
        )

    def routed(self, workers):
        """A pod that is not ready gets no traffic, whatever its label."""
        for worker in workers if "route" in self.features else ():
            if worker.state == "running" and worker.raylet:
                yield worker, label(worker.handle, ROUTE) == "true"

    def _heads(self):
        pods = (p for p in self.pods() if is_head(p) and p["status"]["phase"] == "Running")
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def dead_heads(self):
        is_ours = self.mode_in_force in ("assist", "manage") and "RayJob" not in self.features
        is_kept = "redis" in self.features and not self.has("redis outage")
        for pod in self._heads() if is_ours and is_kept and not self.has("operator outage") else ():
            record = self.plan.ledger.records.get(pod["metadata"]["uid"])
            if self.hung is self.last_raylet[name_of(pod)] and record and record.node:
                yield "its head hangs"

    def left_behind(self):
        return ["its ledger"] * bool(
            self.world.store.ledger(self.key).conditions and self.is_readable() and self._was_calm
        )
