"""A RayJob's life, with real Ray, under the stand-in operator or the real one."""

import json

import pytest

from rayflex.model.ledger import Ledger
from rayflex.wiring import wire
from tests.support.kuberay.live import through_the_modes

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.operator]


def test_in_each_mode_until_it_has_its_workers_and_ends(kube, live):
    job = {"entrypoint": "python -m tests.support.kuberay.work", "shutdownAfterJobFinishes": True}
    kube.create_owner("RayJob", None, live.spec(kube.group(replicas=1)), **job)

    through_the_modes(live, "rayjob/app")

    live.until("its end", lambda: kube.owner["status"]["jobDeploymentStatus"] == "Complete")
    store = wire(kube.environment("observe")).store
    live.until("its cluster to be forgotten", lambda: store.ledger(kube.key) == Ledger())
    assert kube.owner["status"]["jobStatus"] == "SUCCEEDED" and kube.cluster is None


def test_a_job_that_fails_is_diagnosed_with_its_cluster_and_after_it(kube, live):
    def failures():
        (shown,) = json.loads(kube.rayflex("status", "app", "--json", code=1))["clusters"]
        found = [f["message"] for f in shown["findings"] if f["cause"] == "JobFailed"]
        return shown["name"], ["No module named 'nowhere'" in message for message in found]

    kube.create_owner("RayJob", None, live.spec(), entrypoint="python -c 'import nowhere'")
    live.until("its end", lambda: kube.owner["status"].get("jobDeploymentStatus") == "Failed")
    assert failures() == (kube.name, [True])

    kube.kubectl("delete", "raycluster", kube.name)
    assert failures() == ("app", [True])
    store, key = (
        wire(kube.environment("observe")).store,
        f"kuberay/test/{kube.namespace}/rayjob/app",
    )
    assert live.until("the alert", lambda: store.ledger(key).alerts.get("JobFailed")).firing
