"""With the shipped manifests, and the real EndpointSlice controller."""

import itertools

import pytest
import yaml

from rayflex.model.route import ServeSetup
from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.processes import wait_for
from tests.support.files import ROOT
from tests.support.kuberay.objects import label, name_of

SERVICE, TEMPLATE = (
    yaml.safe_load((ROOT / "deploy/kubernetes" / name).read_text())
    for name in ("route.yaml", "route-template.yaml")
)


@pytest.fixture(autouse=True)
def asked(kube, monkeypatch):
    """An EndpointSlice takes no loopback address; so these, which nothing here ever dials."""
    hosts, asked = itertools.count(1), []
    kube.ray.address = lambda: f"192.0.2.{next(hosts)}"
    kube.setup = ServeSetup("EveryNode", "0.0.0.0", 8000)
    kube.proxies = {}
    fake = lambda ip, *_: asked.append(ip) or kube.setup  # noqa: E731
    monkeypatch.setattr("rayflex.platforms.kuberay.site.serve_setup", fake)
    monkeypatch.setattr(
        "rayflex.platforms.kuberay.reading.reader.probe_proxies", lambda *_: kube.proxies
    )
    return asked


def serving_group(kube, *, probe=True, **keys):
    group = kube.group(**{"replicas": 2, "minReplicas": 2} | keys)
    group["template"]["metadata"] = TEMPLATE["metadata"]
    if probe:
        readiness = TEMPLATE["spec"]["containers"][0]["readinessProbe"]
        group["template"]["spec"]["containers"][0]["readinessProbe"] = readiness
    return group


def start(kube, mode="assist", **options):
    kube.api.call("POST", path("services", kube.namespace), SERVICE)
    kube.create(mode, serving_group(kube, **options))
    kube.step(3)
    return kube.workers


def expect(kube, *names):
    def endpoints():
        slices = kube.api.items(
            f"/apis/discovery.k8s.io/v1/namespaces/{kube.namespace}/endpointslices",
            labelSelector="kubernetes.io/service-name=example-route",
        )
        found = (e for s in slices for e in s["endpoints"] or () if e["conditions"]["ready"])
        return {endpoint["targetRef"]["name"] for endpoint in found}

    wait_for(f"the endpoints {names}", lambda: endpoints() == set(names), 15)


def test_a_pod_whose_node_died_is_taken_out_and_put_back_but_the_last_one_stays(kube, asked):
    first, second = start(kube)
    expect(kube, first, second)
    assert kube.condition("ServeRoutable") == "True/Routable" and not kube.alarms()
    assert set(asked) == {kube.pods.by_name[kube.named("head")[0]].ip}

    kube.ray.die(kube.pods.raylet(first), "raylet crashed")
    kube.round()
    expect(kube, second)
    kube.ray.die(kube.pods.raylet(second), "raylet crashed")
    kube.writes.clear()
    kube.round()
    assert not [write for write in kube.writes if "pods" in write]

    kube.step()  # their containers restart
    expect(kube, first, second)


def test_a_pod_leaves_at_its_notice_but_not_while_gcs_is_away(kube):
    first, second = start(kube)
    kube.ray.fault = Unknown("no", Cause.GCS_DOWN)
    kube.step(2, seconds=100)
    kube.ray.fault, away = None, kube.ray.restart_gcs()
    kube.round()
    kube.ray.raylets += away
    assert {label(pod, "rayflex.dev/route") for pod in kube.operator.pods()} == {"true", None}

    target = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
    kube.kubelet.patch({"metadata": {"name": first}}, {"conditions": [target]})
    kube.round()
    expect(kube, second)


def test_an_idle_pod_leaves_the_route_a_round_before_it_is_drained(kube):
    start(kube, "manage", minReplicas=1)
    kube.step(seconds=70)
    (staying,) = (
        name_of(p) for p in kube.operator.pods() if label(p, "rayflex.dev/route") == "true"
    )
    assert "drain_idle" not in kube.writes
    expect(kube, staying)

    kube.step(3)
    assert kube.workers == [staying]


