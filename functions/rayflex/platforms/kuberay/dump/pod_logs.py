"""Which saved log is whose. Its file's name, or `kubectl logs --prefix`, tells."""

from collections.abc import Iterable, Iterator, Sequence

from rayflex.inputs.logs.saved_logs import SavedLog
from rayflex.inputs.logs.telling_line import Told, telling_line
from rayflex.model.status import Finding, Severity
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL
from rayflex.platforms.kuberay.objects.pod import Pod

LAST_LINES = 5  # of a container that looks well, an older line is of something that has passed


def _words(pod: Pod) -> list[str]:
    """Those for the pod in a name that does not name it."""
    return ["submitter", "job", pod.job] if pod.job else [pod.role, pod.group]


def _containers(pod: Pod) -> list[str]:
    return [each.name for each in (*pod.spec.containers, *pod.spec.init_containers)]


class PodLogs:
    def __init__(self, logs: Sequence[SavedLog], pods: Iterable[Pod]) -> None:
        self.unused, self._of = set(logs), dict[str, list[SavedLog]]()
        pods = list(pods) if logs else []
        for log in sorted(logs, key=lambda log: (not log.names("previous"), log.about)):
            # The most exact fit wins. A name that fits no pod at all could be any pod's.
            ranks = [self._rank(log, pod) for pod in pods]
            best = max(ranks, default=0)
            for pod in (pod for pod, rank in zip(pods, ranks, strict=True) if rank == best):
                self._of.setdefault(pod.id, []).append(log)

    @staticmethod
    def _rank(log: SavedLog, pod: Pod) -> int:
        if pod.metadata.name in log.about and log.names(pod.metadata.name):
            return 10 + len(pod.metadata.name)
        words = (*_words(pod), *_containers(pod), pod.metadata.label(CLUSTER_LABEL))
        return sum(log.names(word) for word in words if word)

    def told(self, pod: Pod, container: str) -> Told | None:
        for log in self._of.get(pod.id, ()):
            rest = SavedLog(log.path, log.about.replace(pod.metadata.name, ""), "")
            named = [name for name in _containers(pod) if rest.names(name)]
            if container in named or not named:
                self.unused.discard(log)
                if log.told:
                    return log.told
        return None

    def left_over(self, pods: Iterable[Pod]) -> Iterator[Finding]:
        """Those of these pods that no analyzer asked for, since the container looks well."""
        return self.findings({log for pod in pods for log in self._of.get(pod.id, ())})

    def findings(self, logs: set[SavedLog]) -> Iterator[Finding]:
        for log in sorted(logs & self.unused, key=lambda log: log.about):
            self.unused.discard(log)
            last = telling_line("\n".join(log.text.strip().splitlines()[-LAST_LINES:]))
            if last and last.cause and not log.names("previous"):
                message = f"The log {log.about} ends with: {last.line}"
                yield Finding(last.cause, Severity.WARNING, log.about, message, last.remedy)
            elif told := log.told:
                message = f"The log {log.about} says: {told.line}"
                yield Finding("Logged", Severity.INFO, log.about, message, told.remedy or "None.")
