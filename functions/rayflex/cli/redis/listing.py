"""Storage namespaces, as the commands show them."""

import os
from collections.abc import Sequence
from typing import Any

from rich.filesize import decimal

from rayflex.cli.output.terminal import columns, say
from rayflex.model.redis import Claimant, Namespace
from rayflex.rules import wording

MOST_ROWS = 100


def shown(name: str | bytes) -> str:
    """A key is any bytes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def namespace_data(namespace: Namespace, clusters: Sequence[Claimant]) -> dict[str, Any]:
    own = [cluster for cluster in clusters if cluster.namespace == namespace.name]
    own.sort(key=lambda cluster: not cluster.is_sure)
    return {
        "name": shown(namespace.name),
        "keys": len(namespace.keys),
        "bytes": namespace.size,
        "idle_seconds": namespace.idle,
        "cluster": own[0].key.rpartition("/")[2] if own else None,
        "clusters": [{"key": cluster.key, "confirmed": cluster.is_sure} for cluster in own],
        "confirmed": namespace.doubtful is None,
    }


def print_namespaces(namespaces: Sequence[Namespace], clusters: Sequence[Claimant]) -> None:
    listed = [namespace_data(namespace, clusters) for namespace in namespaces[:MOST_ROWS]]
    lines = (
        (
            each["name"] + " ?" * (not each["confirmed"]),
            str(each["keys"]),
            "unknown" if each["bytes"] is None else decimal(each["bytes"]),
            "unknown" if each["idle_seconds"] is None else wording.span(each["idle_seconds"]),
            ", ".join("maybe " * (not c["confirmed"]) + c["key"] for c in each["clusters"])
            or "none known",
        )
        for each in listed
    )
    titles = ("NAMESPACE", "KEYS", "SIZE", "IDLE", "CLUSTER")
    for number, line in enumerate(columns([titles, *lines], len(titles))):
        say("  ", (line, "" if number else "dim"))
    if more := len(namespaces) - len(listed):
        say((f"  and {more:,} more, which --json lists", "dim"))
    if not all(each["confirmed"] for each in listed):
        note = (
            "? A hash has this name, as up to Ray 2.37. It was not opened, to keep its idle time."
        )
        say((f"  {note}", "dim"))
