"""From a launcher file, and what the cloud says, to an enrolment."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from rayflex.inputs.policy import read_policy
from rayflex.inputs.prices import with_pools, with_prices
from rayflex.inputs.validate import Amount, Json, resources, shaped
from rayflex.model.cluster import DASHBOARD_PORT, GCS_PORT, Cluster, Group, Pool, Resources
from rayflex.model.enrolment import Enrolment, Template, cluster_key
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launcher import node_config, tpu_nodes
from rayflex.platforms.compute.launcher.containers import container
from rayflex.platforms.compute.launcher.fault_tolerance import launcher_storage
from rayflex.platforms.compute.launcher.file import LauncherFile, NodeType, worker_types
from rayflex.platforms.compute.launcher.head_start import head_start, head_words
from rayflex.platforms.compute.launcher.in_force import cluster_in_force
from rayflex.platforms.compute.launcher.options import Choices
from rayflex.platforms.compute.launcher.start_commands import StartCommands
from rayflex.platforms.compute.launcher.unsupported import obstacles, of_group
from rayflex.platforms.compute.launcher.worker_commands import gcs_wait
from rayflex.platforms.compute.mounts.checks import wanted

__all__ = ["Choices", "Surroundings", "enrolment"]

START_FLAGS = {"--num-cpus": "CPU", "--num-gpus": "GPU", "--memory": "memory"}
SECRET = re.compile(r"(?:projects/([\w.:-]+)/secrets/)?([\w-]+)(?:/versions/([\w-]+))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What `ray up` would look up."""

    head_network: list[dict[str, Any]] = field(default_factory=list)
    resources: Mapping[str, Resources] = field(default_factory=dict)  # by node type
    head_config: str = ""
    templates: Mapping[str, Json] = field(default_factory=dict)  # instance templates' properties
    # By image family that has no image left: the head's image of it, or empty.
    retired: Mapping[str, str] = field(default_factory=dict)
    spot_pools: Mapping[str, tuple[Pool, ...]] = field(default_factory=dict)  # by node type
    slice_zones: tuple[str, ...] = ()


def enrolment(
    file: LauncherFile, path: str, choices: Choices, found: Surroundings | None = None
) -> Enrolment:
    found = found or Surroundings()
    project, zone = file.provider.project_id, file.provider.availability_zone
    secret = _secret_name(choices.token_secret, project, "--token-secret")
    redis_secret = _secret_name(choices.redis_secret, project, "--redis-secret")
    storage, redis = launcher_storage(file, redis_secret)
    if not re.fullmatch(r"([a-z][a-z0-9-]{0,62})?", choices.endpoint_group):
        raise BadInput("--endpoint-group takes a network endpoint group's name, such as serve")
    groups, templates = [], {}
    for name, node_type in worker_types(file).items():
        where = f"{path}: available_node_types.{name}"
        declared = resources(node_type.resources, f"{where}.resources")
        group = Group(
            name,
            {**found.resources.get(name, {}), **_flagged(file), **declared},
            min=node_type.min_workers,
            max=file.max_workers if node_type.max_workers is None else node_type.max_workers,
            labels=node_type.labels | {"ray.io/node-group": name},
            idle_timeout=node_type.idle_timeout_s,
        )
        if node_type.is_tpu:
            groups.append(tpu_nodes.as_hosts(group, node_type.node_config, f"{where}.node_config"))
        else:
            groups.append(tpu_nodes.with_chips(group, node_type.node_config))
        templates[name] = _template(file, node_type, where, choices, found)
    head = StartCommands(file.head_start_ray_commands)
    in_the_way = [*obstacles(file, secret, has_token=choices.has_token)]
    for group in groups:
        template = templates[group.name]
        inherited = found.templates.get(template.instance_template, {})
        in_the_way += of_group(group, template, secret, inherited, found.retired)
    idle, speed = file.idle_timeout_minutes * 60, file.upscaling_speed
    pooled = with_pools(with_prices(groups, choices.prices, "--price"), choices.pools, zone)
    for group in (group for group in pooled if group.naming):
        where = f"{path}: available_node_types.{group.name}.node_config"
        tpu_nodes.check_pools(group, templates[group.name].properties, where, zone)
    cluster = Cluster(
        key=cluster_key(project, zone, file.cluster_name),
        name=file.cluster_name,
        groups=tuple(replace(g, pools=g.pools or found.spot_pools.get(g.name, ())) for g in pooled),
        max_workers=file.max_workers,
        mode=choices.mode,
        policy=read_policy(choices.policy, "--set", idle_timeout=idle, upscaling_speed=speed),
        revision=hashlib.sha256(repr(templates).encode()).hexdigest()[:8],
        gcs_port=head.number("--port") or GCS_PORT,
        scales_itself=head.has("--autoscaling-config"),
        head_config=found.head_config,
        storage=storage,
        keeps_stopped=file.provider.cache_stopped_nodes,
        obstacles=tuple(in_the_way),
    )
    # Of the head's settings, Ray passes only these on to its workers.
    passed_on = (c.partition("--system-config")[2] for c in file.head_start_ray_commands)
    head_is_tpu = file.available_node_types[file.head_node_type].is_tpu
    restart, no_restart = (None, tpu_nodes.NO_RESTART) if head_is_tpu else head_start(file)
    result = Enrolment(
        cluster,
        project,
        zone,
        templates,
        ssh_user=file.auth.ssh_user,
        auth_mode=file.auth_mode,
        token_secret=secret,
        head_is_tpu=head_is_tpu,
        has_tpus=head_is_tpu or any(group.naming for group in groups),
        redis=redis,
        endpoint_group=choices.endpoint_group,
        serve_port=choices.serve_port,
        dashboard_port=head.number("--dashboard-port") or DASHBOARD_PORT,
        options=tuple(choices.flags()),
        file="" if path == "-" else path,
        gcs_wait=gcs_wait(passed_on),
        inherited={name: node_config.billed(each) for name, each in found.templates.items()},
        head=restart,
        no_restart=no_restart,
        head_words=head_words(file),
        has_mounts=bool(wanted(file)),
        file_policy={"idle_timeout": float(idle), "upscaling_speed": float(speed)},
        slice_zones=found.slice_zones,
    )
    return replace(result, cluster=cluster_in_force(result))


