"""What a change of a RayCluster's settings comes to, and the handover that it may take."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Step, Wanted, differences
from rayflex.model.errors import BadInput
from rayflex.model.status import Severity
from rayflex.platforms.kuberay.api import Kubernetes
from rayflex.platforms.kuberay.change import handover, settings
from rayflex.platforms.kuberay.change.writes import Write, annotated, delete_head, settings_of
from rayflex.platforms.kuberay.objects.annotations import MODE
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster, read_ray_cluster
from rayflex.platforms.kuberay.objects.unsupported import RAYS_OWN
from rayflex.platforms.kuberay.owners import ancestors
from rayflex.ports import Act, Proposal
from rayflex.rules.handover import rest_of_mode

Writes = dict[str, tuple[Json, settings.Annotations]]  # by kind: the object, and its new settings


def _grant(context: str, mode: Mode, wanted: Wanted) -> Step:
    if wanted.folder:
        what = f'In {wanted.folder}/kubernetes.tf, set access = "{mode}" for its GKE cluster.'
        what += f" {rest_of_mode(wanted.folder, mode)}"
        return Step(f"{what}Then apply it:", shlex.join(["rayflex", "deploy", wanted.folder]))
    role = f"rayflex-{mode}"
    command = ["kubectl", "--context", context, "create", "clusterrolebinding", role]
    return Step(
        f"Bind the role {role}, from deploy/kubernetes/roles.yaml, to the functions' account:",
        shlex.join([*command, "--clusterrole", role, "--user", wanted.account or "YOU"]),
    )


def _acts(
    api: Kubernetes, ray: RayCluster, writes: Writes, way: handover.Way | None
) -> Iterator[Act]:
    """Each object's mode and spec change together, so no new cluster has only one of them."""
    for kind, (raw, annotations) in writes.items():
        patch = way.patches.get(kind) if way else None
        write = Write(api, raw, annotations, hands_over=bool(patch))
        what = f"Annotate the {kind} {raw['metadata']['name']}."
        if patch:
            what = f"{what[:-1]}, and turn Ray's autoscaler off in it. {patch.what}"
        if write.is_needed:
            yield Act(Step(what), write, partial(write, True))
    if way and way.restart:
        delete = partial(delete_head, api, ray)
        finish = f"Nothing scales it until the head is restarted. Run: {way.restart.command}"
        yield Act(way.restart, delete, partial(delete, True), finish)


def proposal(
    api: Kubernetes,
    standing: handover.Standing,
    wanted: Wanted,
    priced: Callable[[RayCluster], Cluster],
) -> Proposal:
    """The owner is written too, since it gives its next cluster a copy of its own annotations."""
    _, ray, raw, owner, _ = standing
    above, unread, parent = ancestors(api, raw)
    lineage = [{k: str(v) for k, v in each.annotations.items()} for each in reversed(above)]
    before = settings.by_name([*lineage, settings_of(raw)])
    settings.check(wanted, list(ray.groups), list(before))
    targets = filter(None, (owner, raw))
    writes = {t["kind"]: (t, settings.rewritten(settings_of(t), wanted)) for t in targets}
    own, notes = writes["RayCluster"][1], []
    way = handover.way(standing) if wanted.mode is Mode.MANAGE else None
    if way and way.goes_on:
        own[MODE] = str(way.goes_on)
        notes.append(f"The present cluster stays in {way.goes_on}, and its successor is managed.")
    if owner and above:
        lineage[-1] = settings.rewritten(lineage[-1], wanted)
        above[0] = replace(above[0], annotations=dict(lineage[-1]))
    changed = raw | {"metadata": raw["metadata"] | {"annotations": annotated(raw, own)}}
    result = read_ray_cluster(changed, ray.cluster.key, above, unread, parent)
    for note in result.cluster.resource.notes:
        if note.severity is Severity.ERROR and note.subject == ray.cluster.name:
            raise BadInput(note.message)

    after = settings.by_name([*lineage, own])
    notes += [f"{n}={after[n]} still comes from its namespace." for n in wanted.unset if n in after]
    found = differences(before, after)
    if owner:
        old, new = (settings.by_name([s]) for s in (settings_of(owner), writes[owner["kind"]][1]))
        only_there = (d for d in differences(old, new) if d.name not in {e.name for e in found})
        found += [d._replace(name=f"{d.name} of {ray.cluster.owner}") for d in only_there]
    lasting = [each for each in result.cluster.obstacles if each.subject not in RAYS_OWN]
    return Proposal(
        priced(ray),
        priced(result),
        found,
        _grant(api.context, wanted.mode or result.cluster.mode, wanted),
        list(_acts(api, ray, writes, way)),
        warning=way.warning if way else "",
        obstacles=way.obstacles if way and way.warning else lasting if way else (),
        notes=notes,
    )
