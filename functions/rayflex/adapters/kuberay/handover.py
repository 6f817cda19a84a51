"""The exact changes that hand a RayCluster's scaling to Rayflex, or back to Ray."""

import json
import shlex

from rayflex.decoding.kuberay.ray_cluster import MODE, OWNED_SPECS, RayCluster
from rayflex.decoding.shapes import Json
from rayflex.model.control import Handover, Step
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause

V2 = "RAY_enable_autoscaler_v2"
RESTART = (
    "This RESTARTS RAY. Running jobs and actors are lost, unless the cluster has fault tolerance."
)
GRANT = Step(
    "Bind the role rayflex-manage, from deploy/kubernetes/roles.yaml, to the functions' account."
)


def _to_rayflex(spec: Json) -> list[Json]:
    """Without its own autoscaler, the operator rejects the settings that only that one reads."""
    head = spec["headGroupSpec"]
    parameters = (head.get("rayStartParams") or {}) | {"no-monitor": "true"}
    edits: list[Json] = [
        {"op": "add", "path": "/enableInTreeAutoscaling", "value": False},
        {"op": "add", "path": "/headGroupSpec/rayStartParams", "value": parameters},
    ]
    if "redis-password" in parameters:  # which must not be printed
        edits[1] |= {"path": "/headGroupSpec/rayStartParams/no-monitor", "value": "true"}
    variables = head["template"]["spec"]["containers"][0].get("env") or []
    gone = [
        f"/headGroupSpec/template/spec/containers/0/env/{n}"
        for n, variable in reversed(list(enumerate(variables)))
        if variable.get("name") == V2
    ]
    if "version" in (spec.get("autoscalerOptions") or {}):
        gone.append("/autoscalerOptions/version")
    for n, group in enumerate(spec.get("workerGroupSpecs") or []):
        gone += [
            f"/workerGroupSpecs/{n}/{k}"
            for k in ("idleTimeoutSeconds", "priority")
            if group.get(k) is not None
        ]
        if group["template"]["spec"].get("restartPolicy", "Always") != "Always":
            gone.append(f"/workerGroupSpecs/{n}/template/spec/restartPolicy")
    return edits + [{"op": "remove", "path": path} for path in gone]


def parts(context: str, ray: RayCluster, raw: Json, *, back: bool) -> Handover:
    metadata, owner = ray.metadata, ray.metadata.owner
    kind, name = (owner.kind, owner.name) if owner else ("RayCluster", metadata.name)
    kubectl = f"kubectl --context {shlex.quote(context)} -n {metadata.namespace}"
    target = f"{kind.lower()} {shlex.quote(name)}"
    mode = "observe" if back else "manage"
    annotate = Step(
        f"Set the mode to {mode}.",
        f"{kubectl} annotate --overwrite raycluster/{metadata.name}"
        + (f" {target.replace(' ', '/')}" if owner else "")
        + f" {MODE}={mode}",
    )
    own = [
        o
        for o in ray.cluster.obstacles
        if o.subject in ("enableInTreeAutoscaling", "rayStartParams")
    ]
    if not back and (others := [o for o in ray.cluster.obstacles if o not in own]):
        why = " ".join(f"{o.message} {o.remedy}" for o in others)
        raise Unavailable(f"It cannot be handed over. {why}", Cause.MISCONFIGURED)
    if ray.cluster.scales_itself if back else not own:
        return Handover(GRANT, (), annotate)

    edits = (
        [{"op": "add", "path": "/enableInTreeAutoscaling", "value": True}]
        if back
        else _to_rayflex(raw["spec"])
    )
    root = f"/spec/{OWNED_SPECS[kind]}" if owner else "/spec"
    patch = json.dumps([edit | {"path": f"{root}{edit['path']}"} for edit in edits])
    change = Step(
        "Change the spec, here and wherever it is kept in Git.",
        f"{kubectl} patch {target} --type json -p {shlex.quote(patch)}",
    )
    selector = f"ray.io/cluster={metadata.name},ray.io/node-type=head"
    restart = {
        "RayCluster": Step(f"Delete the head. {RESTART}", f"{kubectl} delete pod -l {selector}"),
        "RayService": Step(
            "The operator then moves the service to a new cluster, as in any upgrade."
        ),
        "RayJob": Step("A running job keeps its cluster as it is. The change is for its next run."),
    }[kind]
    return Handover(GRANT, (change, restart), annotate)
