"""List prices for a cluster's groups, pools and VMs, where none was typed."""

from collections.abc import Mapping

from msgspec.structs import replace

from rayflex.inputs.pricing.shapes import LOCAL_SSD, Shape, shape_of
from rayflex.inputs.pricing.table import PriceTable
from rayflex.inputs.validate import Json
from rayflex.model.cluster import FLEX_START, Cluster, Group, Pool
from rayflex.model.enrolment import Enrolment, region_of
from rayflex.model.machines import Inventory, Machine, Role
from rayflex.platforms.compute.launch.markets import has_own_model, is_bound
from rayflex.platforms.compute.launcher.node_config import as_maps, is_local_ssd, name_of
from rayflex.platforms.compute.launcher.tpu_nodes import slice_of
from rayflex.platforms.tpu_types import GENERATIONS, of_machine_type

REMEDY = "Give it one, with `rayflex enroll --price`."


def _shape(properties: Json) -> Shape | None:
    """Of a VM or a slice's host, or of what a launch asks for."""
    if tpus := slice_of(properties) or of_machine_type(name_of(properties.get("machineType", ""))):
        chip = GENERATIONS[tpus.generation].billed_as  # a host's price is that of its chips
        return Shape("", 0, 0, f"tpu-{chip}", tpus.chips_per_host) if chip else None
    shape = shape_of(name_of(properties.get("machineType", "")))
    attached = as_maps(properties.get("guestAccelerators"))
    if shape is None or len(attached) > 1:
        return None
    for card in attached:
        count = float(card.get("acceleratorCount", 1))
        shape = shape._replace(card=name_of(card.get("acceleratorType", "")), cards=count)
    # A VM lists those that come with its type, and a launch does not.
    ssds = sum(map(is_local_ssd, as_maps(properties.get("disks"))))
    return shape._replace(ssd_gib=max(shape.ssd_gib, ssds * LOCAL_SSD))


def _price(table: PriceTable, properties: Json, zone: str, *, spot: bool) -> float | None:
    if not spot and has_own_model(properties):
        return None  # these have rates of their own
    return table.price(_shape(properties), region_of(zone), spot=spot)


def priced_cluster(cluster: Cluster, enrolment: Enrolment, table: PriceTable) -> Cluster:
    def priced(group: Group) -> Group:
        properties, home = enrolment.properties(group.name), enrolment.zone
        prices = {spot: _price(table, properties, home, spot=spot) for spot in (False, True)}
        group = replace(group, on_demand_price=prices[False])
        if group.cost is not None:
            return group

        def listed(pool: Pool) -> float | None:
            """A reserved VM is billed as one on demand, unless it is bound."""
            if pool.other == FLEX_START or is_bound(enrolment, group, pool):
                return None
            if pool.reservation:
                return table.price(_shape(properties), region_of(home), spot=False)
            return prices[pool.spot]

        pools = (p if p.cost is not None else replace(p, cost=listed(p)) for p in group.pools)
        return replace(group, pools=tuple(pools), cost=None if group.pools else prices[group.spot])

    return replace(cluster, groups=tuple(map(priced, cluster.groups)))


def priced_inventory(
    inventory: Inventory,
    instances: Mapping[str, Json],
    enrolment: Enrolment,
    cluster: Cluster,
    table: PriceTable,
    now: float,
) -> Inventory:
    """`cluster` is the priced one. A VM may be of another type or market than its group is now."""
    typed = {group.name: group for group in enrolment.cluster.groups}
    groups = {group.name: group for group in cluster.groups}

    def offered(among: Mapping[str, Group], machine: Machine) -> float | None:
        if machine.role is not Role.WORKER or not (group := among.get(machine.group)):
            return None
        offering = group.offering_in(machine.zone, machine.market)
        return offering.price if offering.pool else group.cost

    def priced(machine: Machine) -> Machine:
        if machine.role is Role.OTHER or offered(typed, machine) is not None:
            return machine
        price = _price(table, instances[machine.id], machine.zone, spot=machine.spot)
        price = None if machine.other_market == FLEX_START else price
        return machine if price == offered(groups, machine) else replace(machine, price=price)

    notes = []
    if any(o.price is None for group in typed.values() for o in group.offerings):
        unknown = {o.group for g in cluster.groups if g.max for o in g.offerings if o.price is None}
        notes = list(table.notes(unknown, now, REMEDY))
    machines = tuple(map(priced, inventory.machines)) if table.rates else inventory.machines
    return replace(inventory, machines=machines, notes=(*inventory.notes, *notes))
