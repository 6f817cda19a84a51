"""A RayCluster's fault-tolerance settings, in the style of any KubeRay release."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from rayflex.inputs.redis_settings import mistake, password_not_passed, storage
from rayflex.model.redis import OWN_HOST, Address, Storage
from rayflex.model.status import Finding
from rayflex.platforms.kuberay.objects.head_settings import HeadSettings, Kept, Source
from rayflex.platforms.kuberay.objects.kinds import Metadata
from rayflex.platforms.kuberay.objects.spec import ClusterSpec, FaultTolerance

ENABLED, NAMESPACE = "ray.io/ft-enabled", "ray.io/external-storage-namespace"
OPTIONS, ADDRESS = "gcsFaultToleranceOptions", "RAY_REDIS_ADDRESS"


@dataclass(frozen=True, slots=True)
class RedisSources:
    username: Source = None
    password: Source = field(default=None, repr=False)
    authority: Source = None
    certificate: Source = None
    key: Source = None


def in_cluster(address: Address, namespace: str) -> tuple[str, str] | None:
    """The namespace and name of the Service that a host name may stand for."""
    name, *rest = address.host.rstrip(".").split(".")
    is_service = len(rest) <= 1 or rest[1] == "svc"
    if not is_service or ":" in name or address.host in OWN_HOST:
        return None
    return (rest or [namespace])[0], name


def read_fault_tolerance(
    metadata: Metadata, spec: ClusterSpec, head: HeadSettings
) -> tuple[Storage | None, RedisSources]:
    options = spec.gcs_fault_tolerance_options
    if options is None and not metadata.says(ENABLED) and not head.variable(ADDRESS):
        return None, RedisSources()
    mistakes = list(_mixed_styles(metadata, options, head))
    if options and options.backend == "rocksdb":
        return Storage(embedded=True, mistakes=tuple(mistakes)), RedisSources()

    is_older_style, options = options is None, options or FaultTolerance()
    username, password = options.redis_username, options.redis_password
    sources = RedisSources(
        username.source if username else head.parameter("redis-username"),
        password.source if password else head.parameter("redis-password"),
        head.file("RAY_REDIS_CA_CERT") or head.file("RAY_REDIS_CA_PATH"),
        head.file("RAY_REDIS_CLIENT_CERT"),
        head.file("RAY_REDIS_CLIENT_KEY"),
    )
    held = [name for name in ("REDIS_PASSWORD", "RAY_REDIS_PASSWORD") if head.variable(name)]
    if is_older_style and held and not sources.password:
        fix = f"Add redis-password: ${held[0]} to the head's rayStartParams."
        mistakes.append(password_not_passed(held[0], fix))
    elif is_older_style and not sources.password and "$" in head.written("redis-password"):
        message = "The head's redis-password names a variable that the head does not have."
        mistakes.append(mistake("redis-password", message, "Add it to the head's env."))

    address = options.redis_address or head.variable(ADDRESS)
    if address is None and not head.has_unseen_variables:
        where = f"{ADDRESS} in the head's env" if is_older_style else f"{OPTIONS}.redisAddress"
        message = "Fault tolerance is on, but no Redis is named, so nothing is stored."
        mistakes.append(mistake(ADDRESS, message, f"Set {where}."))
    # Left to itself, the operator uses the cluster's uid, which is no other's.
    namespace = (
        head.variable("RAY_external_storage_namespace")
        or options.external_storage_namespace
        or metadata.annotations.get(NAMESPACE)
    )

    def full_name(address: Address) -> str:
        return "/".join(in_cluster(address, metadata.namespace) or [address.host])

    text = address if isinstance(address, str) else None
    written = str(namespace) if namespace and not isinstance(namespace, Kept) else None
    found = storage(text, written, mistakes, full_name)
    return found if namespace else replace(found, namespace=metadata.uid or None), sources


def _mixed_styles(
    metadata: Metadata, options: FaultTolerance | None, head: HeadSettings
) -> Iterator[Finding]:
    """The operator rejects each of these, and says so only in an Event."""
    if options is None:
        if not metadata.says(ENABLED):
            message = f"{ADDRESS} is set, but the operator is not told that fault tolerance is on."
            fix = f'Use {OPTIONS}.redisAddress; before KubeRay 1.3, annotate {ENABLED}: "true".'
            yield mistake(ADDRESS, message, fix)
        return
    variables = (ADDRESS, "REDIS_PASSWORD", "REDIS_USERNAME")
    older = {
        f"the annotation {ENABLED}": metadata.annotations.get(ENABLED, "") != "",
        f"the annotation {NAMESPACE}": metadata.annotations.get(NAMESPACE),
        **{f"the variable {name}": head.variable(name) for name in variables},
        **{f"rayStartParams.{p}": head.written(p) for p in ("redis-password", "redis-username")},
    }
    if mixed := ", ".join(what for what, is_set in older.items() if is_set):
        message = f"{OPTIONS} is mixed with the older style, which the operator rejects: {mixed}."
        yield mistake(OPTIONS, message, f"Keep only {OPTIONS}, and move those values into it.")
    if options.backend == "rocksdb" and options != FaultTolerance("rocksdb"):
        what = "The rocksdb backend is mixed with settings for Redis, which the operator rejects."
        yield mistake(OPTIONS, what, "Remove the settings for Redis, or the backend.")
