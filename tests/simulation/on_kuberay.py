"""A simulated cluster on KubeRay. It has a namespace of its own."""

import math
from functools import partial
from types import SimpleNamespace

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import KubernetesError, path
from rayflex.platforms.kuberay.objects.kinds import OWNER_LABEL
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS
from rayflex.sandbox.cluster_watch import audit_entry
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.vm_events import log_entry
from tests.simulation.cluster import Cluster, Worker, fault, step
from tests.simulation.compute import UNREACHED
from tests.simulation.history import SHAPES
from tests.simulation.pods import (
    BREAKAGES,
    LIVENESS,
    FaultyKubelet,
    FaultyOperator,
    force_delete,
    group_of,
    schedule,
)
from tests.support.kuberay.objects import is_head, label, name_of
from tests.support.kuberay.stand_in.clusters import REPLICA

ROUTE = "rayflex.dev/route"
TIMED_OUT = KubernetesError("Kubernetes could not be reached")
NOT_READY_AFTER, GIVEN_UP_AFTER = 50, 150  # what Kubernetes itself does about a lost node
NO_GUESTS = SimpleNamespace(address=str, boot=id, halt=lambda vm, silently: None)
NO_PODS = ("no room", "refused pods", "scheduling gate", "broken pods")


class OnKubeRay(Cluster):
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

    # Rayflex's calls

    def compute(self, zone, name, method, *arguments):
        do = partial(method, *arguments)
        return self.world.call(do, is_write=False, refusal=UNREACHED, lost=UNREACHED)

    def kubernetes(self, name, method, *arguments, **options):
        def do():
            is_pods = name == "items" and arguments[0].endswith(f"{self.name}/pods")
            if is_pods and not self.is_readable():
                raise KubernetesError("pods is forbidden", 403)
            before = name == "call" and self.api.get(arguments[1])
            is_delete = before and arguments[0] == "DELETE"
            was_broken = is_delete and self.is_of_a_broken_slice(name_of(before))
            result = method(*arguments, **options)
            if before:
                self._check_write(*arguments[:2], before, result, was_broken)
            # The API server lists a consistent snapshot, and nothing else can show that a pod was
            # never made. So only a first list is spoilt, and not the one that confirms it.
            is_first = is_pods and self.name not in self.delivery.listed
            self.delivery.listed.update([self.name] * is_pods)
            if is_first and world.chance("partial list"):
                return [pod for pod in result if world.rng.random() < 0.6]
            return result

        world = self.world
        refusal = (
            KubernetesError("expired", 410)
            if name == "items"
            else KubernetesError("slow down", 429)
        )
        return world.call(do, is_write=name == "call", refusal=refusal, lost=TIMED_OUT)

    def _check_write(self, verb, at, before, after, was_broken):
        self.wrote()
        if verb == "DELETE":
            self.check_mode("remove", "assist", "manage")
            vm, is_forced = self._vm(before), self.api.get(at) is None
            is_gone = not vm or vm.status == "TERMINATED"
            self.promise(is_gone or not is_forced, "a pod was forced off a VM that runs")
            self.noticed.add(name_of(before))  # it is terminating now
            if not (is_gone or is_head(before)):
                self.check_mode("remove", "manage")
                self.promise(was_broken, "the pod of a sound worker was deleted")
            if is_head(before):
                self.check_restart(name_of(before), "assist", "manage")
                has_let_go = self.job_failed_at and "RayService" in self.features  # which owns it
                self.promise("RayJob" not in self.features or has_let_go, "a job may run twice")
                is_kept = (
                    "redis" in self.features and self.hung is self.last_raylet[name_of(before)]
                )
                self.promise(is_gone or is_kept, "a head was deleted, and its state with it")
        elif at == self.path:
            was, groups = (each["spec"]["workerGroupSpecs"] for each in (before, after))
            pods = sum(group["replicas"] * group["numOfHosts"] for group in groups)
            for old, new in zip(was, groups, strict=True):
                self._check_resize(old, new, pods)

    def _check_resize(self, old, new, pods):
        named = [set(g.get("scaleStrategy", {}).get("workersToDelete", ())) for g in (old, new)]
        if new["replicas"] > max(old["replicas"], old["minReplicas"]):
            self.check_launch(new["groupName"], new["replicas"] * new["numOfHosts"], [False] * pods)
        for worker in (w for w in self.workers() if w.name in named[1] - named[0]):
            self.noticed.add(worker.name)
            if self.check_removal(
                worker.name, [r for r in self.ray.raylets if r.instance == worker.name]
            ):
                self.check_budget(worker.replica or worker.name)
        # It may have been replaced between the last look and the patch: the manual's limit.
        self.may_cost_any |= bool(named[1] - named[0]) and self.delivery.was_overtaken

    # Steps

    no_room = fault("no room", weight=1.5)
    refused_pods = fault("refused pods", weight=1.5)
    scheduling_gate = fault("scheduling gate", weight=0.7)
    broken_pods = fault("broken pods", weight=2)
    stuck_terminating = fault("stuck terminating")
    operator_outage = fault("operator outage", weight=0.7)
    unlistable_pods = fault("unlistable pods", weight=0.5)

    def follow_faults(self):
        self._is_still, self.stock = False, self.stock if self.has("low stock") else math.inf

    @step(lasting=True, weight=1)
    def low_stock(self, step):
        self.stock = step.n

    @step(weight=2)
    def one_broken_pod(self, step):
        self.bad_pods[step.group] = list(BREAKAGES)[step.n % 4]

    def _on(self, node):
        return [pod for pod in self.pods() if pod["spec"].get("nodeName") == node]

    def preempt(self, worker, which):
        node = worker.handle["spec"]["nodeName"]
        if node in self.doomed_nodes:
            return
        self.doomed_nodes.add(node)
        self.upset(*map(group_of, self._on(node)))
        if which % 2:  # GKE taints a node that has its notice
            taint = {"key": "cloud.google.com/impending-node-termination", "effect": "NoSchedule"}
            (tainted := self.api.objects["nodes"]["", node])["spec"]["taints"] = [taint]
            self._audit("nodes", "update", tainted["metadata"])
            for pod in self._on(node):
                self.warn(name_of(pod), 60)
        self.world.after(60 * (which % 2), partial(self._lose, node, deleted=which % 3 == 0))

    def _lose(self, node, *, deleted):
        def falls_silent():
            unknown = {
                "type": "Ready",
                "status": "Unknown",
                "lastTransitionTime": format_time(self.now),
            }
            self.api.objects["nodes"]["", node]["status"] = {"conditions": [unknown]}

        def is_given_up():
            del self.api.objects["nodes"]["", node]
            for pod in self._on(node):
                force_delete(self, pod)

        self.kubelet.silent.add(node)
        vm = self.cloud.find(self.project, "z", node)
        for name in map(name_of, self._on(node)):
            if raylet := self.last_raylet.get(name):
                self.shut_down(raylet.vm)
                if not raylet.is_head:
                    self.expect_loss(raylet, vm, lambda record: record.sees_host)
        self.cloud.preempt(vm, delete=deleted)
        self.world.after(NOT_READY_AFTER, falls_silent)
        self.world.after(GIVEN_UP_AFTER, is_given_up)

    def after_a_drain(self, worker):
        """Only `manage` removes it. Until someone does, each new start of Ray is drained again."""

        def delete():
            if any(each.name == worker.name for each in self.workers()):
                self.operator.delete(worker.name)
                self.upset(worker.group)

        if self.mode != "manage":
            self.world.after(3 * LIVENESS, delete)

    @step()
    def eviction(self, step):
        for worker in self.some_workers(step):
            self.operator.delete(worker.name)

    @step(weight=0.5)
    def false_events(self, step):
        for vm in (self._vm(worker.handle) for worker in self.some_workers(step)):
            self.world.emit(
                "on_instance_event", log_entry(vm, "compute.instances.preempted", self.now)
            )

    @step()
    def lost_head(self, step):
        """As many times as it says."""

        def evict():
            for pod in filter(is_head, self.pods()):
                self.operator.delete(name_of(pod))
            self.upset(*self.groups)

        for number in range(step.n):
            self.world.after(number * 60, evict)

    @step(weight=1.5)
    def lost_head_node(self, step):
        for node in {pod["spec"]["nodeName"] for pod in self._heads()} - self.doomed_nodes:
            self.doomed_nodes.add(node)
            self.hung = None
            self._lose(node, deleted=step.n % 2)
        self.upset(*self.groups)

    @step(weight=1.5)
    def hung_head(self, step):
        """Its kubelet calls it unready, and in the end kills it."""

        def unready(pod):
            since = {"lastTransitionTime": format_time(self.now)}
            statuses = [each | {"ready": False} for each in pod["status"]["containerStatuses"]]
            conditions = [{"type": "Ready", "status": "False"} | since]
            self.kubelet.patch(pod, {"conditions": conditions, "containerStatuses": statuses})

        def killed(raylet):
            self.ray.die(raylet, "killed")
            self.upset(*self.groups)

        for pod in self._heads() if self.ray.head_runs else ():
            self.hung = self.last_raylet[name_of(pod)]
            self.ray.halt(self.hung.vm, silently=True)
            self.world.after(NOT_READY_AFTER, partial(unready, pod))
            self.world.after(LIVENESS, partial(killed, self.hung))
        self.upset(*self.groups)

    @step(weight=4, needs="RayService")
    def owner_set_back(self, step):
        at = "/spec/rayClusterConfig/workerGroupSpecs"
        counts = {f"{at}/{n}/replicas": 0 for n in range(len(self.groups))}
        self._edit(path("rayservices", self.name, "app"), counts)

    @step(weight=4, needs="RayJob")
    def failed_job(self, step):
        """Its cluster stays, or goes at once."""
        if self.job_failed_at is None:
            self.job_failed_at, at = self.now, path("rayjobs", self.name, "app")
            ended = {"jobDeploymentStatus": "Failed", "endTime": format_time(self.now)}
            self._edit(at, {f"/status/{key}": value for key, value in ended.items()})
        if step.n % 2:
            self.is_deleted = True
            self.delete_cluster()

    def delete_cluster(self):
        self._was_calm = self.now >= self.world.calm_from
        self.api.call("DELETE", self.path)
        for pod in self.pods():
            self.kubelet.stop(pod)
            force_delete(self, pod)
