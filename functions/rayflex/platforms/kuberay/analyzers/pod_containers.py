"""Why a pod that has a node does not run Ray."""

import re

from msgspec.structs import replace

from rayflex.inputs.logs.telling_line import telling_line
from rayflex.inputs.masking import quoted
from rayflex.model.status import Cause, Trouble
from rayflex.platforms.kuberay.analyzers import versions
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.pod_probes import probe_failure
from rayflex.platforms.kuberay.objects.kinds import seconds
from rayflex.platforms.kuberay.objects.pod import SUBMITTER, Container, ContainerStatus, Pod

PULL = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
UNSTARTABLE = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
BLOCKING_EVENTS = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
PROGRESS = ("Pulling", "Pulled", "Created", "Started")
EXIT_CODES = {
    126: "the command cannot be run",
    127: "command not found",
    137: "killed",
    139: "segmentation fault",
}
PATIENCE = 60.0
SLOW_START = 600.0
LOOP = 3  # restarts
RECENT = 600.0  # Kubernetes itself forgets a crash after this long


def not_running(bundle: Bundle, pod: Pod) -> Trouble | None:
    if bundle.is_going(pod):
        return None
    # One that crashes again and again is ready for a while each time.
    suspects = [status for status in pod.statuses if status.state.running or not status.ready]
    # A submitter beside the head exits as its job does, and the RayJob tells of that.
    suspects = [s for s in suspects if pod.job or s.name != SUBMITTER or not s.state.terminated]
    for look in (_killed_for_memory, _unpulled, _unstartable, _crashing):
        for status in suspects:
            if trouble := look(bundle, pod, status):
                return trouble
    return None if pod.runs_ray or pod.has_ended else _unready(bundle, pod)


def _spec(pod: Pod, status: ContainerStatus) -> Container:
    specs = {each.name: each for each in (*pod.spec.init_containers, *pod.spec.containers)}
    return specs.get(status.name, Container(status.name))


def _needs_gcs(pod: Pod, status: ContainerStatus) -> bool:
    return status.name in ("wait-gcs-ready", pod.spec.containers[0].name)


def _killed_for_memory(bundle: Bundle, pod: Pod, status: ContainerStatus) -> Trouble | None:
    end = status.last_end
    if not end or end.reason != "OOMKilled":
        return None
    if status.state.running and bundle.now > seconds(end.finished_at) + RECENT:
        return None
    limit = _spec(pod, status).resources.limits.get("memory")
    at = f"at its limit of {limit}" if limit else "when its node ran out"
    message = f"container {status.name} was killed for memory (OOMKilled) {at}."
    remedy = "Raise its memory limit, or give Ray less: the object store counts against that limit."
    return Trouble(Cause.OUT_OF_MEMORY, message, message, remedy, pod.changed)


def _unpulled(bundle: Bundle, pod: Pod, status: ContainerStatus) -> Trouble | None:
    waiting = status.state.waiting
    if not waiting or waiting.reason not in PULL:
        return None
    spec, events = _spec(pod, status), bundle.events_about("Pod", pod.metadata)
    told = [e.text for e in events if e.text.startswith("Failed to pull") and spec.image in e.text]
    said = (told or [waiting.message])[-1]
    # The runtime wraps the cause in several layers, each of which repeats the image's name.
    why = said.rpartition(spec.image or "\n")[2].strip('": ')[-200:]
    message = f"cannot pull the image {spec.image}{f': {why}' if why else ''}."
    remedy = "Check the image's name and tag."
    if re.search(r"\b40[13]\b|denied|nauthorized|orbidden", said.replace(spec.image, "")):
        remedy = "Let the nodes' service account read the registry, or add an imagePullSecret."
    return Trouble(Cause.IMAGE_PULL_FAILED, spec.image, message, remedy, pod.changed, PATIENCE)


def _unstartable(bundle: Bundle, pod: Pod, status: ContainerStatus) -> Trouble | None:
    waiting = status.state.waiting
    if not waiting or waiting.reason not in UNSTARTABLE:
        return None
    message = f"container {status.name} cannot start: {quoted(waiting.message) or waiting.reason}."
    remedy = "Create what the message names, or correct the pod's template."
    return Trouble(Cause.MISCONFIGURED, message, message, remedy, pod.changed, PATIENCE)


