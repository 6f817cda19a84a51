"""RayJobs with no cluster, on the real API server. No operator moves here."""

import json
from dataclasses import replace

import pytest

from rayflex.controller.sweep import sweep_clusters
from rayflex.model.ledger import Ledger
from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import path

pytestmark = pytest.mark.slow


@pytest.fixture
def ended(kube):
    def make(name, state, ray_state):
        job = {"apiVersion": "ray.io/v1", "kind": "RayJob", "metadata": {"name": name}}
        job["spec"] = {"rayClusterSpec": kube.cluster_spec()}
        made = kube.api.call("POST", path("rayjobs", kube.namespace), job)
        status = {"jobDeploymentStatus": state, "jobStatus": ray_state, "message": "KeyError: 'x'"}
        status |= {"rayClusterName": f"{name}-b4n9s", "endTime": format_time(int(kube.clock()))}
        at = path("rayjobs", kube.namespace, name, "status")
        kube.api.call("PUT", at, made | {"status": status})

    make("good", "Complete", "SUCCEEDED")
    make("bad", "Failed", "FAILED")


def test_status_shows_one_that_has_failed_and_finds_any_by_name(kube, ended):
    (shown,) = json.loads(kube.rayflex("status", "--json", code=1))["clusters"]

    assert (shown["name"], shown["place"], shown["owner"]) == ("bad", kube.namespace, "RayJob bad")
    assert shown["findings"][0]["cause"] == "JobFailed"
    assert "has failed" in kube.rayflex("status", shown["key"], code=1)
    assert "has succeeded" in kube.rayflex("status", f"{kube.namespace}/good")


def test_a_failed_job_alerts_at_once_and_for_an_hour(kube, ended):
    kube.act_as("observe")
    object.__setattr__(kube.platform, "clock", kube.clock)
    published, timers, bus = [], [], kube.services.bus
    bus.publish, bus.schedule = published.append, timers.append
    kube.services, kube.name = replace(kube.services, bus=bus, timers=bus), "rayjob/bad"

    def swept_after(seconds):
        kube.ahead += seconds
        timers.clear()
        sweep_clusters(kube.services)
        if keys := {task.cluster for task in timers}:
            kube.round()
        return keys

    assert swept_after(0) == swept_after(3000) == swept_after(700) == {kube.key}
    assert [(e.data["cause"], e.data["state"]) for e in published] == [
        ("JobFailed", "firing"),
        ("JobFailed", "resolved"),
    ]
    assert swept_after(1800) == set() and kube.services.store.ledger(kube.key) == Ledger()
    assert kube.writes == []
