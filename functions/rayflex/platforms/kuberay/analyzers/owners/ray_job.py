"""A RayJob that has failed, is lost, or does not get on."""

from collections.abc import Iterator

from rayflex.inputs.logs.telling_line import Told, telling_line
from rayflex.inputs.masking import quoted
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.kueue import waiting_workload
from rayflex.platforms.kuberay.analyzers.owners.any_owner import describe, refusal, stuck, title
from rayflex.platforms.kuberay.analyzers.pods import trouble_of
from rayflex.platforms.kuberay.objects.kinds import seconds
from rayflex.platforms.kuberay.objects.pod import SUBMITTER, Pod
from rayflex.platforms.kuberay.objects.ray_job import RayJob

AGAIN = "Find what ended the head, then delete the RayJob and apply it again."
# By the operator's reason.
REMEDIES = {
    "DeadlineExceeded": "Raise activeDeadlineSeconds, or find out why it took so long.",
    "PreRunningDeadlineExceeded": "Raise preRunningDeadlineSeconds, or find out why it never ran.",
    "JobStatusCheckTimeoutExceeded": "Find out why the head's dashboard stopped answering.",
}
# By the operator's state and Ray's: the seconds that are normal, what it does, and where to look.
WAITS = {
    ("Initializing", ""): (900, "waits for every pod of its cluster.", "Look at the pods."),
    ("Waiting", ""): (1800, "waits for a job to be submitted by hand.", "Set spec.jobId."),
    ("Running", ""): (300, "has not been submitted to Ray.", "Look at the submitter's pods."),
    ("Running", "PENDING"): (
        600,
        "is submitted, and Ray has not started it.",
        "Check that a node has what the entrypoint asks for, and that its runtime_env installs.",
    ),
    ("Running", "SUCCEEDED"): (600, "has succeeded, but does not end.", "Look at the submitter."),
}
ANY_OTHER = (900, "stays {state}.", "Read the operator's log.")
SETTLED = 120.0
OF_THE_CLUSTER = (Cause.INFEASIBLE, Cause.OUT_OF_MEMORY, Cause.VERSION_MISMATCH)
OWN_ENDS = (Cause.OUT_OF_MEMORY, Cause.EVICTED, Cause.PREEMPTED)


def _submitter(bundle: Bundle, job: RayJob) -> Pod | None:
    """The newest, of this try."""
    if job.spec.submission_mode == "SidecarMode":
        return bundle.head
    pods = bundle.submitters() if job.spec.submission_mode == "K8sJobMode" else ()
    own = (pod for pod in pods if pod.created >= seconds(job.status.start_time))
    return max(own, key=lambda pod: pod.created, default=None)


def _told(bundle: Bundle, job: RayJob) -> Told | None:
    """The submitter's log is the job's output, and the status may hold its last lines."""
    told, pod = telling_line(job.status.message), _submitter(bundle, job)
    if pod and not (told and told.remedy):
        return bundle.log(pod, pod.spec.containers[0].name if pod.job else SUBMITTER) or told
    return told


def _sidecar_failure(bundle: Bundle, job: RayJob) -> str:
    """The head pod is then never ready, so the operator may wait for it for ever."""
    statuses = bundle.head.statuses if bundle.head and not job.ended else ()
    for end in (status.state.terminated for status in statuses if status.name == SUBMITTER):
        if end and end.exit_code and bundle.now >= seconds(end.finished_at) + SETTLED / 2:
            return f"Its submitter exited with code {end.exit_code}, yet it stays {job.state}."
    return ""


def no_such_cluster(bundle: Bundle, job: RayJob) -> Iterator[Finding]:
    """Before 1.5 the operator does not say so."""
    is_late = job.state == "Initializing" and bundle.now >= job.metadata.created + SETTLED
    if job.selected and is_late and not (bundle.exists(job.selected) or any(refusal(bundle, job))):
        message = f"{title(job)} selects the RayCluster {job.selected}, which was not found."
        remedy, name = "Correct clusterSelector, or make that cluster.", job.metadata.name
        yield Finding(Cause.MISCONFIGURED, Severity.ERROR, name, message, remedy)


def failure(bundle: Bundle, job: RayJob) -> Iterator[Finding]:
    status, name = job.status, job.metadata.name
    said = quoted(status.message.strip().partition("\n")[0].partition(", last available logs")[0])
    if job.state == "ValidationFailed":
        message = f"The operator rejects {title(job)}: {said}"
        remedy = "Correct the spec, then delete the RayJob and apply it again."
        yield Finding(Cause.MISCONFIGURED, Severity.ERROR, name, message, remedy, job.ended)
    elif job.has_failed or (exited := _sidecar_failure(bundle, job)):
        told, reason = _told(bundle, job), f" ({status.reason})" * bool(status.reason)
        if told and told.cause in OF_THE_CLUSTER:
            message = f"The output of {title(job)} says: {told.line}"
            yield Finding(told.cause, Severity.WARNING, name, message, told.remedy, job.ended)
            told = None
        message = f"{title(job)} has failed{reason}. {said if job.has_failed else exited}".strip()
        if told and told.line not in message:
            message = f"{message.rstrip('.:')}. Its output says: {told.line}"
        read = f"Read its output: kubectl -n {job.metadata.namespace} logs job/{name}"
        usual = read if job.spec.submission_mode == "K8sJobMode" else f"See: {describe(job)}"
        remedy = f"{REMEDIES.get(status.reason) or (told and told.remedy) or ''} {usual}".strip()
        is_lost = (told and told.cause == Cause.JOB_LOST) or _head_is_new(bundle, job)
        cause = Cause.JOB_LOST if is_lost else Cause.JOB_FAILED
        yield Finding(cause, Severity.ERROR, name, message, remedy, job.ended)
    elif job.ended and not job.has_succeeded:
        message = f"{title(job)} was stopped before it finished, though its state is Complete."
        remedy = "If that was meant, delete the RayJob."
        yield Finding(Cause.JOB_FAILED, Severity.WARNING, name, message, remedy, job.ended)


