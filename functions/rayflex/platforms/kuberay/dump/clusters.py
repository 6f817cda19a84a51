"""The RayClusters in a dump, and those that its pods and owners imply."""

import dataclasses
import re
import shlex
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.inputs.keepalive_note import keepalive_note
from rayflex.inputs.listing_errors import Failure
from rayflex.inputs.saved_cluster import Saved, gap, not_given
from rayflex.inputs.validate import Json
from rayflex.model.machines import Inventory, Role
from rayflex.model.plan import Snapshot
from rayflex.model.status import Cause, Finding, Unknown
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.inventory import no_cluster, read_inventory
from rayflex.platforms.kuberay.analyzers.kueue import is_queued
from rayflex.platforms.kuberay.analyzers.table import notes_on
from rayflex.platforms.kuberay.dump.pod_logs import PodLogs
from rayflex.platforms.kuberay.dump.scenes import Scene, scenes
from rayflex.platforms.kuberay.dump.sources import Source, paths
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL
from rayflex.platforms.kuberay.objects.owner import BARE_GROUP, Owner
from rayflex.platforms.kuberay.objects.ray_cluster import UNREADABLE_SPEC, RayCluster
from rayflex.platforms.kuberay.objects.unsupported import KUEUE_LABEL

KINDS = "rayclusters,rayjobs,rayservices,pods,services,events,nodes"


def on_kuberay(
    sources: list[Source], failures: list[Failure], logs: PodLogs, now: float
) -> Iterator[Saved]:
    for scene in scenes(sources, failures):
        subject = scene.subject
        if subject.name[0] != "RayCluster" and _has_cluster(scene):
            continue
        raw = subject.item.value[0] if subject.item else _implied(scene)
        bundle = scene.bundle(scene.ray_cluster(raw), now, logs)
        if subject.name[0] != "RayCluster":
            saved = _of_owner_alone(scene, bundle)
        else:
            saved = _with_pods(scene, bundle) if subject.item else _of_pods_alone(scene, bundle)
        pods = [*bundle.pods, *bundle.submitters()]
        logged = (replace(f, message=bundle.ray.hide(f.message)) for f in logs.left_over(pods))
        yield dataclasses.replace(
            saved.noting(*logged, *_gaps(scene, bundle), *_advice(scene, bundle.ray, raw)),
            failures=scene.failures,
            source=paths(subject.home) + f", uid {subject.uid}" * bool(subject.uid),
            home=subject.home,
            around=scene.around.sources,
        )


def _has_cluster(scene: Scene) -> bool:
    """The one that it stands for; or, if its status names none, any that it has made."""
    _, namespace, name = scene.subject.name
    owner: Owner | None = scene.subject.item.value[1] if scene.subject.item else None
    if owner and owner.clusters:
        cluster = ("RayCluster", namespace, owner.clusters[0])
        return any(scene.own(kind, cluster) for kind in ("RayCluster", "Pod"))
    clusters = scene.own("RayCluster")
    has_made_one = any(c.metadata.owner and c.metadata.owner.name == name for c in clusters)
    if has_made_one or (owner and (owner.selected or owner.metadata.created)):
        return has_made_one
    made = {cluster.metadata.name for cluster in clusters}
    made |= {pod.metadata.label(CLUSTER_LABEL) for pod in scene.around.all("Pod", namespace)}
    return any(re.fullmatch(rf"{re.escape(name)}(-raycluster)?-\w{{5}}", each) for each in made)


def _of_owner_alone(scene: Scene, bundle: Bundle) -> Saved:
    failure = scene.hiding("pods", has_some=False)
    lack = Unknown("no pods were given.", Cause.NOT_GIVEN, _fetch(scene.namespace))
    why = no_cluster(bundle) or (failure.unknown() if failure else lack)
    return Saved(Snapshot(bundle.now, bundle.ray.cluster, why, None, notes=notes_on(bundle)))