def _flagged(file: LauncherFile) -> Resources:
    start, custom = StartCommands(file.worker_start_ray_commands), dict[str, float]()
    with suppress(ValueError, BadInput):  # Ray itself will say what is wrong with it
        custom = shaped(json.loads(start.value("--resources") or "{}"), dict[str, Amount], "")
    amounts = {name: start.number(flag) for flag, name in START_FLAGS.items()}
    return custom | {name: float(n) for name, n in amounts.items() if n is not None}


def _secret_name(text: str, project: str, flag: str) -> str:
    if not text:
        return ""
    if not (parts := SECRET.fullmatch(text)):
        raise BadInput(f"{flag} takes a secret's name: NAME, or projects/P/secrets/NAME")
    return f"projects/{parts[1] or project}/secrets/{parts[2]}/versions/{parts[3] or 'latest'}"


def _properties(
    node_type: NodeType, where: str, choices: Choices, found: Surroundings
) -> tuple[Json, str]:
    config, network = node_type.node_config, found.head_network
    if node_type.is_tpu:
        return tpu_nodes.node_properties(config, where, network, choices.worker_account), ""
    properties, source = node_config.instance_properties(config, where)
    # As in Ray, an instance template's own network gives way to the one chosen here.
    if found.head_network:
        properties.setdefault("networkInterfaces", found.head_network)
    if source in found.templates:  # a launch replaces a template's items, so it must bring them
        items = found.templates[source].get("metadata", {}).get("items", [])
        properties.setdefault("metadata", {"items": items})
    if image := found.retired.get(node_config.boot_image(properties)):
        node_config.boot_disk(properties)["initializeParams"]["sourceImage"] = image
    if choices.worker_account:
        account = {"email": choices.worker_account, "scopes": [node_config.SCOPE]}
        properties.setdefault("serviceAccounts", [account])
    return properties, source


def _template(
    file: LauncherFile, node_type: NodeType, where: str, choices: Choices, found: Surroundings
) -> Template:
    properties, source = _properties(node_type, f"{where}.node_config", choices, found)
    initialization, setup = node_type.initialization_commands, node_type.worker_setup_commands
    return Template(
        properties,
        source,
        initialization=file.initialization_commands if initialization is None else initialization,
        setup=file.setup_commands + file.worker_setup_commands if setup is None else setup,
        start=file.worker_start_ray_commands,
        container=container(file.docker | node_type.docker, f"{where}: docker", "worker"),
    )
