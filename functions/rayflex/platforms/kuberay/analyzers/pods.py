"""Every analyzer of a pod."""

from collections.abc import Callable

from msgspec.structs import replace

from rayflex.model.status import Trouble
from rayflex.platforms.kuberay.analyzers import (
    pod_containers,
    pod_disruptions,
    pod_probes,
    pod_scheduling,
)
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.pod import Pod

# The first that finds something wrong has the word.
OF_A_POD: list[Callable[[Bundle, Pod], Trouble | None]] = [
    pod_disruptions.overdue_deletion,
    pod_disruptions.disruption,
    pod_scheduling.unscheduled,
    pod_probes.hopeless_probe,
    pod_containers.not_running,
]


def trouble_of(bundle: Bundle, pod: Pod) -> Trouble | None:
    found = next(filter(None, (analyze(bundle, pod) for analyze in OF_A_POD)), None)
    hide = bundle.ray.hide
    return found and replace(found, kind=hide(found.kind), message=hide(found.message))
