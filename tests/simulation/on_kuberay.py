"""A life on KubeRay. Each pod gets a node, and a VM, of its own."""

from contextlib import suppress
from types import SimpleNamespace

from rayflex.clients.gcs.credentials import Keyring
from rayflex.clients.google import Google
from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import KubernetesError, path
from rayflex.platforms.kuberay.platform import KubeRayPlatform
from rayflex.platforms.kuberay.secrets import Secrets
from rayflex.sandbox.cluster_watch import audit_entry
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.vm_events import log_entry
from tests.simulation.compute import UNREACHED, MemoryZone
from tests.simulation.hazards import Port
from tests.simulation.kubernetes import MemoryKubernetes
from tests.simulation.life import Life
from tests.simulation.promises import POLICY
from tests.support.kuberay.kube_world import SimulatedPods
from tests.support.kuberay.kubelet import Kubelet
from tests.support.kuberay.objects import label, name_of
from tests.support.kuberay.stand_in.clusters import Operator

CLUSTER = path("rayclusters", "ml", "demo")
TEMPLATE = {
    "spec": {
        "containers": [{"name": "ray", "resources": {"limits": {"cpu": "1"}}}],
        "restartPolicy": "Always",
    }
}
TIMED_OUT = KubernetesError("Kubernetes could not be reached")
GIVEN_UP_AFTER = 150  # Kubernetes itself removes a lost node's pods, in the end


