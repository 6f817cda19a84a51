"""A RayService's life, with real Ray and Serve, under the stand-in operator or the real one."""

import json

import pytest

from rayflex.wiring import wire
from tests.support.kuberay.live import through_the_modes

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.operator]
# Two clusters on one machine cannot both have Serve's port, so neither runs a proxy.
SERVE = json.dumps(
    {
        "proxy_location": "Disabled",
        "http_options": {"host": "127.0.0.1"},
        "applications": [{"name": "app", "import_path": "tests.support.kuberay.work:app"}],
    }
)
GROUPS = "/spec/rayClusterConfig/workerGroupSpecs"


def until_it_serves(live):
    def active():
        return live.kube.owner["status"].get("activeServiceStatus", {}).get("rayClusterName")

    live.until("the switch", lambda: active() == live.kube.name)
    return live.until("two replicas", lambda: len(live.nodes("busy")) == 2 and live.nodes("busy"))


def test_in_each_mode_and_through_a_new_operator_a_new_group_and_an_upgrade(kube, live, request):
    def overwritten_after(change):
        kube.kubectl("annotate", "raycluster", kube.name, "overwritten=no")
        change()
        live.until(
            "the reset", lambda: "overwritten" not in kube.cluster["metadata"]["annotations"]
        )
        live.until_stated("WorkersReady", "True")
        assert kube.spec["replicas"] == 2 and kube.workers == live.nodes("busy") == workers

    def upgrade_the_operator():
        if older:
            kube.operator.become(request.config.getoption("--operator"))
        else:  # all that it goes by
            kube.edit(("/metadata/annotations/ray.io~1kuberay-version", "v1.1.1"))

    if older := request.config.getoption("--older-operator"):
        kube.operator.become(older)
    kube.create_owner("RayService", None, live.spec(kube.group(replicas=1)), serveConfigV2=SERVE)
    through_the_modes(live, "rayservice/app")
    workers = until_it_serves(live)

    overwritten_after(upgrade_the_operator)
    overwritten_after(lambda: kube.edit((f"{GROUPS}/-", kube.group("more")), of=kube.owner_path))

    kube.edit((f"{GROUPS}/0/template/spec/containers/0/image", "ray:2"), of=kube.owner_path)
    kube.name = kube.next_cluster()
    assert set(until_it_serves(live)).isdisjoint(workers)
    assert "Rayflex scales" in live.until_stated("AutoscalerHealthy", "True")


def test_the_printed_steps_hand_it_over_and_back_and_each_new_cluster_grows(kube, live):
    def next_cluster_serves(*flags):
        kube.hand_over(*flags)
        kube.name = kube.next_cluster()
        until_it_serves(live)
        return live.until_stated("AutoscalerHealthy", "True")

    spec = live.spec(start={"no-monitor": "false"}, enableInTreeAutoscaling=True)
    kube.create_owner("RayService", "assist", spec, serveConfigV2=SERVE)
    until_it_serves(live)
    live.until_stated("GcsHealthy", "True")

    assert "Rayflex scales" in next_cluster_serves()
    shown = live.pods.dashboard(kube.name, "GET", "/api/cluster_status?format=1")
    assert "2 cpu" in shown["data"]["clusterStatus"]

    assert "Ray scales" in next_cluster_serves("--back")


def test_a_service_that_cannot_deploy_is_diagnosed(kube, live):
    config = SERVE.replace("tests.support.kuberay.work", "nowhere")
    kube.create_owner("RayService", None, live.spec(), serveConfigV2=config)
    live.until("the failure", lambda: "DEPLOY_FAILED" in json.dumps(kube.owner.get("status")))

    (shown,) = json.loads(kube.rayflex("status", "rayservice/app", "--json", code=1))["clusters"]
    (finding,) = (each for each in shown["findings"] if each["severity"] == "error")
    assert finding["cause"] == "ServeFailed" and "No module named 'nowhere'" in finding["message"]
    store = wire(kube.environment("observe")).store
    live.until("an alert to be due", lambda: "ServeFailed" in store.ledger(kube.key).alerts)
