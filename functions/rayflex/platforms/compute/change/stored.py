"""Changing an enrolment's mode and options without its launcher file."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from rayflex.clients.google import Google
from rayflex.inputs.policy import read_policy
from rayflex.inputs.prices import with_pools, with_prices
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.cluster import Group, Mode
from rayflex.model.control import Difference, Step, Wanted, differences
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput, Unavailable
from rayflex.platforms.compute.handover import grant
from rayflex.platforms.compute.launch.market_limits import check_markets
from rayflex.platforms.compute.launch.reservations import with_reservations
from rayflex.platforms.compute.launcher.in_force import cluster_in_force
from rayflex.platforms.compute.launcher.options import (
    SINGLE,
    Choices,
    by_name,
    group_of,
    overlaid,
    still_kept,
)
from rayflex.platforms.compute.prices import priced_cluster
from rayflex.platforms.compute.spot_pools import Region
from rayflex.ports import Act, Proposal, Store

FROM_THE_FILE = ("idle_timeout", "upscaling_speed")


class NeedsFile(BadInput):
    """The enrolment does not hold all that this change rests on."""


def chosen(wanted: Wanted, earlier: Enrolment | None, groups: Collection[str]) -> Choices:
    for name in (*wanted.values, *wanted.unset):
        if name.startswith("max-replicas"):
            raise BadInput(
                f"{name} is for KubeRay. On VMs, change the node type's max_workers in the "
                "launcher file, and run: rayflex set FILE"
            )
    kept = still_kept(by_name(earlier.options if earlier else ()), wanted.unset, groups)
    port = wanted.values.get("serve-port", ["1"])[-1]
    if not (port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536):
        raise BadInput("serve-port takes a port's number, such as 8000.")
    mode = wanted.mode or (earlier.cluster.mode if earlier else Mode.OBSERVE)
    return overlaid(Choices(mode), kept | wanted.values, None)


def _settings(enrolment: Enrolment) -> dict[str, str]:
    cluster, options = enrolment.cluster, by_name(enrolment.options)
    found = (group for group in cluster.groups if f"pool.{group.name}" not in options)
    zones = {g.name: ", ".join(pool.zone for pool in g.pools if pool.spot) for g in found}
    return {
        "mode": cluster.mode,
        "max_workers": str(cluster.max_workers),
        **{f"group {group.name}": f"{group.min} to {group.max}" for group in cluster.groups},
        **{f"zones {name}": names for name, names in zones.items() if names},
        **{name: ", ".join(values) for name, values in options.items()},
    }


def between(earlier: Enrolment | None, result: Enrolment) -> list[Difference]:
    had = earlier.cluster.groups if earlier else ()
    gone = {group.name for group in had} - {group.name for group in result.cluster.groups}
    whys = {group: f"the file has no group {group}" for group in gone}
    found = differences(_settings(earlier) if earlier else {}, _settings(result))
    return [each._replace(why=whys.get(group_of(each.name), "")) for each in found]


def store_over(store: Store, earlier: Enrolment | None, result: Enrolment) -> None:
    if not store.enroll_over(earlier, result):
        name = result.cluster.name
        raise Unavailable(f"Someone else has just changed {name}, and that stands. Run this again.")


def _placed(google: Google, earlier: Enrolment, group: Group, *, spot: bool) -> Group:
    """With the pools that `spot` gives it, or with its own checked against their zones."""
    if group.naming or earlier.templates[group.name].instance_template:
        raise NeedsFile(f"the pools of {group.name} depend on it")
    region = Region(google, earlier.project, earlier.zone)
    for zone in sorted({pool.zone for pool in group.pools}):
        region.machine_type(zone, group.machine_type, f"pool.{group.name}")
    if spot and not group.pools:
        group = replace(group, pools=region.spot_pools(earlier.properties(group.name), group.name))
    return replace(group, zone="", spot=False)


def _amended(google: Google, earlier: Enrolment, wanted: Wanted) -> Enrolment:
    before = cluster_in_force(earlier)
    choices = chosen(wanted, earlier, [group.name for group in before.groups])
    was, now = by_name(earlier.options), by_name(choices.flags())
    changed = {name for name in was | now if was.get(name) != now.get(name)}
    defaults = {key: getattr(before.policy, key) for key in FROM_THE_FILE if key not in was}
    defaults = earlier.file_policy | defaults
    if needing := changed & {*SINGLE, *(FROM_THE_FILE - defaults.keys() - now.keys())}:
        raise NeedsFile(f"{min(needing)} depends on it")
    if wanted.mode is Mode.MANAGE and before.obstacles:
        raise NeedsFile(f"its {before.obstacles[0].subject} is in the way of manage")
    if wanted.mode is Mode.MANAGE and earlier.has_mounts and not earlier.mounts:
        raise NeedsFile("its file_mounts are not stored yet")
    policy = read_policy(choices.policy, "--set", **defaults)
    priced = with_prices(before.groups, choices.prices, "--price")
    groups = []
    for old, new in zip(
        before.groups, with_pools(priced, choices.pools, earlier.zone), strict=True
    ):
        if f"pool.{new.name}" in changed or (policy.spot != before.policy.spot and not new.pools):
            groups.append(_placed(google, earlier, new, spot=policy.spot))
        else:
            groups.append(replace(new, pools=old.pools))
    cluster = replace(before, mode=choices.mode, policy=policy, groups=tuple(groups))
    result = replace(earlier, cluster=cluster, options=tuple(choices.flags()))
    result = replace(result, cluster=cluster_in_force(result))
    if changed:
        check_markets(result, result.file or "its launcher file")
    has_new_pools = any(name.startswith("pool.") for name in changed)
    return with_reservations(result, google) if has_new_pools else result


def proposal(
    store: Store, google: Google, table: PriceTable, earlier: Enrolment, wanted: Wanted
) -> Proposal:
    result = _amended(google, earlier, wanted)
    before, after = (priced_cluster(cluster_in_force(e), e, table) for e in (earlier, result))
    found = between(earlier, result)
    write = Act(Step("Store it in the enrolment."), partial(store_over, store, earlier, result))
    return Proposal(before, after, found, grant(result, wanted.folder), [write] if found else [])
