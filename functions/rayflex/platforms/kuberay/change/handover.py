"""The exact changes that hand a RayCluster's scaling to Rayflex, or back to Ray."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Mode, obstacle
from rayflex.model.control import ENDS_JOBS, Handover, Step
from rayflex.model.status import Finding
from rayflex.platforms.kuberay.change.spec_edits import edits_in, ray_container, spec_of
from rayflex.platforms.kuberay.objects.annotations import MODE
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.objects.unsupported import NO_NEW_HEAD, RAYS_OWN

GRANT = Step(
    "Bind the role rayflex-manage, from deploy/kubernetes/roles.yaml, to the functions' account."
)


class Standing(NamedTuple):
    """A RayCluster and its owner as they are written now, and its head pods."""

    context: str
    ray: RayCluster
    raw: Json
    owner: Json | None
    heads: Sequence[Pod]

    @property
    def kubectl(self) -> str:
        return f"kubectl --context {shlex.quote(self.context)} -n {self.ray.metadata.namespace}"


class Way(NamedTuple):
    """What a handover changes besides the mode."""

    patches: dict[str, Step]  # by the kind of their object, the owner's first
    restart: Step | None
    goes_on: Mode | None  # of a present cluster that stays as it is to its end
    warning: str
    obstacles: tuple[Finding, ...]


def _target(raw: Json) -> str:
    return f"{raw['kind'].lower()}/{raw['metadata']['name']}"


def _strategy(raw: Json) -> str:
    return str((raw["spec"].get("upgradeStrategy") or {}).get("type", ""))


def _obstacles(ray: RayCluster, top: Json, *, back: bool) -> Iterator[Finding]:
    """With these, the steps would end with no autoscaler, or with no head."""
    container = ray_container(spec := spec_of(top)[1])
    command = " ".join(map(str, [*container.get("command", ()), *container.get("args", ())]))
    if ray.metadata.says(NO_NEW_HEAD) and not ray.metadata.owner:
        yield obstacle(NO_NEW_HEAD, "the operator would make no new head.", "Remove it first.")
    if back:
        if any(group.get("suspend") for group in spec.get("workerGroupSpecs") or ()):
            message = "the operator rejects a suspended group beside Ray's autoscaler."
            yield obstacle("suspend", message, "Resume the group, or remove it.")
        return
    yield from (each for each in ray.cluster.obstacles if each.subject not in RAYS_OWN)
    if _strategy(top) == "NewClusterWithIncrementalUpgrade":
        message = "the operator takes incremental upgrades only with Ray's own autoscaler."
        yield obstacle("upgradeStrategy", message, "Use NewCluster, or stay in assist.")
    if "ray start" in command and "--no-monitor" not in command:
        message = "the head starts Ray by a command of its own, which rayStartParams do not reach."
        yield obstacle("command", message, "Add --no-monitor to its `ray start`.")


def way(standing: Standing, *, back: bool = False) -> Way:
    _, ray, raw, owner, heads = standing
    kubectl, obstacles = standing.kubectl, tuple(_obstacles(ray, owner or raw, back=back))

    def patch(target: Json | None, then: str = "") -> dict[str, Step]:
        if not (target and (edits := edits_in(target, back=back))):
            return {}
        command = f"{kubectl} patch {_target(target)} --type json -p"
        what = f"Change the spec, here and in Git. {then}".strip()
        return {target["kind"]: Step(what, f"{command} {shlex.quote(json.dumps(edits))}")}

    # The spec may have been changed already, in Git or by a handover that was interrupted.
    staying = (pod for pod in heads if not pod.metadata.deletion_timestamp)
    has_sidecar = any(c.name == "autoscaler" for pod in staying for c in pod.spec.containers)
    if not (edits_in(raw, back=back) or (has_sidecar and not back and not owner)):
        patches, warning = patch(owner), "This changes its owner's spec, which may replace it."
        return Way(patches, None, None, warning if patches else "", obstacles)
    if owner and (owner["kind"] == "RayJob" or _strategy(owner) != "None"):
        # This cluster stays as it is to its end, so whoever scales it now must go on.
        goes_on = min(ray.cluster.mode, Mode.MANAGE if back else Mode.ASSIST, key=list(Mode).index)
        then = "The operator then moves the service to a new cluster, as in any upgrade."
        warning = "This REPLACES THE SERVICE'S CLUSTER, and ends any jobs on the present one."
        if owner["kind"] == "RayJob":
            then = "The running job keeps its cluster as it is. The change is for its next run."
            warning = "This changes the RayJob's spec, and restarts nothing."
        patches = patch(owner, then)
        return Way(patches, None, goes_on, warning if patches else "", obstacles)
    lost = "Running jobs and actors are lost."
    if _strategy(raw) == "Recreate":
        recreate = f"Under upgradeStrategy Recreate this DELETES EVERY POD and RESTARTS RAY. {lost}"
        return Way(patch(owner) | patch(raw, recreate), None, None, ENDS_JOBS, obstacles)
    kept = "Fault tolerance keeps the workers and their detached actors; a job's driver is lost."
    restart = Step(
        f"Delete the head. This RESTARTS RAY. {kept if ray.cluster.storage else lost}",
        f"{kubectl} delete pod -l {ray.head_selector}",
    )
    return Way(patch(owner) | patch(raw), restart, None, ENDS_JOBS, obstacles)


def parts(standing: Standing, *, back: bool) -> Handover:
    """A new cluster gets a copy of its owner's annotations, so the mode is set before the spec."""
    found, mode = way(standing, back=back), Mode.OBSERVE if back else Mode.MANAGE
    own, top = _target(standing.raw), _target(standing.owner or standing.raw)

    def annotate(what: str, mode: Mode, *targets: str) -> Step:
        command = f"annotate --overwrite {' '.join(targets)} {MODE}={mode}"
        return Step(what, f"{standing.kubectl} {command}")

    set_mode = [annotate(f"Set the mode to {mode}.", mode, *dict.fromkeys([top, own]))]
    if found.goes_on:
        keep = f"Keep the present cluster in {found.goes_on}."
        if found.goes_on is Mode.MANAGE:
            keep += " Only Rayflex can scale it, so until it has ended, do not release it, and "
            keep += "resume it if it is paused."
        set_mode = [
            annotate(keep, found.goes_on, own),
            annotate(f"Set the mode of the next to {mode}.", mode, top),
        ]
    changes = [*found.patches.values(), *filter(None, [found.restart])]
    steps = (*set_mode, *changes) if changes else ()
    return Handover(found.obstacles, GRANT, steps, tuple(set_mode))
