"""The Services that select a cluster's pods: Serve's route, and those that should not."""

from collections.abc import Iterator, Mapping, Sequence

from rayflex.model.cluster import DASHBOARD_PORT
from rayflex.model.route import Route
from rayflex.model.status import Finding
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.manifest import mistake
from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    GROUP_LABEL,
    ROLE_LABEL,
    ROUTE_LABEL,
    Scalar,
    Service,
)
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster
from rayflex.platforms.kuberay.objects.spec import GroupSpec

SERVE_LABEL = "ray.io/serve"
CONTROL_PORTS = {
    "dashboard": ("dashboard-port", DASHBOARD_PORT),
    "dashboard-agent": ("dashboard-agent-listen-port", 52365),
}


def _labels(ray: RayCluster, group: GroupSpec) -> dict[str, Scalar]:
    """Those that the operator will give the group's pods."""
    return group.template.metadata.labels | {
        CLUSTER_LABEL: ray.cluster.name,
        ROLE_LABEL: "worker",
        GROUP_LABEL: group.group_name,
        "ray.io/is-ray-node": "yes",
    }


def spread_control_ports(bundle: Bundle) -> Iterator[Finding]:
    ray, services, pods = bundle.ray, bundle.services, bundle.pods
    workers: list[Mapping[str, Scalar]] = [_labels(ray, group) for group in ray.groups.values()]
    workers += (p.metadata.labels for p in pods if p.role == "worker")
    control = {
        target: name
        for name, (parameter, default) in CONTROL_PORTS.items()
        for target in (name, ray.head.written(parameter) or str(default))
    }
    for service in services:
        spread = sorted({control[p.target] for p in service.spec.ports if p.target in control})
        # One without a cluster IP only names pods, as for scraping; it spreads nothing.
        if spread and service.spec.cluster_ip != "None" and any(map(service.selects, workers)):
            yield mistake(
                service.metadata.name,
                f"The Service {service.metadata.name} spreads the {' and '.join(spread)} port over "
                "workers, which refuse such requests, or fail them until they have joined Ray.",
                f"Add {ROLE_LABEL}: head to its selector, or take that port out of it.",
            )


def route_service(
    ray: RayCluster, services: Sequence[Service], pods: Sequence[Pod]
) -> Service | None:
    """Ours, which selects by our label; else the operator's own for Serve."""
    labels = [_labels(ray, group) for group in ray.groups.values()]
    labels += (pod.metadata.labels for pod in pods)
    for service in services:
        if ROUTE_LABEL in service.spec.selector and any(map(service.would_select, labels)):
            return service
    named = (s for s in services if s.spec.selector.get(CLUSTER_LABEL) == ray.cluster.name)
    return next((service for service in named if service.metadata.label(SERVE_LABEL)), None)


def read_route(bundle: Bundle) -> Route | None:
    ray, services, pods, rivals = bundle.ray, bundle.services, bundle.pods, bundle.rivals
    if (service := route_service(ray, services, pods)) is None:
        return None
    ours, owner = ROUTE_LABEL in service.spec.selector, ray.metadata.owner_name
    # At a switch, the operator points its own Service at the RayService's new cluster.
    serving = [
        other.spec.selector.get(CLUSTER_LABEL)
        for other in services
        if owner and other.metadata.owner_name == owner and other.metadata.label(SERVE_LABEL)
    ]
    own = [pod for pod in pods if service.would_select(pod.metadata.labels)]
    target = service.spec.ports[0].target if service.spec.ports else ""
    others = sum(pod.is_ready and service.selects(pod.metadata.labels) for pod in rivals)
    return Route(
        f"the Service {service.metadata.name}",
        int(target) if target.isdecimal() else 0,
        inside=frozenset(pod.id for pod in own if service.selects(pod.metadata.labels)),
        proxies={pod.id: pod.is_ready for pod in own if _is_vouched_for(pod, service)},
        ours=ours,
        gated=True,
        standby=bool(serving) and ray.cluster.name not in serving,
        others=others if rivals else None,
        findings=tuple(_unsuitable(ray, service, own)) if ours else (),
    )


def _is_vouched_for(pod: Pod, service: Service) -> bool:
    """Does its readiness tell of its proxy? A pod without our label is not ours to put in."""
    if ROUTE_LABEL in service.spec.selector:
        return bool(pod.metadata.label(ROUTE_LABEL))
    # For a RayService, the operator labels the head by asking its proxy.
    return pod.probes_proxy or SERVE_LABEL in service.spec.selector or not pod.is_ready


def _unsuitable(ray: RayCluster, service: Service, pods: Sequence[Pod]) -> Iterator[Finding]:
    """Only the probe keeps a new pod out while the functions are down."""
    name = service.metadata.name
    if service.spec.publish_not_ready_addresses:
        message = f"The Service {name} sends traffic to pods that are not ready."
        yield mistake(name, message, "Remove publishNotReadyAddresses.")
    labelled = [pod for pod in pods if pod.metadata.label(ROUTE_LABEL)]
    for group in sorted({p.group for p in labelled if p.role == "worker" and not p.probes_proxy}):
        yield mistake(
            group,
            f"The readiness probe of group {group} does not ask Serve's proxy, so the Service "
            f"{name} sends traffic to workers that run none.",
            "Probe /-/healthz on Serve's port, or take the label out of that group's template.",
        )
    if pods and not labelled:
        message = f"The Service {name} selects by {ROUTE_LABEL}, which no pod has."
        yield mistake(name, message, f'Add {ROUTE_LABEL}: "true" to the pod templates.')
