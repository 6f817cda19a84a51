"""The values written out in a spec that could be secrets, so that no message repeats them."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from rayflex.inputs.masking import MASK, SECRET_NAME
from rayflex.platforms.kuberay.objects.fault_tolerance import ADDRESS
from rayflex.platforms.kuberay.objects.group_resources import LABELLING
from rayflex.platforms.kuberay.objects.head_settings import VARIABLE

# The variables and start parameters whose values say something, and are nobody's secret.
PLAIN = {
    *(ADDRESS, "RAY_external_storage_namespace", "RAY_AUTH_MODE", "RAY_USE_TLS", *LABELLING),
    *("port", "dashboard-port", "dashboard-agent-listen-port", "no-monitor", "labels"),
    *("num-cpus", "num-gpus", "memory", "object-store-memory", "resources"),
}
IN_YAML = re.compile(r"""(?<![\w-])([\w-]+)["']?: *["']?([^\s"',{}]+)""")
IS_SECRET = re.compile(rf"(?i){SECRET_NAME}$")
SHORTEST = 6


def is_plain(name: str, value: object) -> bool:
    return name in PLAIN or value == "" or bool(VARIABLE.fullmatch(str(value)))


def _written(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """By name."""
    match key, value:
        case "rayStartParams", dict():
            yield from value.items()
        case "runtimeEnvYAML" | "serveConfigV2", str():
            pairs = IN_YAML.findall(value)
            yield from (pair for pair in pairs if pair[0].isupper() or IS_SECRET.search(pair[0]))
        case "entrypoint", str():
            yield key, value
        case _, {"value": text}:
            yield str(value.get("name", key)), text
        case _, dict():
            yield from (pair for each in value.items() for pair in _written(*each))
        case _, list():
            yield from (pair for each in value for pair in _written(key, each))


def hiding(objects: list[Any], *, only_named: bool) -> Callable[[str], str]:
    """Masks them all, or only those whose names say that they are secrets."""
    values = {
        text
        for name, text in _written("", objects)
        if isinstance(text, str) and len(text) >= SHORTEST and not is_plain(name, text)
        if not only_named or IS_SECRET.search(name)
    }
    either = "|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{either})(?![A-Za-z0-9])")
    return lambda text: pattern.sub(MASK, text)
