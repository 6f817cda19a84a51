"""Containers that run, and that their probes hold back or kill."""

import re

from rayflex.inputs.masking import quoted
from rayflex.model.status import Cause, Trouble
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.objects.kinds import KubeEvent
from rayflex.platforms.kuberay.objects.pod import Pod

HOPELESS = re.compile(r"command not found|executable file not found|sh: \d+: \S+ not found")
KILL = re.compile(r"Container (\S+) failed (?:liveness|startup) probe")
RECENT = 1200.0  # the kubelet repeats an Event more often than this, however it is throttled
KILLED = (137, 143)


def _failures(bundle: Bundle, pod: Pod) -> list[KubeEvent]:
    events = bundle.events_about("Pod", pod.metadata)
    return [e for e in events if e.reason == "Unhealthy" and bundle.now < e.last_seen + RECENT]


def hopeless_probe(bundle: Bundle, pod: Pod) -> Trouble | None:
    """Its command is not in the image, so no wait will help."""
    said = [event.text for event in _failures(bundle, pod) if HOPELESS.search(event.text)]
    if not said or pod.has_ended or bundle.is_going(pod):
        return None
    if pod.is_ready and not any(status.restart_count for status in pod.statuses):
        return None
    why = quoted(said[-1].partition(": ")[2])
    remedy = "Install that program in the image, or give the container probes of its own."
    return Trouble(Cause.PROBE_FAILING, why, f"its probe can never pass: {why}", remedy, pod.placed)


def probe_failure(bundle: Bundle, pod: Pod, container: str, code: int | None) -> str:
    """The kubelet's words, if a probe keeps it unready or, given its exit code, has killed it."""
    failures = _failures(bundle, pod)
    if code is not None:
        failures = [e for e in failures if e.text.startswith(("Liveness", "Startup"))]
        kills = (KILL.match(e.text) for e in bundle.events_about("Pod", pod.metadata))
        if code not in KILLED and not any(kill and kill[1] == container for kill in kills):
            return ""
    return quoted(failures[-1].text) if failures else ""
