"""One cluster, with the objects that are its own and the failures that concern it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from rayflex.inputs.listing_errors import INSTANCES, Failure
from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.dump.sources import Item, Source
from rayflex.platforms.kuberay.dump.subjects import APART, Subject, subjects
from rayflex.platforms.kuberay.dump.surroundings import Home, Surroundings, sources_around
from rayflex.platforms.kuberay.objects.kinds import Metadata, read
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster

NO_NAMESPACE = Metadata().namespace


@dataclass(frozen=True)
class Scene:
    subject: Subject
    around: Surroundings
    failures: tuple[Failure, ...]

    @property
    def namespace(self) -> str:
        return self.subject.name[1]

    def own(self, kind: str) -> list[Item]:
        return list(filter(self.subject.may_own, self.around.all(kind, self.namespace)))

    def _by_name(self, kind: str, namespace: str) -> dict[str, Any]:
        found = self.around.one_of_each(kind, namespace, self.subject)
        return {name: item.value for name, item in found.items()}

    @cached_property
    def pod_items(self) -> list[Item]:
        return [pod for pod in self.own("Pod") if self.subject.name in pod.owners]

    @property
    def pods(self) -> list[Pod]:
        return [item.value for item in self.pod_items]

    def bundle(self, ray: RayCluster, now: float) -> Bundle:
        return Bundle(
            ray,
            now,
            self.pods,
            [item.value for item in self.around.all("Event", self.namespace)],
            self._by_name("Node", NO_NAMESPACE),
            services=list(self._by_name("Service", self.namespace).values()),
            others=lambda kind: [item.value for item in self.own(kind.__name__)],
        )

    def ancestors(self, raw: Json) -> list[Metadata]:
        """Its owner and its Namespace, where they were given."""
        owner = read(raw["metadata"], Metadata, "").owner
        namespaces = self.around.one_of_each("Namespace", NO_NAMESPACE, self.subject)
        found = [namespaces.get(self.namespace)]
        if owner and self.subject.name[0] != "RayCluster":
            found.insert(0, self.subject.item)
        elif owner:
            of_kind = self.around.all(owner.kind, self.namespace)
            named = (item for item in of_kind if item.name[2] == owner.name)
            fitting = (i for i in named if not owner.uid or i.metadata.uid in ("", owner.uid))
            found.insert(0, max(fitting, key=lambda item: item.metadata.uid, default=None))
        return [item.metadata for item in found if item]

    def hiding(self, resource: str, *, has_some: bool = True) -> Failure | None:
        return next((f for f in self.failures if f.may_hide(resource, has_some=has_some)), None)


def scenes(sources: list[Source], all_failures: list[Failure]) -> Iterator[Scene]:
    found = list(subjects(sources))
    homes, taken = {subject.home for subject in found}, set[Item]()
    live = {source.path for source in sources if source.named}

    @cache
    def surroundings(home: Home, outdated: Home) -> Surroundings:
        current = [source for source in sources if source not in outdated]
        return Surroundings(sources_around(home, homes, current))

    for subject in found:
        around = surroundings(subject.home, subject.outdated)
        elsewhere = live - {source.path for source in around.sources if source.named}
        failures = (f for f in all_failures if f.path not in elsewhere and f.resource != INSTANCES)
        concerning = {f for f in failures if f.concerns(subject.name[1])}
        scene = Scene(subject, around, tuple(sorted(concerning)))
        if pod := next((pod for pod in scene.pod_items if pod in taken), None):
            raise BadInput(
                f"{pod.source.path}: the pod {pod.metadata.name} has no owner's uid, and two "
                f"clusters are named {subject.name[2]}. {APART}"
            )
        taken.update(scene.pod_items)
        yield scene
