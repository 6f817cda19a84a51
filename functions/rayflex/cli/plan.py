"""`rayflex plan`."""

import time
from typing import Annotated

import typer

from rayflex.cli.output.terminal import AsJson, print_json, rows, say
from rayflex.cli.plan_file import read_problem
from rayflex.inputs.files import json_documents, only
from rayflex.model.gcs import Request
from rayflex.rules import wording
from rayflex.rules.scaling.planner.solve import solve


def plan(
    file: Annotated[str, typer.Argument(help="A problem in JSON, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Ask the planner which machines to launch for some waiting work.

    Example: rayflex plan problem.json
    """
    problem = read_problem(only(json_documents(file), file), file)
    start = time.process_time()
    answer = solve(problem)
    seconds = time.process_time() - start
    if as_json:
        unmet = {"unmet_gangs": answer.unmet_gangs, "unmet_demand": answer.unmet_demand}
        print_json({"launch": answer.launch, **unmet, "seconds": seconds})
        return
    say("Launch:" if answer.launch else "Launch nothing.")
    rows(*((str(count), group) for group, count in answer.launch.items()))
    if answer.unmet:
        say("Unmet:")
    for left in answer.unmet:
        count = f" ({left.work.count})" if isinstance(left.work, Request) else ""
        floor = "from request_resources, " if left.of_floor else ""
        rows((f"{floor}{wording.work(left.work)}{count}: {left.why}",))