def _crashing(bundle: Bundle, pod: Pod, status: ContainerStatus) -> Trouble | None:
    end, waiting = status.last_end, status.state.waiting
    backing_off = waiting is not None and waiting.reason == "CrashLoopBackOff"
    loops = status.restart_count >= LOOP
    repeats = end and loops and bundle.now < seconds(end.finished_at) + RECENT
    code = end.exit_code if end else None
    is_over = pod.status.phase == "Failed" or pod.spec.restart_policy == "Never"
    failed = is_over and code and status.state.terminated and not pod.metadata.deletion_timestamp
    if not (backing_off or repeats or failed):
        return None
    how = "" if code is None else f" with code {code}"
    if code in EXIT_CODES:
        how += f" ({EXIT_CODES[code]})"
    message = f"container {status.name} {'exited' if failed else 'keeps exiting'}{how}."
    remedy = f"Read why: {pod.command('logs')} -c {status.name}{'' if failed else ' --previous'}"
    patience = 0 if loops else PATIENCE
    # A worker's Ray exits with 1 when it loses GCS.
    follows = code == 1 and _spec(pod, status) is pod.spec.containers[0]
    trouble = Trouble(Cause.CRASH_LOOPING, message, message, remedy, pod.changed, patience, follows)
    return _explained(bundle, pod, status, trouble, code or 0)


def _explained(
    bundle: Bundle, pod: Pod, status: ContainerStatus, trouble: Trouble, code: int | None
) -> Trouble:
    """By its log, its image or its probe. `code` is None while it runs."""
    last_words = status.last_end.message if status.last_end else ""
    told = bundle.log(pod, status.name) or telling_line(last_words)
    cause, said, remedy = "", "", ""
    if told:
        cause, said, remedy = told.cause, f" Its log says: {told.line}", told.remedy
    head = bundle.head.spec.containers[0].image if bundle.head and pod.role == "worker" else ""
    if why := _needs_gcs(pod, status) and versions.unlike(head, pod.spec.containers[0].image):
        cause, said, remedy = Cause.VERSION_MISMATCH, f" {why}{said}", versions.REMEDY
    elif not cause and (why := probe_failure(bundle, pod, status.name, code)):
        cause, said = Cause.PROBE_FAILING, f" {why.rstrip('.')}.{said}"
        remedy = (
            remedy or "Check what the probe asks. If Ray is only busy, raise its timeoutSeconds."
        )
    return replace(
        trouble,
        cause=cause or trouble.cause,
        message=trouble.message + said,
        remedy=f"{remedy} {trouble.remedy}".strip(),
        follows_head=trouble.follows_head and cause in ("", Cause.PROBE_FAILING),
    )


def _unready(bundle: Bundle, pod: Pod) -> Trouble | None:
    """Nothing has failed, and yet it is not ready."""
    since, events = pod.placed, bundle.events_about("Pod", pod.metadata)
    running = next((s for s in pod.statuses if s.state.running and not s.ready), None)
    last = next((e for e in reversed(events) if e.reason in BLOCKING_EVENTS + PROGRESS), None)
    if running is None and last and last.reason in BLOCKING_EVENTS:
        remedy = f"Create or free what the message names. See: {pod.command('describe pod')}"
        return Trouble(Cause.MISCONFIGURED, last.reason, last.text, remedy, since, 2 * PATIENCE)
    if running is None or running.state.running is None:
        return None
    # A liveness probe may restart it before it is ever late.
    started = 0 if running.restart_count > 1 else seconds(running.state.running.started_at)
    since = max(pod.changed, started)
    remedy = f"Read its log: {pod.command('logs')} -c {running.name}"
    if running.name == "wait-gcs-ready":
        message = "waiting for the head's GCS, in the init container wait-gcs-ready."
        remedy = f"Check the head's Service, DNS and any NetworkPolicy. {remedy}"
    elif running in pod.status.init_container_statuses:
        message = f"the init container {running.name} has not finished."
    elif bundle.probes_proxy(pod) and running.name == pod.spec.containers[0].name:
        return None  # Serve starts a proxy only beside a replica
    else:
        message = f"container {running.name} runs, but does not pass its readiness probe."
    follows = _needs_gcs(pod, running)
    was_ready = pod.changed > max(pod.started, pod.placed) > 0
    is_probed = was_ready and probe_failure(bundle, pod, running.name, None)
    patience = 2 * PATIENCE if is_probed else SLOW_START
    trouble = Trouble(Cause.SETUP_STALLED, message, message, remedy, since, patience, follows)
    is_late = bundle.now >= since + patience
    return _explained(bundle, pod, running, trouble, None) if is_late else trouble
