"""The exact changes that hand a RayCluster's scaling to Rayflex, or back to Ray."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Mode, obstacle
from rayflex.model.control import ENDS_JOBS, Handover, Step
from rayflex.model.keepalive import KEEPALIVE, SETTING
from rayflex.model.status import Finding
from rayflex.platforms.kuberay.api import edit
from rayflex.platforms.kuberay.objects.annotations import MODE
from rayflex.platforms.kuberay.objects.group_resources import json_parameter
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.objects.unsupported import NO_NEW_HEAD, RAYS_OWN

V2, V2_SETTING = "RAY_enable_autoscaler_v2", "enable_autoscaler_v2"
HEAD = "/headGroupSpec"
GRANT = Step(
    "Bind the role rayflex-manage, from deploy/kubernetes/roles.yaml, to the functions' account."
)


def _ray_container(spec: Json) -> Json:
    return dict(spec["headGroupSpec"]["template"]["spec"]["containers"][0])


def _parameters(spec: Json) -> Json:
    return spec["headGroupSpec"].get("rayStartParams") or {}


def _groups(spec: Json) -> dict[str, Json]:
    """By path."""
    workers = enumerate(spec.get("workerGroupSpecs") or ())
    return {HEAD: spec["headGroupSpec"]} | {f"/workerGroupSpecs/{n}": g for n, g in workers}


def _keepalive(spec: Json) -> Iterator[Json]:
    """Not where the user has a value, or may have one in `envFrom`, which `env` would override."""
    if SETTING in str(_parameters(spec)):
        return
    for group_at, group in _groups(spec).items():
        container = group["template"]["spec"]["containers"][0]
        if SETTING in str(container) or container.get("envFrom"):
            continue
        at = f"{group_at}/template/spec/containers/0/env"
        if not container.get("env"):
            yield edit("add", at, [])
        for name, value in KEEPALIVE.items():
            yield edit("add", f"{at}/-", {"name": name, "value": value})


def _system_config(spec: Json, *, is_v2: bool) -> Iterator[Json]:
    """Without it, the dashboard and the metrics look for the older autoscaler's report."""
    at, text = f"{HEAD}/rayStartParams/system-config", _parameters(spec).get("system-config", "{}")
    if (before := json_parameter(text)) is not None and (V2_SETTING in before) != is_v2:
        after = {key: value for key, value in before.items() if key != V2_SETTING}
        after |= {V2_SETTING: True} if is_v2 else {}
        text = shlex.quote(json.dumps(after))
        yield edit("add", at, text) if after else {"op": "remove", "path": at}


def _to_rayflex(spec: Json) -> Iterator[Json]:
    if not spec.get("enableInTreeAutoscaling") and _parameters(spec).get("no-monitor") == "true":
        return
    yield edit("add", "/enableInTreeAutoscaling", False)
    if not _parameters(spec):
        yield edit("add", f"{HEAD}/rayStartParams", {})
    yield edit("add", f"{HEAD}/rayStartParams/no-monitor", "true")
    yield from _system_config(spec, is_v2=True)
    # The operator now rejects the variable. The option lets groups keep their idleTimeoutSeconds.
    for index, variable in reversed(list(enumerate(_ray_container(spec).get("env") or ()))):
        if variable.get("name") == V2 and variable.get("value") in ("1", "true"):
            at = f"{HEAD}/template/spec/containers/0/env/{index}"
            yield edit("test", f"{at}/name", V2)
            yield {"op": "remove", "path": at}
            if spec.get("autoscalerOptions") is None:
                yield edit("add", "/autoscalerOptions", {})
            yield edit("add", "/autoscalerOptions/version", "v2")
    # Only beside those: alone, it would cost a RayService or a Recreate cluster a restart.
    yield from _keepalive(spec)


def _to_ray(spec: Json) -> Iterator[Json]:
    if spec.get("enableInTreeAutoscaling"):
        return
    yield edit("add", "/enableInTreeAutoscaling", True)
    yield from _system_config(spec, is_v2=False)
    if (spec.get("autoscalerOptions") or {}).get("version") == "v2":  # which takes no other policy
        for at, group in _groups(spec).items():
            if group["template"]["spec"].get("restartPolicy", "Never") != "Never":
                yield edit("add", f"{at}/template/spec/restartPolicy", "Never")


def _obstacles(ray: RayCluster, spec: Json, strategy: str, *, back: bool) -> Iterator[Finding]:
    """With these, the steps would end with no autoscaler, or with no head."""
    container, owner = _ray_container(spec), ray.metadata.owner
    command = " ".join(map(str, [*container.get("command", ()), *container.get("args", ())]))
    if ray.metadata.says(NO_NEW_HEAD) and not owner:
        yield obstacle(NO_NEW_HEAD, "the operator would make no new head.", "Remove it first.")
    if back:
        if any(group.get("suspend") for group in spec.get("workerGroupSpecs") or ()):
            message = "the operator rejects a suspended group beside Ray's autoscaler."
            yield obstacle("suspend", message, "Resume the group, or remove it.")
        return
    yield from (each for each in ray.cluster.obstacles if each.subject not in RAYS_OWN)
    if strategy == "NewClusterWithIncrementalUpgrade":
        message = "the operator takes incremental upgrades only with Ray's own autoscaler."
        yield obstacle("upgradeStrategy", message, "Use NewCluster, or stay in assist.")
    if "ray start" in command and "--no-monitor" not in command:
        message = "the head starts Ray by a command of its own, which rayStartParams do not reach."
        yield obstacle("command", message, "Add --no-monitor to its `ray start`.")


