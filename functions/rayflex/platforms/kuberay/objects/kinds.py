"""The fields of Kubernetes objects that Rayflex reads."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, field

from rayflex.inputs.validate import shaped, without_nulls
from rayflex.model.errors import BadInput

T = TypeVar("T")
Time = Annotated[datetime, Meta(tz=True)]
Scalar = str | int | float | bool
CLUSTER_LABEL = "ray.io/cluster"
ROLE_LABEL = "ray.io/node-type"
GROUP_LABEL = "ray.io/group"
OWNER_LABEL = "ray.io/originated-from-cr-name"
ROUTE_LABEL = "rayflex.dev/route"
OPERATOR = "ray.io/kuberay-operator"
GKE = "cloud.google.com/gke-"


def read(raw: object, shape: type[T], where: str) -> T:
    """A null is a key left out. The API sends hardly any, and dropping them doubles the cost."""
    with suppress(BadInput):
        return shaped(raw, shape, where)
    return shaped(without_nulls(raw), shape, where)


def seconds(time: datetime | None) -> float:
    return time.timestamp() if time else 0


def is_spot(labels: Mapping[str, Scalar]) -> bool:
    """By a node's labels, or a pod's selector of them."""
    return any(
        labels.get(GKE + market) in ("true", True) or labels.get(f"{GKE}provisioning") == market
        for market in ("spot", "preemptible")
    )


class Part(Struct, rename="camel", omit_defaults=True):
    """Kubernetes writes its keys in camel case."""


class Reference(Part):
    kind: str = ""
    name: str = ""
    uid: str = ""
    namespace: str = ""


class Write(Part):
    """An entry of `managedFields`: the last write of one program."""

    manager: str = ""
    subresource: str = ""
    time: Time | None = None


class Metadata(Part):
    name: str = ""
    generate_name: str = ""
    namespace: str = "default"
    uid: str = ""
    generation: int = 0
    resource_version: str = ""
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, Scalar] = {}
    annotations: dict[str, Scalar] = {}
    finalizers: list[str] = []
    owner_references: list[Reference] = []
    managed_fields: list[Write] = []

    @property
    def owner(self) -> Reference | None:
        labelled = Reference(self.label("ray.io/originated-from-crd"), self.label(OWNER_LABEL))
        older = Reference("RayService", self.label("ray.io/service"))  # KubeRay 1.0's label
        owners = (*self.owner_references, labelled, older)
        return next((o for o in owners if o.kind in ("RayJob", "RayService") and o.name), None)

    @property
    def owner_name(self) -> str:
        return owner.name if (owner := self.owner) else self.label(OWNER_LABEL)

    @property
    def created(self) -> float:
        return seconds(self.creation_timestamp)

    def label(self, key: str) -> str:
        return str(self.labels.get(key, ""))

    def says(self, annotation: str) -> bool:
        return str(self.annotations.get(annotation)).lower() == "true"


class Stated(Part):
    """A condition, on any object."""

    type: str
    status: str | bool = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None
    observed_generation: int = 0

    @property
    def holds(self) -> bool:
        return str(self.status) == "True"

    @property
    def since(self) -> float:
        return seconds(self.last_transition_time)


def stated(conditions: list[Stated], type: str) -> Stated:
    return next((each for each in conditions if each.type == type), Stated(type))


class Port(Part):
    """A container's, or a Service's."""

    name: str = ""
    container_port: int = 0
    port: int = 0
    target_port: int | str = 0

    @property
    def target(self) -> str:
        return str(self.target_port or self.port)


class Taint(Part):
    """A node's taint, or a pod's toleration of one."""

    key: str = ""
    value: Scalar = ""
    effect: str = ""
    operator: str = ""


class NodeSpec(Part):
    provider_id: str = field(default="", name="providerID")
    taints: list[Taint] = []


class NodeStatus(Part):
    allocatable: dict[str, Scalar] = {}
    conditions: list[Stated] = []


class KubeNode(Part):
    metadata: Metadata
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)

    @property
    def vm(self) -> str:
        """As project/zone/name; empty off Google Cloud."""
        id = self.spec.provider_id
        return id.removeprefix("gce://") if id.startswith("gce://") and id.count("/") == 4 else ""

    @property
    def zone(self) -> str:
        of_vm = self.vm.split("/")[1] if self.vm else ""
        return self.metadata.label("topology.kubernetes.io/zone") or of_vm


class Series(Part):
    count: int = 1
    last_observed_time: Time | None = None


class KubeEvent(Part):
    """In the core API's form, or in that of events.k8s.io."""

    metadata: Metadata
    involved_object: Reference | None = None
    regarding: Reference = field(default_factory=Reference)
    type: str = ""
    reason: str = ""
    message: str = ""
    note: str = ""
    count: int = 1
    deprecated_count: int = 1
    first_timestamp: Time | None = None
    event_time: Time | None = None
    last_timestamp: Time | None = None
    deprecated_last_timestamp: Time | None = None
    series: Series = field(default_factory=Series)

    @property
    def about(self) -> Reference:
        return self.involved_object or self.regarding

    @property
    def text(self) -> str:
        return (self.message or self.note).strip()

    @property
    def last_seen(self) -> float:
        times = (self.event_time, self.last_timestamp, self.deprecated_last_timestamp)
        others = (self.series.last_observed_time, self.metadata.creation_timestamp)
        return max(map(seconds, times + others))

    @property
    def times(self) -> int:
        return max(self.count, self.deprecated_count, self.series.count)

    @property
    def first_seen(self) -> float:
        return seconds(self.first_timestamp or self.event_time) or self.last_seen

    def is_about(self, kind: str, metadata: Metadata) -> bool:
        """Not about an earlier object of the same name."""
        about = self.about
        same = (about.kind, about.name) == (kind, metadata.name)
        return same and (about.uid == metadata.uid or not about.uid or not metadata.uid)


class ServiceSpec(Part):
    selector: dict[str, Scalar] = {}
    ports: list[Port] = []
    cluster_ip: str = field(default="", name="clusterIP")
    external_name: str = ""
    publish_not_ready_addresses: bool = False

    @property
    def selector_text(self) -> str:
        """Less our own label. The API server has held these to a label's alphabet."""
        return ",".join(f"{k}={v}" for k, v in self.selector.items() if k != ROUTE_LABEL)


class Service(Part):
    metadata: Metadata
    spec: ServiceSpec = field(default_factory=ServiceSpec)

    def selects(self, labels: Mapping[str, Scalar]) -> bool:
        return bool(self.spec.selector) and self.spec.selector.items() <= labels.items()

    def would_select(self, labels: Mapping[str, Scalar]) -> bool:
        """If our label let it."""
        return self.selects({**labels, ROUTE_LABEL: "true"})
