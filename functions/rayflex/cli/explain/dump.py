"""Saved `kubectl` and `gcloud` output, manifests and launcher files, as they were given."""

from dataclasses import dataclass, field

from rayflex.cli.explain.launchers import read_launcher
from rayflex.inputs.files import read_text, yaml_in
from rayflex.inputs.listing_errors import Failure, without_failures
from rayflex.inputs.logs.saved_logs import SavedLog, is_log, saved_logs
from rayflex.inputs.validate import moment, shaped, without_nulls
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.dump import VmDump
from rayflex.platforms.kuberay.dump.collected import COLLECTED, Collected
from rayflex.platforms.kuberay.dump.items import read_object
from rayflex.platforms.kuberay.dump.sources import Item, Source
from rayflex.platforms.kuberay.objects.kinds import read


@dataclass
class Dump(VmDump):
    """Everything that the files hold."""

    sources: list[Source] = field(default_factory=list)
    saved_at: float | None = None  # if it says

    def add_file(self, path: str) -> None:
        if is_log(path):
            self.logs += saved_logs(path)
            return
        text, failures = without_failures(read_text(path), path)
        self.failures += failures
        if text.strip() or not failures:
            self.add(yaml_in(text, path), path)

    def add(self, documents: list[object], path: str) -> None:
        self.sources.append(source := Source(path))
        for document in documents:
            self._add(document, source)

    def _add_collected(self, collected: Collected, path: str) -> None:
        self.saved_at = moment(collected.time, f"{path}: the collection's time")
        self.failures += (Failure(path, words) for words in collected.failures)
        self.logs += (SavedLog(path, about, line) for about, line in collected.logs.items())

    def _add(self, document: object, source: Source, kind: str = "") -> None:
        path = source.path
        if isinstance(document, list):
            self.has_empty_list |= not document
            for item in document:
                self._add(item, source, kind)
            return
        if not isinstance(document, dict):
            raise BadInput(
                f"{path}: this is neither YAML nor JSON objects. Save it with `-o yaml`; or, "
                "if it is a log, name it POD.log."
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
            self.launchers.append(read_launcher(document, path))
        elif kind == COLLECTED:
            self._add_collected(read(document, Collected, f"{path}: the collection"), path)
        elif not kind:
            raise BadInput(f"{path}: this is no Kubernetes object, VM list or launcher file.")
        elif parts := read_object(kind, document, path):
            source.items.append(Item(kind, *parts, source))
