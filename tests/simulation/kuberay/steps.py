"""What can happen to a cluster on KubeRay."""

import math
from functools import partial

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.compute.vm_events import log_entry
from tests.simulation.kuberay.pods import (
    BREAKAGES,
    LIVENESS,
    force_delete,
    group_of,
)
from tests.simulation.steps import fault, step
from tests.support.kuberay.objects import is_head, name_of

NOT_READY_AFTER, GIVEN_UP_AFTER = 50, 150  # what Kubernetes itself does about a lost node


class KubeRaySteps:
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
            self.have_hung.append(self.hung)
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
