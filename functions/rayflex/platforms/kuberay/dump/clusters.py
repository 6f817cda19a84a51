"""The RayClusters in a dump, and those that its pods and owners imply."""

import dataclasses
import re
import shlex
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.inputs.listing_errors import Failure
from rayflex.inputs.saved_cluster import Saved, gap, not_given
from rayflex.inputs.validate import Json
from rayflex.model.machines import Inventory, Role
from rayflex.model.plan import Snapshot
from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay.analyzers.inventory import read_inventory
from rayflex.platforms.kuberay.analyzers.ray_cluster import lacks_pods
from rayflex.platforms.kuberay.analyzers.table import notes_on
from rayflex.platforms.kuberay.dump.items import ray_cluster_in
from rayflex.platforms.kuberay.dump.scenes import Scene, scenes
from rayflex.platforms.kuberay.dump.sources import Source, paths
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import (
    UNREADABLE_SPEC,
    RayCluster,
    read_ray_cluster,
)


def on_kuberay(sources: list[Source], failures: list[Failure], now: float) -> Iterator[Saved]:
    for scene in scenes(sources, failures):
        subject = scene.subject
        kind, namespace, _ = subject.name
        if subject.item is None:
            saved = _of_pods_alone(scene, now)
        elif kind != "RayCluster" and _has_cluster(scene):
            continue
        else:
            raw, why = subject.item.value
            ray = read_ray_cluster(raw, f"namespace {namespace}", scene.ancestors(raw))
            if kind == "RayCluster":
                saved = _with_pods(scene, ray, now)
            else:
                lack = Unknown("no pods were given.", Cause.NOT_GIVEN, _fetch(namespace))
                failure = scene.hiding("pods", has_some=False)
                why = why or (failure.unknown() if failure else lack)
                notes = notes_on(scene.bundle(ray, now))
                saved = Saved(Snapshot(now, ray.cluster, why, None, notes=notes))
        yield dataclasses.replace(
            saved,
            failures=scene.failures,
            source=paths(subject.home) + f", uid {subject.uid}" * bool(subject.uid),
            home=subject.home,
            around=scene.around.sources,
        )


def _has_cluster(scene: Scene) -> bool:
    _, namespace, name = scene.subject.name
    clusters = scene.own("RayCluster")
    made = {cluster.metadata.name for cluster in clusters}
    made |= {pod.metadata.label(CLUSTER_LABEL) for pod in scene.around.all("Pod", namespace)}
    is_owner = any(c.metadata.owner and c.metadata.owner.name == name for c in clusters)
    pattern = rf"{re.escape(name)}(-raycluster)?-\w{{5}}"
    return is_owner or any(re.fullmatch(pattern, each) for each in made)


def _of_pods_alone(scene: Scene, now: float) -> Saved:
    _, namespace, name = scene.subject.name
    saved = _with_pods(scene, _implied(namespace, name, scene.pods), now)
    if failure := scene.hiding("rayclusters", has_some=False) or scene.hiding("pods"):
        return dataclasses.replace(saved, doubt=failure)
    lack = "The RayCluster was not given, so only the pods that exist count as wanted."
    return saved.noting(gap(name, lack, _fetch(namespace)))


def _with_pods(scene: Scene, ray: RayCluster, now: float) -> Saved:
    namespace, name, bundle = ray.metadata.namespace, ray.cluster.name, scene.bundle(ray, now)
    pods, events, nodes = bundle.pods, bundle.events, bundle.nodes
    if ray.spec is None:
        return Saved(Snapshot(now, ray.cluster, UNREADABLE_SPEC, None))
    # With no pod in sight, either there are none or none were saved.
    others = scene.around.all("Pod", namespace)
    has_none = ray.metadata.creation_timestamp is not None and (
        any(p.metadata.label(CLUSTER_LABEL) and scene.subject.may_own(p) for p in others)
        or ray.cluster.resource.suspended
        or (bool(events or nodes) and not ray.status.head.get("podIP"))
    )
    inventory = read_inventory(bundle)
    failure = scene.hiding("pods", has_some=bool(others))
    if failure and (not pods or lacks_pods(ray, inventory.machines)):
        return _in_part(ray, inventory, failure, now)
    if not pods and not has_none:
        unknown = not_given(ray.cluster, "no pods were given.", _fetch(namespace), now)
        return Saved(unknown).noting(*inventory.notes)
    saved = Saved(Snapshot(now, ray.cluster, inventory, None))
    wanted = sum(group.wanted for group in ray.cluster.groups)
    is_wrong = len(pods) <= wanted or not all(machine.ready for machine in inventory.machines)
    given = {"Events": events, "Nodes": nodes}
    lacking = [what for what in given if not given[what] and not scene.hiding(what.lower())]
    if is_wrong and lacking and not ray.cluster.resource.suspended:
        lack = f"No {' or '.join(lacking)} were given. They often hold the reason."
        return saved.noting(gap(name, lack, _fetch(namespace)))
    return saved


def _in_part(ray: RayCluster, inventory: Inventory, failure: Failure, now: float) -> Saved:
    """The pods that were listed are judged, and no other is held to be missing."""
    if not any(machine.role is Role.HEAD for machine in inventory.machines):
        return Saved(Snapshot(now, ray.cluster, failure.unknown(), None, notes=inventory.notes))
    unmade = inventory.unmade(ray.cluster)
    groups = tuple(replace(g, wanted=g.wanted - unmade[g.name]) for g in ray.cluster.groups)
    return Saved(Snapshot(now, replace(ray.cluster, groups=groups), inventory, None), doubt=failure)


def _implied(namespace: str, name: str, pods: list[Pod]) -> RayCluster:
    """The cluster that these pods would be all of."""
    workers = (pod for pod in pods if pod.role == "worker" and not pod.metadata.deletion_timestamp)
    counts = Counter(pod.group for pod in workers)
    template: Json = {"template": {"spec": {"containers": [{}]}}}
    groups = [template | {"groupName": group, "replicas": count} for group, count in counts.items()]
    spec = {"headGroupSpec": template, "workerGroupSpecs": groups}
    return ray_cluster_in({"metadata": {"namespace": namespace, "name": name}, "spec": spec}, "")


def _fetch(namespace: str) -> str:
    kinds = "rayclusters,pods,services,events,nodes"
    return f"kubectl get {kinds} -n {shlex.quote(namespace)} -o yaml | rayflex explain -"
