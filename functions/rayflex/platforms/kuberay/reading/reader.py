"""Reading a RayCluster's pods and what surrounds them from the API, for the analyzers."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec.structs import replace

from rayflex.clients.serve import probe_proxies
from rayflex.model.cluster import Mode
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Machine, Phase, Role
from rayflex.model.route import Route
from rayflex.model.signals import Signal
from rayflex.model.status import Unknown
from rayflex.platforms.kuberay.access import Access
from rayflex.platforms.kuberay.analyzers.bundle import Bundle, Nodes, by_subject
from rayflex.platforms.kuberay.analyzers.inventory import read_inventory
from rayflex.platforms.kuberay.analyzers.kueue import Workload
from rayflex.platforms.kuberay.analyzers.pods import trouble_of
from rayflex.platforms.kuberay.analyzers.service import route_service
from rayflex.platforms.kuberay.analyzers.table import places_of
from rayflex.platforms.kuberay.api import KubernetesError, path
from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    ROUTE_LABEL,
    KubeEvent,
    KubeNode,
    Service,
    T,
    read,
)
from rayflex.platforms.kuberay.objects.pod import JOB_LABEL, Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.owners import owners_counts, owners_patch, stale_copies
from rayflex.platforms.kuberay.reading.container_logs import ContainerLogs
from rayflex.platforms.kuberay.reading.next_head import objections
from rayflex.platforms.kuberay.reading.node_vms import with_lost_hosts
from rayflex.platforms.kuberay.reading.prices import priced
from rayflex.platforms.unlisted import ask_directly, confirmed_gone, unlisted


class Reader:
    def __init__(self, access: Access, ray: RayCluster) -> None:
        self.access, self.api, self.ray = access, access.api, ray
        self.logs = ContainerLogs(self.api)
        self.groups = ray.cluster.groups  # priced, once its pods have been read

    def _list(self, resource: str, shape: type[T], **query: str) -> list[T]:
        at = path(resource, "" if resource == "nodes" else self.ray.metadata.namespace)
        return [read(raw, shape, f"one of the {resource}") for raw in self.api.items(at, **query)]

    def pods(self) -> dict[str, Pod]:
        found = self._list("pods", Pod, labelSelector=f"{CLUSTER_LABEL}={self.ray.cluster.name}")
        return {pod.metadata.name: pod for pod in found}

    def _pod(self, name: str) -> Pod | None:
        raw = self.api.get(path("pods", self.ray.metadata.namespace, name))
        return read(raw, Pod, "a pod") if raw else None

    def _others(self, kind: type) -> list[Any]:
        """They only add reasons, as Events do, so one that is not served or allowed is left out."""
        owner, query = self.ray.owner, {}
        if owner and self.ray.cluster.resource.is_owner and kind is Workload:
            query = {"labelSelector": f"kueue.x-k8s.io/job-uid={owner.metadata.uid}"}
        for at in places_of(kind, self.ray.metadata.namespace):
            with suppress(KubernetesError, BadInput):
                return [read(raw, kind, at) for raw in self.api.items(at, **query)]
        return []

    def _submitters(self) -> list[Pod]:
        if (owner := self.ray.owner) and owner.kind == "RayJob":
            with suppress(KubernetesError):
                return self._list("pods", Pod, labelSelector=f"{JOB_LABEL}={owner.metadata.name}")
        return []

    def exists(self, cluster: str) -> bool:
        return bool(self.api.get(path("rayclusters", self.ray.metadata.namespace, cluster)))

    def bundle(self, now: float, pods: Sequence[Pod] = ()) -> Bundle:
        self.logs = ContainerLogs(self.api)
        others, submitters, log = cache(self._others), cache(self._submitters), self.logs.told
        return Bundle(
            self.ray,
            now,
            pods,
            others=lambda kind, _: others(kind),
            submitters=submitters,
            exists=self.exists,
            log=log,
        )

    def read(self, ledger: Ledger, signals: Sequence[Signal], now: float) -> Inventory:
        ray, pods = self.ray, self.pods()
        missing = unlisted(ledger, {pod.metadata.uid for pod in pods.values()})
        asked = {*missing.values(), *(ray.to_delete - pods.keys())}
        answers = ask_directly(asked, self._pod, self.access.fan_out)
        pods |= {name: pod for name, pod in answers.items() if pod}

        # Nodes come after pods, so that a pod's node is either listed or deleted.
        bundle, unread = self.bundle(now, list(pods.values())), None
        try:
            bundle = self._with_services(bundle)
        except KubernetesError as error:
            if any(pod.metadata.label(ROUTE_LABEL) for pod in bundle.pods):
                unread = Unknown(f"Could not read the Services: {error}", error.cause)
        nodes = None
        with suppress(KubernetesError):  # a role for one namespace cannot list them
            nodes = Nodes({node.metadata.name: node for node in self._list("nodes", KubeNode)})
            bundle = dataclasses.replace(bundle, nodes=nodes, has_all_nodes=True)
        is_wrong = bundle.lacks_pods or any(_is_unwell(bundle, pod) for pod in bundle.pods)
        is_behind = ray.status.observed_generation < ray.metadata.generation
        if is_wrong or is_behind or (ray.owner and not ray.owner.is_well):
            is_wrong |= not all(pod.is_ready for pod in bundle.submitters())
            bundle = self.with_events(bundle, of_pods=is_wrong)
        inventory = read_inventory(bundle)
        if self.access.prices:
            inventory, self.groups = priced(inventory, bundle, self.access.prices.table())
        machines, moves = inventory.machines, owners_counts(ray, pods, {})
        if ray.cluster.mode.includes(Mode.ASSIST):
            machines = with_lost_hosts(self.access, machines, pods, nodes, ledger, signals)
            heads = (m for m in machines if m.role is Role.HEAD and m.phase is not Phase.STARTING)
            if not all(head.ready for head in heads):
                inventory = replace(inventory, no_restart=next(objections(self.api, bundle), ""))
        return replace(
            inventory,
            machines=machines,
            notes=(*inventory.notes, *self.logs.notes),
            route=unread or _with_proxies_asked(inventory.route, machines),
            gone=confirmed_gone(missing, answers, {machine.id for machine in machines}),
            deleted=frozenset(n for n in ray.to_delete if n in answers and not answers[n]),
            owner_differs=bool(owners_patch(ray, moves)),
            owner_is_short=bool(+moves),
            owner_is_stale=bool(stale_copies(ray)),
        )

    def _with_services(self, bundle: Bundle) -> Bundle:
        ray, services, rivals = self.ray, self._list("services", Service), []
        route = route_service(ray, services, bundle.pods)
        if route and ROUTE_LABEL in route.spec.selector and ray.metadata.owner_name:
            others = [route.spec.selector_text, ROUTE_LABEL, f"{CLUSTER_LABEL}!={ray.cluster.name}"]
            rivals = self._list("pods", Pod, labelSelector=",".join(filter(None, others)))
        return dataclasses.replace(bundle, services=services, rivals=rivals)

    def with_events(self, bundle: Bundle, *, of_pods: bool) -> Bundle:
        events, owner = list[KubeEvent](), self.ray.owner
        names = {self.ray.cluster.name, *([owner.metadata.name] if owner else ())}
        for about in (*(f"name={name}" for name in sorted(names)), *["kind=Pod"] * of_pods):
            with suppress(KubernetesError):
                events += self._list("events", KubeEvent, fieldSelector=f"involvedObject.{about}")
        return dataclasses.replace(bundle, events=by_subject(events))


def _is_unwell(bundle: Bundle, pod: Pod) -> bool:
    """In a way that Events may explain. One that crashes again and again is ready in between."""
    has_rerun = any(status.restart_count for status in pod.statuses)
    return not pod.runs_ray or (has_rerun and trouble_of(bundle, pod) is not None)


def _with_proxies_asked(
    route: Route | Unknown | None, machines: Sequence[Machine]
) -> Route | Unknown | None:
    """A plain RayCluster's Service for Serve takes every ready pod, with a proxy or without."""
    if not isinstance(route, Route) or route.ours or not route.port:
        return route
    untold = {m.id: m.ip for m in machines if m.id in route.inside - route.proxies.keys() and m.ip}
    return replace(route, proxies=route.proxies | probe_proxies(untold, route.port))
