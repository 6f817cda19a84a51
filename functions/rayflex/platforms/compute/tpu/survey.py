"""Looking up, at enrolment, what a launcher file's TPU node types need."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.clients.tpu import TpuZone, check_node
from rayflex.inputs.validate import Json
from rayflex.model.cluster import Cluster, Pool
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput
from rayflex.model.machines import Machine, Phase, Role
from rayflex.platforms.compute.launcher import tpu_nodes
from rayflex.platforms.compute.launcher.file import LauncherFile, worker_types
from rayflex.platforms.compute.launcher.node_config import as_map, interface_in
from rayflex.platforms.compute.tpu.inventory import list_slices


@dataclass
class Slices:
    hosts: list[Machine] = field(default_factory=list)
    head_network: list[Json] = field(default_factory=list)  # as Compute words it
    spot_pools: dict[str, tuple[Pool, ...]] = field(default_factory=dict)  # by node type


def survey_slices(
    google: Google,
    file: LauncherFile,
    path: str,
    pools: Mapping[str, list[str]],
    spot_zones: Sequence[str],
    nearby: Sequence[str] = (),
) -> Slices:
    """A call that fails stops nothing: the functions may have rights that the caller lacks.

    `spot_zones` are those in which to find pools, the head's first. In those `nearby`, an
    earlier enrolment may have left slices.
    """
    project, home, found = file.provider.project_id, file.provider.availability_zone, Slices()
    tpus = partial(TpuZone, google, project)

    def offers(zone: str, kind: str) -> bool | None:
        with suppress(GoogleError):
            return tpus(zone).accelerator_type(kind) is not None
        return None

    for name, node_type in worker_types(file).items():
        where, config = f"{path}: available_node_types.{name}.node_config", node_type.node_config
        if not (node_type.is_tpu and (shape := tpu_nodes.slice_of(config))):
            continue
        check_node(tpu_nodes.node_properties(config, where, []), where)
        for zone in (zone for zone in pools.get(name, ()) if offers(zone, shape.pod_type) is False):
            fix = "Choose from `gcloud compute tpus tpu-vm accelerator-types list`."
            raise BadInput(f"{where}: {zone} has no {shape.pod_type}. {fix}")
        if not pools.get(name):
            near = spot_zones[:1] if config.get("dataDisks") else spot_zones
            zones = [zone for zone in near if offers(zone, shape.pod_type)]
            found.spot_pools[name] = tuple(Pool(z, spot) for spot in (True, False) for z in zones)

    blank = Enrolment(Cluster("", file.cluster_name, (), None), project, home, {})
    for zone in sorted({home}.union(nearby, *pools.values())):
        with suppress(GoogleError):
            for each in list_slices(tpus, zone, file.cluster_name):
                found.hosts += (hosts := each.hosts(blank))
                if (hosts[0].role, hosts[0].phase) == (Role.HEAD, Phase.RUNNING):
                    network = as_map(each.node.get("networkConfig"))
                    is_external = bool(network.get("enableExternalIps"))
                    found.head_network = [interface_in(network, is_external=is_external)]
    return found
