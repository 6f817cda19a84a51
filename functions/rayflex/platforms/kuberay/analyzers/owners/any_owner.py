"""What can be wrong with a RayJob and a RayService alike."""

import re
from collections.abc import Iterator

from rayflex.inputs.logs.telling_line import telling_line
from rayflex.inputs.masking import quoted
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle, newest_warning
from rayflex.platforms.kuberay.analyzers.pod_disruptions import OVERDUE
from rayflex.platforms.kuberay.analyzers.ray_cluster import LONGEST_RETRY
from rayflex.platforms.kuberay.objects.kinds import KubeEvent, Metadata, seconds
from rayflex.platforms.kuberay.objects.owner import Owner

REFUSAL = re.compile(r"Invalid|FailedTo(?:Create|Update)|FailedCreate|RayClusterNotFound")
# The operator's advice comes before its error, and is longer than a quotation may be.
ADVICE = re.compile(r"If you observe this error consistently.*?for more details\. (?:err: )?")
UNSEEN = 120.0
TRIES = 3
PROGRESS = ("Scheduled", "Pulled")


def title(owner: Owner) -> str:
    return f"{owner.kind} {owner.metadata.name}"


def describe(owner: Owner) -> str:
    return f"kubectl -n {owner.metadata.namespace} describe {title(owner).lower()}"


def owner_events(bundle: Bundle, owner: Owner) -> list[KubeEvent]:
    """With those of a RayJob's submitter, a Job of the same name."""
    jobs = bundle.events_about("Job", Metadata(owner.metadata.name))
    events = [e for e in jobs if owner.kind == "RayJob" and e.last_seen >= owner.metadata.created]
    events += bundle.events_about(owner.kind, owner.metadata)
    return sorted(events, key=lambda event: event.last_seen)


def stuck(
    bundle: Bundle, owner: Owner, what: str, look: str, since: float, normal: float
) -> Iterator[Finding]:
    """For a wait that is longer than normal, whatever its cause."""
    if since and bundle.now >= since + normal:
        events = owner_events(bundle, owner)
        events += bundle.events_about("RayCluster", bundle.ray.metadata)
        message = f"{title(owner)} {what} {newest_warning(events)}".strip()
        remedy = f"{look} See: {describe(owner)}"
        name = owner.metadata.name
        yield Finding(Cause.SETUP_STALLED, Severity.WARNING, name, message, remedy, since)


def refusal(bundle: Bundle, owner: Owner) -> Iterator[Finding]:
    """Such an Event stays after it has ceased to matter, and one conflict is no fault."""
    if owner.ended or (owner.is_well and not bundle.ray.cluster.resource.is_owner):
        return
    for event in reversed(owner_events(bundle, owner)):
        is_final = event.reason.startswith("Invalid") and not owner.is_seen
        is_current = owner.changed <= event.last_seen >= bundle.now - LONGEST_RETRY
        is_lasting = event.times >= TRIES and bundle.now >= event.first_seen + UNSEEN / 2
        is_lasting |= bundle.now >= event.first_seen + UNSEEN or event.reason.startswith("Invalid")
        if REFUSAL.match(event.reason) and (is_final or (is_current and is_lasting)):
            yield _refused(owner, event)
            return


def _refused(owner: Owner, event: KubeEvent) -> Finding:
    said, cause = quoted(ADVICE.sub("", event.text)), str(Cause.MISCONFIGURED)
    remedy = "Correct the spec, or what the message names."
    if event.reason == "FailedToUpdateServeApplications":
        cause = Cause.SERVE_FAILED
        remedy = "Check serveConfigV2, and that the image has ray[serve]."
    if (told := telling_line(said)) and told.cause:
        cause, remedy = told.cause, told.remedy
    message = f"{title(owner)} is held up by {event.reason}: {said}"
    return Finding(cause, Severity.ERROR, owner.metadata.name, message, remedy, event.first_seen)


def vanished_pods(bundle: Bundle, owner: Owner) -> Iterator[Finding]:
    """A cluster that never started is deleted with its pods. Their Events keep why, for an hour."""
    if not (owner.never_started and bundle.ray.cluster.resource.is_owner):
        return
    own = re.compile(rf"{re.escape(owner.metadata.name)}(-raycluster)?-\w{{5}}-")
    for name in sorted(filter(own.match, bundle.events)):
        events = [event for event in bundle.events[name] if event.reason != "Killing"]
        progress = max((e.last_seen for e in events if e.reason in PROGRESS), default=0)
        said = [e.text for e in events if e.last_seen >= max(progress, owner.metadata.created)]
        if (told := telling_line("\n".join(said))) and told.cause:
            message = f"The pod {name} of {title(owner)}, before it went: {told.line}"
            yield Finding(told.cause, Severity.WARNING, name, message, told.remedy)
            return


def vanished_cluster(bundle: Bundle, owner: Owner) -> Iterator[Finding]:
    """A reconcile that fails for want of it writes no status."""
    is_alone = bundle.ray.cluster.resource.is_owner and owner.is_well and not owner.ended
    if is_alone and owner.uses and bundle.exists(owner.uses) is False:
        cause = Cause.JOB_LOST if owner.kind == "RayJob" else Cause.SERVE_FAILED
        message = f"{title(owner)} says that it runs, but its RayCluster {owner.uses} has gone."
        remedy = f"Find out what deleted it. See: {describe(owner)}"
        yield Finding(cause, Severity.ERROR, owner.metadata.name, message, remedy)


def unseen(bundle: Bundle, owner: Owner) -> Iterator[Finding]:
    if not (owner.is_seen or owner.is_elsewhere):
        what = "has no status: the operator has not taken it up."
        look = "Check that the operator runs and watches this namespace, and read its log."
        yield from stuck(bundle, owner, what, look, owner.metadata.created, UNSEEN)


def stuck_deletion(bundle: Bundle, owner: Owner) -> Iterator[Finding]:
    deleted, metadata = seconds(owner.metadata.deletion_timestamp), owner.metadata
    if deleted and bundle.now >= deleted + OVERDUE:
        message = f"{title(owner)} was deleted, but is held by {', '.join(metadata.finalizers)}."
        remedy = "Check that the operator runs, and read its log."
        yield Finding(
            Cause.STUCK_TERMINATING, Severity.ERROR, metadata.name, message, remedy, deleted
        )
