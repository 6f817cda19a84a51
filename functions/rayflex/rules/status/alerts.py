"""What is worth waking someone for: an error that lasts, or a long Unknown. One alert a cause."""

from collections.abc import Sequence

from msgspec.structs import replace

from rayflex.model.ledger import Alert
from rayflex.model.status import Cause, Condition, Finding, Severity, Status
from rayflex.rules.diagnosis.gcs import is_out_of_sight
from rayflex.rules.view import View

CALM = 120.0  # a cause must stay away this long, or a crash loop would alert at each crash
COME_AND_GO = (Cause.CRASH_LOOPING, Cause.OUT_OF_MEMORY)
ENDS = (Cause.JOB_FAILED, Cause.JOB_LOST)
UNKNOWN_PATIENCE = 3  # times that of an error


def alerts(view: View, findings: Sequence[Finding], readiness: Condition) -> dict[str, Alert]:
    """By cause, those that are waiting to fire too."""
    if view.policy.mute:
        return {}
    now, before, patience = view.now, view.ledger.alerts, view.policy.alert_after
    due = {f.cause: (f, patience) for f in reversed(findings) if f.severity is Severity.ERROR}
    operator = view.cluster.resource
    # A job's cluster may go at any moment after its end, so the job itself tells of that, at once.
    for cause in due.keys() & ENDS if operator.has_ended else ():
        finding, _ = due.pop(cause)
        due |= {cause: (finding, 0)} if operator.is_owner else {}
    if readiness.status is Status.UNKNOWN and not (view.inventory and is_out_of_sight(view)):
        why = next((f for f in findings if f.cause == readiness.reason), None)
        if why and why.severity is Severity.WARNING:
            due.setdefault(why.cause, (why, UNKNOWN_PATIENCE * patience))
    after = {}
    for cause, (finding, wait) in due.items():
        alert = before.get(cause, Alert(now, finding.message, finding.remedy))
        if not alert.firing:  # then its words stay as they are, lest they open another incident
            alert = Alert(alert.since, finding.message, finding.remedy, now >= alert.since + wait)
        after[cause] = replace(alert, calm_since=None)
    for cause, alert in before.items():
        # One failed read of GCS hides a cause, and must not start its wait again.
        if cause in due or not (alert.firing or cause in COME_AND_GO or view.gcs is None):
            continue
        if view.inventory is None and not operator.is_owner:  # unseen, it has not thereby ended
            after[cause] = replace(alert, calm_since=None)
        elif now < (calm_since := alert.calm_since or now) + CALM:
            after[cause] = replace(alert, calm_since=calm_since)
    return dict(sorted(after.items()))
