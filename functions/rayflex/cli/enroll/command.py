"""`rayflex enroll`, `enrolled` and `unenroll`."""

import os
from dataclasses import replace
from typing import Annotated

import typer

from rayflex.cli.clusters import announce, ask_soon, enrolled_as, the_one
from rayflex.cli.enroll.changes import as_json_data, changes, for_history, read_with_earlier
from rayflex.cli.enroll.draft import drafted, keep
from rayflex.cli.enroll.mounts import clear_files
from rayflex.cli.enroll.report import listed, problems, say_unscaled, show, summary
from rayflex.cli.options import PoolOption, PriceOption, SetOption, SpotOption, mode_option
from rayflex.cli.output.terminal import AsJson, print_json, rows, say
from rayflex.controller.requests import tell
from rayflex.inputs.policy import pairs
from rayflex.inputs.pricing.table import PRICES_NOTE, PriceTable, read_table
from rayflex.model.cluster import Mode
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launcher.file import worker_types
from rayflex.platforms.compute.launcher.options import Choices, by_name, overlaid, still_kept
from rayflex.rules import wording
from rayflex.wiring import wire


def enroll(
    file: Annotated[str, typer.Argument(help="The YAML file that you give to `ray up`.")],
    mode: Annotated[Mode | None, mode_option("How much Rayflex may do. At first, observe.")] = None,
    token_secret: Annotated[
        str, typer.Option(help="The Secret Manager secret that holds Ray's token.")
    ] = "",
    worker_account: Annotated[
        str, typer.Option(help="The service account of new workers, which reads that secret.")
    ] = "",
    redis_secret: Annotated[
        str, typer.Option(help="The secret that holds Redis's password, for checking it.")
    ] = "",
    endpoint_group: Annotated[
        str, typer.Option(help="A network endpoint group to fill with Serve's proxies.")
    ] = "",
    serve_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Their port. At first, 8000.")
    ] = None,
    pools: PoolOption = None,
    prices: PriceOption = None,
    spot: SpotOption = False,
    project: Annotated[str, typer.Option(help="The project, if the file names none.")] = "",
    settings: SetOption = None,
    unset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Drop a kept value: a setting such as spend_cap, a flag such as endpoint-group, "
            "pool.GROUP or price.GROUP.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take on a VM cluster. Enrolling again keeps the mode and each option that is not given.

    \b
    Example: rayflex enroll cluster.yaml --mode assist --token-secret rayflex-ray-token
    """
    services = wire(os.environ)
    launcher, earlier = read_with_earlier(services.store, file, project)
    given = Choices(
        mode or (earlier.cluster.mode if earlier else Mode.OBSERVE),
        token_secret=token_secret,
        worker_account=worker_account,
        policy=pairs(settings or (), "--set") | ({"spot": "true"} if spot else {}),
        redis_secret=redis_secret,
        endpoint_group=endpoint_group,
        pools=pools or (),
        prices=pairs(prices or (), "--price"),
        project=project,
    )
    options = by_name(earlier.options if earlier else ())
    choices = overlaid(given, still_kept(options, unset or (), worker_types(launcher)), serve_port)
    draft = drafted(services, launcher, file, choices, earlier)
    result, table, machines = draft.result, draft.table, draft.machines
    cluster = result.cluster
    _check_prices(result, earlier, table)
    changed = changes(earlier, result)

    dry_run |= services.dry_run
    if announce(replace(services, dry_run=dry_run), f"enroll {cluster.key} in {cluster.mode}."):
        keep(services, draft)
        if result == earlier:
            ask_soon(services, cluster.key)
        else:
            did = "enrolled it again" if earlier else "enrolled it"
            tell(services, cluster.key, for_history(did, changed))
    if as_json:
        told = [as_json_data(each) for each in changed] if earlier else []
        print_json(
            summary(result, table) | {"machines": [m.name for m in machines], "changes": told}
        )
    else:
        say("Would enroll " if dry_run else "Enrolled ", (cluster.name, "bold"))
        show(result, table, machines, changed if earlier else None)
    raise typer.Exit(int(bool(problems(result.cluster))))


def _check_prices(result: Enrolment, last: Enrolment | None, table: PriceTable) -> None:
    """A cap binds only `manage`, and must never stand in the way of stepping back from that."""
    cluster, earlier = listed(result, table), listed(last, table) if last else None
    steps_back = earlier and (earlier.unpriced or not cluster.mode.includes(earlier.mode))
    names = [each.key for each in cluster.unpriced]
    if names and (cluster.mode is Mode.MANAGE or not steps_back):
        raise BadInput(
            f"spend_cap needs a price for {', '.join(names)}. "
            "Add --price GROUP=PRICE, or @PRICE after a pool; or use --unset spend_cap. "
            + (table.fault or "Google's list does not give it.")
        )


def enrolled(as_json: AsJson = False) -> None:
    """List the enrolled VM clusters.

    Example: rayflex enrolled
    """
    store = wire(os.environ).store
    found = [result for key in store.enrolled() if (result := store.enrolment(key))]
    if as_json:
        table = read_table(store.note(PRICES_NOTE))
        print_json({"clusters": [summary(result, table) for result in found]})
    elif found:
        rows(*((e.cluster.name, e.cluster.mode, e.cluster.key) for e in found), indent=0)
    else:
        say("No cluster is enrolled. Start with: rayflex enroll cluster.yaml")


def unenroll(cluster: Annotated[str, typer.Argument(help="A name or key.")]) -> None:
    """Forget a VM cluster. Its machines are left as they are.

    Example: rayflex unenroll study
    """
    services = wire(os.environ)
    key = the_one(services.store.enrolled(), cluster)
    found = enrolled_as(services, key)
    if announce(services, f"forget {key}."):
        records = services.store.ledger(key).records.values()
        queued = wording.some(record.name for record in records if record.queued_until)
        services.store.unenroll(key)
        ask_soon(services, key)  # which resolves its alerts
        say(f"Unenrolled {key}. Its machines keep running, and Rayflex no longer touches them.")
        if queued:
            say(f"Still queued for, and billed once granted unless you delete them: {queued}.")
        clear_files(found)
    if found and not found.cluster.scales_itself:
        say_unscaled("Enroll it again with --mode manage")
