"""Turns a watch on Kubernetes into the audit entries that GKE's log sink would publish."""

import threading
import time
from collections.abc import Callable

from rayflex.inputs.validate import Json
from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL

VERBS = {"ADDED": "create", "MODIFIED": "update", "DELETED": "delete"}
PLACE = ("project_id", "location", "cluster_name")  # as in a context that gcloud named
WATCH_SECONDS = 300
RETRY = 5.0


def audit_entry(context: str, resource: str, verb: str, metadata: Json) -> Json:
    group, owner = ("ray.io", "io.ray") if resource == "rayclusters" else ("core", "io.k8s.core")
    namespace = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    place = dict(zip(PLACE, context.split("_", 3)[1:], strict=False))
    labels = {CLUSTER_LABEL: metadata.get("labels", {}).get(CLUSTER_LABEL, "")}
    return {
        "insertId": f"{metadata['uid']}-{metadata['resourceVersion']}",
        "protoPayload": {
            "methodName": f"{owner}.v1.{resource}.{verb}",
            "resourceName": f"{group}/v1{namespace}/{resource}/{metadata['name']}",
            "response": {"metadata": {"labels": labels}},
        },
        "resource": {"type": "k8s_cluster", "labels": place},
        "timestamp": format_time(time.time()),
    }


def watch_cluster(
    api: Kubernetes, namespace: str, emit: Callable[[Json], None], closed: threading.Event
) -> None:
    """Until `closed` is set. What a gap between two watches loses, the sweep finds."""

    def follow(resource: str, namespace: str) -> None:
        selectors = {"labelSelector": CLUSTER_LABEL} if resource == "pods" else {}
        while not closed.is_set():
            try:
                for change in api.watch(path(resource, namespace), WATCH_SECONDS, **selectors):
                    if closed.is_set():
                        return
                    if verb := VERBS.get(change["type"]):
                        emit(audit_entry(api.context, resource, verb, change["object"]["metadata"]))
            except KubernetesError:
                closed.wait(RETRY)

    for watched in (("rayclusters", namespace), ("pods", namespace), ("nodes", "")):
        threading.Thread(target=follow, args=watched, daemon=True).start()
