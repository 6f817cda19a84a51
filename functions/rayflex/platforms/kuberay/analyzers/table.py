"""Every analyzer."""

from collections.abc import Callable, Iterator, Sequence

from rayflex.model.machines import Machine
from rayflex.model.status import Finding, Trouble
from rayflex.platforms.kuberay.analyzers import (
    kueue,
    pod_containers,
    pod_disruptions,
    pod_scheduling,
    ray_cluster,
    service,
)
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.pod import Pod

# The first that finds something wrong with a pod has the word.
OF_A_POD: list[Callable[[Bundle, Pod], Trouble | None]] = [
    pod_disruptions.overdue_deletion,
    pod_disruptions.disruption,
    pod_scheduling.unscheduled,
    pod_containers.not_running,
]
Analyzer = Callable[[Bundle, Sequence[Machine]], Iterator[Finding]]
# Their alarms say why pods are missing, so conditions give them as the reason.
OF_MISSING_PODS: list[Analyzer] = [
    ray_cluster.stuck_deletion,
    ray_cluster.rejected_spec,
    ray_cluster.refused_pods,
]
# These also run for a cluster whose pods are not known.
OF_SURROUNDINGS: list[Callable[[Bundle], Iterator[Finding]]] = [
    kueue.waiting_workload,
    service.spread_control_ports,
]
# The further kinds that analyzers may ask a bundle for, with the versions that may be served.
KINDS: dict[type, tuple[str, ...]] = {
    kueue.Workload: ("kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1beta2"),
}


def notes_on(bundle: Bundle) -> tuple[Finding, ...]:
    return tuple(finding for analyze in OF_SURROUNDINGS for finding in analyze(bundle))