def _head_is_new(bundle: Bundle, job: RayJob) -> float:
    """When Ray started anew, if that was while the job ran and no submitter has tried since."""
    head, submitter = bundle.head, _submitter(bundle, job)
    if not head or job.spec.submission_mode == "HTTPMode":  # in which the operator submits again
        return 0
    if bundle.ray.cluster.storage and not (submitter and submitter.has_ended):
        return 0  # with fault tolerance, a driver on a worker may live on
    first = submitter.created if submitter and submitter.job else 0
    began = seconds(job.status.ray_job_info.start_time) or first or bundle.ray.provisioned
    anew = max(head.created, head.started if head.runs > 1 else 0)
    is_tried = submitter and submitter.job and submitter.started > anew and not submitter.has_ended
    return anew if began and began < anew <= (job.ended or anew) and not is_tried else 0


def loss(bundle: Bundle, job: RayJob) -> Iterator[Finding]:
    """The operator keeps the last state that Ray told it."""
    is_running = job.state in ("Running", "FailedToGetJobStatus", "WaitForDashboardReady")
    if not is_running or job.status.job_status not in ("RUNNING", "PENDING", ""):
        return
    says, name = f"{title(job)} says that it runs, but", job.metadata.name
    silent, pod = seconds(job.status.job_status_check_failure_start_time), _submitter(bundle, job)
    if job.status.job_status and bundle.head and (since := _head_is_new(bundle, job)):
        message = (
            f"{says} it ended when Ray was started anew, on the head {bundle.head.metadata.name}."
        )
        yield Finding(Cause.JOB_LOST, Severity.ERROR, name, message, AGAIN, since)
    elif silent and bundle.now >= silent + SETTLED / 2:
        message = f"{says} the operator gets no answer from the head's dashboard."
        remedy = "Look at the head pod. The operator fails the job after 5 minutes of this."
        yield Finding(Cause.JOB_LOST, Severity.WARNING, name, message, remedy, silent)
    elif pod and pod.status.phase == "Succeeded" and bundle.now >= pod.finished + 3 * SETTLED:
        message = f"{says} its submitter {pod.metadata.name} has ended."
        remedy = "Check that the operator runs, and reaches the head's dashboard."
        yield Finding(Cause.JOB_LOST, Severity.WARNING, name, message, remedy, pod.finished)


def submitter_trouble(bundle: Bundle, job: RayJob) -> Iterator[Finding]:
    """One that exits with an error only passes on the job's failure, or is tried again."""
    pod = None if job.is_well or job.has_succeeded else _submitter(bundle, job)
    if not (pod and pod.job and (trouble := trouble_of(bundle, pod))):
        return
    is_slow = bundle.now < trouble.since + trouble.patience
    is_told = job.ended or job.status.job_status  # by the job's own finding
    if not (is_told and pod.finished and trouble.cause not in OWN_ENDS):
        message = f"The submitter {pod.metadata.name} of {title(job)}: {trouble.message}"
        remedy = trouble.remedy.replace("{name}", pod.metadata.name)
        severity = Severity.INFO if is_slow else Severity.WARNING if job.ended else Severity.ERROR
        yield Finding(trouble.cause, severity, pod.metadata.name, message, remedy, trouble.since)


def long_wait(bundle: Bundle, job: RayJob) -> Iterator[Finding]:
    is_resting = job.is_well or job.ended or job.is_suspended or job.is_elsewhere
    if is_resting or not job.is_seen or any(waiting_workload(bundle)):
        return
    normal, what, look = WAITS.get((job.state, job.status.job_status), ANY_OTHER)
    since = max(job.metadata.created, seconds(job.status.start_time))
    if job.state != "Initializing":  # no time is kept of the later steps
        pod, ray = _submitter(bundle, job), bundle.ray
        ready = bundle.head.condition("Ready").since if bundle.head else 0
        in_ray, own = job.status.ray_job_info, (pod.created, pod.finished) if pod else ()
        times = (in_ray.start_time, in_ray.end_time, ray.metadata.deletion_timestamp)
        since = max(since, ray.provisioned or ready, *own, *map(seconds, times))
    if (job.state, job.status.job_status) not in WAITS or job.status.job_status == "SUCCEEDED":
        events = (e for e in bundle.events_about(job.kind, job.metadata) if e.type != "Warning")
        since = max(since, job.changed, *(event.first_seen for event in events))
    elif job.selected and job.state == "Initializing":
        normal, what = 300, f"waits for the RayCluster {job.selected}, which it selects."
        look = "Find out why that cluster is not ready."
    yield from stuck(
        bundle, job, what.replace("{state}", job.state or "between two tries"), look, since, normal
    )
