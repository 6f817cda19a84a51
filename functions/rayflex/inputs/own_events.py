"""Rayflex's own CloudEvents, as the functions take them."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from rayflex.inputs.validate import Json, moment, shaped
from rayflex.model.signals import EventType, Kind, Signal

KINDS: dict[str, Kind] = {
    EventType.GCS_HEALTH_CHANGED: Kind.GCS_HEALTH,
    EventType.GCS_STATE_CHANGED: Kind.GCS_STATE,
    EventType.RECHECK: Kind.RECHECK,
    EventType.PROBE: Kind.PROBE,
    EventType.TEST: Kind.TEST,
    EventType.NOTICE: Kind.INSTANCE_NOTICE,
}


class _Attributes(Struct):
    id: str
    time: str


class _AboutCluster(Struct):
    cluster: str
    hop: Annotated[int, Meta(ge=0, le=2)] = 0


class _Notice(Struct):
    project: str
    zone: str
    name: str
    id: str
    deadline: str


def own_signal(event: Json) -> Signal | None:
    if (kind := KINDS.get(str(event.get("type")))) is None:
        return None
    where = f"the {event['type']} event"
    attributes = shaped(event, _Attributes, where)
    time = moment(attributes.time, f"{where}'s time")
    if kind is not Kind.INSTANCE_NOTICE:
        about = shaped(event.get("data"), _AboutCluster, f"{where}'s data")
        return Signal(kind, about.cluster, attributes.id, time, about.cluster, hop=about.hop)
    notice = shaped(event.get("data"), _Notice, f"{where}'s data")
    signal = Signal(kind, notice.name, attributes.id, time, machine_id=notice.id)
    deadline = moment(notice.deadline, f"{where}'s deadline")
    return replace(signal, project=notice.project, zone=notice.zone, deadline=deadline)
