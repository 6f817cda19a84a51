"""A stand-in for the kubelet."""

import threading
import time
from contextlib import suppress

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import KubernetesError, path
from tests.support.kuberay.objects import name_of


class Kubelet:
    """`guests` starts and stops what runs in the pods."""

    def __init__(self, api, namespace, guests, clock=time.time):
        self.api, self.namespace, self.guests, self.clock = api, namespace, guests, clock
        self.silent = set()  # nodes that no longer report
        self.holding = False  # while set, no pod starts
        self.lingering = False  # while set, no pod finishes terminating
        self._turn = threading.Lock()

    def patch(self, pod, status):
        with suppress(KubernetesError):
            at = path("pods", self.namespace, name_of(pod), "status")
            self.api.call("PATCH", at, {"status": status}, kind="strategic-merge-patch+json")

    def sync(self):
        with self._turn:
            self._sync()

    def _sync(self):
        for pod in self.api.items(path("pods", self.namespace)):
            if pod["spec"].get("nodeName") in (None, *self.silent):
                continue
            if "deletionTimestamp" in pod["metadata"]:
                if self.lingering:
                    continue
                self.guests.stop(pod)
                with suppress(KubernetesError):
                    self.api.call(
                        "DELETE",
                        path("pods", self.namespace, name_of(pod)),
                        {"gracePeriodSeconds": 0},
                    )
            elif pod["status"]["phase"] == "Pending" and not self.holding:
                self._start(pod)
            elif pod["status"]["phase"] == "Running" and self.guests.has_exited(pod):
                if pod["spec"]["restartPolicy"] == "Always":
                    self._start(pod)
                else:
                    self.patch(
                        pod,
                        {
                            "phase": "Succeeded",
                            "conditions": [{"type": "Ready", "status": "False"}],
                        },
                    )

    def _start(self, pod):
        if ip := self.guests.start(pod):
            container, now = (
                pod["spec"]["containers"][0],
                format_time(int(self.clock())).replace(".000", ""),
            )
            running = {
                "name": container["name"],
                "ready": True,
                "restartCount": sum(
                    s.get("restartCount", 0) + 1 for s in pod["status"].get("containerStatuses", ())
                ),
                "state": {"running": {"startedAt": now}},
            }
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
            self.patch(
                pod,
                {
                    "phase": "Running",
                    "podIP": ip,
                    "conditions": [ready],
                    "containerStatuses": [running],
                },
            )
