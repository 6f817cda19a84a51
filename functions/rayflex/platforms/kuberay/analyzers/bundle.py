"""What analyzers are given: a RayCluster with the objects around it, from the API or a dump."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rayflex.platforms.kuberay.objects.kinds import KubeEvent, KubeNode, Metadata, Service
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster

SCALE_UP = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")


@dataclass(frozen=True)
class Bundle:
    ray: RayCluster
    now: float
    pods: Sequence[Pod] = ()
    events: Sequence[KubeEvent] = ()
    nodes: Mapping[str, KubeNode] = field(default_factory=dict)
    has_all_nodes: bool = False
    services: Sequence[Service] = ()
    rivals: Sequence[Pod] = ()  # other clusters' pods behind the same route
    # The namespace's objects of a kind in the table's KINDS. Live, they are listed when asked for.
    others: Callable[[Any], Sequence[Any]] = lambda kind: ()

    @cached_property
    def _events(self) -> dict[str, list[KubeEvent]]:
        events = defaultdict(list)
        for event in sorted(self.events, key=lambda event: event.last_seen):
            events[event.about.name].append(event)
        return events

    def events_about(self, kind: str, metadata: Metadata) -> list[KubeEvent]:
        """Oldest first."""
        return [event for event in self._events[metadata.name] if event.is_about(kind, metadata)]

    @cached_property
    def scale_ups(self) -> dict[str, list[KubeEvent]]:
        """By group. The cluster autoscaler does not tell every pod what it tells one of a kind."""
        waiting = (p for p in sorted(self.pods, key=lambda p: p.created) if not p.spec.node_name)
        return {
            pod.group: told
            for pod in waiting
            if (told := [e for e in self.events_about("Pod", pod.metadata) if e.reason in SCALE_UP])
        }

    @cached_property
    def to_delete(self) -> set[str]:
        return self.ray.to_delete

    def is_going(self, pod: Pod) -> bool:
        return pod.metadata.deletion_timestamp is not None or pod.metadata.name in self.to_delete
