"""The scheduler, the kubelet and the operator of one simulated RayCluster, with their faults."""

from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import KubernetesError, path
from tests.simulation.history import SHAPES
from tests.support.kuberay.kubelet import Kubelet
from tests.support.kuberay.objects import holds, is_head, label, name_of
from tests.support.kuberay.stand_in.clusters import Operator

LIVENESS = 600  # `ray start --block` outlives a drained raylet, until the liveness probe gives up
ENDED = {"terminated": {"exitCode": 2}}
# What a container that cannot run Ray shows: its pod's phase, and its own status.
BREAKAGES = {
    "bad image": ("Pending", {"state": {"waiting": {"reason": "ImagePullBackOff"}}}),
    "missing secret": ("Pending", {"state": {"waiting": {"reason": "CreateContainerConfigError"}}}),
    "hung pull": ("Pending", {"state": {"waiting": {"reason": "ContainerCreating"}}}),
    "crash loop": (
        "Running",
        {
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": ENDED,
            "restartCount": 4,
        },
    ),
}


def group_of(pod):
    return label(pod, "ray.io/group")


class FaultyOperator(Operator):
    def __init__(self, cluster):
        super().__init__(cluster.api, cluster.name, lambda: cluster.now)
        self._cluster = cluster

    def _create(self, cluster, pod):
        if not (refusals := self._cluster.has("refused pods", group_of(pod))):
            if self._cluster.has("scheduling gate", group_of(pod)):
                pod["spec"]["schedulingGates"] = [{"name": "example.com/approval"}]
            return super()._create(cluster, pod)
        why = "exceeded quota: pods" if refusals[0].n % 2 else "violates PodSecurity"
        message = f'Failed to create worker Pod, pods "x" is forbidden: {why}'
        events = self.api.objects["events"]
        for key in [key for key in events if key[0] == self.namespace]:
            del events[key]  # Kubernetes counts a repeated Event, and keeps one
        return self._warn(cluster, "FailedToCreateWorkerPod", message)

    def write_status(self, cluster, pods, note=""):
        if "older operator" not in self._cluster.features:
            super().write_status(cluster, pods)
        elif "lastUpdateTime" not in cluster.get("status", {}):  # it has no conditions
            at = path("rayclusters", self.namespace, name_of(cluster), "status")
            self.api.call("PATCH", at, {"status": {"lastUpdateTime": format_time(self.clock())}})


class FaultyKubelet(Kubelet):
    """It is its own guests."""

    def __init__(self, cluster):
        super().__init__(cluster.api, cluster.name, self, lambda: cluster.now)
        self._cluster, self._machines, self._drained, self.broken = cluster, {}, {}, {}
        self._crashes = Counter()

    def _breakage(self, pod):
        cluster, name = self._cluster, name_of(pod)
        if cluster.bad_pods.get(group_of(pod)) and name not in self._machines | self.broken:
            self.broken[name] = cluster.bad_pods.pop(group_of(pod))
            cluster.upset(*cluster.groups)
        of_all = (list(BREAKAGES)[s.n % 4] for s in cluster.has("broken pods", group_of(pod)))
        return self.broken.get(name) or (name not in self._machines and next(of_all, None))

    def _start(self, pod):
        if not (breakage := self._breakage(pod)):
            return super()._start(pod)
        if pod["status"].get("containerStatuses"):
            return None
        phase, status = BREAKAGES[breakage]
        unready = {
            "type": "Ready",
            "status": "False",
            "lastTransitionTime": format_time(self.clock()),
        }
        statuses = [{"name": "ray", "ready": False} | status]
        return self.patch(
            pod, {"phase": phase, "conditions": [unready], "containerStatuses": statuses}
        )

    def start(self, pod):
        cluster, name = self._cluster, name_of(pod)
        if not (is_head(pod) or cluster.ray.head_runs):
            if holds(pod, "Ready"):  # its container has exited, and the next waits for GCS
                self.patch(pod, {"conditions": [{"type": "Ready", "status": "False"}]})
            return None
        labels, ip = (
            {"ray-node-type": label(pod, "ray.io/node-type")},
            f"{cluster.subnet}.1.{len(self._machines)}",
        )
        machine = self._machines.setdefault(name, SimpleNamespace(name=name, labels=labels, ip=ip))
        last = cluster.last_raylet.get(name)
        self._crashes[name] += bool(last and last.death == "crashed")
        if is_head(pod):
            cluster.start_head(machine, name)
        else:
            cluster.start_raylet(machine, name, SHAPES[group_of(pod)])
        return machine.ip

    def exits_at(self, name):
        if (raylet := self._cluster.last_raylet.get(name)) is None or not raylet.death:
            return float("inf")
        since = self._drained.setdefault(raylet.id, self.clock())
        crashes = self._crashes[name] * (raylet.death == "crashed")
        back_off = min(300, 5 * 2**crashes) if crashes else 0  # the first restart is at once
        return since + (LIVENESS if raylet.death == "drained" else back_off)

    def has_exited(self, pod):
        return name_of(pod) not in self._machines or self.exits_at(name_of(pod)) <= self.clock()

    def stop(self, pod):
        if raylet := self._cluster.last_raylet.get(name_of(pod)):
            self._cluster.ray.die(raylet, "stopped")


def schedule(cluster, pod):
    """Each node is a spot VM that is made for the purpose."""
    name, is_worker = f"node-{name_of(pod)}", not is_head(pod)
    if not cluster.has("scheduling gate", group_of(pod)):
        pod["spec"].pop("schedulingGates", None)
    is_full = cluster.has("no room", group_of(pod)) or (is_worker and cluster.stock == 0)
    has_room = not (is_full or "schedulingGates" in pod["spec"])
    if has_room:
        cluster.stock -= is_worker
        pod["spec"]["nodeName"] = _roomy_node(cluster) * is_worker or _new_node(cluster, name)
    if has_room or not pod["status"].get("conditions"):
        scheduled = {"type": "PodScheduled", "status": str(has_room)}
        scheduled |= {
            "lastTransitionTime": format_time(cluster.now),
            "message": "0/1 nodes are available",
        }
        cluster.kubelet.patch(pod, {"conditions": [scheduled]})


def _roomy_node(cluster):
    pods = cluster.pods() if "shared nodes" in cluster.features else []
    used = [pod["spec"].get("nodeName") for pod in pods if not is_head(pod)]
    return next((n for n in used if n and used.count(n) < 3 and n not in cluster.doomed_nodes), "")


def _new_node(cluster, name):
    spot = {"networkInterfaces": [{}], "scheduling": {"preemptible": True}}
    cluster.cloud.create(cluster.project, "z", name, spot)
    cluster.cloud.advance()
    spec = {"providerID": f"gce://project-{cluster.name}/z/{name}"}
    cluster.api.call("POST", path("nodes"), {"metadata": {"name": name}, "spec": spec})
    return name


def force_delete(cluster, pod):
    with suppress(KubernetesError):
        at = path("pods", cluster.name, name_of(pod))
        cluster.api.call("DELETE", at, {"gracePeriodSeconds": 0})
