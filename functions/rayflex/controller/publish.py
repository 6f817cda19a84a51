"""A round's log line, and the events for users that follow from it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rayflex.logs import log
from rayflex.model import events
from rayflex.model.actions import Action, Outcome, Result
from rayflex.model.errors import Unavailable
from rayflex.model.ledger import Ledger
from rayflex.model.plan import Plan, Snapshot
from rayflex.model.signals import Event, Signal
from rayflex.ports import Services

MOST_UNSENT = 1000
Done = Sequence[tuple[Action, Outcome]]


def action_events(snapshot: Snapshot, done: Iterable[tuple[Action, Outcome]]) -> list[Event]:
    return [
        events.action_taken(snapshot.cluster.key, snapshot.time, told, outcome)
        for action, outcome in done
        if outcome.result is not Result.SKIPPED and (told := action.told())
    ]


def log_round(
    services: Services, snapshot: Snapshot, plan: Plan, signals: Sequence[Signal], done: Done
) -> None:
    cluster, taken = snapshot.cluster.key, action_events(snapshot, done)
    faults = sorted({outcome.fault.message for _, outcome in done if outcome.fault})
    log(
        "WARNING" if faults else "INFO",
        "round",
        cluster=cluster,
        mode=plan.mode,
        events=[signal.event_id for signal in signals[:10]],
        actions=[event.data for event in taken[:50]],
        conditions={condition.type: condition.status for condition in plan.conditions},
        findings=[finding.cause for finding in plan.findings],
        machines=len(plan.ledger.records),
        done=Counter(event.data["action"] for event in taken if event.data["result"] == "done"),
        faults=faults[:10],
        seconds=round(services.clock() - snapshot.time, 3),
    )
    # Each round logs each firing alert, so a page ends by itself when its lines do.
    for cause, alert in plan.ledger.alerts.items():
        if alert.firing:
            data = events.alert_data(cluster, plan.ledger.owner, cause, alert)
            log("ERROR", "alert", cluster=cluster, alert=data)


def alert_events(cluster: str, before: Ledger, after: Ledger, now: float) -> Iterator[Event]:
    for ledger, other, state in ((after, before, "firing"), (before, after, "resolved")):
        for cause, alert in ledger.alerts.items():
            if alert.firing and not (cause in other.alerts and other.alerts[cause].firing):
                data = events.alert_data(cluster, ledger.owner, cause, alert)
                yield events.alert_changed(cluster, now, data, alert.since, state)


def publish(services: Services, told: Sequence[Event]) -> tuple[Event, ...]:
    """Returns those that a later round must send. An event that comes twice has one id."""
    try:
        list(services.fan_out(services.bus.publish, told))
    except Unavailable as error:
        log("WARNING", f"Could not publish what a reconcile did: {error}", cluster=told[0].cluster)
        return tuple(told[-MOST_UNSENT:])
    return ()
