"""A node type that is a TPU slice: its node, its group of hosts, and what it cannot take."""

import copy
from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.inputs.validate import Json, shaped
from rayflex.model.cluster import ACCELERATOR_LABEL, FLEX_START, Group, obstacle
from rayflex.model.errors import BadInput
from rayflex.model.status import Finding
from rayflex.platforms import tpu_types
from rayflex.platforms.compute.launcher.node_config import (
    SCOPE,
    TASK_MEMORY,
    as_map,
    as_maps,
    name_of,
)
from rayflex.platforms.tpu_types import Slice

NAMING = "ray-{cluster}-worker-{number:08x}-tpu-{host}"
NO_RESTART = "it is a TPU node, which Rayflex does not start again; run `ray up`."
# By generation and chips: a host's CPUs and GiB. They stand until Ray has found its own.
HOSTS = {
    **dict.fromkeys((("v2", 4), ("v3", 4)), (96, 334)),
    ("v4", 4): (240, 400),
    ("v5litepod", 1): (24, 48),
    ("v5litepod", 4): (112, 192),
    ("v5litepod", 8): (224, 384),
    ("v5p", 4): (208, 448),
    ("v6e", 1): (44, 176),
    ("v6e", 4): (180, 720),
    ("v6e", 8): (180, 1440),
}
WITH_FLEX_START = ("v5litepod", "v5p", "v6e")


def slice_of(node: Json) -> Slice | None:
    """Google fills in both keys, and only the first has a topology of the user's own."""
    config = as_map(node.get("acceleratorConfig"))
    generation = str(config.get("type", "")).lower().replace("_", "")
    shaped_so = tpu_types.of_topology(generation, str(config.get("topology", "")))
    return shaped_so or tpu_types.of_type(str(node.get("acceleratorType", "")))


def is_spot(node: Json) -> bool:
    scheduling = as_map(node.get("schedulingConfig"))
    return bool(scheduling.get("spot") or scheduling.get("preemptible"))


def node_properties(config: Json, where: str, network: list[Json], account: str = "") -> Json:
    """With the changes that Ray makes to it. `network` is the head's, as Compute words it."""
    node = copy.deepcopy(config)
    node.pop("networkInterfaces", None)
    for key in ("labels", "metadata", "networkConfig", "schedulingConfig"):
        shaped(node.get(key, {}), Json, f"{where}.{key}")
    accounts = shaped(node.pop("serviceAccounts", []), list[Json], f"{where}.serviceAccounts")
    for first in accounts[:1]:
        node["serviceAccount"] = {"email": first.get("email", ""), "scope": first.get("scopes", [])}
    if account:
        node.setdefault("serviceAccount", {"email": account, "scope": [SCOPE]})
    if "networkConfigs" not in node:
        heads = {k: v for each in network[:1] for k, v in each.items() if k.endswith("network")}
        node["networkConfig"] = {"enableExternalIps": True} | node.get("networkConfig", heads)
    return node


def as_hosts(group: Group, config: Json, where: str) -> Group:
    """The file counts slices, and a group counts their hosts."""
    if {"acceleratorType", "acceleratorConfig"} <= config.keys():
        raise BadInput(f"{where}: has both acceleratorType and acceleratorConfig. Remove one.")
    if (shape := slice_of(config)) is None:
        key = "acceleratorType" if "acceleratorType" in config else "acceleratorConfig"
        example = "v4-32" if key == "acceleratorType" else "{type: V4, topology: 2x2x4}"
        raise BadInput(f"{where}.{key}: {config[key]!r} is no TPU slice. Write it as {example}.")
    cpus, gib = HOSTS.get((shape.generation, shape.chips_per_host), (1, 1))
    usual = {"CPU": float(cpus), "memory": float(int(gib * 2**30 * TASK_MEMORY))}
    chips = {"TPU": float(shape.chips_per_host)} | tpu_types.marks(shape.labels)
    return replace(
        group,
        resources=usual | chips | group.resources,
        detected=tuple(name for name in usual if name not in group.resources),
        labels=shape.labels | group.labels,
        min=group.min * shape.hosts,
        max=group.max * shape.hosts,
        hosts=shape.hosts,
        naming=NAMING,
    )


def placed(group: Group, node: Json, home: str) -> Group:
    shape = slice_of(node)
    group = replace(group, machine_type=shape.pod_type if shape else "")
    return group if group.pools else replace(group, zone=home, spot=is_spot(node))


def unseen(group: Group) -> Group:
    """For a list of VMs, which has no slice in it."""
    slices = replace(group, min=group.min // group.hosts, max=group.max // group.hosts, hosts=1)
    return replace(slices, listed=False) if group.naming else group


def with_chips(group: Group, config: Json) -> Group:
    """For a Compute machine type that has TPUs."""
    if (shape := tpu_types.of_machine_type(name_of(config.get("machineType", "")))) is None:
        return group
    labels = {ACCELERATOR_LABEL: shape.accelerator}
    chips = {"TPU": float(shape.chips)} | tpu_types.marks(labels)
    return replace(group, resources=chips | group.resources, labels=labels | group.labels)


def check_pools(group: Group, node: Json, where: str, home: str) -> None:
    shape, disks = slice_of(node), as_maps(node.get("dataDisks"))
    if is_spot(node) and as_map(node.get("schedulingConfig")).get("reserved"):
        raise BadInput(f"{where}.schedulingConfig.reserved: a spot slice cannot be. Remove one.")
    for pool in group.pools:
        named = f"--pool: {group.name}={pool.zone}:{pool.market}"
        if pool.other == FLEX_START and shape and shape.generation not in WITH_FLEX_START:
            raise BadInput(f"{named}: only TPU v5e, v5p and v6e have flex-start. Remove this pool.")
        if disks and pool.zone != home:
            raise BadInput(f"{named}: {where}.dataDisks are in {home}. Remove them, or this pool.")


def slice_obstacles(key: str, group: Group, node: Json) -> Iterator[Finding]:
    shape, again = slice_of(node), "; then enroll again."
    if shape and shape.generation == "v7x":
        message = "the Cloud TPU API does not offer TPU7x."
        yield obstacle(key, message, f"Use `machineType: tpu7x-standard-4t`, or KubeRay{again}")
    if not node.get("runtimeVersion"):
        message = "it has no runtimeVersion, without which Google refuses a TPU node."
        yield obstacle(
            key, message, f"Add one from `gcloud compute tpus tpu-vm versions list`{again}"
        )
    if group.max > 1 and any(d.get("mode") != "READ_ONLY" for d in as_maps(node.get("dataDisks"))):
        message = "several hosts would share a disk of its dataDisks that is not READ_ONLY."
        yield obstacle(key, message, f"Set `mode: READ_ONLY`{again}")


def machine_type_obstacles(key: str, group: Group, properties: Json) -> Iterator[Finding]:
    """Only a workload policy, or a label that work selects, shows that several hosts are meant."""
    if not (host := tpu_types.of_machine_type(name_of(properties.get("machineType", "")))):
        return
    meant = tpu_types.of_topology(host.generation, group.labels.get(tpu_types.TOPOLOGY, ""))
    meant = meant or tpu_types.of_type(group.labels.get(tpu_types.POD_TYPE, ""))
    if "workloadPolicy" in properties or (meant and meant.chips > host.chips):
        message = "on Compute, a TPU slice of several hosts needs a managed instance group."
        fix = "Write acceleratorType in place of machineType, or use KubeRay; then enroll again."
        yield obstacle(key, message, fix)