def test_a_probe_that_ignores_the_proxy_and_workers_without_one_are_findings(kube):
    kube.setup = ServeSetup("HeadOnly", "0.0.0.0", 8000)
    start(kube, "observe", probe=False)

    assert "does not ask Serve's proxy" in kube.alarms()["Misconfigured"]
    assert "Workers run no proxy" in kube.alarms()["NoProxy"]


def test_a_worker_without_a_replica_is_out_of_the_route_and_no_alarm(kube):
    first, second = start(kube)
    status = {"name": "ray", "ready": False, "state": {"running": {}}}
    unready = {"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [status]}
    kube.kubelet.patch({"metadata": {"name": first}}, unready)
    kube.step(seconds=2000)

    expect(kube, second)
    assert kube.condition("WorkersReady") == "True/Ready" and not kube.alarms()


def test_a_service_that_spreads_control_ports_is_a_finding(kube):
    kube.create("observe", kube.group(replicas=1))
    spec = {"selector": {"ray.io/cluster": "demo"}, "ports": [{"port": 52365}]}
    kube.api.call(
        "POST", path("services", kube.namespace), {"metadata": {"name": "all"}, "spec": spec}
    )
    kube.step(2)

    assert "Service all spreads the dashboard-agent port" in kube.alarms()["Misconfigured"]


def test_a_ready_pod_behind_a_plain_clusters_serve_service_is_no_proof_of_a_proxy(kube):
    kube.create("observe", kube.group(replicas=1))
    spec = {"selector": {"ray.io/cluster": "demo"}, "ports": [{"name": "serve", "port": 8000}]}
    metadata = {"name": "demo-serve-svc", "labels": {"ray.io/serve": "demo-serve"}}
    kube.api.call("POST", path("services", kube.namespace), {"metadata": metadata, "spec": spec})
    kube.cluster_moves()
    kube.proxies = {pod["metadata"]["uid"]: False for pod in kube.operator.pods()}
    kube.step(2)
    assert kube.stated("ServeRoutable")["status"] == "False"
    kube.proxies = dict.fromkeys(kube.proxies, True)
    kube.round()

    assert kube.stated("ServeRoutable")["status"] == "True"


@pytest.mark.parametrize("key", ["ray.io/originated-from-cr-name", "ray.io/service"])
def test_the_route_follows_a_rayservices_switch(kube, key):
    owner = {key: "app"}
    theirs = {
        "metadata": {"name": "app-serve-svc", "labels": owner | {"ray.io/serve": "app-serve"}},
        "spec": {"selector": {"ray.io/cluster": "demo"}, "ports": [{"port": 8000}]},
    }
    kube.api.call("POST", path("services", kube.namespace), theirs)
    old = start(kube)
    kube.create("assist", serving_group(kube), name="next")
    for name in ("demo", "next"):
        at = path("rayclusters", kube.namespace, name)
        kube.api.call("PATCH", at, {"metadata": {"labels": owner}}, kind="merge-patch+json")

    def round_of(name):
        all = kube.ray.raylets
        kube.name, kube.ray.raylets = name, [r for r in all if r.instance.startswith(name)]
        kube.round()
        kube.ray.raylets = all

    kube.kubelet.holding = True
    kube.cluster_moves()
    round_of("next")
    kube.kubelet.holding = False
    kube.cluster_moves()
    round_of("next")
    new = kube.workers
    expect(kube, *old)

    switch = {"spec": {"selector": {"ray.io/cluster": "next"}}}
    kube.api.call(
        "PATCH", path("services", kube.namespace, "app-serve-svc"), switch, kind="merge-patch+json"
    )
    round_of("demo")
    expect(kube, *old)  # they are still the only ones
    round_of("next")
    round_of("demo")
    expect(kube, *new)
