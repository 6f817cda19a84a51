"""The fields of a RayCluster that Rayflex reads."""

from typing import Any

from msgspec import field

from rayflex.platforms.kuberay.objects.head_settings import Variable
from rayflex.platforms.kuberay.objects.kinds import OPERATOR, Metadata, Part, Scalar, Stated, Time
from rayflex.platforms.kuberay.objects.pod import PodSpec


class PodTemplate(Part):
    spec: PodSpec
    metadata: Metadata = field(default_factory=Metadata)


class ScaleStrategy(Part):
    workers_to_delete: list[str] = []


class _Named(Part):
    metadata: Metadata = field(default_factory=Metadata)


class Sizes(Part, kw_only=True):
    group_name: str = ""
    replicas: int = 0
    min_replicas: int = 0
    max_replicas: int = 2**31 - 1


class GroupSpec(Sizes):
    template: PodTemplate
    num_of_hosts: int = 1
    head_service: _Named | None = None
    suspend: bool = False
    idle_timeout_seconds: float | None = None
    ray_start_params: dict[str, Scalar] = {}
    resources: dict[str, Scalar] = {}
    labels: dict[str, Scalar] = {}
    scale_strategy: ScaleStrategy = field(default_factory=ScaleStrategy)

    @property
    def hosts(self) -> int:
        return max(1, self.num_of_hosts)

    def clamped(self, replicas: int) -> int:
        """The API takes any number; the operator keeps to the limits."""
        return 0 if self.suspend else max(self.min_replicas, min(replicas, self.max_replicas))


class _Autoscaler(Part):
    """With the defaults of KubeRay's own."""

    idle_timeout_seconds: float = 60
    upscaling_mode: str = ""
    version: str = ""


class _Auth(Part):
    mode: str = ""
    secret_name: str = ""
    enable_k8s_token_auth: bool = field(default=False, name="enableK8sTokenAuth")


class _NetworkPolicy(Part):
    mode: str = ""


class _Tls(Part):
    enabled: bool = False


class FaultTolerance(Part):
    backend: str = "redis"
    redis_address: str = ""
    redis_username: Variable | None = None
    redis_password: Variable | None = None
    external_storage_namespace: str = ""


class ClusterSpec(Part):
    head_group_spec: GroupSpec
    worker_group_specs: list[GroupSpec] = []
    suspend: bool | None = None
    enable_in_tree_autoscaling: bool = False
    managed_by: str = OPERATOR
    autoscaler_options: _Autoscaler = field(default_factory=_Autoscaler)
    auth_options: _Auth = field(default_factory=_Auth)
    network_policy: _NetworkPolicy | None = None
    tls_options: _Tls = field(default_factory=_Tls)
    gcs_fault_tolerance_options: FaultTolerance | None = None


class ClusterStatus(Part):
    state: str = ""
    reason: str = ""
    last_update_time: Time | None = None
    observed_generation: int = 0
    conditions: list[Stated] = []
    head: dict[str, Any] = {}
