"""`rayflex enroll`, `enrolled` and `unenroll`."""

import os
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

import typer

from rayflex.adapters.gcs.credentials import Keyring
from rayflex.adapters.google import Google
from rayflex.cli.clusters import announce, ask_soon, the_one
from rayflex.cli.options import ModeOption, SetOption, launcher_file
from rayflex.cli.report import as_data, print_findings
from rayflex.cli.terminal import AsJson, print_json, rows, say
from rayflex.decoding.enrolling import Choices, enrolment
from rayflex.decoding.policy import pairs
from rayflex.model.cluster import SERVE_PORT, Cluster, Mode, pool_key
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import Unavailable
from rayflex.model.machines import Machine, Role
from rayflex.model.status import Finding
from rayflex.rules import wording
from rayflex.sandbox.heads import as_started
from rayflex.settings import read_settings
from rayflex.wiring import wire


def enroll(
    file: Annotated[str, typer.Argument(help="The YAML file that you give to `ray up`.")],
    mode: ModeOption = Mode.OBSERVE,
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
    serve_port: Annotated[int, typer.Option(min=1, max=65535, help="Their port.")] = SERVE_PORT,
    pools: Annotated[
        list[str] | None,
        typer.Option(
            "--pool",
            metavar="GROUP=ZONE:MARKET[@PRICE]",
            help="Where a group's machines come from, the preferred first: spot or on-demand.",
        ),
    ] = None,
    prices: Annotated[
        list[str] | None,
        typer.Option("--price", metavar="GROUP=PRICE", help="Of one machine for one hour."),
    ] = None,
    project: Annotated[str, typer.Option(help="The project, if the file names none.")] = "",
    settings: SetOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take on a VM cluster. Enrolling again replaces the earlier enrolment, options and all.

    \b
    Example: rayflex enroll cluster.yaml --mode assist --token-secret rayflex-ray-token
    """
    from rayflex.adapters.compute.survey import survey

    installation, services = read_settings(os.environ), wire(os.environ)
    launcher = launcher_file(file, project)
    google = Google(installation.stand_in)
    choices = Choices(
        mode,
        token_secret,
        worker_account,
        pairs(settings or (), "--set"),
        Keyring(os.environ, google).has_token,
        redis_secret,
        endpoint_group,
        serve_port,
        pools or (),
        pairs(prices or (), "--price"),
        project,
    )
    if installation.stand_in:
        launcher, choices = as_started(installation.home, launcher, choices)
    # First without the cloud, so that the file's own faults need none to show.
    groups = enrolment(launcher, file, choices).cluster.groups
    zones = {group.name: [pool.zone for pool in group.pools] for group in groups}
    try:
        found, machines = survey(google, launcher, file, zones)
    except Unavailable as error:
        raise Unavailable(f"Nothing was enrolled, since Compute cannot be read: {error}") from None
    result = enrolment(launcher, file, choices, found)

    dry_run |= services.dry_run
    if announce(replace(services, dry_run=dry_run), f"enroll {result.cluster.key} in {mode}."):
        services.store.enroll(result)
        ask_soon(services, result.cluster.key)
    if as_json:
        print_json(_summary(result) | {"machines": [machine.name for machine in machines]})
    else:
        did = "Would enroll" if dry_run else "Enrolled"
        say(f"{did} ", (result.cluster.name, "bold"))
        _show(result, machines)
    raise typer.Exit(int(bool(_findings(result.cluster))))


def _summary(result: Enrolment) -> dict[str, Any]:
    """Without commands or metadata, which may hold secrets."""
    cluster = result.cluster
    groups = [
        {"name": g.name, "resources": g.resources, "min": g.min, "max": g.max, "price": g.cost}
        | {"pools": [{"zone": p.zone, "spot": p.spot, "price": g.cost_in(p)} for p in g.pools]}
        for g in cluster.groups
    ]
    return {
        **{key: getattr(cluster, key) for key in ("name", "key", "mode", "max_workers", "policy")},
        "groups": groups,
        "options": result.options,
        "findings": [as_data(finding) for finding in _findings(cluster)],
        "obstacles": [as_data(finding) for finding in cluster.obstacles],
    }


def _findings(cluster: Cluster) -> list[Finding]:
    mistakes = cluster.storage.mistakes if cluster.storage else ()
    return [*mistakes, *(cluster.obstacles if cluster.mode is Mode.MANAGE else ())]


def _show(result: Enrolment, machines: list[Machine]) -> None:
    cluster = result.cluster
    heads = [machine.name for machine in machines if machine.role is Role.HEAD]
    adopted = Counter(machine.group for machine in machines if machine.role is Role.WORKER)
    refused = cluster.mode is Mode.MANAGE and cluster.obstacles
    lines = [
        ("mode", "manage is refused for now, so it acts as assist" if refused else cluster.mode),
        ("place", f"{result.project}, {result.zone}"),
        ("head", f"{wording.some(heads)}, GCS port {cluster.gcs_port}" if heads else "none yet"),
        ("workers", f"{adopted.total()} adopted, at most {cluster.max_workers}"),
        ("token", result.token_secret or "none in Secret Manager"),
    ]
    if cluster.storage and cluster.storage.address:
        lines.append(("redis", cluster.storage.address.place))
    if result.endpoint_group:
        lines.append(("route", f"{result.endpoint_group}, port {result.serve_port}"))
    for group in cluster.groups:
        template = result.templates.get(group.name)
        properties = template.properties if template else {}
        interface = properties.get("networkInterfaces", [{}])[0]
        network = interface.get("subnetwork") or interface.get("network")
        idle = cluster.policy.idle_timeout if group.idle_timeout is None else group.idle_timeout
        facts = [
            f"{group.min} to {group.max} of {properties.get('machineType', 'its own type')}",
            f"{adopted[group.name]} now",
            f"idle after {wording.span(idle)}",
        ]
        lines += [(f"group {group.name}", ", ".join(facts)), ("", wording.amounts(group.resources))]
        for pool in group.pools:
            cost = "" if group.cost_in(pool) is None else f", {group.cost_in(pool):g} an hour"
            lines.append(("", f"pool {pool_key(group.name, pool)}{cost}"))
        if group.cost is not None and not group.pools:
            lines.append(("", f"{group.cost:g} an hour"))
        if network:
            access = "an external IP" if interface.get("accessConfigs") else "no external IP"
            lines.append(("", f"network {network.rpartition('/')[2]}, {access}"))
        if template and template.container:
            lines.append(("", f"in {template.container.image}"))
    rows(*lines)
    print_findings(_findings(cluster), now=0)
    if cluster.obstacles and not refused:
        keys = wording.some((obstacle.subject for obstacle in cluster.obstacles), most=5)
        say(f"Before manage, these need changes: {keys}. See them with --mode manage --dry-run.")


def enrolled(as_json: AsJson = False) -> None:
    """List the enrolled VM clusters.

    Example: rayflex enrolled
    """
    store = wire(os.environ).store
    found = [result for key in store.enrolled() if (result := store.enrolment(key))]
    if as_json:
        print_json({"clusters": [_summary(result) for result in found]})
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
    if announce(services, f"forget {key}."):
        services.store.unenroll(key)
        ask_soon(services, key)  # which resolves its alerts
        say(f"Unenrolled {key}. Its machines keep running, and Rayflex no longer touches them.")