class Way(NamedTuple):
    """What a handover changes besides the mode."""

    patches: dict[str, Step]  # by the kind of their object, the owner's first
    restart: Step | None
    goes_on: Mode | None  # of a present cluster that stays as it is to its end
    warning: str
    obstacles: tuple[Finding, ...]


def _spec_of(raw: Json) -> tuple[str, Json]:
    """The cluster's, with its path."""
    key = OWNED_SPECS.get(raw["kind"])
    return (f"/spec/{key}", raw["spec"][key]) if key else ("/spec", raw["spec"])


def edits_in(raw: Json, *, back: bool = False) -> list[Json]:
    root, spec = _spec_of(raw)
    edits = _to_ray(spec) if back else _to_rayflex(spec)
    return [each | {"path": root + each["path"]} for each in edits]


def _kubectl(context: str, ray: RayCluster) -> str:
    return f"kubectl --context {shlex.quote(context)} -n {ray.metadata.namespace}"


def _target(raw: Json) -> str:
    return f"{raw['kind'].lower()}/{raw['metadata']['name']}"


def way(
    context: str,
    ray: RayCluster,
    raw: Json,
    owner: Json | None,
    heads: Sequence[Pod],
    *,
    back: bool = False,
) -> Way:
    kubectl, top = _kubectl(context, ray), owner or raw
    obstacles = tuple(_obstacles(ray, _spec_of(top)[1], _strategy(top), back=back))

    def patch(target: Json | None, then: str = "") -> dict[str, Step]:
        if not (target and (edits := edits_in(target, back=back))):
            return {}
        command = f"{kubectl} patch {_target(target)} --type json -p"
        what = f"Change the spec, here and in Git. {then}".strip()
        return {target["kind"]: Step(what, f"{command} {shlex.quote(json.dumps(edits))}")}

    # The spec may have been changed already, in Git or by a handover that was interrupted.
    staying = (pod for pod in heads if not pod.metadata.deletion_timestamp)
    has_sidecar = any(c.name == "autoscaler" for pod in staying for c in pod.spec.containers)
    if not (edits_in(raw, back=back) or (has_sidecar and not back and not owner)):
        patches, warning = patch(owner), "This changes its owner's spec, which may replace it."
        return Way(patches, None, None, warning if patches else "", obstacles)
    if owner and (owner["kind"] == "RayJob" or _strategy(owner) != "None"):
        # This cluster stays as it is to its end, so whoever scales it now must go on.
        goes_on = min(ray.cluster.mode, Mode.MANAGE if back else Mode.ASSIST, key=list(Mode).index)
        then = "The operator then moves the service to a new cluster, as in any upgrade."
        warning = "This REPLACES THE SERVICE'S CLUSTER, and ends any jobs on the present one."
        if owner["kind"] == "RayJob":
            then = "The running job keeps its cluster as it is. The change is for its next run."
            warning = "This changes the RayJob's spec, and restarts nothing."
        patches = patch(owner, then)
        return Way(patches, None, goes_on, warning if patches else "", obstacles)
    lost = "Running jobs and actors are lost."
    if _strategy(raw) == "Recreate":
        recreate = f"Under upgradeStrategy Recreate this DELETES EVERY POD and RESTARTS RAY. {lost}"
        return Way(patch(owner) | patch(raw, recreate), None, None, ENDS_JOBS, obstacles)
    kept = "Fault tolerance keeps the workers and their detached actors; a job's driver is lost."
    restart = Step(
        f"Delete the head. This RESTARTS RAY. {kept if ray.cluster.storage else lost}",
        f"{kubectl} delete pod -l ray.io/cluster={ray.metadata.name},ray.io/node-type=head",
    )
    return Way(patch(owner) | patch(raw), restart, None, ENDS_JOBS, obstacles)


def parts(
    context: str,
    ray: RayCluster,
    raw: Json,
    owner: Json | None,
    heads: Sequence[Pod],
    *,
    back: bool,
) -> Handover:
    """A new cluster gets a copy of its owner's annotations, so the mode is set before the spec."""
    found, mode = (
        way(context, ray, raw, owner, heads, back=back),
        Mode.OBSERVE if back else Mode.MANAGE,
    )
    own, top = _target(raw), _target(owner or raw)

    def annotate(what: str, mode: Mode, *targets: str) -> Step:
        command = f"annotate --overwrite {' '.join(targets)} {MODE}={mode}"
        return Step(what, f"{_kubectl(context, ray)} {command}")

    set_mode = [annotate(f"Set the mode to {mode}.", mode, *dict.fromkeys([top, own]))]
    if found.goes_on:
        keep = f"Keep the present cluster in {found.goes_on}."
        if found.goes_on is Mode.MANAGE:
            keep += " Only Rayflex can scale it, so until it has ended, do not release it, and "
            keep += "resume it if it is paused."
        set_mode = [
            annotate(keep, found.goes_on, own),
            annotate(f"Set the mode of the next to {mode}.", mode, top),
        ]
    changes = [*found.patches.values(), *filter(None, [found.restart])]
    steps = (*set_mode, *changes) if changes else ()
    return Handover(found.obstacles, GRANT, steps, tuple(set_mode))


def _strategy(raw: Json) -> str:
    return str((raw["spec"].get("upgradeStrategy") or {}).get("type", ""))
