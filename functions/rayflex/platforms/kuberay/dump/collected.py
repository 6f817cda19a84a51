"""What `rayflex collect` writes: only the fields that Rayflex reads, and no secret in those."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from rayflex.inputs.logs.telling_line import telling_line
from rayflex.inputs.masking import MASK, lines_of, masked
from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.dump.items import SHAPES
from rayflex.platforms.kuberay.objects.head_settings import PodSettings
from rayflex.platforms.kuberay.objects.kinds import Metadata, Part, read
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS, read_owner
from rayflex.platforms.kuberay.objects.ray_service import RayService
from rayflex.platforms.kuberay.objects.secret_values import is_plain
from rayflex.platforms.kuberay.objects.spec import ClusterSpec, ClusterStatus

COLLECTED = "RayflexCollection"
ANNOTATIONS = ("rayflex.dev/", "ray.io/")
PROXY_PATHS = re.compile(r"/-/(?:healthz|routes)")
LONGEST_MESSAGE, LOG_FOLLOWS = 2, "last available logs"
Hide = Callable[[str], str]


class Collected(Part):
    time: str
    logs: dict[str, str] = {}  # by pod and container: the telling line
    failures: list[str] = []  # what could not be listed, as kubectl would say it


def _known(raw: object, shape: Any) -> Any:
    return msgspec.to_builtins(read(raw, shape, "an object"))


def _cluster_spec(raw: Json) -> Json:
    try:
        return _readable_spec(raw)
    except BadInput:
        return {"headGroupSpec": {}}  # which `explain` cannot read either


def _readable_spec(raw: Json) -> Json:
    spec: Json = _known(raw, ClusterSpec)
    pairs = [(each["headGroupSpec"], *(each.get("workerGroupSpecs") or ())) for each in (spec, raw)]
    for group, written in zip(*pairs, strict=True):
        pod, settings = group["template"]["spec"], _known(written["template"]["spec"], PodSettings)
        pod["volumes"] = settings.get("volumes", [])
        pod["containers"][0] |= settings["containers"][0]
    return spec


def _fields(kind: str, raw: Json) -> Json:
    if kind in SHAPES:
        return dict(_known(raw, SHAPES[kind]))
    if kind not in OWNED_SPECS:
        kept = {"metadata": _known(raw["metadata"], Metadata)}
        if kind == "RayCluster":
            kept["spec"] = _cluster_spec(raw.get("spec", {}))
            kept["status"] = _known(raw.get("status") or {}, ClusterStatus)
        return kept
    kept = msgspec.to_builtins(owner := read_owner(kind, raw, kind))
    spec = kept.setdefault("spec", {})
    if cluster := raw.get("spec", {}).get(OWNED_SPECS[kind]):
        spec[OWNED_SPECS[kind]] = _cluster_spec(cluster)
    spec.pop("runtimeEnvYAML", None)
    if isinstance(owner, RayService):
        spec["serveConfigV2"] = f"proxy_location: {owner.proxy_location}"
        kept.pop("copies", None)
    return dict(kept)


def _setting(name: str, value: object) -> object:
    return value if is_plain(name, value) else MASK


def _message(text: str, hide: Hide) -> str:
    """A longer one holds a log, or a traceback."""
    lines = lines_of(text := hide(text.strip()))
    if len(lines) > LONGEST_MESSAGE or LOG_FOLLOWS in text:
        told = telling_line("\n".join(lines[1:]))
        lines[1:] = [told.line] if told else []
    return "\n".join(map(masked, lines))


def _safe(key: str, value: Any, hide: Hide) -> Any:
    match key, value:
        case "annotations", dict():
            return {k: masked(str(v)) for k, v in value.items() if k.startswith(ANNOTATIONS)}
        case "rayStartParams", dict():
            return {name: _setting(name, each) for name, each in value.items()}
        case "env" | "redisUsername" | "redisPassword", {"value": text}:
            shown = _setting(value.get("name", ""), text)
            return value | {"value": masked(shown) if isinstance(shown, str) else shown}
        case "envFrom", dict():
            return {}
        case "command" | "path", str() if key == "command" or "?" in value:
            return " ".join(PROXY_PATHS.findall(value))
        case "message" | "note" | "reason" | "redisAddress", str() if not value.isalpha():
            return _message(value, hide)
        case _, dict():
            return {name: _safe(name, inner, hide) for name, inner in value.items()}
        case _, list():
            return [_safe(key, inner, hide) for inner in value]
    return value


def collectable(kind: str, raw: Json, hide: Hide) -> Json:
    return {"kind": kind, **_safe("", _fields(kind, raw), hide)}
