"""The functions, each under its own functions-framework process, fed from the embedded queue."""

import json
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import requests

from rayflex.backends.sqlite.queue import ACK_DEADLINE, Delivery, SqliteQueue
from rayflex.model.errors import Unavailable
from rayflex.model.events import OUTPUT
from rayflex.model.times import next_slot
from rayflex.rules.decide import SWEEP
from rayflex.sandbox.processes import Process, Processes, free_port, is_listening, wait_for

FUNCTIONS = ("on_instance_event", "on_pod_event", "on_gcs_event", "probe_gcs", "recheck", "sweep")
PUSHERS = 4


def _source() -> Path:
    """In a checkout it is beside the package; a wheel carries a copy in here."""
    here = Path(__file__).parent
    return here / "main.py" if (here / "main.py").exists() else here.parents[1] / "main.py"


class Runner:
    """Plays Cloud Run, Pub/Sub's push, Cloud Tasks and Cloud Scheduler."""

    def __init__(
        self,
        processes: Processes,
        environment: Mapping[str, str],
        queue: SqliteQueue,
        on_output: Callable[[dict[str, Any]], None],
        python: str = sys.executable,
        source: Path | None = None,
    ) -> None:
        self._queue, self._on_output = queue, on_output
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self.ports = {name: free_port() for name in FUNCTIONS}
        self.processes: dict[str, Process] = {}
        for name, port in self.ports.items():
            command = [python, "-m", "functions_framework", "--host=127.0.0.1"]
            command += [f"--port={port}", f"--target={name}", f"--source={source or _source()}"]
            self.processes[name] = processes.start(name, command, environment)

    def wait_until_up(self) -> None:
        for name, port in self.ports.items():
            wait_for(f"the function {name}", partial(is_listening, port))

    def start(self) -> None:
        self.wait_until_up()
        for work in (self._sweep_each_minute, *[self._push] * PUSHERS):
            self._threads.append(threading.Thread(target=work, daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        self._closed.set()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def url(self, function: str) -> str:
        return f"http://127.0.0.1:{self.ports[function]}"

    def post(self, function: str, body: bytes, headers: Mapping[str, str] | None = None) -> int:
        with requests.Session() as session:
            session.trust_env = False
            url = self.url(function)
            return session.post(url, body, headers=headers, timeout=ACK_DEADLINE).status_code

    def sweep_now(self) -> None:
        self._queue.put("sweep", {})

    def _sweep_each_minute(self) -> None:
        while not self._closed.is_set():
            with suppress(Unavailable):
                self.sweep_now()
            self._closed.wait(next_slot(time.time(), SWEEP) - time.time())

    def _push(self) -> None:
        while not self._closed.is_set():
            with suppress(Unavailable):
                if delivery := self._queue.claim(time.time()):
                    acknowledged = self._deliver(delivery)
                    self._queue.finish(delivery, time.time(), acknowledged=acknowledged)
                    continue
            self._closed.wait(0.1)

    def _deliver(self, delivery: Delivery) -> bool:
        if delivery.target == OUTPUT:
            self._on_output(json.loads(delivery.body))
            return True
        try:
            return self.post(delivery.target, delivery.body) < 300
        except requests.RequestException:
            return False
