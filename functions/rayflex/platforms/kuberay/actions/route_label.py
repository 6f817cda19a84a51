"""Taking pods out of Serve's route by their label, and putting them back."""

from rayflex.model.actions import DONE, Outcome, Reroute
from rayflex.model.machines import Machine
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, edit, json_patch, path
from rayflex.platforms.kuberay.objects.kinds import ROUTE_LABEL
from rayflex.ports import FanOut

POINTER = f"/metadata/labels/{ROUTE_LABEL.replace('/', '~1')}"


def set_route_label(api: Kubernetes, namespace: str, fan_out: FanOut, action: Reroute) -> Outcome:
    def label(machine: Machine) -> Outcome:
        guard = edit("test", "/metadata/uid", machine.id)
        change = edit("add", POINTER, str(action.inside).lower())
        try:
            json_patch(api, path("pods", namespace, machine.name), [guard, change])
        except KubernetesError as error:
            # 422: the name is another pod's by now, so ours is gone too.
            return DONE if error.status in (404, 422) else error.outcome
        return DONE

    return next((each for each in list(fan_out(label, action.machines)) if each != DONE), DONE)
