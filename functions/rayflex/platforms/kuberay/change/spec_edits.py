"""The edits of a spec that turn Ray's autoscaler off, or on again."""

import json
import shlex
from collections.abc import Iterator

from rayflex.inputs.validate import Json
from rayflex.model.keepalive import KEEPALIVE, SETTING
from rayflex.platforms.kuberay.api import edit
from rayflex.platforms.kuberay.objects.group_resources import json_parameter
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS

V2, V2_SETTING = "RAY_enable_autoscaler_v2", "enable_autoscaler_v2"
HEAD = "/headGroupSpec"


def ray_container(spec: Json) -> Json:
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
    for index, variable in reversed(list(enumerate(ray_container(spec).get("env") or ()))):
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


def spec_of(raw: Json) -> tuple[str, Json]:
    """The cluster's, with its path."""
    key = OWNED_SPECS.get(raw["kind"])
    return (f"/spec/{key}", raw["spec"][key]) if key else ("/spec", raw["spec"])


def edits_in(raw: Json, *, back: bool = False) -> list[Json]:
    root, spec = spec_of(raw)
    edits = _to_ray(spec) if back else _to_rayflex(spec)
    return [each | {"path": root + each["path"]} for each in edits]
