"""Reading the ends of failing containers' logs, a few in one round."""

from collections.abc import Iterator

from rayflex.inputs.logs.telling_line import TAIL_BYTES, TAIL_LINES, Told, telling_line
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.pod import Pod

MOST, TIMEOUT = 4, 3.0  # a log comes by way of its node, which may be the very thing that is lost


class ContainerLogs:
    """One pod speaks for its group: they have the same containers."""

    def __init__(self, api: Kubernetes) -> None:
        self._api, self._told = api, dict[tuple[str, str], Told | None]()
        self._refusal: KubernetesError | None = None

    def told(self, pod: Pod, container: str) -> Told | None:
        key = (pod.job or pod.group, container)
        if key not in self._told and len(self._told) < MOST:
            self._told[key] = next(filter(None, self._runs(pod, container)), None)
        return self._told.get(key)

    def _runs(self, pod: Pod, container: str) -> Iterator[Told | None]:
        """A run that has ended says more than one that has only begun."""
        at = path("pods", pod.metadata.namespace, pod.metadata.name, "log")
        has_rerun = any(s.restart_count for s in pod.statuses if s.name == container)
        query = {"container": container, "tailLines": TAIL_LINES, "limitBytes": TAIL_BYTES}
        for previous in ["true"] * has_rerun + ["false"]:
            if self._refusal:
                return
            try:
                yield telling_line(self._api.text(at, TIMEOUT, previous=previous, **query))
            except KubernetesError as error:
                if error.status not in (400, 404):  # such a run has left no log
                    self._refusal = error

    @property
    def notes(self) -> list[Finding]:
        if self._refusal is None:
            return []
        message, remedy = "A failing container's log could not be read.", "Read it yourself."
        if self._refusal.cause == Cause.PERMISSION_DENIED:
            message, remedy = "Rayflex may not read containers' logs.", "Allow `get` on pods/log."
        return [Finding(self._refusal.cause, Severity.INFO, "logs", message, remedy)]
