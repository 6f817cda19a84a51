"""KubeRay 1.7's controller of RayClusters, with the habits that make scaling hard.

`tests/kuberay/test_operator_habits.py` shows each of them on the real one.
"""

import itertools
import time
from contextlib import suppress

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import KubernetesError, path
from tests.support.kuberay.objects import annotation, condition, holds, is_head, label, name_of
from tests.support.kuberay.stand_in.pods import (
    SPEC_HASH,
    is_doubtful,
    new_pod,
    rejection,
    spec_hash,
)

REPLICA = "ray.io/worker-group-replica-name"
HEAD = {"groupName": "headgroup", "replicas": 1, "minReplicas": 1, "maxReplicas": 1}


def _wanted(group):
    least, most = group.get("minReplicas", 0), group.get("maxReplicas", 2**31 - 1)
    return 0 if group.get("suspend") else max(least, min(group.get("replicas", 0), most))


class Operator:
    release = (1, 7)

    def __init__(self, api, namespace, clock=time.time):
        self.api, self.namespace, self.clock = api, namespace, clock
        self.arbitrary = []  # the pods that it deleted only because there were too many
        self.choose = name_of  # which go first then
        self.labels_replicas = True  # as from 1.6
        self._deleted, self._rejected, self._serial = set(), set(), itertools.count()

    def pods(self):
        return list(self.api.items(path("pods", self.namespace)))

    def delete(self, name):
        with suppress(KubernetesError):
            self.api.call("DELETE", path("pods", self.namespace, name))

    def reconcile(self):
        all_pods = self.pods()
        for cluster in self.api.items(path("rayclusters", self.namespace)):
            pods = [pod for pod in all_pods if label(pod, "ray.io/cluster") == name_of(cluster)]
            if fault := rejection(cluster["spec"]):
                version = cluster["metadata"]["uid"], cluster["metadata"]["generation"]
                if version not in self._rejected:
                    self._rejected.add(version)
                    self._warn(cluster, "InvalidRayClusterSpec", f"The spec is invalid: {fault}")
            elif all(isinstance(g.get("replicas", 0), int) for g in _groups(cluster)):
                self._keep_pods(cluster, pods)
                if is_doubtful(cluster["spec"]):
                    self._warn(cluster, "InvalidRayClusterSpec", "RayCluster spec warning")
                self.write_status(cluster, pods)

    def _keep_pods(self, cluster, pods):
        spec, heads = cluster["spec"], [pod for pod in pods if is_head(pod)]
        is_outdated = spec.get("upgradeStrategy", {}).get("type") == "Recreate" and any(
            annotation(head, SPEC_HASH) not in (None, spec_hash(spec)) for head in heads
        )
        if is_outdated or spec.get("suspend") or holds(cluster, "RayClusterSuspended"):
            for pod in pods:
                self.delete(name_of(pod))
            return
        stays_headless = annotation(cluster, "ray.io/disable-provisioned-head-restart") == "true"
        if not heads and stays_headless and holds(cluster, "RayClusterProvisioned"):
            return
        for group in (spec["headGroupSpec"] | HEAD, *_groups(cluster)):
            own = [pod for pod in pods if label(pod, "ray.io/group") == group["groupName"]]
            # It leaves a group alone for as long as a pod that it has deleted is there.
            if self._deleted.isdisjoint(map(name_of, own)):
                self._keep(cluster, group, own)

    def _keep(self, cluster, group, pods):
        """A terminating pod still counts, unless it is named. Naming one host takes its replica."""
        hosts, wanted = group.get("numOfHosts", 1), _wanted(group)
        if not self.labels_replicas:
            hosts, wanted = 1, wanted * hosts
        replicas, kept = {}, []
        for pod in sorted(pods, key=self.choose):
            replicas.setdefault(label(pod, REPLICA) or name_of(pod), []).append(pod)
        named = group.get("scaleStrategy", {}).get("workersToDelete") or []
        for replica in replicas.values():
            ended = any(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in replica)
            is_named = any(name_of(pod) in named for pod in replica)
            if group.get("suspend") or ended or is_named or len(replica) < hosts:
                self._remove(replica)
            else:
                kept.append(replica)
        if not cluster["spec"].get("enableInTreeAutoscaling"):
            for replica in kept[: max(0, len(kept) - wanted)]:
                self.arbitrary += map(name_of, replica)
                self._remove(replica)
        for _ in range(wanted - len(kept)):
            replica = {REPLICA: f"{group['groupName']}-{next(self._serial)}"} if hosts > 1 else {}
            for _ in range(hosts):
                self._create(cluster, new_pod(cluster, group, replica))

    def _remove(self, pods):
        for name in map(name_of, pods):
            self._deleted.add(name)
            self.delete(name)

    def _create(self, cluster, pod):
        try:
            self.api.call("POST", path("pods", self.namespace), pod)
        except KubernetesError as error:
            self._warn(cluster, "FailedToCreateWorkerPod", f"Failed to create worker Pod, {error}")

    def _warn(self, cluster, reason, message):
        about = {key: cluster["metadata"][key] for key in ("name", "namespace", "uid")}
        event = {
            "metadata": {"generateName": name_of(cluster)},
            "involvedObject": {"kind": "RayCluster", **about},
        }
        words = {"type": "Warning", "reason": reason, "message": message}
        self.api.call("POST", path("events", self.namespace), event | words)

    def write_status(self, cluster, pods, note=""):
        """It replaces the whole status, keeps others' conditions, and never unsays ready.

        A change of `observedGeneration` alone is not written.
        """
        before, suspend = cluster.get("status", {}), cluster["spec"].get("suspend")
        now = format_time(int(self.clock())).replace(".000", "")
        wanted = sum(_wanted(group) * group.get("numOfHosts", 1) for group in _groups(cluster))
        ready = [pod for pod in pods if holds(pod, "Ready")]
        is_whole = len(ready) == len(pods) == wanted + 1
        # Only an explicit false resumes it.
        is_suspended = holds(cluster, "RayClusterSuspended") if suspend is None else suspend
        is_suspended = is_suspended and not pods
        was_whole = holds(cluster, "RayClusterProvisioned") and not is_suspended
        own = {
            "HeadPodReady": any(map(is_head, ready)),
            "RayClusterProvisioned": is_whole or was_whole,
            "RayClusterSuspended": is_suspended,
        }
        conditions = {c["type"]: c for c in before.get("conditions", [])}
        for type, value in own.items():
            old = condition(cluster, type)
            since = old["lastTransitionTime"] if old.get("status") == str(value) else now
            stated = {"type": type, "status": str(value), "reason": "Looked", "message": note}
            conditions[type] = stated | {"lastTransitionTime": since}
        status = before | {
            "conditions": list(conditions.values()),
            "desiredWorkerReplicas": wanted,
            "readyWorkerReplicas": sum(not is_head(pod) for pod in ready),
            **({"state": "ready" if is_whole else "suspended"} if is_whole or is_suspended else {}),
        }
        if status == before:
            return None
        status |= {"observedGeneration": cluster["metadata"]["generation"], "lastUpdateTime": now}
        with suppress(KubernetesError):  # a conflict: it would try again
            at = path("rayclusters", self.namespace, name_of(cluster), "status")
            return self.api.call("PUT", at, cluster | {"status": status})


def _groups(cluster):
    return cluster["spec"].get("workerGroupSpecs", [])
