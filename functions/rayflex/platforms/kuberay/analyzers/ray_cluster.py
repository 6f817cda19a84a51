"""Why the operator does not make a cluster's pods, or does not let the cluster go."""

import re
from collections.abc import Iterator

from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers import pod_disruptions
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import KubeEvent, seconds, stated

LONGEST_RETRY = 1200.0  # the operator tries again, and says so again, more often than this
# Under the same reasons as its failures, it gives these warnings, and carries on.
HARMLESS = re.compile(r"spec warning|already exists and (is not owned|cannot be reconfigured)")
# Before 1.2 it has one Event for every error, even for having deleted a pod that had ended.
OLDER, REFUSED = "PodReconciliationError", re.compile(r"is forbidden|is invalid|denied the request")
HEAD_ENDED = re.compile(r"Deleted head Pod .*Pod status: ")
LOOP, LOOP_WINDOW, LOOP_OVER = 3, 3600.0, 600.0  # ends within a time; and a head that has lasted


def _warnings(bundle: Bundle) -> list[KubeEvent]:
    events = bundle.events_about("RayCluster", bundle.ray.metadata)
    return [event for event in events if not HARMLESS.search(event.text)]


def rejected_spec(bundle: Bundle) -> Iterator[Finding]:
    """It tells of a bad spec once, and of a good one never.

    Nor does it write `observedGeneration` after an edit that changes nothing else in the status.
    """
    ray = bundle.ray
    invalid = [event for event in _warnings(bundle) if event.reason.startswith("InvalidRayCluster")]
    unseen = max(1, ray.metadata.generation) - ray.status.observed_generation
    if not invalid or unseen < 1 or invalid[-1].last_seen < seconds(ray.status.last_update_time):
        return
    name, last = ray.cluster.name, invalid[-1]
    edits = (write for write in ray.metadata.managed_fields if not write.subresource)
    edited = max((seconds(write.time) for write in edits), default=0)
    if bundle.lacks_pods or unseen == 1:
        message = f"The operator rejects the RayCluster, and its status is stale: {last.text}"
        yield Finding(Cause.MISCONFIGURED, Severity.ERROR, name, message, "Correct the spec.")
    elif edited <= last.last_seen + 1:
        message = f"The operator rejected an edit, which may have been undone since: {last.text}"
        yield Finding(Cause.MISCONFIGURED, Severity.INFO, name, message, "Check the spec for that.")


def refused_pods(bundle: Bundle) -> Iterator[Finding]:
    """A pod that is refused leaves only an Event. Old ones stay after they cease to matter."""
    if not bundle.lacks_pods:
        return
    ray = bundle.ray
    name, namespace = ray.cluster.name, ray.metadata.namespace
    newest = max((pod.placed for pod in bundle.pods), default=0)
    said = [
        event.text
        for event in _warnings(bundle)
        if event.reason.startswith("FailedToCreate")
        or (event.reason == OLDER and REFUSED.search(event.text))
        if event.last_seen >= max(newest, bundle.now - LONGEST_RETRY)
    ]
    if not said and (failure := stated(ray.status.conditions, "ReplicaFailure")).holds:
        said = [failure.message]
    if not said and ray.status.state == "failed" and REFUSED.search(ray.status.reason):
        said = [ray.status.reason]
    if not said:
        return
    # Each try names a new pod.
    why = re.sub(r'.*pods? "[^"]*" is ', "", said[-1], flags=re.DOTALL)
    cause = Cause.MISCONFIGURED
    remedy = "Correct the pod's template, or the policy that refuses it."
    if "quota" in why.lower():
        cause = Cause.QUOTA_EXCEEDED
        remedy = f"Raise the quota, or ask for less: kubectl -n {namespace} describe resourcequota"
    elif "already exists" in why:
        remedy = "Take that name out of the spec, or choose another: two clusters cannot share it."
    yield Finding(cause, Severity.ERROR, name, f"The operator cannot create pods: {why}", remedy)


def heads_made_again(bundle: Bundle) -> Iterator[Finding]:
    """Under `restartPolicy: Never` each is gone in seconds, and only the Events show the loop."""
    events, name = bundle.events_about("RayCluster", bundle.ray.metadata), bundle.ray.cluster.name
    ends = [
        e for e in events if HEAD_ENDED.search(e.text) and bundle.now < e.last_seen + LOOP_WINDOW
    ]
    is_recent = bool(ends) and bundle.now < ends[-1].last_seen + LOOP_OVER
    is_over = bundle.ray.cluster.wants_none or (bundle.head and bundle.head.runs_ray)
    if is_recent and not is_over and sum(event.times for event in ends) >= LOOP:
        message = "Each head pod fails, and the operator makes another."
        place = f"-n {bundle.ray.metadata.namespace} -l {bundle.ray.head_selector}"
        remedy = f"Catch one's log before it goes: kubectl logs {place} --all-containers"
        since = min(event.first_seen for event in ends)
        yield Finding(Cause.CRASH_LOOPING, Severity.ERROR, name, message, remedy, since)


def stuck_deletion(bundle: Bundle) -> Iterator[Finding]:
    ray, pods, now = bundle.ray, bundle.pods, bundle.now
    deleted, name = seconds(ray.metadata.deletion_timestamp), ray.cluster.name
    if not deleted or now < deleted + pod_disruptions.OVERDUE:
        return
    message = f"The cluster was deleted, but is held by {', '.join(ray.metadata.finalizers)}."
    remedy = "Find out why its controller does not remove that finalizer."
    for pod in pods:
        if pod.role == "redis-cleanup" and pod.status.phase != "Succeeded":
            message += f" The clean-up pod {pod.metadata.name} is {pod.status.phase}."
            logs = pod.command("logs").replace("{name}", pod.metadata.name)
            remedy = f"Read why ({logs}), clear its keys from Redis, and remove the finalizer."
            break
    yield Finding(Cause.STUCK_TERMINATING, Severity.ERROR, name, message, remedy, deleted)
