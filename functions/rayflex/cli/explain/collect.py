"""`rayflex collect`."""

import json
import os
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from rayflex.cli.clusters import kubernetes_settings
from rayflex.cli.options import Contexts, Namespaces
from rayflex.cli.output.terminal import errors, say
from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.reading.collect import RAYS, Collector
from rayflex.rules import wording
from rayflex.settings import CURRENT
from rayflex.wiring import kubernetes_places


def collect(
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Or - for standard output.")
    ] = "",
) -> None:
    """Save all that `explain` can use in one file.

    It is safe to attach to a bug report: it holds no Secret, no command, no value of a variable
    that could be a secret, and of a log only the line that tells the cause.

    Example: rayflex collect -n ml -o ml.json
    """
    settings = {"RAYFLEX_CONTEXTS": CURRENT, **os.environ} | kubernetes_settings(
        contexts, namespaces
    )
    now, places = time.time(), kubernetes_places(settings)
    collectors = [Collector(api, namespace) for api, namespace in places]
    lists: list[Json] = [
        {"kind": "List", "items": collector.collect(now)} for collector in collectors
    ]
    text = "".join(f"{json.dumps(each, indent=1)}\n" for each in lists)
    for failure in (failure for collector in collectors for failure in collector.failures):
        say((f"Left out: {failure}", "yellow"), to=errors)
    if output == "-":
        print(text, end="")
        return
    file = Path(output or time.strftime("rayflex-%Y%m%d-%H%M%S.json", time.gmtime(now)))
    try:
        file.write_text(text)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    counts = Counter(item["kind"] for each in lists for item in each["items"])
    what = ", ".join(wording.counted(counts[kind], kind) for kind in (*RAYS, "Pod", "Event"))
    say(f"Wrote {file}, with {what}. To read it:")
    say((f"  rayflex explain {file}", "bold"))
