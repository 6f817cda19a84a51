"""Child processes, each in a session of its own, none of which outlives the sandbox."""

import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from rayflex.sandbox.reaper import kill_sessions, signal_sessions

T = TypeVar("T")
Process = subprocess.Popen[str]
_given_ports: deque[int] = deque(maxlen=1000)


class SandboxError(Exception):
    """Something in the sandbox did not go as it should."""


def wait_for(what: str, look: Callable[[], T | None], seconds: float = 90) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise SandboxError(f"Waited {seconds:.0f} s in vain for {what}.")
        time.sleep(0.1)
    return found


def free_port() -> int:
    """Not a recent one: until its server listens, the kernel may choose it again."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        if port in _given_ports:
            return free_port()
        _given_ports.append(port)
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Processes:
    def __init__(self, logs: Path) -> None:
        self.logs = logs
        logs.mkdir(parents=True, exist_ok=True)
        self.running: list[Process] = []
        self._lock = threading.Lock()
        self._reaper = subprocess.Popen(
            [sys.executable, "-m", "rayflex.sandbox.reaper"],
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def _tell_reaper(self, line: str) -> None:
        print(line, file=self._reaper.stdin, flush=True)

    def start(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        *,
        piped: bool = False,
    ) -> Process:
        with self._lock, (self.logs / f"{name}.log").open("a") as log:
            if self._reaper.returncode is not None:
                raise SandboxError("The sandbox has closed.")
            process = subprocess.Popen(
                command,
                env=environment,
                cwd=self.logs,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                text=True,
                start_new_session=True,
            )
            self._tell_reaper(f"+{process.pid}")
            self.running.append(process)
            return process

    def freeze(self, process: Process) -> None:
        with self._lock:
            if process in self.running:
                signal_sessions({process.pid}, signal.SIGSTOP)

    def kill(self, process: Process) -> None:
        # Only here is a child waited for: until then, its session's id cannot be reused.
        with self._lock:
            if process in self.running:
                kill_sessions({process.pid})
                self._tell_reaper(f"-{process.pid}")
                self.running.remove(process)
                process.wait()

    def close(self) -> None:
        with self._lock:
            self._reaper.communicate()
            while self.running:
                self.running.pop().wait()
