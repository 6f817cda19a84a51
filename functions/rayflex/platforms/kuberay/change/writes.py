"""Patches that fail if someone else has changed what they rest on."""

from dataclasses import dataclass

from rayflex.inputs.validate import Json
from rayflex.model.errors import Unavailable
from rayflex.platforms.kuberay.api import Kubernetes, edit, ignoring, patch_as_read, path
from rayflex.platforms.kuberay.change.settings import Annotations
from rayflex.platforms.kuberay.change.spec_edits import edits_in
from rayflex.platforms.kuberay.objects.annotations import SETTINGS
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster

# Not the functions' name: what they write on a RayService is a copy, which they may take back.
MANAGER = "rayflex-set"


def settings_of(raw: Json) -> Annotations:
    annotations = raw["metadata"].get("annotations") or {}
    return {key: annotations[key] for key in SETTINGS if key in annotations}


def annotated(raw: Json, settings: Annotations) -> Annotations:
    """Its annotations, with these settings in place of its own."""
    annotations = raw["metadata"].get("annotations") or {}
    return {key: value for key, value in annotations.items() if key not in SETTINGS} | settings


@dataclass(frozen=True)
class Write:
    """Of one object's settings; and of its spec with them, if it `hands_over`."""

    api: Kubernetes
    seen: Json
    settings: Annotations
    hands_over: bool

    @property
    def is_needed(self) -> bool:
        return self.settings != settings_of(self.seen) or bool(self._spec_edits(self.seen))

    def _spec_edits(self, raw: Json) -> list[Json]:
        return edits_in(raw) if self.hands_over else []

    def _basis(self, raw: Json) -> object:
        """The operator writes a status at any time, and that is no reason to give up."""
        return raw["metadata"]["uid"], settings_of(raw), self._spec_edits(raw)

    def __call__(self, is_trial: bool = False) -> None:
        kind, metadata = self.seen["kind"], self.seen["metadata"]

        def edits(raw: Json | None) -> list[Json]:
            if raw is None or self._basis(raw) != self._basis(self.seen):
                what = f"Someone else has just changed the {kind} {metadata['name']}"
                raise Unavailable(f"{what}, and that stands. Run this again.")
            annotate = edit("add", "/metadata/annotations", annotated(raw, self.settings))
            return [annotate, *self._spec_edits(raw)]

        at = path(f"{kind.lower()}s", metadata["namespace"], metadata["name"])
        trial = {"dryRun": "All"} if is_trial else {}
        patch_as_read(self.api, at, edits, fieldManager=MANAGER, **trial)


def delete_head(api: Kubernetes, ray: RayCluster, is_trial: bool = False) -> None:
    namespace = ray.metadata.namespace
    for pod in list(api.items(path("pods", namespace), labelSelector=ray.head_selector)):
        options: Json = {"preconditions": {"uid": pod["metadata"]["uid"]}}
        options |= {"dryRun": ["All"]} if is_trial else {}
        with ignoring(404, 409):  # it has gone by itself
            api.call("DELETE", path("pods", namespace, pod["metadata"]["name"]), options)
