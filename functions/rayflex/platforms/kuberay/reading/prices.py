"""List prices for pods and groups: the share of a GKE node that a pod requests."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from rayflex.inputs.pricing.shapes import Shape, shape_of
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.cluster import Group
from rayflex.model.enrolment import region_of
from rayflex.model.errors import BadInput
from rayflex.model.machines import Inventory, Machine, Role
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import GKE, Scalar, is_spot
from rayflex.platforms.kuberay.objects.pod import PodSpec
from rayflex.platforms.kuberay.objects.quantities import quantity

Labels = Mapping[str, Scalar]
TYPE, PROVISIONING = "node.kubernetes.io/instance-type", f"{GKE}provisioning"
REGION, ZONE = "topology.kubernetes.io/region", "topology.kubernetes.io/zone"
# These do not say how much of a card a pod has, what rate applies, or how many disks there are.
INEXACT = [f"{GKE}{end}" for end in ("gpu-sharing-strategy", "gpu-partition-size", "flex-start")]
LOCAL_SSD = [f"{GKE}{start}-ssd" for start in ("local", "local-nvme", "ephemeral-storage-local")]
AUTOPILOT = "gk3-"  # its nodes' names; it has other prices
REMEDY = (
    f"Give it one in the annotation rayflex.dev/prices; or select its nodes by {TYPE} and "
    f"{PROVISIONING}."
)


class Quote(NamedTuple):
    price: float | None = None
    on_demand: float | None = None
    machine_type: str = ""


def _requested(spec: PodSpec, resource: str) -> float:
    needs = (each.resources.requested for each in spec.containers)
    return float(sum(quantity(need.get(resource, 0), resource) for need in needs))


def _share(spec: PodSpec, labels: Labels) -> Shape | None:
    node = shape_of(str(labels.get(TYPE, "")))
    if node is None or any(key in labels for key in INEXACT + LOCAL_SSD * (not node.ssd_gib)):
        return None
    with suppress(BadInput):
        cpus, memory, cards = (_requested(spec, r) for r in ("cpu", "memory", "nvidia.com/gpu"))
        card = str(labels.get(f"{GKE}accelerator", node.card))
        return Shape(
            node.family, cpus, memory / 2**30, card, cards, node.ssd_gib * cpus / node.cpus
        )
    return None


def _region(labels: Labels) -> str:
    return str(labels.get(REGION) or region_of(str(labels.get(ZONE, ""))))


def priced(
    inventory: Inventory, bundle: Bundle, table: PriceTable
) -> tuple[Inventory, tuple[Group, ...]]:
    ray, nodes, pods = bundle.ray, bundle.nodes, {pod.id: pod for pod in bundle.pods}
    typed = {group.name for group in ray.cluster.groups if group.cost is not None}
    # A GKE cluster is in one region.
    home = next(filter(None, (_region(node.metadata.labels) for node in nodes.values())), "")
    is_autopilot = any(pod.spec.node_name.startswith(AUTOPILOT) for pod in pods.values())
    quotes: dict[str, set[Quote]] = defaultdict(set)

    def quote(spec: PodSpec) -> Quote:
        node = nodes.get(spec.node_name)
        labels = node.metadata.labels if node else spec.node_selector
        share, region = None if is_autopilot else _share(spec, labels), _region(labels) or home
        on_demand = table.price(share, region, spot=False)
        # A selector that names no market may get either.
        is_standard = labels.get(PROVISIONING, "standard" if node else "") == "standard"
        price = on_demand if is_standard else None
        if is_spot(labels):
            price = table.price(share, region, spot=True)
        return Quote(price, on_demand, str(labels.get(TYPE, "")))

    def machine(each: Machine) -> Machine:
        spec = pods[each.id].spec
        if each.role is Role.OTHER or not spec.node_name:
            return each
        found, is_worker = quote(spec), each.role is Role.WORKER
        # One whose Node has just gone says nothing of its group.
        if is_worker and spec.node_name in nodes:
            quotes[each.group].add(found)
        return each if is_worker and each.group in typed else replace(each, price=found.price)

    def group(each: Group) -> Group:
        """Where its pods differ, the spend cap must reckon with the dearest."""
        found = quotes[each.name] or {quote(ray.groups[each.name].template.spec)}
        prices = [one.price for one in found if one.price is not None]
        on_demand, kinds = {q.on_demand for q in found}, {q.machine_type for q in found}
        listed = max(prices) if len(prices) == len(found) else None
        return replace(
            each,
            cost=each.cost if each.name in typed else listed,
            on_demand_price=on_demand.pop() if len(on_demand) == 1 else None,
            machine_type=kinds.pop() if len(kinds) == 1 else "",
        )

    machines, groups = inventory.machines, ray.cluster.groups
    if table.rates:
        machines = tuple(map(machine, machines))
        groups = tuple(map(group, groups))
    unknown = [each.name for each in groups if each.max and each.cost is None]
    if unknown and ray.cluster.policy.spend_cap is None:
        # The planner would prefer whichever group has pods, and never go back to an empty one.
        groups = tuple(each if each.name in typed else replace(each, cost=None) for each in groups)
    notes = table.notes(unknown, bundle.now, REMEDY) if len(typed) < len(groups) else ()
    return replace(inventory, machines=machines, notes=(*inventory.notes, *notes)), groups