class OnKubeRay(Life):
    key, has_notices = "kuberay/test/ml/demo", False

    def begin(self, adopt=None):
        self.api, google = MemoryKubernetes(lambda: self.now), Google("http://127.0.0.1:1")
        no_guests = SimpleNamespace(address=str, boot=id, halt=lambda vm, silently: None)
        self.cloud = Cloud(
            lambda: self.now,
            no_guests,
            lambda e: "insert" in e["insertId"] or self.emit("on_instance_event", e),
        )
        self.cloud.operation_time, self.cloud.stop_time = 0, self.rng.choice([3, 45])
        self.pods, self.has_room, self.may_cost_any, self._is_still = (
            SimulatedPods(self.ray),
            True,
            False,
            False,
        )
        self.operator, self.kubelet = (
            Operator(self.api, "ml", lambda: self.now),
            Kubelet(self.api, "ml", self.pods, lambda: self.now),
        )
        self.pods.stop = self._stop
        self.patch(
            "rayflex.clients.compute.api.Zone",
            lambda _, *place: Port(MemoryZone(self.cloud, *place), self._compute_call),
        )
        self.patch("rayflex.platforms.kuberay.site.connect", lambda *_: self.gcs)
        api = Port(self.api, self._api_call)
        self.services.platforms.append(
            KubeRayPlatform(api, "ml", google, Secrets(api, Keyring({}, google)), self.clock, map)
        )
        group = {
            "groupName": "cpu",
            "template": TEMPLATE,
            "replicas": self.rng.randrange(3) if adopt is None else adopt,
        }
        spec = {
            "headGroupSpec": {"rayStartParams": {"no-monitor": "true"}, "template": TEMPLATE},
            "workerGroupSpecs": [group],
        }
        self.api.call(
            "POST", path("rayclusters", "ml"), {"metadata": {"name": "demo"}, "spec": spec}
        )
        self.configure()
        self.api.on_change = self._changed
        self.run(6)

    def _changed(self, resource, verb, metadata):
        """The sinks see only deletions of pods, and changes of RayClusters."""
        self._is_still = False
        if resource == "rayclusters" or (resource, verb) == ("pods", "delete"):
            entry = audit_entry("test", resource, verb, metadata)
            self.emit("on_pod_event", entry | {"timestamp": format_time(self.now)})

    def configure(self):
        policy = ",".join(f"{key}={value}" for key, value in POLICY.items())
        values = {
            "/metadata/annotations": {"rayflex.dev/mode": self.mode, "rayflex.dev/policy": policy},
            "/spec/workerGroupSpecs/0/minReplicas": self.least,
            "/spec/workerGroupSpecs/0/maxReplicas": self.most,
        }
        self.may_cost_any |= self.most < self.highest  # the user's own doing
        self.api.call(
            "PATCH",
            CLUSTER,
            [{"op": "add", "path": p, "value": v} for p, v in values.items()],
            kind="json-patch+json",
        )

    def _stop(self, pod):
        if name_of(pod) in self.pods.by_name:
            self.ray.die(self.pods.raylet(name_of(pod)), "stopped")

    def _compute_call(self, name, method, *arguments):
        return self.call(
            lambda: method(*arguments), is_write=False, refusal=UNREACHED, lost=UNREACHED
        )

    def _api_call(self, name, method, *arguments, **options):
        def do():
            before = name == "call" and self.api.get(arguments[1])
            result = method(*arguments, **options)
            if name == "call" and before:
                self._check_write(arguments[1], before, result)
            if name == "items" and arguments[0].endswith("pods") and self.chance("partial list"):
                return [pod for pod in result if self.rng.random() < 0.6]
            return result

        refusal = (
            KubernetesError("expired", 410)
            if name == "items"
            else KubernetesError("slow down", 429)
        )
        return self.call(do, is_write=name == "call", refusal=refusal, lost=TIMED_OUT)

    def _check_write(self, at, before, after):
        if "/pods/" in at:
            self.check_mode("remove", "assist", "manage")
            vm = self._vm(before)
            self.promise(label(before, "ray.io/node-type") == "worker", "the head was deleted")
            self.promise(
                vm is None or vm.status == "TERMINATED", "a pod was forced off a VM that runs"
            )
        elif at.endswith("/status"):
            self.cluster_writes.append("conditions")
        else:
            old, new = (cluster["spec"]["workerGroupSpecs"][0] for cluster in (before, after))
            named = [set(g.get("scaleStrategy", {}).get("workersToDelete", ())) for g in (old, new)]
            self.cluster_writes.append("patch")
            if new["replicas"] > max(old["replicas"], old["minReplicas"]):
                self.check_launch(new["replicas"])
            for pod in named[1] - named[0]:
                self.noticed.add(pod)
                self.check_removal(
                    pod, [raylet for raylet in self.ray.raylets if raylet.instance == pod]
                )
                # It may have been replaced between the last look and the patch: the manual's limit.
                self.may_cost_any |= self.deliveries[-1].was_overtaken

    def _vm(self, pod):
        return next(
            (vm for vm in self.cloud.vms.values() if vm.name == pod["spec"].get("nodeName")), None
        )

    def world_moves(self):
        self.cloud.advance()
        has_exited = any(
            self.pods.has_exited(pod)
            for pod in self._pods()
            if pod["status"]["phase"] == "Running"
            and pod["spec"]["nodeName"] not in self.kubelet.silent
        )
        if self._is_still and not has_exited:
            return
        self._is_still = True
        self.kubelet.sync()
        self.operator.reconcile()
        self.noticed.update(self.operator.arbitrary)
        for pod in self._pods():
            if "nodeName" not in pod["spec"]:
                self._schedule(pod)
        self.promise(
            self.may_cost_any or not self.operator.arbitrary,
            "the count was lowered without naming a pod",
        )

    def _schedule(self, pod):
        name = f"node-{name_of(pod)}"
        scheduled = {
            "type": "PodScheduled",
            "status": str(self.has_room),
            "lastTransitionTime": format_time(self.now),
        }
        if self.has_room:
            self.cloud.create(
                "p", "z", name, {"networkInterfaces": [{}], "scheduling": {"preemptible": True}}
            )
            self.cloud.advance()
            self.api.call(
                "POST",
                path("nodes"),
                {"metadata": {"name": name}, "spec": {"providerID": f"gce://p/z/{name}"}},
            )
            pod["spec"]["nodeName"] = name
        if self.has_room or not pod["status"].get("conditions"):
            self.kubelet.patch(
                pod, {"conditions": [scheduled | {"message": "0/1 nodes are available"}]}
            )

    def _pods(self):
        return list(self.api.objects["pods"].values())

    def all_workers(self):
        return [pod for pod in self._pods() if label(pod, "ray.io/node-type") == "worker"]

    def running_workers(self):
        return [
            p
            for p in self.all_workers()
            if p["spec"].get("nodeName") not in (None, *self.kubelet.silent)
        ]

    def _force_delete(self, pod):
        with suppress(KubernetesError):
            self.api.call("DELETE", path("pods", "ml", name_of(pod)), {"gracePeriodSeconds": 0})

    def preempt(self, pod):
        self.kubelet.silent.add(pod["spec"]["nodeName"])
        if machine := self.pods.by_name.get(name_of(pod)):
            self.ray.halt(machine, silently=True)
        self.cloud.preempt(self._vm(pod), delete=self.rng.random() < 0.4)
        self.after(GIVEN_UP_AFTER, lambda: self._force_delete(pod))

    def mishaps(self):
        return [self.stock_out, self.eviction, self.raylet_crash, self.false_events]

    def lose(self, raylet):
        self.preempt(next(pod for pod in self._pods() if name_of(pod) == raylet.instance))

    def stock_out(self):
        self.has_room = False

    def eviction(self):
        for pod in self.some_workers(2):
            self.noticed.add(name_of(pod))
            self.operator.delete(name_of(pod))

    def raylet_crash(self):
        for pod in self.some_workers(3):
            self._stop(pod)

    def false_events(self):
        for pod in self.some_workers(2):
            self.emit(
                "on_instance_event",
                log_entry(self._vm(pod), "compute.instances.preempted", self.now),
            )

    def faults_end(self):
        self.has_room, self._is_still = True, False

    def delete_cluster(self):
        self.api.call("DELETE", CLUSTER)
        for pod in self._pods():
            self._stop(pod)
            self._force_delete(pod)

    def left_behind(self):
        return self.store.ledger(self.key).conditions