def _of_pods_alone(scene: Scene, bundle: Bundle) -> Saved:
    saved = _with_pods(scene, bundle)
    if failure := scene.hiding("rayclusters", has_some=False) or scene.hiding("pods"):
        return dataclasses.replace(saved, doubt=failure)
    lack = "The RayCluster was not given, so only the pods that exist count as wanted."
    return saved.noting(gap(bundle.ray.cluster.name, lack, _fetch(scene.namespace)))


def _advice(scene: Scene, ray: RayCluster, raw: Json) -> Iterator[Finding]:
    """Only on a spec that was given, and that has work still to do."""
    if scene.subject.item and ray.groups and not ray.cluster.resource.has_ended:
        yield from keepalive_note(ray.cluster.name, raw["spec"], "in each Ray container's env")


def _gaps(scene: Scene, bundle: Bundle) -> Iterator[Finding]:
    ray, name = bundle.ray, bundle.ray.cluster.name
    if (owner := ray.metadata.owner) and not scene.around.all(owner.kind, scene.namespace):
        lack = f"Its {owner.kind} was not given, so whether that has failed is not known."
        yield gap(name, lack, _fetch(scene.namespace))
    is_held = ray.metadata.created and is_queued(bundle) and not bundle.pods
    may_queue = ray.cluster.resource.is_owner or ray.metadata.label(KUEUE_LABEL)
    is_told = scene.around.all("Workload", scene.namespace) or ray.cluster.resource.has_ended
    if is_held and may_queue and not is_told:
        lack = "No Workload of Kueue's was given, so whether a queue holds it is not known."
        yield gap(name, lack, _fetch(scene.namespace, f"{KINDS},workloads"))


def _with_pods(scene: Scene, bundle: Bundle) -> Saved:
    ray, now = bundle.ray, bundle.now
    namespace, name = ray.metadata.namespace, ray.cluster.name
    pods, events, nodes = bundle.pods, bundle.events, bundle.nodes
    if ray.spec is None:
        return Saved(Snapshot(now, ray.cluster, UNREADABLE_SPEC, None, notes=notes_on(bundle)))
    # With no pod in sight, either there are none or none were saved.
    others = scene.around.all("Pod", namespace)
    has_none = ray.metadata.creation_timestamp is not None and (
        any(p.metadata.label(CLUSTER_LABEL) and scene.subject.may_own(p) for p in others)
        or ray.cluster.resource.suspended
        or (bool(events or nodes) and not ray.status.head.get("podIP"))
    )
    inventory = read_inventory(bundle)
    failure = scene.hiding("pods", has_some=bool(others))
    if failure and (not pods or bundle.lacks_pods):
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
        kinds = f"{KINDS},workloads" if ray.metadata.label(KUEUE_LABEL) else KINDS
        return saved.noting(gap(name, lack, _fetch(namespace, kinds)))
    return saved


def _in_part(ray: RayCluster, inventory: Inventory, failure: Failure, now: float) -> Saved:
    """The pods that were listed are judged, and no other is held to be missing."""
    if not any(machine.role is Role.HEAD for machine in inventory.machines):
        return Saved(Snapshot(now, ray.cluster, failure.unknown(), None, notes=inventory.notes))
    unmade = inventory.unmade(ray.cluster)
    groups = tuple(replace(g, wanted=g.wanted - unmade[g.name]) for g in ray.cluster.groups)
    return Saved(Snapshot(now, replace(ray.cluster, groups=groups), inventory, None), doubt=failure)


def _implied(scene: Scene) -> Json:
    """The cluster that its pods would be all of."""
    (_, namespace, name), pods = scene.subject.name, scene.pods
    workers = (pod for pod in pods if pod.role == "worker" and not pod.metadata.deletion_timestamp)
    counts = Counter(pod.group for pod in workers)
    groups = [BARE_GROUP | {"groupName": group, "replicas": n} for group, n in counts.items()]
    spec = {"headGroupSpec": BARE_GROUP, "workerGroupSpecs": groups}
    return {"metadata": {"namespace": namespace, "name": name}, "spec": spec}


def _fetch(namespace: str, kinds: str = KINDS) -> str:
    return f"kubectl get {kinds} -n {shlex.quote(namespace)} -o yaml | rayflex explain -"
