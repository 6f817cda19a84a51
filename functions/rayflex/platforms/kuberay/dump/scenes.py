"""One cluster, with the objects that are its own and the failures that concern it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from rayflex.inputs.listing_errors import INSTANCES, Failure
from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.dump.pod_logs import PodLogs
from rayflex.platforms.kuberay.dump.sources import Item, Name, Source
from rayflex.platforms.kuberay.dump.subjects import APART, Subject, subjects
from rayflex.platforms.kuberay.dump.surroundings import (
    NO_NAMESPACE,
    Home,
    Surroundings,
    sources_around,
)
from rayflex.platforms.kuberay.objects.kinds import Metadata, Service, read
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster, read_ray_cluster


@dataclass(frozen=True)
class Scene:
    subject: Subject
    around: Surroundings
    failures: tuple[Failure, ...]

    @property
    def namespace(self) -> str:
        return self.subject.name[1]

    def own(self, kind: str, tied_to: Name | None = None) -> list[Item]:
        return list(filter(self.subject.may_own, self.around.all(kind, self.namespace, tied_to)))

    def _services(self, cluster: str, owner: str) -> list[Service]:
        """Those that select this cluster's pods or no cluster's by name, and its owner's."""
        names = (("RayCluster", cluster), ("RayCluster", ""), ("Owner", owner))
        ties = [(kind, self.namespace, name) for kind, name in names]
        found = self.around.one_of_each("Service", self.namespace, self.subject, ties)
        return [item.value for item in found.values()]

    @cached_property
    def pod_items(self) -> list[Item]:
        return self.own("Pod", self.subject.name)

    @property
    def pods(self) -> list[Pod]:
        return [item.value for item in self.pod_items]

    def _others(self, kind: type, owners: frozenset[str]) -> list[Any]:
        ties: list[Name | None] = [("Owner", self.namespace, name) for name in sorted(owners)]
        return [item.value for tie in ties or [None] for item in self.own(kind.__name__, tie)]

    def _exists(self, cluster: str) -> bool | None:
        found = self.own("RayCluster", ("RayCluster", self.namespace, cluster))
        return bool(found) if self.around.all("RayCluster", self.namespace) else None

    def submitters(self, ray: RayCluster) -> list[Pod]:
        job = ray.owner.metadata.name if ray.owner else ""
        return [item.value for item in self.own("Pod", ("Job", self.namespace, job)) if job]

    def bundle(self, ray: RayCluster, now: float, logs: PodLogs) -> Bundle:
        return Bundle(
            ray,
            now,
            self.pods,
            self.around.events(self.namespace),
            self.around.nodes(self.subject),
            services=self._services(ray.cluster.name, ray.metadata.owner_name),
            others=self._others,
            submitters=partial(self.submitters, ray),
            exists=self._exists,
            log=logs.told,
        )

    def _owner(self, raw: Json) -> Item | None:
        if self.subject.name[0] != "RayCluster":
            return self.subject.item
        if owner := read(raw["metadata"], Metadata, "").owner:
            named = self.around.all(
                owner.kind, self.namespace, (owner.kind, self.namespace, owner.name)
            )
            found = [i for i in named if not owner.uid or i.metadata.uid in ("", owner.uid)]
        else:  # only its pods were given
            kinds = () if self.subject.item else OWNED_SPECS
            found = [item for kind in kinds for item in self.own(kind, self.subject.name)]
        return max(found, key=lambda item: item.metadata.uid, default=None)

    def ray_cluster(self, raw: Json) -> RayCluster:
        """With its owner and its Namespace, where they were given."""
        namespaces = self.around.one_of_each("Namespace", NO_NAMESPACE, self.subject)
        owner, key = self._owner(raw), f"namespace {self.namespace}"
        ancestors = [item.metadata for item in (owner, namespaces.get(self.namespace)) if item]
        is_made = self.subject.name[0] == "RayCluster"
        return read_ray_cluster(raw, key, ancestors, "", owner.value[1] if owner else None, is_made)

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
