from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Nothing(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CallStatus(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class ClusterStatus(_message.Message):
    __slots__ = ("report", "resources")
    REPORT_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    report: AutoscalerReport
    resources: Resources
    def __init__(self, report: _Optional[_Union[AutoscalerReport, _Mapping]] = ..., resources: _Optional[_Union[Resources, _Mapping]] = ...) -> None: ...

class Resources(_message.Message):
    __slots__ = ("nodes", "demand", "gangs", "floors", "session", "gang_details")
    NODES_FIELD_NUMBER: _ClassVar[int]
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    GANGS_FIELD_NUMBER: _ClassVar[int]
    FLOORS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    GANG_DETAILS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[NodeLoad]
    demand: _containers.RepeatedCompositeFieldContainer[CountedShape]
    gangs: _containers.RepeatedCompositeFieldContainer[GangShapes]
    floors: _containers.RepeatedCompositeFieldContainer[Floor]
    session: str
    gang_details: GangDetails
    def __init__(self, nodes: _Optional[_Iterable[_Union[NodeLoad, _Mapping]]] = ..., demand: _Optional[_Iterable[_Union[CountedShape, _Mapping]]] = ..., gangs: _Optional[_Iterable[_Union[GangShapes, _Mapping]]] = ..., floors: _Optional[_Iterable[_Union[Floor, _Mapping]]] = ..., session: _Optional[str] = ..., gang_details: _Optional[_Union[GangDetails, _Mapping]] = ...) -> None: ...

class NodeLoad(_message.Message):
    __slots__ = ("id", "instance", "available", "total", "dynamic_labels", "status", "idle_ms", "ip", "activity", "labels")
    class AvailableEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class TotalEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class DynamicLabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    DYNAMIC_LABELS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    IDLE_MS_FIELD_NUMBER: _ClassVar[int]
    IP_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    instance: str
    available: _containers.ScalarMap[str, float]
    total: _containers.ScalarMap[str, float]
    dynamic_labels: _containers.ScalarMap[str, str]
    status: int
    idle_ms: int
    ip: str
    activity: _containers.RepeatedScalarFieldContainer[str]
    labels: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[bytes] = ..., instance: _Optional[str] = ..., available: _Optional[_Mapping[str, float]] = ..., total: _Optional[_Mapping[str, float]] = ..., dynamic_labels: _Optional[_Mapping[str, str]] = ..., status: _Optional[int] = ..., idle_ms: _Optional[int] = ..., ip: _Optional[str] = ..., activity: _Optional[_Iterable[str]] = ..., labels: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Shape(_message.Message):
    __slots__ = ("resources", "selectors")
    class ResourcesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    SELECTORS_FIELD_NUMBER: _ClassVar[int]
    resources: _containers.ScalarMap[str, float]
    selectors: _containers.RepeatedCompositeFieldContainer[Selector]
    def __init__(self, resources: _Optional[_Mapping[str, float]] = ..., selectors: _Optional[_Iterable[_Union[Selector, _Mapping]]] = ...) -> None: ...

class Selector(_message.Message):
    __slots__ = ("rules",)
    RULES_FIELD_NUMBER: _ClassVar[int]
    rules: _containers.RepeatedCompositeFieldContainer[LabelRule]
    def __init__(self, rules: _Optional[_Iterable[_Union[LabelRule, _Mapping]]] = ...) -> None: ...

class LabelRule(_message.Message):
    __slots__ = ("key", "operator", "values")
    KEY_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    key: str
    operator: int
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, key: _Optional[str] = ..., operator: _Optional[int] = ..., values: _Optional[_Iterable[str]] = ...) -> None: ...

class CountedShape(_message.Message):
    __slots__ = ("shape", "count")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    shape: Shape
    count: int
    def __init__(self, shape: _Optional[_Union[Shape, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class Floor(_message.Message):
    __slots__ = ("shapes",)
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    shapes: _containers.RepeatedCompositeFieldContainer[CountedShape]
    def __init__(self, shapes: _Optional[_Iterable[_Union[CountedShape, _Mapping]]] = ...) -> None: ...

class GangShapes(_message.Message):
    __slots__ = ("bundles", "details", "choices")
    BUNDLES_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    bundles: _containers.RepeatedCompositeFieldContainer[Shape]
    details: str
    choices: _containers.RepeatedCompositeFieldContainer[BundleChoice]
    def __init__(self, bundles: _Optional[_Iterable[_Union[Shape, _Mapping]]] = ..., details: _Optional[str] = ..., choices: _Optional[_Iterable[_Union[BundleChoice, _Mapping]]] = ...) -> None: ...

class BundleChoice(_message.Message):
    __slots__ = ("bundles",)
    BUNDLES_FIELD_NUMBER: _ClassVar[int]
    bundles: _containers.RepeatedCompositeFieldContainer[Shape]
    def __init__(self, bundles: _Optional[_Iterable[_Union[Shape, _Mapping]]] = ...) -> None: ...

class GangDetails(_message.Message):
    __slots__ = ("gangs",)
    GANGS_FIELD_NUMBER: _ClassVar[int]
    gangs: _containers.RepeatedCompositeFieldContainer[GangDetail]
    def __init__(self, gangs: _Optional[_Iterable[_Union[GangDetail, _Mapping]]] = ...) -> None: ...

class GangDetail(_message.Message):
    __slots__ = ("id", "name", "created_ms")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CREATED_MS_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    name: str
    created_ms: int
    def __init__(self, id: _Optional[bytes] = ..., name: _Optional[str] = ..., created_ms: _Optional[int] = ...) -> None: ...

class ReportRequest(_message.Message):
    __slots__ = ("report",)
    REPORT_FIELD_NUMBER: _ClassVar[int]
    report: AutoscalerReport
    def __init__(self, report: _Optional[_Union[AutoscalerReport, _Mapping]] = ...) -> None: ...

class AutoscalerReport(_message.Message):
    __slots__ = ("state_seen", "version", "requested", "starting", "failed")
    STATE_SEEN_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    STARTING_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    state_seen: int
    version: int
    requested: _containers.RepeatedCompositeFieldContainer[RequestedMachines]
    starting: _containers.RepeatedCompositeFieldContainer[StartingMachine]
    failed: _containers.RepeatedCompositeFieldContainer[FailedMachines]
    def __init__(self, state_seen: _Optional[int] = ..., version: _Optional[int] = ..., requested: _Optional[_Iterable[_Union[RequestedMachines, _Mapping]]] = ..., starting: _Optional[_Iterable[_Union[StartingMachine, _Mapping]]] = ..., failed: _Optional[_Iterable[_Union[FailedMachines, _Mapping]]] = ...) -> None: ...

class RequestedMachines(_message.Message):
    __slots__ = ("group", "count", "at")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    group: str
    count: int
    at: int
    def __init__(self, group: _Optional[str] = ..., count: _Optional[int] = ..., at: _Optional[int] = ...) -> None: ...

class StartingMachine(_message.Message):
    __slots__ = ("group", "name", "ip", "details")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    IP_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    group: str
    name: str
    ip: str
    details: str
    def __init__(self, group: _Optional[str] = ..., name: _Optional[str] = ..., ip: _Optional[str] = ..., details: _Optional[str] = ...) -> None: ...

class FailedMachines(_message.Message):
    __slots__ = ("group", "count", "reason", "started_at", "failed_at")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    FAILED_AT_FIELD_NUMBER: _ClassVar[int]
    group: str
    count: int
    reason: str
    started_at: int
    failed_at: int
    def __init__(self, group: _Optional[str] = ..., count: _Optional[int] = ..., reason: _Optional[str] = ..., started_at: _Optional[int] = ..., failed_at: _Optional[int] = ...) -> None: ...

class DrainRequest(_message.Message):
    __slots__ = ("node", "reason", "message", "deadline_ms")
    NODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_MS_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    reason: int
    message: str
    deadline_ms: int
    def __init__(self, node: _Optional[bytes] = ..., reason: _Optional[int] = ..., message: _Optional[str] = ..., deadline_ms: _Optional[int] = ...) -> None: ...

class DrainReply(_message.Message):
    __slots__ = ("accepted",)
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    accepted: bool
    def __init__(self, accepted: _Optional[bool] = ...) -> None: ...

class Death(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: int
    message: str
    def __init__(self, reason: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class UnregisterRequest(_message.Message):
    __slots__ = ("node", "death")
    NODE_FIELD_NUMBER: _ClassVar[int]
    DEATH_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    death: Death
    def __init__(self, node: _Optional[bytes] = ..., death: _Optional[_Union[Death, _Mapping]] = ...) -> None: ...

class NodeList(_message.Message):
    __slots__ = ("nodes",)
    NODES_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[NodeInfo]
    def __init__(self, nodes: _Optional[_Iterable[_Union[NodeInfo, _Mapping]]] = ...) -> None: ...

class NodeInfo(_message.Message):
    __slots__ = ("id", "port", "started_ms", "death")
    ID_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    STARTED_MS_FIELD_NUMBER: _ClassVar[int]
    DEATH_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    port: int
    started_ms: int
    death: Death
    def __init__(self, id: _Optional[bytes] = ..., port: _Optional[int] = ..., started_ms: _Optional[int] = ..., death: _Optional[_Union[Death, _Mapping]] = ...) -> None: ...

class Alive(_message.Message):
    __slots__ = ("ray_version",)
    RAY_VERSION_FIELD_NUMBER: _ClassVar[int]
    ray_version: str
    def __init__(self, ray_version: _Optional[str] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("key",)
    KEY_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    def __init__(self, key: _Optional[bytes] = ...) -> None: ...

class GetReply(_message.Message):
    __slots__ = ("status", "value")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    status: CallStatus
    value: bytes
    def __init__(self, status: _Optional[_Union[CallStatus, _Mapping]] = ..., value: _Optional[bytes] = ...) -> None: ...

class PutRequest(_message.Message):
    __slots__ = ("key", "value", "overwrite", "namespace")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    value: bytes
    overwrite: bool
    namespace: bytes
    def __init__(self, key: _Optional[bytes] = ..., value: _Optional[bytes] = ..., overwrite: _Optional[bool] = ..., namespace: _Optional[bytes] = ...) -> None: ...

class ActorsRequest(_message.Message):
    __slots__ = ("limit", "filter")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    limit: int
    filter: ActorFilter
    def __init__(self, limit: _Optional[int] = ..., filter: _Optional[_Union[ActorFilter, _Mapping]] = ...) -> None: ...

class ActorFilter(_message.Message):
    __slots__ = ("state",)
    STATE_FIELD_NUMBER: _ClassVar[int]
    state: int
    def __init__(self, state: _Optional[int] = ...) -> None: ...

class ActorList(_message.Message):
    __slots__ = ("status", "actors")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ACTORS_FIELD_NUMBER: _ClassVar[int]
    status: CallStatus
    actors: _containers.RepeatedCompositeFieldContainer[Actor]
    def __init__(self, status: _Optional[_Union[CallStatus, _Mapping]] = ..., actors: _Optional[_Iterable[_Union[Actor, _Mapping]]] = ...) -> None: ...

class Actor(_message.Message):
    __slots__ = ("job", "state", "place", "name", "class_name", "resources")
    class ResourcesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    JOB_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CLASS_NAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    job: bytes
    state: int
    place: Place
    name: str
    class_name: str
    resources: _containers.ScalarMap[str, float]
    def __init__(self, job: _Optional[bytes] = ..., state: _Optional[int] = ..., place: _Optional[_Union[Place, _Mapping]] = ..., name: _Optional[str] = ..., class_name: _Optional[str] = ..., resources: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ("node",)
    NODE_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    def __init__(self, node: _Optional[bytes] = ...) -> None: ...

class JobsRequest(_message.Message):
    __slots__ = ("limit", "only", "skip_submission", "skip_drivers")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    ONLY_FIELD_NUMBER: _ClassVar[int]
    SKIP_SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    SKIP_DRIVERS_FIELD_NUMBER: _ClassVar[int]
    limit: int
    only: str
    skip_submission: bool
    skip_drivers: bool
    def __init__(self, limit: _Optional[int] = ..., only: _Optional[str] = ..., skip_submission: _Optional[bool] = ..., skip_drivers: _Optional[bool] = ...) -> None: ...

class JobList(_message.Message):
    __slots__ = ("status", "jobs")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    status: CallStatus
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    def __init__(self, status: _Optional[_Union[CallStatus, _Mapping]] = ..., jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "has_ended", "config")
    ID_FIELD_NUMBER: _ClassVar[int]
    HAS_ENDED_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    has_ended: bool
    config: JobConfig
    def __init__(self, id: _Optional[bytes] = ..., has_ended: _Optional[bool] = ..., config: _Optional[_Union[JobConfig, _Mapping]] = ...) -> None: ...

class JobConfig(_message.Message):
    __slots__ = ("namespace", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, namespace: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class GangsRequest(_message.Message):
    __slots__ = ("limit",)
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    limit: int
    def __init__(self, limit: _Optional[int] = ...) -> None: ...

class GangList(_message.Message):
    __slots__ = ("status", "gangs")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    GANGS_FIELD_NUMBER: _ClassVar[int]
    status: CallStatus
    gangs: _containers.RepeatedCompositeFieldContainer[GangDetail]
    def __init__(self, status: _Optional[_Union[CallStatus, _Mapping]] = ..., gangs: _Optional[_Iterable[_Union[GangDetail, _Mapping]]] = ...) -> None: ...

class TasksRequest(_message.Message):
    __slots__ = ("limit", "filter")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    limit: int
    filter: TaskFilter
    def __init__(self, limit: _Optional[int] = ..., filter: _Optional[_Union[TaskFilter, _Mapping]] = ...) -> None: ...

class TaskFilter(_message.Message):
    __slots__ = ("skip_drivers", "states")
    SKIP_DRIVERS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    skip_drivers: bool
    states: _containers.RepeatedCompositeFieldContainer[TaskState]
    def __init__(self, skip_drivers: _Optional[bool] = ..., states: _Optional[_Iterable[_Union[TaskState, _Mapping]]] = ...) -> None: ...

class TaskState(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class TaskList(_message.Message):
    __slots__ = ("status", "tasks")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    status: CallStatus
    tasks: _containers.RepeatedCompositeFieldContainer[Task]
    def __init__(self, status: _Optional[_Union[CallStatus, _Mapping]] = ..., tasks: _Optional[_Iterable[_Union[Task, _Mapping]]] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("info", "place", "job")
    INFO_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    info: TaskInfo
    place: Place
    job: bytes
    def __init__(self, info: _Optional[_Union[TaskInfo, _Mapping]] = ..., place: _Optional[_Union[Place, _Mapping]] = ..., job: _Optional[bytes] = ...) -> None: ...

class TaskInfo(_message.Message):
    __slots__ = ("kind", "resources")
    class ResourcesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    kind: int
    resources: _containers.ScalarMap[str, float]
    def __init__(self, kind: _Optional[int] = ..., resources: _Optional[_Mapping[str, float]] = ...) -> None: ...
