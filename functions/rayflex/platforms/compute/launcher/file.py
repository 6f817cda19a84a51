"""Ray's launcher file, checked, with the defaults that `ray up` would merge into it."""

import json
import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from rayflex.inputs.validate import nearest, shaped, without_nulls
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.mounts.checks import MountKeys

Count = Annotated[int, Meta(ge=0, le=10**6)]
Number = Annotated[float, Meta(ge=0, le=10**7)]
Commands = tuple[str, ...]

# Keys that Ray takes and that mean nothing to Rayflex.
IGNORED = {"metadata", "no_restart", "priority", "worker_default_node_type"}
IGNORED |= {"initial_workers", "autoscaling_mode", "target_utilization_fraction"}
# Each goes into VM names, labels, filters or a script, so each is held to what its owner allows.
NAMES = {
    "cluster_name": (r"[a-z0-9][a-z0-9-]{0,34}", "at most 35 lower-case letters, digits and -"),
    "provider.project_id": (r"[a-z0-9][a-z0-9.:-]{0,99}", "your project's id, or --project"),
    "provider.availability_zone": (r"[a-z]+-[a-z0-9]+-[a-z0-9]+", "one zone, such as us-west1-a"),
    "auth.ssh_user": (r"[A-Za-z0-9_][A-Za-z0-9._-]{0,31}", "a user name such as ubuntu"),
    "available_node_types": (r"[a-z0-9_-]{1,63}", "lower-case letters, digits, _ and -"),
}
# Ray's defaults, except that a missing Ray is installed at the head's version, not as a nightly.
DEFAULT_SETUP = (
    "if [ -d /opt/conda/bin ]; then echo 'PATH=/opt/conda/bin:$PATH' >> ~/.bashrc; fi",
    'command -v ray || pip install "ray[default]==$RAYFLEX_RAY_VERSION"',
)
DEFAULT_HEAD_START = (
    "ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml",
)
DEFAULT_WORKER_START = (
    "ray stop",
    "ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076",
)
# Google has retired this family, so enrolling puts the head's own image in its place.
DEFAULT_IMAGE = "projects/deeplearning-platform-release/global/images/family/common-cpu"


class Docker(Struct):
    image: str = ""
    head_image: str = ""
    worker_image: str = ""
    container_name: str = ""
    pull_before_run: bool = True
    run_options: Commands = ()
    head_run_options: Commands = ()
    worker_run_options: Commands = ()
    disable_automatic_runtime_detection: bool = False
    disable_shm_size_detection: bool = False
    use_podman: bool = False


class NodeType(Struct):
    node_config: dict[str, Any]
    min_workers: Count = 0
    max_workers: Count | None = None
    resources: dict[str, object] = {}
    labels: dict[str, str] = {}
    idle_timeout_s: Number | None = None
    initialization_commands: Commands | None = None
    worker_setup_commands: Commands | None = None
    docker: dict[str, Any] = {}

    @property
    def is_tpu(self) -> bool:
        keys = self.node_config.keys()
        return "machineType" not in keys and bool(keys & {"acceleratorType", "acceleratorConfig"})


class Provider(Struct):
    type: str
    availability_zone: str
    project_id: str = ""
    cache_stopped_nodes: bool = False


class Auth(Struct):
    ssh_user: str = "ubuntu"


class LauncherFile(MountKeys):
    provider: Provider
    head_node_type: str
    available_node_types: dict[str, NodeType]
    cluster_name: str = "default"
    max_workers: Count = 2
    upscaling_speed: Number = 1
    idle_timeout_minutes: Number = 5
    auth: Auth = field(default_factory=Auth)
    auth_mode: Literal["", "token", "disabled"] = ""
    initialization_commands: Commands = ()
    setup_commands: Commands = DEFAULT_SETUP
    head_setup_commands: Commands = ()
    worker_setup_commands: Commands = ()
    head_start_ray_commands: Commands = DEFAULT_HEAD_START
    worker_start_ray_commands: Commands = DEFAULT_WORKER_START


