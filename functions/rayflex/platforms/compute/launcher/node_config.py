"""A launcher file's `node_config`, which is written for one insert, as a bulk launch takes it."""

import copy
import re

from rayflex.inputs.validate import Json, shaped
from rayflex.model.cluster import Resources
from rayflex.model.errors import BadInput

SCOPE = "https://www.googleapis.com/auth/cloud-platform"
TASK_MEMORY = 0.7  # Ray gives the rest to its object store
# Ray calls a card by its name up to the first word with a digit: T4, H100, RTX-PRO-6000.
GPU_MODEL = re.compile(r"nvidia-(?:tesla-)?((?:[a-z]+-)*[a-z0-9]+)")
# Launcher files write these maps as lists of maps. Google's client rejects that.
LISTED_MAPS = ("scheduling", "tags", "metadata", "reservationAffinity", "shieldedInstanceConfig")
# Of a VM, and no part of a bulk launch. Ray sets the first two itself; the console prints them all.
UNUSED = ("name", "zone", "kind")
UNUSED_IF_OFF = ("deletionProtection", "displayDevice", "params")
BILLED = ("guestAccelerators", "machineType", "reservationAffinity", "scheduling")


def as_map(value: object) -> Json:
    """`explain` reads files that Google's client has not checked."""
    return value if isinstance(value, dict) else {}


def as_maps(value: object) -> list[Json]:
    return [as_map(each) for each in value] if isinstance(value, list) else []


def name_of(url: object) -> str:
    return str(url).rpartition("/")[2]


def is_local_ssd(disk: Json) -> bool:
    kind = name_of(as_map(disk.get("initializeParams")).get("diskType", ""))
    return disk.get("type") == "SCRATCH" or kind == "local-ssd"


def is_spot(properties: Json) -> bool:
    scheduling = as_map(properties.get("scheduling"))
    return bool(scheduling.get("preemptible")) or scheduling.get("provisioningModel") == "SPOT"


def billed(properties: Json) -> Json:
    """The little of them that bears on a price. The rest may hold secrets."""
    ssds = [{"type": "SCRATCH"} for disk in as_maps(properties.get("disks")) if is_local_ssd(disk)]
    return {key: properties[key] for key in BILLED if key in properties} | {"disks": ssds}


def boot_disk(config: Json) -> Json:
    return next((disk for disk in as_maps(config.get("disks")) if disk.get("boot")), {})


def boot_image(config: Json) -> str:
    return str(as_map(boot_disk(config).get("initializeParams")).get("sourceImage", ""))


def _is_off(value: object) -> bool:
    return not (any(value.values()) if isinstance(value, dict) else value)


def instance_properties(config: Json, where: str) -> tuple[Json, str]:
    """The properties, and the instance template that they override, if any."""
    properties = copy.deepcopy(config)
    source = str(properties.pop("sourceInstanceTemplate", ""))
    for key in ("networkConfig", *UNUSED, *(k for k in UNUSED_IF_OFF if _is_off(config.get(k)))):
        properties.pop(key, None)
    if not properties.get("networkInterfaces"):
        properties.pop("networkInterfaces", None)
    if not name_of(properties.get("machineType", source)):
        raise BadInput(f"{where}.machineType: missing. Add one, such as n2-standard-8.")
    for key in LISTED_MAPS:
        if isinstance(properties.get(key), list):
            maps = shaped(properties[key], list[Json], f"{where}.{key}")
            properties[key] = {name: value for part in maps for name, value in part.items()}
    # A bulk launch takes bare names where a single insert takes URLs.
    if "machineType" in properties:
        properties["machineType"] = name_of(properties["machineType"])
    if "resourcePolicies" in properties:
        policies = shaped(properties["resourcePolicies"], list[str], f"{where}.resourcePolicies")
        properties["resourcePolicies"] = [name_of(policy) for policy in policies]
    for key in ("disks", "guestAccelerators"):
        shaped(properties.get(key, []), list[Json], f"{where}.{key}")
    for card in properties.get("guestAccelerators", []):
        card["acceleratorType"] = name_of(card.get("acceleratorType", ""))
    for disk in properties.get("disks", []):
        if "zones/" in str(disk.get("source")):  # a regional disk keeps its URL
            disk["source"] = name_of(disk["source"])
        if "diskType" in (parameters := as_map(disk.get("initializeParams"))):
            parameters["diskType"] = name_of(parameters["diskType"])
    return properties, source


def machine_resources(machine_type: Json, properties: Json) -> Resources:
    """What Ray will find on a machine of this type, with these cards attached."""
    resources = {
        "CPU": float(machine_type["guestCpus"]),
        "memory": float(int(machine_type["memoryMb"] * 2**20 * TASK_MEMORY)),
    }
    built_in, attached = machine_type.get("accelerators"), properties.get("guestAccelerators", [])
    cards = [(card["acceleratorType"], card.get("acceleratorCount", 1)) for card in attached]
    if built_in:
        cards = [(card["guestAcceleratorType"], card["guestAcceleratorCount"]) for card in built_in]
    for kind, count in cards:
        if model := GPU_MODEL.match(kind):
            resources["GPU"] = resources.get("GPU", 0) + float(count)
            resources[f"accelerator_type:{model[1].upper()}"] = 1
    return resources


def network_like(head: Json) -> list[Json]:
    """The head's first network interface, less its own addresses."""
    interface = head["networkInterfaces"][0]
    return [interface_in(interface, is_external=bool(interface.get("accessConfigs")))]


def interface_in(place: Json, *, is_external: bool) -> Json:
    """One in the network and subnet that `place` names."""
    shared = {key: place[key] for key in ("network", "subnetwork") if key in place}
    access = [{"name": "External NAT", "type": "ONE_TO_ONE_NAT"}]
    return shared | ({"accessConfigs": access} if is_external else {})
