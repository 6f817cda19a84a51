"""The site of a RayCluster, or of a RayJob or a RayService by itself."""

from collections.abc import Callable, Iterator

from rayflex.inputs.validate import Json
from rayflex.platforms.kuberay.access import Access
from rayflex.platforms.kuberay.actions.conditions import as_seen_by
from rayflex.platforms.kuberay.api import ignoring, path
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS, read_owner, would_be_cluster
from rayflex.platforms.kuberay.objects.ray_cluster import read_ray_cluster
from rayflex.platforms.kuberay.owner_site import OwnerSite, is_watched
from rayflex.platforms.kuberay.owners import ancestors
from rayflex.platforms.kuberay.site import KubeRaySite
from rayflex.ports import Owning, Site

LAST_ROUNDS = 1800.0  # an owner is swept this much longer, so that its alert is resolved


def site_of(access: Access, key: str, resource: str, raw: Json) -> Site:
    if resource == "rayclusters":
        ray = read_ray_cluster(raw, key, *ancestors(access.api, raw))
        return KubeRaySite(access, as_seen_by(ray, access.manager))
    owner = read_owner(raw["kind"], raw, key)
    spec = would_be_cluster(owner, raw)
    ray = read_ray_cluster(spec, key, *ancestors(access.api, spec), is_made=False)
    site = OwnerSite(access, ray)
    site.has_cluster = bool(owner.uses) and site.exists(owner.uses)
    return site


def owners(
    access: Access, key_of: Callable[[str, str], str], clusters: set[str]
) -> Iterator[Owning]:
    now = access.clock()
    for kind in OWNED_SPECS:
        with ignoring(404):
            for raw in access.api.items(path(f"{kind.lower()}s", access.namespace)):
                owner = read_owner(kind, raw, f"a {kind}")
                namespace, name = owner.metadata.namespace, owner.metadata.name
                exists = (used := key_of(namespace, owner.uses)) in clusters
                times = (now, now - LAST_ROUNDS)
                yield Owning(
                    key_of(namespace, f"{kind.lower()}/{name}"),
                    used if exists and not owner.selected else "",
                    any(is_watched(owner, at, has_cluster=exists) for at in times),
                    owner.has_succeeded,
                )
