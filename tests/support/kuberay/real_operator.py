"""KubeRay's own operator, from a binary that whoever runs the tests has built."""

import json
import re
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.processes import Processes, wait_for
from rayflex.sandbox.ray_nodes import own_environment
from tests.support.kuberay.stand_in.clusters import Operator

QUIET = 0.8  # seconds without a write, after which it has answered every change


class _Proxy(BaseHTTPRequestHandler):
    """The operator calls a dashboard by its Service's name, which no DNS here knows."""

    def do_GET(self):
        cluster, at = re.fullmatch(r"http://(.*?)-head-svc\.[^/]*(.*)", self.path).groups()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.dashboard(cluster, self.command, at, json.loads(body or "null"))
        self.send_response(404 if answer is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_PUT = do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class RealOperator(Operator):
    """It moves only during `reconcile`, as the stand-in does, until it is `let_run`."""

    def __init__(self, plane, namespace, dashboard, binary, folder, release):
        self.release = release
        self.api, self.namespace, self._plane = plane.admin, namespace, plane
        self._processes, self._process, self._runs = Processes(folder / "operator"), None, False
        self._log = self._processes.logs / "operator.log"
        self._proxy = ThreadingHTTPServer(("127.0.0.1", 0), _Proxy)
        self._proxy.dashboard = dashboard
        threading.Thread(target=self._proxy.serve_forever, args=(0.05,), daemon=True).start()
        self.become(binary)

    def become(self, binary):
        if self._process:
            self._processes.kill(self._process)
        flags = [
            "--enable-leader-election=false",
            "--metrics-addr=127.0.0.1:0",
            "--health-probe-bind-address=127.0.0.1:0",
            f"--watch-namespace={self.namespace}",
        ]
        settings = {
            "KUBECONFIG": self._plane.kubeconfig("admin"),
            "HTTP_PROXY": f"http://127.0.0.1:{self._proxy.server_port}",
            "ENABLE_GCS_FT_REDIS_CLEANUP": "false",  # nothing here runs a Job
        }
        unproxied = {k: v for k, v in own_environment().items() if "proxy" not in k.lower()}
        start = self._log.stat().st_size if self._process else 0
        self._process = self._processes.start("operator", [binary, *flags], unproxied | settings)
        wait_for("the operator", lambda: self._said(start).count("Starting workers") >= 3)
        if not self._runs:
            self._processes.freeze(self._process)

    def _said(self, start=0):
        return self._log.read_bytes()[start:].decode()

    @property
    def arbitrary(self):
        return [line for line in self._said().splitlines() if "andomly delet" in line]

    def let_run(self):
        self._runs = True
        self._process.send_signal(signal.SIGCONT)

    def reconcile(self):
        assert self._process.poll() is None, f"The operator has exited: {self._said()[-500:]}"
        if self._runs:
            return
        self._process.send_signal(signal.SIGCONT)
        seen, deadline = None, time.monotonic() + 30
        while seen != (seen := self._versions()) and time.monotonic() < deadline:
            time.sleep(QUIET)
        self._processes.freeze(self._process)

    def _versions(self):
        return [
            item["metadata"]["resourceVersion"]
            for resource in ("pods", "rayclusters", "rayjobs", "rayservices")
            for item in self.api.items(path(resource, self.namespace))
        ]

    def close(self):
        self._processes.close()
        self._proxy.shutdown()
        self._proxy.server_close()
