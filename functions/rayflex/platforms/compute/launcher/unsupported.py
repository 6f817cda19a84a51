"""What in a launcher file stands in the way of `manage`."""

from collections.abc import Collection, Iterable, Iterator

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Group, obstacle
from rayflex.model.enrolment import Template
from rayflex.model.status import Finding
from rayflex.platforms.compute.launcher.bulk_limits import refused_in_bulk
from rayflex.platforms.compute.launcher.file import LauncherFile
from rayflex.platforms.compute.launcher.node_config import as_maps, boot_image
from rayflex.platforms.compute.launcher.start_commands import StartCommands
from rayflex.platforms.compute.launcher.tpu_nodes import machine_type_obstacles, slice_obstacles
from rayflex.platforms.compute.launcher.worker_commands import in_file, secret_obstacles
from rayflex.platforms.compute.mounts.checks import TOKEN_FILE, mount_obstacles

NODE_TYPES = "available_node_types."
RAYS_OWN = "head_start_ray_commands"  # the obstacle that a handover removes
NO_TOKEN = obstacle(
    "auth_mode",
    "the cluster has a token, and new workers have no way to fetch it.",
    "Put it in Secret Manager; then enroll again with --token-secret and --worker-account.",
)


def obstacles(file: LauncherFile, secret: str, *, has_token: bool) -> Iterator[Finding]:
    head = StartCommands(file.head_start_ray_commands)
    if head.has("--autoscaling-config") or not head.has("--no-monitor"):
        yield obstacle(
            RAYS_OWN,
            "the head runs Ray's own autoscaler.",
            "Start the head with --no-monitor and without --autoscaling-config; run `ray up`, "
            "which restarts Ray; then enroll again. "
            f"For the steps: rayflex handover {file.cluster_name}",
        )
    if head.has("--port") and head.number("--port") is None:
        message = "only the head's shell can tell GCS's port, so the default is assumed."
        yield obstacle("--port", message, "Write it as a number; then enroll again.")
    if StartCommands(file.worker_start_ray_commands).has("--redis-address"):
        message = "no Ray that Rayflex can scale takes --redis-address, so no worker would start."
        yield obstacle("worker_start_ray_commands", message, "Write --address; then enroll again.")
    yield from mount_obstacles(file)
    has_token |= TOKEN_FILE in file.file_mounts
    if not secret and (file.auth_mode == "token" or (has_token and not file.auth_mode)):
        yield NO_TOKEN
    yield from secret_obstacles(in_file(file))


def has_token_in(file: LauncherFile) -> bool:
    """As far as the file shows."""
    signs = TOKEN_FILE in file.file_mounts or "RAY_AUTH_MODE=token" in repr(file)
    return file.auth_mode == "token" or (signs and not file.auth_mode)


def of_group(
    group: Group, template: Template, secret: str, inherited: Json, retired: Collection[str]
) -> Iterator[Finding]:
    """`inherited` are its instance template's properties, and `retired` are image families."""
    key, properties = NODE_TYPES + group.name, inherited | template.properties
    if group.naming:
        yield from slice_obstacles(key, group, properties)
    else:
        yield from _of_vms(key, group, template, properties, retired)
    accounts = properties.get("serviceAccount" if group.naming else "serviceAccounts")
    is_unread = template.instance_template and not inherited
    if secret and not (accounts or is_unread):
        message = "its workers have no service account with which to read Ray's token."
        yield obstacle(key, message, "Enroll again with --worker-account.")


def _of_vms(
    key: str, group: Group, template: Template, properties: Json, retired: Collection[str]
) -> Iterator[Finding]:
    yield from machine_type_obstacles(key, group, properties)
    if not group.resources:
        yield obstacle(key, "its resources are not known.", "Set `resources`, or `machineType`.")
    for what, fix in refused_in_bulk(properties, group.max) if group.max else ():
        message = f"it has {what}, which a bulk launch does not take."
        yield obstacle(key, message, f"{fix}; then enroll again.")
    if group.max and (family := boot_image(template.properties)) in retired:
        fix = "Set sourceImage to one with the head's version of Python; then enroll again."
        yield obstacle(key, f"Compute has no image in {family}.", fix)
    if template.instance_template:
        return
    boots = [bool(disk.get("boot")) for disk in as_maps(template.properties.get("disks"))]
    if any(boots[1:]):
        message = "Compute refuses a VM whose boot disk is not the first of its disks."
        yield obstacle(key, message, "Give `boot: true` to the first alone; then enroll again.")
    elif not any(boots):
        message = "its node_config has no boot disk, without which Compute refuses a VM."
        disks = "disks: [{boot: true, autoDelete: true, initializeParams: {sourceImage: …}}]"
        yield obstacle(key, message, f"Add `{disks}`; then enroll again.")
    if "networkInterfaces" not in template.properties:
        message = "it names no network, and there is no head to take one from."
        yield obstacle(key, message, "Run `ray up` first; then enroll again.")


def said_once(found: Iterable[Finding]) -> tuple[Finding, ...]:
    """Node types that have the same obstacle share one finding."""
    alike: dict[tuple[str, str], dict[str, Finding]] = {}
    for each in found:
        name = each.subject.removeprefix(NODE_TYPES)
        is_of_a_type = name != each.subject and "." not in name
        words = each.message.removeprefix(f"{each.subject}: ") if is_of_a_type else each.message
        alike.setdefault((words, each.remedy), {})[name] = each
    return tuple(
        obstacle(NODE_TYPES + "{" + ", ".join(named) + "}", *text)
        if len(named) > 1
        else next(iter(named.values()))
        for text, named in alike.items()
    )
