"""Rayflex's own events, as it writes them."""

import hashlib
from typing import Any

from cloudevents.conversion import to_dict
from cloudevents.http import CloudEvent

from rayflex.model.actions import Outcome
from rayflex.model.gcs import Health
from rayflex.model.ledger import Alert
from rayflex.model.signals import Event, EventType
from rayflex.model.status import Condition
from rayflex.model.times import format_time

OUTPUT = "output"  # the topic that users subscribe to; no function does
TARGETS = {
    EventType.NOTICE: "on_instance_event",
    EventType.GCS_HEALTH_CHANGED: "on_gcs_event",
    EventType.GCS_STATE_CHANGED: "on_gcs_event",
    EventType.RECHECK: "recheck",
    EventType.PROBE: "probe_gcs",
}
TEST_HOPS = ("on_instance_event", "recheck", "on_gcs_event")


def target_of(event: Event) -> str:
    is_test = event.type is EventType.TEST
    return TEST_HOPS[int(event.data["hop"])] if is_test else TARGETS.get(event.type, OUTPUT)


def _event(type: EventType, cluster: str, time: float, *identity: object, **data: Any) -> Event:
    """The same occurrence always gets the same id, so that repeats can be told."""
    text = repr((type.value, cluster, *(identity or (float(time),))))
    return Event(type, hashlib.sha256(text.encode()).hexdigest()[:32], cluster, time, data)


def recheck_task(cluster: str, at: float) -> Event:
    return _event(EventType.RECHECK, cluster, at)


def probe_task(cluster: str, at: float) -> Event:
    return _event(EventType.PROBE, cluster, at)


def test_event(test: str, time: float, hop: int) -> Event:
    return _event(EventType.TEST, test, time, hop, hop=hop)


def gcs_health_changed(
    cluster: str, time: float, health: Health, was: Health, since: float
) -> Event:
    """`since` tells this change from an earlier one between the same two."""
    identity = (health.value, was.value, float(since))
    return _event(
        EventType.GCS_HEALTH_CHANGED, cluster, time, *identity, health=health.value, was=was.value
    )


def gcs_state_changed(cluster: str, time: float) -> Event:
    return _event(EventType.GCS_STATE_CHANGED, cluster, time)


def condition_changed(cluster: str, time: float, condition: Condition, serial: int) -> Event:
    return _event(
        EventType.CONDITION_CHANGED,
        cluster,
        time,
        *(condition.type.value, condition.reason, condition.since, serial),
        condition=condition.type.value,
        status=condition.status.value,
        reason=condition.reason,
        message=condition.message,
        since=format_time(condition.since),
    )


def alert_data(cluster: str, owner: str, cause: str, alert: Alert) -> dict[str, Any]:
    words = {"message": alert.message, "remedy": alert.remedy}
    return {
        "owner": owner or None,
        "cause": cause,
        **words,
        "command": f"rayflex status {cluster}",
    }


def alert_changed(
    cluster: str, time: float, data: dict[str, Any], since: float, state: str
) -> Event:
    data = data | {"state": state, "since": format_time(since)}
    return _event(EventType.ALERT, cluster, time, data["cause"], since, state, **data)


def action_taken(cluster: str, time: float, action: dict[str, Any], outcome: Outcome) -> Event:
    data = action | {"result": outcome.result.value}
    if outcome.fault:
        data["fault"] = {"cause": outcome.fault.cause, "message": outcome.fault.message}
    return _event(EventType.ACTION_TAKEN, cluster, time, time, action, **data)


def as_cloud_event(event: Event) -> CloudEvent:
    attributes = {
        "type": event.type.value,
        "source": "//rayflex.dev",
        "id": event.id,
        "subject": event.cluster,
        "time": format_time(event.time),
        "datacontenttype": "application/json",
    }
    return CloudEvent(attributes, {"cluster": event.cluster, **event.data})


def cloud_event(event: Event) -> dict[str, Any]:
    """In CloudEvents' structured mode."""
    return to_dict(as_cloud_event(event))
