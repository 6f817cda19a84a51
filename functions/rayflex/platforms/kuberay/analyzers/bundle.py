"""What analyzers are given: a RayCluster with the objects around it, from the API or a dump."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

from rayflex.inputs.logs.telling_line import Told
from rayflex.inputs.masking import quoted
from rayflex.model.machines import ROLES, Role
from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    KubeEvent,
    KubeNode,
    Metadata,
    Service,
    Taint,
)
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.quantities import quantity
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster

SCALE_UP = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")
Events = Mapping[str, Sequence[KubeEvent]]


def by_subject(events: Iterable[KubeEvent]) -> Events:
    """By the name of what they are about, oldest first."""
    found = defaultdict(list)
    for event in sorted(events, key=lambda event: event.last_seen):
        found[event.about.name].append(event)
    return dict(found)


def newest_warning(events: Iterable[KubeEvent]) -> str:
    """As a sentence, if there is one."""
    warnings = (event for event in events if event.type == "Warning")
    last = max(warnings, key=lambda event: event.last_seen, default=None)
    return f"Its newest warning is {last.reason}: {quoted(last.text)}" if last else ""


class Nodes(dict[str, KubeNode]):
    """By name. What every waiting pod asks of all of them is worked out once."""

    @cached_property
    def most(self) -> Callable[[str], Decimal]:
        """Of a resource, on any one."""
        offers = [node.status.allocatable for node in self.values()]
        return cache(lambda r: max((quantity(o.get(r, 0), r) for o in offers), default=Decimal()))

    @cached_property
    def taints(self) -> dict[str, tuple[Taint, str]]:
        """By how it is written, each with a node that has it."""
        return {
            f"{taint.key}={taint.value}:{taint.effect}".replace("=:", ":"): (taint, name)
            for name, node in self.items()
            for taint in node.spec.taints
        }


@dataclass(frozen=True)
class Bundle:
    ray: RayCluster
    now: float
    pods: Sequence[Pod] = ()
    events: Events = field(default_factory=dict)
    nodes: Nodes = field(default_factory=Nodes)
    has_all_nodes: bool = False
    services: Sequence[Service] = ()
    rivals: Sequence[Pod] = ()  # other clusters' pods behind the same route
    # Live, each of these is read only when it is asked for.
    # Objects of a kind in the table's KINDS: at least those that one of these names owns.
    others: Callable[[Any, frozenset[str]], Sequence[Any]] = lambda kind, owners: ()
    submitters: Callable[[], Sequence[Pod]] = tuple  # its RayJob's
    exists: Callable[[str], bool | None] = lambda cluster: None  # None: no RayCluster was given
    log: Callable[[Pod, str], Told | None] = lambda pod, container: None

    def events_about(self, kind: str, metadata: Metadata) -> list[KubeEvent]:
        """Oldest first."""
        return [e for e in self.events.get(metadata.name, ()) if e.is_about(kind, metadata)]

    @cached_property
    def head(self) -> Pod | None:
        heads = (pod for pod in self.pods if pod.role == "head")
        return max(heads, key=lambda pod: pod.created, default=None)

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
    def lacks_pods(self) -> bool:
        """Has the operator made fewer than it should?"""
        cluster, named = self.ray.cluster, self.ray.to_delete
        workers = (pod for pod in self.pods if self.role_of(pod) is Role.WORKER)
        made = Counter(pod.group for pod in workers if pod.metadata.name not in named)
        is_short = any(made[group.name] < group.wanted for group in cluster.groups)
        return not cluster.wants_none and (
            is_short or Role.HEAD not in map(self.role_of, self.pods)
        )

    def role_of(self, pod: Pod) -> Role:
        is_member = pod.metadata.label(CLUSTER_LABEL) == self.ray.cluster.name
        return ROLES.get(pod.role, Role.OTHER) if is_member else Role.OTHER

    def probes_proxy(self, pod: Pod) -> bool:
        """As a RayService's worker does that runs and is not ready, if a dump lacks its probe."""
        is_left_out = pod.spec.containers[0].readiness_probe is None and bool(pod.started)
        is_serves = self.ray.cluster.owner.startswith("RayService") and pod.role == "worker"
        return pod.probes_proxy or (is_serves and is_left_out and not pod.is_ready)

    def is_going(self, pod: Pod) -> bool:
        return bool(pod.metadata.deletion_timestamp) or pod.metadata.name in self.ray.to_delete
