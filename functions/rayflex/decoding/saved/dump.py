"""Saved `kubectl` and `gcloud` output, manifests and launcher files, as they were given."""

from dataclasses import dataclass, field

from rayflex.decoding.enrolling import Choices, enrolment
from rayflex.decoding.files import read_text, yaml_in
from rayflex.decoding.kuberay.objects import KubeEvent, KubeNode, Metadata, Pod, Service, read
from rayflex.decoding.kuberay.owners import Workload, why_no_cluster
from rayflex.decoding.kuberay.ray_cluster import OWNED_SPECS, RayCluster, read_ray_cluster
from rayflex.decoding.launcher_file import LauncherFile, read_launcher_file
from rayflex.decoding.saved.failures import Failure, without_failures
from rayflex.decoding.saved.sources import Item, Source
from rayflex.decoding.shapes import Json, shaped, without_nulls
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput

NO_PROJECT = "unnamed"
SHAPES: dict[str, type[Pod | KubeEvent | KubeNode | Service | Workload]] = {
    "Pod": Pod,
    "Event": KubeEvent,
    "Node": KubeNode,
    "Service": Service,
    "Workload": Workload,
}


@dataclass(frozen=True)
class Launcher:
    path: str = field(compare=False)
    file: LauncherFile
    enrolled: Enrolment = field(compare=False)


@dataclass
class Dump:
    """Everything that the files hold."""

    sources: list[Source] = field(default_factory=list)
    launchers: list[Launcher] = field(default_factory=list)
    vms: list[Json] = field(default_factory=list)
    has_empty_list: bool = False  # gcloud's output for no VM
    failures: list[Failure] = field(default_factory=list)

    def add_file(self, path: str) -> None:
        text, failures = without_failures(read_text(path), path)
        self.failures += failures
        if text.strip() or not failures:
            self.sources.append(source := Source(path))
            for document in yaml_in(text, path):
                self._add(document, source)

    def add(self, document: object, path: str) -> None:
        self.sources.append(source := Source(path))
        self._add(document, source)

    def _add(self, document: object, source: Source, kind: str = "") -> None:
        path = source.path
        if isinstance(document, list):
            self.has_empty_list |= not document
            for item in document:
                self._add(item, source, kind)
            return
        if not isinstance(document, dict):
            raise BadInput(
                f"{path}: this is neither YAML nor JSON objects. Save it with `-o yaml`."
            )
        kind = str(document.get("kind", kind))
        if kind.endswith("List") and isinstance(items := document.get("items") or [], list):
            self.sources.append(source := Source(path))
            for item in items:
                self._add(item, source, kind.removesuffix("List"))
        elif kind == "compute#instance" or {"machineType", "status", "id"} <= document.keys():
            labels = shaped(document.get("labels") or {}, dict[str, str], f"{path}: labels")
            self.vms.append(without_nulls(document) | {"labels": labels})
        elif "provider" in document:
            file = read_launcher_file(document, path, NO_PROJECT)
            self.launchers.append(Launcher(path, file, enrolment(file, path, Choices())))
        elif not kind:
            raise BadInput(f"{path}: this is no Kubernetes object, VM list or launcher file.")
        elif parts := _read_object(kind, document, path):
            source.items.append(Item(kind, *parts, source))


def _read_object(kind: str, raw: Json, path: str) -> tuple[Metadata, object] | None:
    where = f"{path}: {'an' if kind == 'Event' else 'a'} {kind}"
    if kind in SHAPES:
        value = read(raw, SHAPES[kind], where)
        return value.metadata, value
    is_owner = kind in OWNED_SPECS and isinstance(raw.get("spec"), dict)
    if not is_owner and kind not in ("RayCluster", "Namespace"):
        return None
    metadata = read(raw.get("metadata"), Metadata, f"{where}: metadata")
    if kind == "RayCluster":
        ray_cluster_in(raw, path)  # so that its faults are told with its file's name
        return metadata, (raw, None)
    if not is_owner or not (spec := raw["spec"].get(OWNED_SPECS[kind])):
        return metadata, None
    owner = {"kind": kind, "name": metadata.name or metadata.generate_name, "uid": metadata.uid}
    cluster = {"metadata": raw["metadata"] | {"ownerReferences": [owner]}, "spec": spec}
    return metadata, (cluster, why_no_cluster(kind, raw, path))


def ray_cluster_in(raw: Json, path: str) -> RayCluster:
    try:
        return read_ray_cluster(raw, f"namespace {raw['metadata'].get('namespace', 'default')}")
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
