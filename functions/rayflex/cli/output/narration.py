"""Live output of a sandbox."""

import threading
import time
from typing import Any

from rayflex.cli.output.report import STATUS_STYLES, Reported, action_sentence, print_report
from rayflex.cli.output.terminal import Part, rows, say, text
from rayflex.model.cluster import Cluster
from rayflex.model.plan import Plan
from rayflex.model.signals import EventType
from rayflex.model.status import Status


class Narration:
    def __init__(self, *, name_clusters: bool = False) -> None:
        self._name_clusters = name_clusters
        self._start = time.monotonic()
        self._lock = threading.Lock()
        self._conditions: dict[tuple[str, str], str] = {}
        self._scenes = 0

    @property
    def elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        return f"{minutes}:{seconds:02d}"

    def _line(self, who: tuple[str, str], *what: Part) -> None:
        with self._lock:
            rows(((self.elapsed, "dim"), (f"{who[0]:7}", who[1]), text(*what)))

    def scene(self, title: str) -> None:
        with self._lock:
            self._scenes += 1
            say()
            say((f"{self._scenes}. {title}", "bold"))

    def happens(self, who: str, what: str) -> None:
        self._line((who, "magenta"), what)

    def held(self, claim: str) -> None:
        self._line(("ok", "bold green"), (claim, "green"))

    def status(self, name: str, plan: Plan) -> None:
        with self._lock:
            say()
            say((f"$ rayflex status {name}", "dim"))
            print_report(Reported(Cluster("", name, (), None), plan), time.time())
            say()

    def event(self, event: dict[str, Any]) -> None:
        """One of the events that Rayflex publishes."""
        data = event["data"]
        who = (data["cluster"].rpartition("/")[2] if self._name_clusters else "rayflex", "cyan")
        if event["type"] == EventType.ACTION_TAKEN:
            fault = data["fault"]["message"] if "fault" in data else "it was no longer idle"
            result = f" ({data['result']}: {fault})"
            self._line(who, action_sentence(data), "" if data["result"] == "done" else result)
            return
        if event["type"] == EventType.ALERT:
            self._line(who, (f"alert {data['state']}: {data['cause']}", "bold red"))
            return
        key, status = (data["cluster"], data["condition"]), Status(data["status"])
        # A condition that starts out True is no news, unless it is the one that sums them up.
        before = self._conditions.get(key, Status.TRUE if key[1] != "RayClusterReady" else "")
        self._conditions[key] = status
        if status != before:
            state = (f"{data['condition']}={status}", STATUS_STYLES[status])
            self._line(who, state, (f" {data['message']}", "dim"))
