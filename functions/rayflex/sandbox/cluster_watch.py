"""Turns a watch on Kubernetes into the audit entries that GKE's log sink would publish."""

import threading
import time
from collections.abc import Callable

from rayflex.inputs.validate import Json
from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL

VERBS = {"ADDED": "create", "MODIFIED": "update", "DELETED": "delete"}
WATCH_SECONDS = 300
RETRY = 5.0


def audit_entry(context: str, resource: str, verb: str, metadata: Json) -> Json:
    group = "ray.io" if resource == "rayclusters" else "core"
    method = f"{'io.ray' if resource == 'rayclusters' else 'io.k8s.core'}.v1.{resource}.{verb}"
    namespace = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    place = dict(
        zip(("project_id", "location", "cluster_name"), context.split("_", 3)[1:], strict=False)
    )
    labels = {CLUSTER_LABEL: metadata.get("labels", {}).get(CLUSTER_LABEL, "")}
    return {
        "insertId": f"{metadata['uid']}-{metadata['resourceVersion']}",
        "protoPayload": {
            "methodName": method,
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

    def follow(resource: str, namespace: str, **selectors: str) -> None:
        while not closed.is_set():
            try:
                for change in api.watch(path(resource, namespace), WATCH_SECONDS, **selectors):
                    if closed.is_set():
                        return
                    if verb := VERBS.get(change["type"]):
                        emit(audit_entry(api.context, resource, verb, change["object"]["metadata"]))
            except KubernetesError:
                closed.wait(RETRY)

    for arguments, selectors in (
        (("rayclusters", namespace), {}),
        (("pods", namespace), {"labelSelector": CLUSTER_LABEL}),
        (("nodes", ""), {}),
    ):
        threading.Thread(target=follow, args=arguments, kwargs=selectors, daemon=True).start()
