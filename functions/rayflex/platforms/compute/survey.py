"""Looking up, at enrolment, what `ray up` would."""

import re
from collections.abc import Mapping
from contextlib import suppress

from rayflex.clients.compute.api import Zone, check_properties, newest_image
from rayflex.clients.compute.instances import read_instance
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput
from rayflex.model.machines import Machine, Phase, Role
from rayflex.platforms.compute.launcher import node_config
from rayflex.platforms.compute.launcher.enrolling import Surroundings
from rayflex.platforms.compute.launcher.file import LauncherFile, worker_types
from rayflex.platforms.compute.listing import members_nearby
from rayflex.platforms.compute.spot_pools import Region

TEMPLATE = re.compile(
    r"(?:projects/([\w.:-]+)/)?((?:global|regions/[\w-]+)/instanceTemplates/[\w-]+)$", re.ASCII
)
FAMILY = re.compile(r"(?:projects/([\w.:-]+)/)?global/images/family/([\w-]+)$", re.ASCII)


def survey(
    google: Google,
    file: LauncherFile,
    path: str,
    pools: Mapping[str, list[str]] | None = None,
    *,
    spot: bool = False,
) -> tuple[Surroundings, list[Machine]]:
    """What the file leaves out, and the machines that the cluster has now. `pools` are zones.

    With `spot`, it finds pools for the groups that have none.
    """
    project, home = file.provider.project_id, file.provider.availability_zone
    configs, sources = {}, {}
    for name, node_type in worker_types(file).items():
        if not node_type.is_tpu:
            where = f"{path}: available_node_types.{name}.node_config"
            properties, source = node_config.instance_properties(node_type.node_config, where)
            check_properties(properties, where)
            configs[name], sources[name] = (where, properties), source

    zone = Zone(google, project, home)
    listed = zone.instances(file.cluster_name) + members_nearby(zone, file.cluster_name, home)
    vms = [(read_instance(vm, file.cluster_name, home), vm) for vm in listed]
    heads = [(m.phase is Phase.RUNNING, m.started, vm) for m, vm in vms if m.role is Role.HEAD]
    head = max(heads, key=lambda head: head[:2])[2] if heads else None
    network = node_config.network_like(head) if head else []
    config = read_instance(head, file.cluster_name).config if head else ""

    templates = {s: _properties(google, project, s) for s in set(sources.values()) if s}
    region, resources, spot_pools = Region(google, project, home), {}, {}
    for name, (where, properties) in configs.items():
        if not (places := (pools or {}).get(name)) and spot:
            whole = templates.get(sources[name], {}) | properties
            spot_pools[name] = region.spot_pools(whole, where)
            places = [pool.zone for pool in spot_pools[name][:1]]
        if "machineType" not in properties:
            continue
        for place in places or [home]:
            machine_type = region.machine_type(
                place, properties["machineType"], f"{where}.machineType"
            )
            resources[name] = node_config.machine_resources(machine_type, properties)
    hosts = list[Machine]()
    if any(node_type.is_tpu for node_type in file.available_node_types.values()):
        from rayflex.platforms.compute.tpu.survey import survey_slices

        nearby = list[str]()
        with suppress(GoogleError):
            nearby = region.zones
        spot_zones = region.zones if spot else ()
        slices = survey_slices(google, file, path, pools or {}, spot_zones, nearby)
        hosts, network = slices.hosts, network or slices.head_network
        config = config or next((host.config for host in hosts if host.config), "")
        spot_pools |= slices.spot_pools
    head_type = file.available_node_types[file.head_node_type]
    heads_family = node_config.boot_image(head_type.node_config)
    retired = {
        image: _image_of(zone, head["name"]) if head and image == heads_family else ""
        for image in {node_config.boot_image(properties) for _, properties in configs.values()}
        if _is_retired(google, project, image)
    }
    members = [m for m in (*(machine for machine, _ in vms), *hosts) if m.role is not Role.OTHER]
    zones = tuple(sorted({host.zone for host in hosts if host.role is Role.WORKER}))
    return Surroundings(network, resources, config, templates, retired, spot_pools, zones), members


def _is_retired(google: Google, project: str, image: str) -> bool:
    """A family whose images are all deprecated is not found, though each can still be named."""
    with suppress(GoogleError):  # the functions may have rights that the caller lacks
        if parts := FAMILY.search(image):
            return newest_image(google, parts[1] or project, parts[2]) is None
    return False


def _image_of(zone: Zone, vm: str) -> str:
    with suppress(GoogleError):
        if source := node_config.boot_disk(zone.instance(vm) or {}).get("source"):
            return str((zone.disk(source.rpartition("/")[2]) or {}).get("sourceImage", ""))
    return ""


def _properties(google: Google, project: str, template: str) -> Json:
    if not (parts := TEMPLATE.search(template)):
        example = "global/instanceTemplates/NAME"
        raise BadInput(f"sourceInstanceTemplate: {template!r}: write a URL, or {example}.")
    path = f"compute/v1/projects/{parts[1] or project}/{parts[2]}"
    found = google.call("compute", path, f"The instance template {template}")
    return dict(found.get("properties", {}))
