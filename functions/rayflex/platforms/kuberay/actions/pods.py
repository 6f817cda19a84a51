"""Deleting one pod, by its uid."""

from rayflex.inputs.validate import Json
from rayflex.model.actions import DONE, Outcome
from rayflex.model.machines import Machine, Phase
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path


def delete_pod(api: Kubernetes, namespace: str, machine: Machine) -> Outcome:
    """By force only where its VM is gone. Otherwise its kubelet says when it has ended."""
    options: Json = {"preconditions": {"uid": machine.id}}
    if machine.phase is Phase.STOPPED and not machine.ray_ended:
        options["gracePeriodSeconds"] = 0
    try:
        api.call("DELETE", path("pods", namespace, machine.name), options)
    except KubernetesError as error:
        # 409: the name is another pod's by now, so ours is gone too.
        return DONE if error.status in (404, 409) else error.outcome
    return DONE
