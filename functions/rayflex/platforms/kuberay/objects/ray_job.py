"""The fields of a RayJob that Rayflex reads."""

from typing import ClassVar

from msgspec import field

from rayflex.platforms.kuberay.objects.kinds import (
    CLUSTER_LABEL,
    OPERATOR,
    Metadata,
    Part,
    Time,
    seconds,
)


class _Spec(Part):
    submission_mode: str = "K8sJobMode"
    suspend: bool = False
    shutdown_after_job_finishes: bool = False
    cluster_selector: dict[str, str] = {}
    managed_by: str = OPERATOR
    backoff_limit: int = 0
    runtime_env: str = field(default="", name="runtimeEnvYAML")

    def __repr__(self) -> str:
        return "_Spec()"  # the runtime environment may hold secrets


class _Times(Part):
    start_time: Time | None = None
    end_time: Time | None = None


class _Status(_Times):
    job_deployment_status: str = ""
    job_status: str = ""
    reason: str = ""
    failed: int = 0
    message: str = ""
    ray_cluster_name: str = ""
    ray_job_info: _Times = field(default_factory=_Times)
    job_status_check_failure_start_time: Time | None = None


class RayJob(Part):
    kind: ClassVar = "RayJob"
    metadata: Metadata
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    @property
    def state(self) -> str:
        return self.status.job_deployment_status

    @property
    def clusters(self) -> list[str]:
        """Its own. One that it only selects is somebody else's."""
        return [name for name in [self.status.ray_cluster_name] if name and not self.selected]

    @property
    def selected(self) -> str:
        return self.spec.cluster_selector.get(CLUSTER_LABEL, "")

    @property
    def uses(self) -> str:
        return self.selected or self.status.ray_cluster_name

    @property
    def is_seen(self) -> bool:
        return bool(self.state or self.status.start_time)

    @property
    def changed(self) -> float:
        """When its status last did, as far as that shows."""
        writes = (w.time for w in self.metadata.managed_fields if w.subresource == "status")
        return max(map(seconds, (self.status.start_time, *writes)))

    @property
    def has_failed(self) -> bool:
        """KubeRay 1.0 has no state for it."""
        is_over = self.status.job_status == "FAILED" and self.state in ("Running", "Complete")
        is_retried = self.state == "Running" and self.status.failed < self.spec.backoff_limit
        return (is_over and not is_retried) or self.state == "Failed"

    @property
    def ended(self) -> float | None:
        if not (self.has_failed or self.state in ("Complete", "ValidationFailed")):
            return None
        status = self.status
        times = (status.end_time, status.ray_job_info.end_time, status.start_time)
        return max(self.metadata.created, *map(seconds, times))

    @property
    def never_started(self) -> bool:
        """And never will."""
        return self.has_failed and not self.status.job_status

    @property
    def has_succeeded(self) -> bool:
        return self.state == "Complete" and self.status.job_status not in ("FAILED", "STOPPED")

    @property
    def is_suspended(self) -> bool:
        return self.spec.suspend and self.state in ("", "Suspended")

    @property
    def is_well(self) -> bool:
        """By its own word."""
        return self.has_succeeded or (self.state, self.status.job_status) == ("Running", "RUNNING")

    @property
    def is_elsewhere(self) -> bool:
        """Another controller, such as MultiKueue, runs it in another Kubernetes cluster."""
        return self.spec.managed_by != OPERATOR
