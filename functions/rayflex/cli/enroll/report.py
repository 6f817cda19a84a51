"""An enrolment, for people and as JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rayflex.cli.enroll.changes import in_words
from rayflex.cli.enroll.mounts import described
from rayflex.cli.output.report import as_data, print_findings
from rayflex.cli.output.terminal import rows, say
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.cluster import Cluster, Group, Mode, Offering, Policy
from rayflex.model.control import Difference
from rayflex.model.enrolment import Enrolment, Template
from rayflex.model.machines import Machine, Role
from rayflex.model.status import Finding
from rayflex.model.times import format_time
from rayflex.platforms.compute.launcher.in_force import cluster_in_force
from rayflex.platforms.compute.launcher.options import by_name
from rayflex.platforms.compute.prices import priced_cluster
from rayflex.rules import wording

TO_RAY = "start its head with --autoscaling-config in place of --no-monitor, and run `ray up`"


def scaled_by(cluster: Cluster) -> str | None:
    if cluster.mode is Mode.MANAGE and not cluster.obstacles:
        return "rayflex"
    return "ray" if cluster.scales_itself else None


def say_unscaled(fix: str) -> None:
    say(
        ("Nothing scales it:", "bold yellow"),
        f" no worker will be added, replaced or removed when idle. {fix}, or {TO_RAY}.",
    )


def listed(result: Enrolment, table: PriceTable) -> Cluster:
    """As a round would see it."""
    return priced_cluster(cluster_in_force(result), result, table)


def _source(price: float | None, typed: float | None) -> str | None:
    return None if price is None else "list" if typed is None else "typed"


def _cost(offering: Offering, typed: Offering) -> str:
    source = _source(offering.price, typed.price)
    return f"{offering.price:g} an hour ({source})" if source else "price unknown"


def _group_data(g: Group, typed: Group) -> dict[str, Any]:
    keys = ("name", "resources", "min", "max", "machine_type", "on_demand_price")
    pools = [
        {
            "zone": p.zone,
            "spot": p.spot,
            "market": p.market,
            "price": o.price,
            "price_source": _source(o.price, t.price),
        }
        for o, t in zip(g.offerings, typed.offerings, strict=True)
        if (p := o.pool)
    ]
    price = {"price": g.cost, "price_source": _source(g.cost, typed.cost)}
    return {key: getattr(g, key) for key in keys} | price | {"pools": pools}


def _list_prices(table: PriceTable) -> str:
    kept = f"{table.source}, in US dollars." if table.rates else "There are no list prices."
    return f"{kept} {table.fault}".strip()


def summary(result: Enrolment, table: PriceTable) -> dict[str, Any]:
    """Without commands or metadata, which may hold secrets."""
    cluster, fetched = listed(result, table), format_time(table.fetched) if table.rates else None
    return {
        **{key: getattr(cluster, key) for key in ("name", "key", "mode", "max_workers", "policy")},
        "scaled_by": scaled_by(cluster),
        "groups": list(map(_group_data, cluster.groups, result.cluster.groups)),
        "list_prices": {"fetched": fetched, "fault": table.fault or None},
        "options": result.options,
        "file_mounts": [
            {"target": m.target, "sha256": m.digest, "files": m.files, "bytes": m.size}
            for m in result.mounts
        ],
        "findings": [as_data(finding) for finding in problems(cluster)],
        "obstacles": [as_data(finding) for finding in cluster.obstacles],
    }


def problems(cluster: Cluster) -> list[Finding]:
    mistakes = cluster.storage.mistakes if cluster.storage else ()
    return [*mistakes, *(cluster.obstacles if cluster.mode is Mode.MANAGE else ())]


def _settings(result: Enrolment, cluster: Cluster) -> Iterator[tuple[str, str]]:
    cap, options = cluster.policy.spend_cap, by_name(result.options)
    yield "token", result.token_secret or "none in Secret Manager"
    yield "spend cap", "none" if cap is None else f"{cap:g} an hour"
    if keys := [key for key in Policy.__struct_fields__ if key in options and key != "spend_cap"]:
        yield "settings", ", ".join(f"{key}={options[key][-1]}" for key in keys)
    if (patience := cluster.policy.lost_head_timeout) != Policy().lost_head_timeout:
        yield "lost head", f"workers wait {wording.span(patience)}"
    if cluster.mode is Mode.MANAGE and result.no_restart:
        yield "stopped head", f"is not restarted: {result.no_restart}"
    if cluster.keeps_stopped:
        yield "removal", "stops the workers that Ray launched, and deletes Rayflex's own"
    for label, name in (("account", "worker-account"), ("redis secret", "redis-secret")):
        yield from ((label, value) for value in options.get(name, ()))
    if cluster.storage and cluster.storage.address:
        yield "redis", cluster.storage.address.place
    if result.endpoint_group:
        yield "route", f"{result.endpoint_group}, port {result.serve_port}"
    yield from (("files", f"{mount.target}: {described(mount)}") for mount in result.mounts)


def _limits(group: Group, policy: Policy, adopted: int) -> Iterator[str]:
    machine = group.machine_type or "its own type"
    yield f"{group.min // group.hosts} to {group.max // group.hosts} of {machine}"
    if group.hosts > 1:
        yield f"{group.hosts} hosts each, priced by the host"
    yield f"{adopted // group.hosts} now"
    idle = policy.idle_timeout if group.idle_timeout is None else group.idle_timeout
    yield f"idle after {wording.span(idle)}"


def _details(group: Group, typed: Group, template: Template | None) -> Iterator[str]:
    yield wording.amounts(group.resources)
    for each, own in zip(group.offerings, typed.offerings, strict=True):
        yield f"pool {each.key}, {_cost(each, own)}" if each.pool else _cost(each, own)
    properties = template.properties if template else {}
    interface = properties.get("networkInterfaces", [properties.get("networkConfig", {})])[0]
    if network := interface.get("subnetwork") or interface.get("network"):
        is_public = interface.get("accessConfigs") or interface.get("enableExternalIps")
        yield f"network {network.rpartition('/')[2]}, {'an' if is_public else 'no'} external IP"
    if template and template.container:
        yield f"in {template.container.image}"


def show(
    result: Enrolment, table: PriceTable, machines: list[Machine], changes: list[Difference] | None
) -> None:
    cluster = listed(result, table)
    heads = [machine.name for machine in machines if machine.role is Role.HEAD]
    adopted = Counter(machine.group for machine in machines if machine.role is Role.WORKER)
    refused = cluster.mode is Mode.MANAGE and cluster.obstacles
    lines = [
        ("mode", "manage is refused for now, so it acts as assist" if refused else cluster.mode),
        ("place", f"{result.project}, {result.zone}"),
        ("head", f"{wording.some(heads)}, GCS port {cluster.gcs_port}" if heads else "none yet"),
        ("workers", f"{cluster.replicas(adopted)} adopted, at most {cluster.max_workers}"),
        *_settings(result, cluster),
        ("prices", _list_prices(table)),
    ]
    for group, typed in zip(cluster.groups, result.cluster.groups, strict=True):
        limits = _limits(group, cluster.policy, adopted[group.name])
        lines.append((f"group {group.name}", ", ".join(limits)))
        lines += (("", each) for each in _details(group, typed, result.templates.get(group.name)))
    rows(*lines)
    if changes is not None:
        say()
        say("Changes; all else is kept:" if changes else "No setting or limit changed.")
        rows(*((change.name, in_words(change)) for change in changes))
    print_findings(problems(cluster), now=0)
    if cluster.obstacles and not refused:
        named = wording.some((obstacle.subject for obstacle in cluster.obstacles), most=5)
        say(f"Before manage, these need changes: {named}. See them with --mode manage --dry-run.")
    if scaled_by(cluster) is None:
        say()
        say_unscaled("Make the changes above" if refused else "Enroll it with --mode manage")
