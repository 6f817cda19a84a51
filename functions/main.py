"""The entry points.

Each takes plain HTTP and unwraps the event itself. The framework's CloudEvent wrapper answers a
malformed one with 400 before we see it, which Pub/Sub would redeliver for ever.
"""

import os
import threading

import functions_framework
from flask import Request

from rayflex.garbage import collect_garbage_rarely
from rayflex.logs import begin_request
from rayflex.settings import read_settings

collect_garbage_rarely()

Reply = tuple[str, int]
SETTINGS = read_settings(os.environ)  # so that a bad one fails the deployment, not each event
STARTING = threading.Lock()  # the requests of a first burst share one set of clients


def _serve(request: Request, work: str) -> Reply:
    with STARTING:
        from rayflex import wiring
        from rayflex.controller import delivery, probe, sweep

        services = wiring.services()
    begin_request(dict(request.headers), SETTINGS.project)
    if work == "sweep":
        return sweep.sweep_clusters(services)
    handle = probe.probe if work == "probe" else delivery.reconcile
    return delivery.deliver(services, request.headers, request.get_data(), handle)


@functions_framework.http
def on_instance_event(request: Request) -> Reply:
    """A VM was preempted, lost, created, deleted or refused."""
    return _serve(request, "round")


@functions_framework.http
def on_pod_event(request: Request) -> Reply:
    """A pod is pending or gone, a node is gone, or a RayCluster changed."""
    return _serve(request, "round")


@functions_framework.http
def on_gcs_event(request: Request) -> Reply:
    """GCS's health, membership or demand changed."""
    return _serve(request, "round")


@functions_framework.http
def recheck(request: Request) -> Reply:
    """A round or the sweep asked for a round now; or a VM's notice needs a warm function."""
    return _serve(request, "round")


@functions_framework.http
def probe_gcs(request: Request) -> Reply:
    """It is time for one cheap look at a cluster's GCS."""
    return _serve(request, "probe")


@functions_framework.http
def sweep(request: Request) -> Reply:
    """A minute has passed."""
    return _serve(request, "sweep")