def read_launcher_file(document: object, path: str, project: str = "") -> LauncherFile:
    """`project` stands in for a file that names none, or has a placeholder such as <TODO>."""
    if not isinstance(document, dict) or "provider" not in document:
        raise BadInput(f"{path}: provider: missing. Give the YAML file that you give to `ray up`.")
    raw = without_nulls(document)
    text = json.dumps(raw, ensure_ascii=False, skipkeys=True, default=str)
    if half := re.search("[\ud800-\udfff]", text):  # JSON can spell one, but nothing can store it
        raise BadInput(f"{path}: {half[0]!a} is only half of a character. Remove it.")
    provider = raw.get("provider")
    if isinstance(provider, dict) and (kind := provider.get("type")) != "gcp":
        raise BadInput(f"{path}: provider.type: is {kind!r}. Rayflex takes only `type: gcp`.")
    if isinstance(provider, dict) and project and not _is_a_project(provider.get("project_id")):
        provider["project_id"] = project
    raw = _with_node_types(raw)
    _check_keys(raw, LauncherFile, f"{path}: ")
    types = shaped(raw["available_node_types"], dict[str, Any], f"{path}: available_node_types")
    for name, node_type in types.items():
        where = f"{path}: available_node_types.{name}"
        _check_keys(shaped(node_type, dict[str, Any], where), NodeType, f"{where}.")
        shaped(node_type, NodeType, where)  # one by one, so that an error names its node type
    file = shaped(raw, LauncherFile, path)
    _check_values(file, path)
    return file


def worker_types(file: LauncherFile) -> dict[str, NodeType]:
    """The head's type makes workers only if the file gives it a maximum."""
    types = file.available_node_types.items()
    return {name: t for name, t in types if name != file.head_node_type or t.max_workers}


def _is_a_project(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(NAMES["provider.project_id"][0], value))


def _default_node_type(**extra: object) -> dict[str, Any]:
    parameters = {"diskSizeGb": 50, "sourceImage": DEFAULT_IMAGE}
    disk = {"boot": True, "autoDelete": True, "type": "PERSISTENT", "initializeParams": parameters}
    config = {"machineType": "n1-standard-2", "disks": [disk], **extra}
    return {"node_config": config, "resources": {"CPU": 2}}


def _with_node_types(raw: dict[str, Any]) -> dict[str, Any]:
    """Minimal files have no node types, and old ones have `head_node` and `worker_nodes`."""
    rest = {k: v for k, v in raw.items() if k not in ("head_node", "worker_nodes", "min_workers")}
    if "available_node_types" in raw:
        return {"head_node_type": "ray_head_default"} | rest
    head, worker = _default_node_type(), _default_node_type(scheduling=[{"preemptible": True}])
    names = ["ray_head_default", "ray_worker_small"]
    if "head_node" in raw or "worker_nodes" in raw:
        names = ["ray-legacy-head-node-type", "ray-legacy-worker-node-type"]
        head = _legacy(raw.get("head_node"), 0) or head
        worker = _legacy(raw.get("worker_nodes"), raw.get("min_workers", 0)) or worker
    types = dict(zip(names, (head, worker), strict=True))
    return rest | {"head_node_type": names[0], "available_node_types": types}


def _legacy(config: object, least: object) -> dict[str, Any] | None:
    if not isinstance(config, dict) or not config:
        return {"node_config": config} if config else None
    rest = {key: value for key, value in config.items() if key != "resources"}
    return {"node_config": rest, "resources": config.get("resources", {}), "min_workers": least}


def _check_keys(raw: dict[str, Any], shape: type[Struct], where: str) -> None:
    known = {f.name for f in msgspec.structs.fields(shape)} | IGNORED
    for key in raw:
        if key not in known:
            fix = nearest(str(key), known - IGNORED) or "Remove it."
            raise BadInput(f"{where}{key}: Ray knows no such key. {fix}")


def _check_values(file: LauncherFile, path: str) -> None:
    if not file.provider.project_id:
        raise BadInput(f"{path}: provider.project_id: missing. Set it, or pass --project.")
    for key, value in (
        ("cluster_name", file.cluster_name),
        ("provider.project_id", file.provider.project_id),
        ("provider.availability_zone", file.provider.availability_zone),
        ("auth.ssh_user", file.auth.ssh_user),
        *(("available_node_types", name) for name in file.available_node_types),
    ):
        pattern, fix = NAMES[key]
        if not re.fullmatch(pattern, value):
            raise BadInput(f"{path}: {key}: {value!r} will not do on Compute Engine. Use {fix}.")
    types = file.available_node_types
    if file.head_node_type not in types:
        raise BadInput(
            f"{path}: head_node_type: there is no node type {file.head_node_type!r}. "
            f"Name one of: {', '.join(types)}."
        )
    for name, node_type in types.items():
        if node_type.max_workers is not None and node_type.min_workers > node_type.max_workers:
            raise BadInput(
                f"{path}: available_node_types.{name}.min_workers: {node_type.min_workers} is "
                f"above its max_workers of {node_type.max_workers}. Lower it, or raise that."
            )
    if (least := sum(node_type.min_workers for node_type in types.values())) > file.max_workers:
        raise BadInput(
            f"{path}: max_workers: {file.max_workers} is below the sum of all min_workers. "
            f"Raise it to {least} or more."
        )
