"""The fields of a pod that Rayflex reads. No variable's value is among them."""

from typing import Annotated

from msgspec import Meta, field

from rayflex.platforms.kuberay.objects.kinds import (
    GROUP_LABEL,
    ROLE_LABEL,
    Metadata,
    Part,
    Port,
    Reference,
    Scalar,
    Stated,
    Taint,
    Time,
    seconds,
    stated,
)

SUBMITTER, JOB_LABEL = "ray-job-submitter", "job-name"


class Needs(Part):
    limits: dict[str, Scalar] = {}
    requests: dict[str, Scalar] = {}

    @property
    def requested(self) -> dict[str, Scalar]:
        """A limit stands in for a missing request, as in Kubernetes."""
        return self.limits | self.requests


class Check(Part):
    path: str = ""
    command: list[str] = []


class Probe(Part):
    http_get: Check = field(default_factory=Check)
    exec: Check = field(default_factory=Check)


class Container(Part):
    name: str = ""
    image: str = ""
    resources: Needs = field(default_factory=Needs)
    env: list[Reference] = []
    ports: list[Port] = []
    readiness_probe: Probe | None = None


class PodSpec(Part):
    containers: Annotated[list[Container], Meta(min_length=1)]
    init_containers: list[Container] = []
    node_name: str = ""
    node_selector: dict[str, Scalar] = {}
    restart_policy: str = "Always"
    scheduler_name: str = ""
    scheduling_gates: list[Reference] = []
    tolerations: list[Taint] = []


class Moment(Part):
    """One of a container's states."""

    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: Time | None = None
    finished_at: Time | None = None


class ContainerState(Part):
    waiting: Moment | None = None
    running: Moment | None = None
    terminated: Moment | None = None


class ContainerStatus(Part):
    name: str
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState = field(default_factory=ContainerState)

    @property
    def last_end(self) -> Moment | None:
        return self.state.terminated or self.last_state.terminated


class PodStatus(Part):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    pod_ip: str = field(default="", name="podIP")
    conditions: list[Stated] = []
    container_statuses: list[ContainerStatus] = []
    init_container_statuses: list[ContainerStatus] = []


class Pod(Part):
    metadata: Metadata
    spec: PodSpec
    status: PodStatus = field(default_factory=PodStatus)

    @property
    def id(self) -> str:
        return self.metadata.uid or self.metadata.name

    @property
    def role(self) -> str:
        return self.metadata.label(ROLE_LABEL)

    @property
    def group(self) -> str:
        return self.metadata.label(GROUP_LABEL)

    @property
    def statuses(self) -> list[ContainerStatus]:
        return self.status.init_container_statuses + self.status.container_statuses

    @property
    def probes_proxy(self) -> bool:
        probe = self.spec.containers[0].readiness_probe
        asked = " ".join([probe.http_get.path, *probe.exec.command]) if probe else ""
        return "/-/healthz" in asked or "/-/routes" in asked

    @property
    def created(self) -> float:
        return self.metadata.created

    @property
    def placed(self) -> float:
        """When it got its node, which may be hours after it was made; until then, its creation."""
        scheduled = self.condition("PodScheduled")
        return (scheduled.holds and scheduled.since) or self.created

    @property
    def changed(self) -> float:
        """When it last became ready, or ceased to be; until then, its creation."""
        return self.condition("Ready").since or self.created

    @property
    def _first(self) -> ContainerStatus:
        name = self.spec.containers[0].name
        own = (status for status in self.status.container_statuses if status.name == name)
        return next(own, None) or ContainerStatus(name)

    @property
    def runs(self) -> int:
        first = self._first
        return first.restart_count + bool(first.state.running or first.last_end)

    @property
    def started(self) -> float:
        """When its first container last did; 0 while that waits."""
        state = self._first.state
        return seconds(moment.started_at) if (moment := state.running or state.terminated) else 0

    @property
    def finished(self) -> float:
        return seconds(end.finished_at) if (end := self._first.state.terminated) else 0

    @property
    def ended(self) -> float | None:
        """When, if it has and that shows."""
        ready = self.condition("Ready")
        unready = 0 if ready.holds else ready.since
        return (self.finished or unready or None) if self.has_ended else None

    @property
    def has_ended(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def outlives_ray(self) -> bool:
        """Its first container will not be started again, and another keeps it running."""
        end, policy = self._first.state.terminated, self.spec.restart_policy
        is_final = end is not None and (
            policy == "Never" or (policy == "OnFailure" and not end.exit_code)
        )
        return is_final and self.status.phase == "Running"

    @property
    def is_ready(self) -> bool:
        return self.status.phase == "Running" and self.condition("Ready").holds

    @property
    def runs_ray(self) -> bool:
        """A container beside Ray's that has done its work leaves the pod unready for good."""
        unready = [status for status in self.status.container_statuses if not status.ready]
        return self.is_ready or (
            self.status.phase == "Running"
            and self.spec.restart_policy != "Always"
            and len(self.status.container_statuses) > len(unready) > 0
            and all(
                s.name != self.spec.containers[0].name
                and (end := s.state.terminated)
                and (end.exit_code == 0 or s.name == SUBMITTER)
                for s in unready
            )
        )

    @property
    def job(self) -> str:
        """The Kubernetes Job that it runs. A RayJob's submitter has the RayJob's name."""
        return self.metadata.label(JOB_LABEL)

    @property
    def replica(self) -> str:
        """KubeRay's label; before it had one, GKE's TPU webhook set the other."""
        label = self.metadata.label
        return label("ray.io/worker-group-replica-name") or label("replicaIndex")

    def condition(self, type: str) -> Stated:
        return stated(self.status.conditions, type)

    def command(self, verb: str) -> str:
        """For a remedy, in which `{name}` stands for the pod."""
        return f"kubectl -n {self.metadata.namespace} {verb} {{name}}"
