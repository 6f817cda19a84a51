"""One RayCluster, as it was when the round began."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial

from msgspec.structs import replace

from rayflex.clients.gcs.client import connect
from rayflex.clients.serve import serve_setup
from rayflex.model.actions import Launch, Remove, Reroute, RestartHead, Tidy, WriteConditions
from rayflex.model.cluster import DASHBOARD_PORT, Cluster, Mode
from rayflex.model.control import Handover, Released, Wanted
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory
from rayflex.model.redis import Address, Redis
from rayflex.model.route import ServeSetup
from rayflex.model.signals import Signal
from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay import permissions, redis, release
from rayflex.platforms.kuberay.actions import replicas
from rayflex.platforms.kuberay.actions.conditions import write_conditions
from rayflex.platforms.kuberay.actions.pods import delete_pod
from rayflex.platforms.kuberay.actions.route_label import set_route_label
from rayflex.platforms.kuberay.api import KubernetesError, path
from rayflex.platforms.kuberay.change import handover
from rayflex.platforms.kuberay.change.proposal import proposal
from rayflex.platforms.kuberay.objects.ray_cluster import UNREADABLE_SPEC, RayCluster
from rayflex.platforms.kuberay.owners import owner_path
from rayflex.platforms.kuberay.reading.reader import Reader
from rayflex.ports import Gcs, Handlers, Proposal, Together


class KubeRaySite(Reader):
    @property
    def cluster(self) -> Cluster:
        return replace(self.ray.cluster, groups=self.groups)

    def inventory(
        self, ledger: Ledger, signals: Sequence[Signal], now: float
    ) -> Inventory | Unknown:
        if self.ray.spec is None:
            return UNREADABLE_SPEC
        try:
            return self.read(ledger, signals, now)
        except (KubernetesError, BadInput) as error:
            cause = error.cause if isinstance(error, KubernetesError) else Cause.UNREADABLE
            return Unknown(str(error), cause)

    def gcs(self, address: str) -> AbstractContextManager[Gcs]:
        return connect(address, self.access.secrets.credentials(self.ray))

    def _standing(self) -> handover.Standing:
        if self.ray.spec is None:
            raise BadInput(f"The spec of {self.cluster.name} cannot be read. See `rayflex status`.")
        namespace, name = self.ray.metadata.namespace, self.cluster.name
        raw = self.api.call("GET", path("rayclusters", namespace, name))
        owner = self.api.get(at) if (at := owner_path(self.ray.metadata)) else None
        if owner and owner["kind"] == "RayService" and not self.ray.service:
            raise BadInput(f"{name} is being replaced. Name its RayService's new cluster.")
        heads = [pod for pod in self.pods().values() if pod.role == "head"]
        return handover.Standing(self.api.context, self.ray, raw, owner, heads)

    def handover(self, *, back: bool) -> Handover:
        return handover.parts(self._standing(), back=back)

    def change(self, wanted: Wanted) -> Proposal:
        def priced(ray: RayCluster) -> Cluster:
            site = KubeRaySite(self.access, ray)
            if ray.cluster.policy.spend_cap is not None:
                site.inventory(Ledger(), (), self.access.clock())
            return site.cluster

        return proposal(self.api, self._standing(), wanted, priced)

    def release(self, ledger: Ledger, now: float) -> Released:
        return release.release(self.api, self.ray, self.pods(), ledger)

    def lacking(self, mode: Mode, account: str = "") -> list[str]:
        return permissions.lacking(self.api, self.ray.metadata.namespace, mode, account)

    def redis(self, address: Address) -> Redis:
        return redis.look_at_redis(self.api, self.access.secrets, self.ray, address)

    def sharers(self) -> list[str]:
        return list(redis.sharers(self.api, self.access.namespace, self.ray))

    def serve(self, head_ip: str) -> ServeSetup | None:
        written = self.ray.head.written("dashboard-port")
        port = int(written) if written.isdecimal() else DASHBOARD_PORT
        return serve_setup(head_ip, port, self.access.secrets.token(self.ray))

    def handlers(self) -> Handlers:
        api, ray = self.api, self.ray
        one_patch = Together(partial(replicas.resize, api, ray, self.pods, self.access.fan_out))
        return {
            Launch: one_patch,
            Remove: one_patch,
            Tidy: one_patch,
            RestartHead: lambda a: delete_pod(api, ray.metadata.namespace, a.machine),
            Reroute: partial(set_route_label, api, ray.metadata.namespace, self.access.fan_out),
            WriteConditions: lambda a: write_conditions(
                api, ray, a.conditions, self.access.clock(), self.access.manager
            ),
        }
