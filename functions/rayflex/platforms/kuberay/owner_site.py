"""A RayJob or a RayService by itself: before it has a cluster, and after."""

from collections.abc import Sequence
from typing import NoReturn

from msgspec.structs import replace

from rayflex.model.cluster import Cluster, Mode
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Ledger
from rayflex.model.signals import Signal
from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay.analyzers.inventory import no_cluster
from rayflex.platforms.kuberay.analyzers.table import notes_on
from rayflex.platforms.kuberay.objects.owner import Owner
from rayflex.platforms.kuberay.site import KubeRaySite

TOLD_FOR = 3600.0  # a job that has failed may stay for ever, and its alert must not
SETTLING = 60.0  # the operator makes a cluster well within this


def is_watched(owner: Owner, now: float, *, has_cluster: bool) -> bool:
    """Could an alert come of it, that its cluster would not raise?"""
    if owner.ended is not None:
        return not owner.has_succeeded and now < owner.ended + TOLD_FOR
    is_told = owner.is_well or not owner.selected  # a cluster tells only of its own owner
    is_resting = owner.is_suspended or owner.is_elsewhere or (has_cluster and is_told)
    return not is_resting and now >= owner.metadata.created + SETTLING


class OwnerSite(KubeRaySite):
    has_cluster = False

    @property
    def cluster(self) -> Cluster:
        cluster, owner, now = self.ray.cluster, self.ray.owner, self.access.clock()
        is_at_rest = not (owner and is_watched(owner, now, has_cluster=self.has_cluster))
        operator = replace(cluster.resource, is_at_rest=is_at_rest)
        return replace(cluster, mode=Mode.OBSERVE, storage=None, operator=operator)

    def inventory(self, ledger: Ledger, signals: Sequence[Signal], now: float) -> Unknown:
        bundle = self.bundle(now)
        if self.ray.owner and not self.ray.owner.has_succeeded:
            bundle = self.with_events(bundle, of_pods=not self.ray.owner.is_suspended)
        absent = Unknown("the one that it names is not there.", Cause.NO_CLUSTER, "None.")
        notes = notes_on(bundle)
        return replace(no_cluster(bundle) or absent, notes=(*notes, *self.logs.notes))

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise BadInput(f"{self.cluster.owner} is no cluster. Name its RayCluster.")

    handover = change = release = _refuse
