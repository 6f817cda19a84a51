"""One RayCluster, as it was when the round began."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from dataclasses import replace as with_fields
from functools import partial

from msgspec.structs import replace

from rayflex.clients.gcs.client import connect
from rayflex.clients.google import Google
from rayflex.clients.serve import probe_proxies, serve_setup
from rayflex.inputs.validate import shaped
from rayflex.model.actions import Launch, Remove, Reroute, Tidy, WriteConditions
from rayflex.model.cluster import DASHBOARD_PORT, Cluster, Mode
from rayflex.model.control import Handover, Released
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Machine
from rayflex.model.redis import Address, Redis
from rayflex.model.route import Route, ServeSetup
from rayflex.model.signals import Signal
from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay import handover, permissions, redis, release
from rayflex.platforms.kuberay.actions import replicas
from rayflex.platforms.kuberay.actions.conditions import write_conditions
from rayflex.platforms.kuberay.actions.route_label import set_route_label
from rayflex.platforms.kuberay.analyzers.inventory import Objects, read_inventory
from rayflex.platforms.kuberay.analyzers.ray_cluster import lacks_pods
from rayflex.platforms.kuberay.analyzers.service import route_service
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.node_vms import with_lost_hosts
from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    ROUTE_LABEL,
    KubeEvent,
    KubeNode,
    Pod,
    Service,
    read,
)
from rayflex.platforms.kuberay.objects.ray_cluster import UNREADABLE_SPEC, RayCluster
from rayflex.platforms.kuberay.owners import owner_path, owners_counts, owners_patch, stale_copies
from rayflex.platforms.kuberay.secrets import Secrets
from rayflex.platforms.unlisted import ask_directly, confirmed_gone, unlisted
from rayflex.ports import FanOut, Gcs, Handlers, Together


@dataclass(frozen=True, slots=True)
class KubeRaySite:
    api: Kubernetes
    ray: RayCluster
    scope: str  # the namespace in which clusters are served; empty for all
    google: Google
    secrets: Secrets
    clock: Callable[[], float]
    fan_out: FanOut
    manager: str

    @property
    def cluster(self) -> Cluster:
        return self.ray.cluster

    def _path(self, resource: str, name: str = "") -> str:
        return path(resource, self.ray.metadata.namespace, name)

    def _pods(self, selector: str = "") -> dict[str, Pod]:
        """Unlike a saved file, the API has no stray nulls; dropping them would double the cost."""
        selector = selector or f"{CLUSTER_LABEL}={self.cluster.name}"
        pods = (
            shaped(raw, Pod, "a pod")
            for raw in self.api.items(self._path("pods"), labelSelector=selector)
        )
        return {pod.metadata.name: pod for pod in pods}

    def inventory(
        self, ledger: Ledger, signals: Sequence[Signal], now: float
    ) -> Inventory | Unknown:
        if self.ray.spec is None:
            return UNREADABLE_SPEC
        try:
            return self._inventory(ledger, signals, now)
        except (KubernetesError, BadInput) as error:
            cause = error.cause if isinstance(error, KubernetesError) else Cause.UNREADABLE
            return Unknown(str(error), cause)

    def _inventory(self, ledger: Ledger, signals: Sequence[Signal], now: float) -> Inventory:
        pods = self._pods()
        missing = unlisted(ledger, {pod.metadata.uid for pod in pods.values()})
        asked = {*missing.values(), *(self.ray.to_delete - pods.keys())}
        answers = ask_directly(asked, self._pod, self.fan_out)
        pods |= {name: pod for name, pod in answers.items() if pod}

        # Nodes come after pods, so that a pod's node is either listed or deleted.
        objects, unread = Objects(list(pods.values())), None
        try:
            objects = self._with_services(objects)
        except KubernetesError as error:
            if any(pod.metadata.label(ROUTE_LABEL) for pod in objects.pods):
                unread = Unknown(f"Could not read the Services: {error}", error.cause)
        with suppress(KubernetesError):  # a role for one namespace cannot list them
            nodes = (shaped(raw, KubeNode, "a node") for raw in self.api.items(path("nodes")))
            objects = with_fields(
                objects, nodes={n.metadata.name: n for n in nodes}, has_all_nodes=True
            )
        inventory = read_inventory(self.ray, objects, now)
        is_wrong = lacks_pods(self.ray, inventory.machines) or not all(
            machine.ready for machine in inventory.machines
        )
        if is_wrong or self.ray.status.observed_generation < self.ray.metadata.generation:
            events = self._events(of_pods=is_wrong)
            inventory = read_inventory(self.ray, with_fields(objects, events=events), now)
        machines = inventory.machines
        if self.cluster.mode.includes(Mode.ASSIST):
            listed = objects.nodes if objects.has_all_nodes else None
            machines = with_lost_hosts(
                self.google, machines, pods, listed, ledger, signals, self.fan_out
            )
        moves = owners_counts(self.ray, pods, {})
        return replace(
            inventory,
            machines=machines,
            route=unread or _with_proxies_asked(inventory.route, machines),
            gone=confirmed_gone(missing, answers, {machine.id for machine in machines}),
            deleted=frozenset(n for n in self.ray.to_delete if n in answers and not answers[n]),
            owner_differs=bool(owners_patch(self.ray, moves)),
            owner_is_short=bool(+moves),
            owner_is_stale=bool(stale_copies(self.ray)),
        )

    def _with_services(self, objects: Objects) -> Objects:
        services = [
            read(raw, Service, "a Service") for raw in self.api.items(self._path("services"))
        ]
        route, rivals = route_service(self.ray, services, objects.pods), []
        if route and ROUTE_LABEL in route.spec.selector and self.ray.metadata.owner_name:
            others = [
                route.spec.selector_text,
                ROUTE_LABEL,
                f"{CLUSTER_LABEL}!={self.cluster.name}",
            ]
            rivals = list(self._pods(",".join(filter(None, others))).values())
        return with_fields(objects, services=services, rivals=rivals)

    def _pod(self, name: str) -> Pod | None:
        raw = self.api.get(self._path("pods", name))
        return shaped(raw, Pod, "a pod") if raw else None

    def _events(self, *, of_pods: bool) -> list[KubeEvent]:
        """They only add reasons, so a round goes on without them."""
        events: list[KubeEvent] = []
        for about in (
            f"involvedObject.name={self.cluster.name}",
            *["involvedObject.kind=Pod"] * of_pods,
        ):
            with suppress(KubernetesError):
                found = self.api.items(self._path("events"), fieldSelector=about)
                events += (read(raw, KubeEvent, "an Event") for raw in found)
        return events

    def gcs(self, address: str) -> AbstractContextManager[Gcs]:
        return connect(address, self.secrets.credentials(self.ray))

    def handover(self, *, back: bool) -> Handover:
        if self.ray.spec is None:
            raise BadInput(f"The spec of {self.cluster.name} cannot be read. See `rayflex status`.")
        raw = self.api.call("GET", self._path("rayclusters", self.cluster.name))
        owner = self.api.get(at) if (at := owner_path(self.ray.metadata)) else None
        if owner and owner["kind"] == "RayService" and not self.ray.service:
            raise BadInput(
                f"{self.cluster.name} is being replaced. Name its RayService's new cluster."
            )
        return handover.parts(self.api.context, self.ray, raw, owner, back=back)

    def release(self, ledger: Ledger, now: float) -> Released:
        return release.release(self.api, self.ray, self._pods(), ledger)

    def lacking(self, mode: Mode) -> list[str]:
        return permissions.lacking(self.api, self.ray.metadata.namespace, mode)

    def redis(self, address: Address) -> Redis:
        return redis.look_at_redis(self.api, self.secrets, self.ray, address)

    def sharers(self) -> list[str]:
        claims = redis.claims(self.api, self.scope)
        claims.pop(f"{self.ray.metadata.namespace}/{self.cluster.name}", None)
        return [name for name, claim in claims.items() if claim == self.cluster.claim]

    def serve(self, head_ip: str) -> ServeSetup | None:
        port = self.ray.head.written("dashboard-port")
        return serve_setup(
            head_ip, int(port) if port.isdecimal() else DASHBOARD_PORT, self.secrets.token(self.ray)
        )

    def handlers(self) -> Handlers:
        api, ray = self.api, self.ray
        one_patch = Together(partial(replicas.resize, api, ray, self._pods, self.fan_out))
        return {
            Launch: one_patch,
            Remove: one_patch,
            Tidy: one_patch,
            Reroute: partial(set_route_label, api, ray.metadata.namespace, self.fan_out),
            WriteConditions: lambda a: write_conditions(
                api, ray, a.conditions, self.clock(), self.manager
            ),
        }


def _with_proxies_asked(
    route: Route | Unknown | None, machines: Sequence[Machine]
) -> Route | Unknown | None:
    """A plain RayCluster's Service for Serve takes every ready pod, with a proxy or without."""
    if not isinstance(route, Route) or route.ours or not route.port:
        return route
    untold = {m.id: m.ip for m in machines if m.id in route.inside - route.proxies.keys() and m.ip}
    return replace(route, proxies=route.proxies | probe_proxies(untold, route.port))
