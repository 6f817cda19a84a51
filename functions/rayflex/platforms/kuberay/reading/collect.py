"""Gathering from the API all that `explain` can use."""

from collections.abc import Iterator

import msgspec

from rayflex.inputs.validate import Json
from rayflex.model.times import format_time
from rayflex.platforms.kuberay.analyzers.table import KINDS, places_of
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, ignoring, path
from rayflex.platforms.kuberay.dump.collected import COLLECTED, Collected, collectable
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL, KubeEvent, read
from rayflex.platforms.kuberay.objects.pod import JOB_LABEL, Pod
from rayflex.platforms.kuberay.objects.secret_values import hiding
from rayflex.platforms.kuberay.reading.container_logs import ContainerLogs

RAYS = ("RayCluster", "RayJob", "RayService")
Objects = list[tuple[str, Json]]


class Collector:
    def __init__(self, api: Kubernetes, namespace: str) -> None:
        self._api, self._namespace, self.failures = api, namespace, list[str]()

    def _listed(self, kind: str, at: str, **selectors: str) -> Objects:
        try:
            with ignoring(404):
                return [(kind, raw) for raw in self._api.items(at, **selectors)]
        except KubernetesError as error:
            if error.status != 403:
                raise
            self.failures.append(f"Error from server (Forbidden): {error}")
        return []

    def _of(self, kind: str, namespace: str, **selectors: str) -> Objects:
        return self._listed(kind, path(f"{kind.lower()}s", namespace), **selectors)

    def _around(self, namespace: str, rays: Objects) -> Objects:
        """Of other applications' objects, only Services are taken."""
        jobs = {raw["metadata"]["name"] for kind, raw in rays if kind == "RayJob"}
        found = self._of("Pod", namespace, labelSelector=CLUSTER_LABEL)
        of_jobs = self._of("Pod", namespace, labelSelector=JOB_LABEL) if jobs else []
        found += (each for each in of_jobs if each[1]["metadata"]["labels"][JOB_LABEL] in jobs)
        names = {raw["metadata"]["name"] for _, raw in (*rays, *found)}
        for shape in KINDS:
            lists = (self._listed(shape.__name__, at) for at in places_of(shape, namespace))
            for kind, raw in next(filter(None, lists), []):
                if any(o["name"] in names for o in raw["metadata"].get("ownerReferences", ())):
                    found.append((kind, raw))
                    names.add(raw["metadata"]["name"])
        starts = tuple(f"{raw['metadata']['name']}-" for _, raw in rays)  # of pods that have gone
        for kind, raw in self._of("Event", namespace):
            about = read(raw, KubeEvent, "an Event").about.name
            if about in names or about.startswith(starts):
                found.append((kind, raw))
        with ignoring(403):
            found += [("Namespace", self._api.call("GET", path("namespaces", name=namespace)))]
        return found + self._of("Service", namespace)

    def _telling_lines(self, objects: Objects) -> Iterator[tuple[str, str]]:
        readers: dict[tuple[str, str], ContainerLogs] = {}
        for pod in (read(raw, Pod, "a pod") for kind, raw in objects if kind == "Pod"):
            whose = (pod.metadata.namespace, pod.job or pod.metadata.label(CLUSTER_LABEL))
            logs = readers.setdefault(whose, ContainerLogs(self._api))
            for status in pod.statuses:
                end = status.state.terminated
                is_failing = end.exit_code if end else not status.ready and status.state.running
                if (is_failing or status.restart_count) and (told := logs.told(pod, status.name)):
                    yield f"{pod.metadata.name} {status.name} previous", told.line
        unread = {note.message for logs in readers.values() for note in logs.notes}
        self.failures += (f'error: resource "logs": {words}' for words in sorted(unread))

    def collect(self, now: float) -> list[Json]:
        objects = rays = [each for kind in RAYS for each in self._of(kind, self._namespace)]
        for namespace in sorted({raw["metadata"]["namespace"] for _, raw in rays}):
            own = [each for each in rays if each[1]["metadata"]["namespace"] == namespace]
            objects = objects + self._around(namespace, own)
        objects += self._of("Node", "") if rays else []
        hide = hiding(
            [raw.get("spec") for kind, raw in objects if kind != "Node"], only_named=False
        )
        logs = {about: hide(line) for about, line in self._telling_lines(objects)}
        about = msgspec.to_builtins(Collected(format_time(now), logs, self.failures))
        return [{"kind": COLLECTED, **about}, *(collectable(*each, hide) for each in objects)]
