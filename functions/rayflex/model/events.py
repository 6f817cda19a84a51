"""Rayflex's own events, as it writes them."""

import hashlib
from collections.abc import Iterable
from typing import Any

from rayflex.model.actions import (
    Action,
    Drain,
    Launch,
    Outcome,
    Remove,
    Reroute,
    Tidy,
    Unregister,
    kind_of,
)
from rayflex.model.gcs import Health
from rayflex.model.ledger import Alert
from rayflex.model.signals import Event, EventType
from rayflex.model.status import Cause, Condition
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


def alert_data(cluster: str, owner: str, cause: Cause, alert: Alert) -> dict[str, Any]:
    words = {"message": alert.message, "remedy": alert.remedy}
    return {
        "owner": owner or None,
        "cause": cause.value,
        **words,
        "command": f"rayflex status {cluster}",
    }


def alert_changed(
    cluster: str, time: float, data: dict[str, Any], since: float, state: str
) -> Event:
    data = data | {"state": state, "since": format_time(since)}
    return _event(EventType.ALERT, cluster, time, data["cause"], since, state, **data)


def described(action: Action) -> dict[str, Any] | None:
    """An action on machines as users are told of it. Rayflex's own bookkeeping gives None."""
    kind = kind_of(action)
    match action:
        case Launch():
            groups, count = [action.group], action.count
            names = list(action.intent.names) if action.intent else []
        case Drain() | Unregister() | Remove():
            groups, count, names = [action.machine.group], 1, [action.machine.name]
        case Tidy() if action.unmade:
            return {
                "action": "remove",
                "groups": sorted(action.unmade),
                "count": sum(action.unmade.values()),
                "machines": [],
                "why": "the operator has not made them, and no waiting work needs them",
                "cause": Cause.IDLE.value,
            }
        case Reroute():
            kind, names = "route" if action.inside else "unroute", [m.name for m in action.machines]
            groups, count = sorted({m.group for m in action.machines}), len(names)
        case _:
            return None
    told = {"action": kind, "groups": groups, "count": count, "machines": names, "why": action.why}
    return told | {"cause": action.cause.value} if isinstance(action, Remove) else told


def all_described(actions: Iterable[Action]) -> list[dict[str, Any]]:
    return [told for action in actions if (told := described(action))]


def action_taken(cluster: str, time: float, action: dict[str, Any], outcome: Outcome) -> Event:
    data = action | {"result": outcome.result.value}
    if outcome.fault:
        data["fault"] = {"cause": outcome.fault.cause.value, "message": outcome.fault.message}
    return _event(EventType.ACTION_TAKEN, cluster, time, time, action, **data)


def cloud_event(event: Event) -> dict[str, Any]:
    """In CloudEvents' structured form."""
    return {
        "specversion": "1.0",
        "type": event.type.value,
        "source": "//rayflex.dev",
        "id": event.id,
        "subject": event.cluster,
        "time": format_time(event.time),
        "datacontenttype": "application/json",
        "data": {"cluster": event.cluster, **event.data},
    }
