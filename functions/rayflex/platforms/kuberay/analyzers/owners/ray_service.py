"""A RayService that does not deploy, does not serve, or does not finish an upgrade."""

from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.inputs.logs.telling_line import telling_line
from rayflex.inputs.masking import quoted
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.kueue import waiting_workload
from rayflex.platforms.kuberay.analyzers.owners.any_owner import stuck, title
from rayflex.platforms.kuberay.analyzers.service import SERVE_LABEL
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL, seconds
from rayflex.platforms.kuberay.objects.ray_service import Deployed, RayService

FAILED = ("DEPLOY_FAILED", "UNHEALTHY")
SENT = ("SubmittedServeDeployment", "UpdatedServeApplications")
START, LONGEST_START, OUTAGE = 900.0, 3600.0, 120.0  # a large model takes long to load
LOGS = "Serve's logs are in /tmp/ray/session_latest/logs/serve on the head."
NO_ROOM = (
    "The old cluster keeps its nodes until the new one serves. Make room for both, or set "
    "upgradeStrategy.type to None and delete the old pods yourself."
)


def _applications(bundle: Bundle, service: RayService) -> dict[str, Deployed]:
    cluster = bundle.ray.cluster
    own = [part for part in service.parts if part.ray_cluster_name in ("", cluster.name)]
    own = service.parts[:1] if cluster.resource.is_owner else own
    return {name: app for part in own for name, app in sorted(part.application_statuses.items())}


def _words(name: str, app: Deployed) -> tuple[str, str]:
    """Which part of it is the worst off, with what Serve says of that; and a remedy."""
    parts = sorted(app.serve_deployment_statuses.items(), key=lambda p: p[1].status not in FAILED)
    worst = next(((n, part) for n, part in parts if part.status != "HEALTHY"), None)
    what = f"application {name} is {app.status}"
    what += f", and its deployment {worst[0]} is {worst[1].status}" if worst else ""
    said = (worst and worst[1].message) or app.message
    told = telling_line(said)
    words = told.line if told else quoted(said)
    return f"{what}{': ' * bool(words)}{words}", f"{told.remedy if told else ''} {LOGS}".strip()


def failure(bundle: Bundle, service: RayService) -> Iterator[Finding]:
    name, ready = service.metadata.name, service.ready
    since = ready.since or None
    # The condition stays until a corrected service has endpoints.
    is_current = ready.observed_generation in (0, service.metadata.generation)
    if ready.reason == "ValidationFailed" and is_current:
        message = f"The operator rejects {title(service)}: {quoted(ready.message)}"
        yield Finding(
            Cause.MISCONFIGURED, Severity.ERROR, name, message, "Correct the spec.", since
        )
    elif service.never_started:
        message = f"The operator has given {title(service)} up: {quoted(ready.message)}"
        remedy = "Find out why it did not start, then delete the RayService and apply it again."
        yield Finding(Cause.SERVE_FAILED, Severity.ERROR, name, message, remedy, since)
    for app_name, app in _applications(bundle, service).items():
        if any(each.status in FAILED for each in (app, *app.serve_deployment_statuses.values())):
            words, remedy = _words(app_name, app)
            message = f"{title(service)}: {words}"
            yield Finding(Cause.SERVE_FAILED, Severity.ERROR, name, message, remedy)


def long_wait(bundle: Bundle, service: RayService) -> Iterator[Finding]:
    ray = bundle.ray
    is_current = ray.cluster.resource.is_owner or service.stands_for(ray.cluster.name)
    is_resting = service.is_well or service.is_suspended or not service.is_seen
    if is_resting or not is_current or any(waiting_workload(bundle)):
        return
    apps = [
        (n, app) for n, app in _applications(bundle, service).items() if app.status != "RUNNING"
    ]
    words, look = _words(*apps[0]) if apps else ("", "Read the operator's log.")
    since, normal = max(ray.metadata.created, service.metadata.created), START
    if service.clusters[1:]:
        what = f"has not finished its upgrade to the cluster {service.clusters[0]}"
        since = service.upgrading_since if ray.cluster.resource.is_owner else since
        since = max(since, *(seconds(p.last_traffic_migrated_time) for p in service.parts))
        look = NO_ROOM if any(not pod.spec.node_name for pod in bundle.pods) else look
    elif service.ready.reason == "ZeroServeEndpoints":
        what, look, normal = "has no ready endpoint", f"Look at the pods. {LOGS}", OUTAGE
        since = service.ready.since or since
    elif not service.is_ready:
        admitted = min((pod.placed for pod in bundle.pods), default=0)
        what = "does not serve"
        since = max(since, admitted, service.ready.since)
    elif apps:
        sent = (e for e in bundle.events_about(service.kind, service.metadata) if e.reason in SENT)
        what = "has not finished deploying"
        since = max(since, service.changed, *(event.last_seen for event in sent))
    else:
        return
    what += f": {words.rstrip('.')}." if words else "."
    for finding in stuck(bundle, service, what, look, since, normal):
        is_down = not service.is_ready and (normal == OUTAGE or bundle.now >= since + LONGEST_START)
        severity = Severity.ERROR if is_down else Severity.WARNING
        cause = Cause.SERVE_FAILED if apps or not service.is_ready else finding.cause
        yield replace(finding, cause=cause, severity=severity)


def stale_route(bundle: Bundle, service: RayService) -> Iterator[Finding]:
    """`Ready` can stay True, since a reconcile that fails writes no status."""
    name, cluster = service.metadata.name, bundle.ray.cluster.name
    if service.clusters != [cluster] or bundle.now < service.changed + OUTAGE:
        return
    for own in (s for s in bundle.services if s.metadata.owner_name == name):
        selected = own.spec.selector.get(CLUSTER_LABEL, cluster)
        if selected != cluster and SERVE_LABEL in own.spec.selector:
            message = (
                f"The Service {own.metadata.name} of {title(service)} selects the cluster "
                f"{selected}, and not {cluster}, which is the one that serves."
            )
            remedy = "Delete that Service, and the operator makes it anew."
            yield Finding(Cause.SERVE_FAILED, Severity.ERROR, name, message, remedy)
