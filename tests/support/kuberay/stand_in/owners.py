"""KubeRay 1.7's controllers of RayServices, and of RayJobs in HTTPMode, beside that of clusters."""

import secrets
import threading
from contextlib import suppress

import yaml

from rayflex.platforms.kuberay.api import KubernetesError, path
from tests.support.kuberay.objects import annotation, holds, name_of
from tests.support.kuberay.stand_in.clusters import Operator
from tests.support.kuberay.stand_in.pods import spec_hash

VERSION, HASH = "ray.io/kuberay-version", "ray.io/hash-without-replicas-and-workers-to-delete"
GROUPS, OWNER = "ray.io/num-worker-groups", "ray.io/originated-from-cr-name"


class WholeOperator(Operator):
    """`dashboard(cluster, method, path, body)` gives that cluster's answer, or None."""

    def __init__(self, api, namespace, dashboard):
        super().__init__(api, namespace)
        self.dashboard, self._applied, self._lock = dashboard, {}, threading.Lock()
        self._applications = {}

    def reconcile(self):
        with self._lock:
            self._owners()
            super().reconcile()

    def _owners(self):
        for resource, keep in (("rayjobs", self._job), ("rayservices", self._service)):
            for owner in self.api.items(path(resource, self.namespace)):
                with suppress(KubernetesError):  # a conflict: it would try again
                    status = keep(owner, owner.get("status", {}))
                    if status != owner.get("status"):
                        at = path(resource, self.namespace, name_of(owner), "status")
                        self.api.call("PUT", at, owner | {"status": status})

    def let_run(self):
        """It moves only during `reconcile`."""

    close = let_run

    def _cluster(self, name):
        return name and self.api.get(path("rayclusters", self.namespace, name))

    def _goal(self, owner, name):
        """All of a cluster comes from its owner, annotations and `replicas` included."""
        kind, metadata = owner["kind"], owner["metadata"]
        spec = owner["spec"]["rayClusterSpec" if kind == "RayJob" else "rayClusterConfig"]
        own = {VERSION: "v1.7.0", HASH: spec_hash(spec), GROUPS: str(len(spec["workerGroupSpecs"]))}
        parent = {"apiVersion": "ray.io/v1", "kind": kind, "name": metadata["name"]}
        return {
            "apiVersion": "ray.io/v1",
            "kind": "RayCluster",
            "metadata": {
                "name": name,
                "labels": {OWNER: metadata["name"], "ray.io/originated-from-crd": kind},
                "annotations": metadata.get("annotations", {}) | own,
                "ownerReferences": [parent | {"uid": metadata["uid"]}],
            },
            "spec": spec,
        }

    def _made(self, owner, name):
        at = path("rayclusters", self.namespace)
        return self._cluster(name) or self.api.call("POST", at, self._goal(owner, name))

    def _drop(self, name):
        if self._cluster(name):
            self.api.call("DELETE", path("rayclusters", self.namespace, name))
            self.api.call(
                "DELETE", path("pods", self.namespace), labelSelector=f"ray.io/cluster={name}"
            )

    def _job(self, job, status):
        """It never changes a cluster that it has made."""
        if not (name := status.get("rayClusterName")):
            return {"rayClusterName": _new_name(job), "jobDeploymentStatus": "Initializing"}
        if status["jobDeploymentStatus"] in ("Complete", "Failed"):
            if job["spec"].get("shutdownAfterJobFinishes"):
                self._drop(name)
            return status
        if self._made(job, name).get("status", {}).get("state") != "ready":
            return status
        if not (found := self.dashboard(name, "GET", f"/api/jobs/{name}")):
            submission = {"submission_id": name, "entrypoint": job["spec"]["entrypoint"]}
            self.dashboard(name, "POST", "/api/jobs/", submission)
            return status
        state = {"SUCCEEDED": "Complete", "FAILED": "Failed"}.get(found["status"], "Running")
        said = {"jobStatus": found["status"], "message": found.get("message") or ""}
        reason = {"reason": "AppFailed"} if state == "Failed" else {}
        return status | said | reason | {"jobDeploymentStatus": state}

    def _service(self, service, status):
        keys = ("activeServiceStatus", "pendingServiceStatus")
        active, pending = (status.get(key, {}).get("rayClusterName", "") for key in keys)
        at = path("rayclusters", self.namespace)
        for cluster in self.api.items(at, labelSelector=f"{OWNER}={name_of(service)}"):
            if name_of(cluster) not in (active, pending):
                self._drop(name_of(cluster))
        if not (active or pending) or self._follow(service, self._made(service, pending or active)):
            pending = _new_name(service)
        elif self._serves(service, pending or active):
            active, pending = pending or active, ""
        return {key: self._part(name) for key, name in zip(keys, (active, pending), strict=True)}

    def _part(self, name):
        applications = {
            key: {"status": app["status"], "message": app.get("message", "")}
            for key, app in self._applications.get(name, {}).items()
        }
        return {"rayClusterName": name, "applicationStatuses": applications}

    def _follow(self, service, cluster):
        """Does it need a new cluster? For a new release or a further group, it overwrites this."""
        spec, known = service["spec"]["rayClusterConfig"], annotation(cluster, HASH)
        is_same = known == spec_hash(spec)
        has_grown = not is_same and known == spec_hash(spec, int(annotation(cluster, GROUPS)))
        if has_grown or annotation(cluster, VERSION) != "v1.7.0":
            goal = self._goal(service, name_of(cluster))
            goal["metadata"] = cluster["metadata"] | goal["metadata"]
            self.api.call("PUT", path("rayclusters", self.namespace, name_of(cluster)), goal)
            return False
        return not is_same and service["spec"].get("upgradeStrategy", {}).get("type") != "None"

    def _serves(self, service, name):
        at, wanted = "/api/serve/applications/", service["spec"]["serveConfigV2"]
        if not holds(self._cluster(name), "HeadPodReady"):
            return False
        found = (self.dashboard(name, "GET", at) or {}).get("applications")
        self._applications[name] = found or {}
        if not found or self._applied.get(name) != wanted:
            if self.dashboard(name, "PUT", at, yaml.safe_load(wanted)) is not None:
                self._applied[name] = wanted
            return False
        return all(application["status"] == "RUNNING" for application in found.values())


def _new_name(owner):
    return f"{name_of(owner)}-{secrets.token_hex(3)[:5]}"
