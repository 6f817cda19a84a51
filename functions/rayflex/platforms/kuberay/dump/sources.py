"""Kubernetes objects, by the list or the file that held them together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL, Metadata

Name = tuple[str, str, str]  # kind, namespace, name


@dataclass(frozen=True, eq=False)
class Item:
    kind: str
    metadata: Metadata
    value: Any  # by its kind
    source: "Source"

    @cached_property
    def name(self) -> Name:
        return self.kind, self.metadata.namespace, self.metadata.name or self.metadata.generate_name

    @property
    def version(self) -> int:
        text = self.metadata.resource_version
        return int(text) if text.isdecimal() and len(text) < 30 else 0

    @cached_property
    def owners(self) -> dict[Name, str]:
        """With their uids. A pod's label names its cluster too, but with none."""
        namespace, cluster = self.metadata.namespace, self.metadata.label(CLUSTER_LABEL)
        found = {("RayCluster", namespace, cluster): ""} if cluster and self.kind == "Pod" else {}
        return found | {(o.kind, namespace, o.name): o.uid for o in self.metadata.owner_references}


@dataclass(eq=False)
class Source:
    """What one call of kubectl printed, and so is of one Kubernetes cluster."""

    path: str
    items: list[Item] = field(default_factory=list)

    @cached_property
    def named(self) -> dict[Name, set[str]]:
        """The uids of its live objects, and of their owners."""
        found = defaultdict(set)
        for item in (item for item in self.items if item.kind != "Event"):
            for name, uid in ((item.name, item.metadata.uid), *item.owners.items()):
                if uid:
                    found[name].add(uid)
        return dict(found)

    @cached_property
    def version(self) -> int:
        return max((item.version for item in self.items), default=0)

    @cached_property
    def uids(self) -> set[str]:
        return {uid for uids in self.named.values() for uid in uids}

    @cached_property
    def hints(self) -> set[Name]:
        """Names that tie pods to Nodes and clusters, though another's may be the same."""
        pods = [item for item in self.items if item.kind == "Pod"]
        return {
            *(item.name for item in self.items if item.kind in ("Node", "RayCluster")),
            *(("Node", "default", pod.value.spec.node_name) for pod in pods),
            *(name for pod in pods for name in pod.owners),
        } - {("Node", "default", "")}

    @cached_property
    def has_ray(self) -> bool:
        return any(kind.startswith("Ray") for kind, _, _ in self.named)

    @cached_property
    def has_nodes(self) -> bool:
        return any(kind == "Node" for kind, _, _ in self.named)

    def contradicts(self, other: "Source") -> bool:
        """They give one name to two objects, or are dumps with Nodes that share nothing."""
        common = self.named.keys() & other.named.keys()
        if not common:
            return self.has_ray and self.has_nodes and other.has_ray and other.has_nodes
        return any(self.named[name].isdisjoint(other.named[name]) for name in common)


def items_of(sources: Iterable[Source]) -> Iterator[Item]:
    """In an order that is not that of the command line."""
    return (item for source in sorted(sources, key=lambda s: s.path) for item in source.items)


def paths(sources: Iterable[Source]) -> str:
    return " and ".join(sorted({source.path for source in sources}))
