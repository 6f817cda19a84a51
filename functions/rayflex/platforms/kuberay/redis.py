"""A RayCluster's Redis, which it may know by a name that only its own pods can resolve."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from rayflex.model.errors import BadInput
from rayflex.model.redis import Address, Reach, Redis
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.fault_tolerance import in_cluster
from rayflex.platforms.kuberay.objects.kinds import Service, read
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster, read_ray_cluster
from rayflex.platforms.kuberay.secrets import Secrets


def look_at_redis(api: Kubernetes, secrets: Secrets, ray: RayCluster, address: Address) -> Redis:
    from rayflex.clients.redis import RedisUser, examine

    if (resolved := _behind_service(api, address, ray.metadata.namespace)) is None:
        return Redis(Reach.NO_POD)
    s = ray.redis
    sources = (s.username, s.password, s.authority, s.certificate, s.key)
    username, password, authority, certificate, key = (secrets.read(ray, x) for x in sources)
    if username is None:
        username, password = "unknown", None
    identity = None if certificate is None or key is None else f"{certificate}\n{key}".strip()
    namespace = ray.cluster.storage.namespace if ray.cluster.storage else None
    return examine(resolved, RedisUser(username, password, authority, identity, namespace))


def _behind_service(api: Kubernetes, address: Address, namespace: str) -> Address | None:
    """A ready pod's address, since a Service's own does not work outside the cluster."""
    if (place := in_cluster(address, namespace)) is None:
        return address
    with suppress(KubernetesError):
        if raw := api.get(path("services", *place)):
            spec = read(raw, Service, "Redis's Service").spec
            if not spec.selector:
                return replace(address, host=spec.external_name or address.host)
            found = api.items(path("pods", place[0]), labelSelector=spec.selector_text)
            pod = next((p for p in (read(x, Pod, "a pod") for x in found) if p.is_ready), None)
            if pod is None:
                return None
            target = next((p.target for p in spec.ports if p.port == address.port), "")
            ports = (port for container in pod.spec.containers for port in container.ports)
            named = {port.name: port.container_port for port in ports if port.name}
            port = int(target) if target.isdecimal() else named.get(target, address.port)
            return Address(pod.status.pod_ip, port, address.tls)
    return address


def sharers(api: Kubernetes, namespace: str, ray: RayCluster) -> Iterator[str]:
    for raw in api.items(path("rayclusters", namespace)):
        with suppress(BadInput):
            other = read_ray_cluster(raw, "")
            if other.cluster.claim == ray.cluster.claim and other.metadata.uid != ray.metadata.uid:
                yield f"{other.metadata.namespace}/{other.cluster.name}"
