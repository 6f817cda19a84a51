"""The RayClusters of one namespace, or of all, in one Kubernetes cluster."""

import re

from rayflex.inputs.validate import Json
from rayflex.model.signals import Kind, Signal
from rayflex.platforms.kuberay.access import Access
from rayflex.platforms.kuberay.api import NAMES_ONLY, ignoring, path
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL
from rayflex.ports import Owning, Site

# Names from events go into paths and selectors only if Kubernetes could have given them.
NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")
PLACE = re.compile(
    rf"(?P<namespace>{NAME.pattern})/(?:(?P<kind>rayjob|rayservice)/)?(?P<name>{NAME.pattern})"
)
ABOUT_A_NODE = (
    Kind.INSTANCE_PREEMPTED,
    Kind.INSTANCE_LOST,
    Kind.INSTANCE_STOPPED,
    Kind.INSTANCE_DELETED,
    Kind.NODE_CHANGED,
    Kind.NODE_DELETED,
)
KEPT_OF_A_NAME = 40  # the operator shortens a long cluster's name in its pods' names


class KubeRayPlatform(Access):
    def _key(self, namespace: str, name: str) -> str:
        return f"kuberay/{self.api.context}/{namespace}/{name}"

    def _place(self, key: str) -> tuple[str, str, str] | None:
        """Its namespace, its name, and the resource that it is."""
        if not (
            key.startswith(start := self._key("", "")[:-1])
            and (found := PLACE.fullmatch(key, len(start)))
        ):
            return None
        place = found["namespace"], found["name"], f"{found['kind'] or 'raycluster'}s"
        return place if self.namespace in ("", place[0]) else None

    def _listed(self, resource: str, namespace: str, **selectors: str) -> list[Json]:
        """Their metadata."""
        found = self.api.items(path(resource, namespace), accept=NAMES_ONLY, **selectors)
        return [each["metadata"] for each in found]

    def _named(self, namespace: str) -> list[Json]:
        with ignoring(404):  # KubeRay is not installed here
            return self._listed("rayclusters", namespace)
        return []

    def clusters(self) -> list[str]:
        return [self._key(c["namespace"], c["name"]) for c in self._named(self.namespace)]

    def owners(self) -> list[Owning]:
        from rayflex.platforms.kuberay.sites import owners

        return list(owners(self, self._key, set(self.clusters())))

    def locate(self, signal: Signal) -> list[str]:
        return sorted(key for key in self._candidates(signal) if self._place(key))

    def _candidates(self, signal: Signal) -> set[str]:
        namespace, name = signal.namespace, signal.subject
        if signal.cluster:
            return {signal.cluster}
        # A context that gcloud did not name could be any cluster; and a signal is only a hint.
        is_gke = self.api.context.startswith("gke_")
        if is_gke and signal.context not in ("", self.api.context):
            return set()
        if is_gke and signal.machine_id and not name.startswith(("gke-", "gk3-")):
            return set()  # some other VM, which is not worth loading the client for
        if signal.ray_cluster:
            return {self._key(namespace, signal.ray_cluster)}
        if not NAME.fullmatch(name):
            return set()
        if signal.kind in ABOUT_A_NODE:  # a GKE node has its VM's name
            selectors = {"fieldSelector": f"spec.nodeName={name}", "labelSelector": CLUSTER_LABEL}
            pods = self._listed("pods", self.namespace, **selectors)
        elif not self._place(self._key(namespace, name)):
            return set()
        elif pod := self.api.get(path("pods", namespace, name)):
            pods = [pod["metadata"]]
        else:
            names = (cluster["name"] for cluster in self._named(namespace))
            fitting = (each for each in names if name.startswith(f"{each}-"[:KEPT_OF_A_NAME]))
            return {self._key(namespace, each) for each in fitting}
        return {self._key(p["namespace"], p.get("labels", {}).get(CLUSTER_LABEL, "")) for p in pods}

    def site(self, cluster: str) -> Site | None:
        place = self._place(cluster)
        if place is None or (raw := self.api.get(path(place[2], *place[:2]))) is None:
            return None
        # Only now, since the analyzers would lengthen the cold start for a VM's event.
        from rayflex.platforms.kuberay.sites import site_of

        return site_of(self, cluster, place[2], raw)
