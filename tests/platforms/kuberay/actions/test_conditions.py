import base64
import json
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from google.oauth2.credentials import Credentials

from rayflex.controller import sweep
from rayflex.model.cluster import Mode
from rayflex.platforms.events import decode
from rayflex.platforms.kuberay import api
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.sandbox.compute.rest import RestApi
from rayflex.wiring import wire
from tests.support.files import EVENTS, sample
from tests.support.kuberay.objects import condition

pytestmark = pytest.mark.slow
EVERY_CRD = pytest.mark.parametrize("crd", ["ours", "v1.0.0", "v1.7.0"])


def cordon(kube, cordoned):
    patch = {"spec": {"unschedulable": cordoned}}
    kube.api.call("PATCH", path("nodes", name=kube.nodes[0].name), patch, kind="merge-patch+json")


@EVERY_CRD
def test_ready_but_pending(kube, crd):
    kube.create("observe", kube.group(replicas=1))
    if crd == "v1.0.0":
        kube.plane.kubectl(
            "-n",
            kube.namespace,
            "create",
            "rolebinding",
            "annotate",
            "--clusterrole=rayflex-annotate",
            "--user=observe",
        )
    kube.round()
    assert kube.stated("RayClusterReady")["status"] == "False" and not kube.alarms()
    kube.step(2)
    assert kube.condition("RayClusterReady") == "True/Ready"
    if crd != "v1.0.0":
        kube.plane.kubectl(
            "-n",
            kube.namespace,
            "wait",
            "raycluster/demo",
            "--for=condition=rayflex.dev/RayClusterReady",
            "--timeout=5s",
        )

    cordon(kube, True)
    kube.operator.delete(*kube.named("head"))
    kube.step()
    assert kube.cluster["status"]["state"] == "ready"
    assert kube.condition("RayClusterReady") == "False/Unschedulable"
    assert "1 node(s) were unschedulable" in kube.stated("RayClusterReady")["message"]
    kube.step(seconds=130)
    assert list(kube.alarms()) == ["Unschedulable", "StaleState"]

    cordon(kube, False)
    kube.wait_until_bound()
    kube.step()
    assert kube.condition("RayClusterReady") == "True/Ready"
    told = [
        e["message"]
        for e in kube.api.items(path("events", kube.namespace))
        if e["source"].get("component") == "rayflex"
    ]
    changes = sorted(m.split(".")[0] for m in told if m.startswith("RayClusterReady"))
    assert changes == ["RayClusterReady is False"] * 2 + ["RayClusterReady is True"] * 2


def test_a_worker_lost_after_the_first_readiness_leaves_the_cluster_ready(kube):
    kube.create("observe", kube.group(replicas=2))
    kube.step(2)
    kube.kubelet.holding = True
    kube.operator.delete(kube.workers[0])
    kube.round()
    assert "1 of 2" in kube.stated("WorkersReady")["message"]  # a terminating pod is no capacity
    kube.step()

    assert kube.condition("RayClusterReady") == "True/Ready"
    assert kube.condition("WorkersReady") == "False/Starting"


@EVERY_CRD
def test_a_settled_cluster_gets_no_write_in_100_rounds(kube, crd):
    kube.create("manage", kube.group(replicas=2, minReplicas=2))
    kube.step(3)
    version = kube.cluster["metadata"]["resourceVersion"]
    kube.writes.clear()
    for _ in range(100):
        kube.ahead += 30
        kube.round()

    assert not kube.writes and kube.cluster["metadata"]["resourceVersion"] == version
    assert kube.condition("WorkersReady") == "True/Ready"


@pytest.mark.parametrize("crd", ["ours", "v1.7.0"])
def test_racing_the_operators_status_writes_loses_neither_sides_conditions(kube, crd):
    kube.create("observe", kube.group(replicas=1))
    kube.step(2)
    done, notes, conflicts = threading.Event(), [], []

    def operator_writes():
        while not done.wait(0.01):
            cluster = kube.cluster
            assert not notes or condition(cluster, "HeadPodReady")["message"] == notes[-1]
            if kube.operator.write_status(cluster, [], note := str(len(notes))):
                notes.append(note)

    def count_conflicts(name, write):
        try:
            return write()
        except KubernetesError as error:
            conflicts.append(error.status)
            raise

    kube.on_write, thread = count_conflicts, threading.Thread(target=operator_writes)
    thread.start()
    try:
        for wanted in (2, 1) * 10:
            kube.edit(("/spec/workerGroupSpecs/0/replicas", wanted))
            for _ in range(10):
                kube.round()
                if f"1 of {wanted}" in kube.stated("WorkersReady")["message"]:
                    break
            assert f"1 of {wanted}" in kube.stated("WorkersReady")["message"]
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()

    assert 409 in conflicts, "there was no race"
    assert len(kube.cluster["status"]["conditions"]) == 6 + 3
    assert condition(kube.cluster, "HeadPodReady")["message"] == notes[-1]


def test_conditions_for_a_cluster_that_was_replaced_do_not_land_on_the_new_one(kube):
    def replaced_first(name, write):
        if name.endswith("/status"):
            kube.on_write = lambda name, write: write()
            kube.api.call("DELETE", path("rayclusters", kube.namespace, "demo"))
            kube.create("observe")
        return write()

    kube.create("observe")
    kube.on_write = replaced_first
    kube.round()

    assert "status" not in kube.cluster


@pytest.mark.parametrize("crd", ["v1.0.0"])
def test_on_an_old_crd_observes_own_role_still_gives_events_and_says_what_it_lacks(kube, crd):
    kube.create("observe")
    kube.step(3)

    (note,) = (f for f in kube.status().findings if f.cause == "PermissionDenied")
    assert "cannot patch" in note.message and not kube.alarms()
    assert "RayClusterReady is True" in kube.plane.kubectl("-n", kube.namespace, "get", "events")
    assert kube.status().recheck_at is None


def test_each_role_can_do_no_more_than_its_mode(kube):
    kube.create("observe", kube.group(replicas=1))
    kube.step()
    at = path("rayclusters", kube.namespace, "demo")

    def allowed(user, *request, **options):
        try:
            return bool(
                Kubernetes("test", kube.plane.kubeconfig(user)).call(
                    *request, dryRun="All", **options
                )
            )
        except KubernetesError as error:
            assert error.status == 403
            return False

    users = ("observe", "assist", "manage")
    spec = {"spec": {"suspend": True}}
    assert [allowed(u, "PATCH", at, spec, kind="merge-patch+json") for u in users] == [
        False,
        False,
        True,
    ]
    assert [allowed(u, "DELETE", path("pods", kube.namespace, *kube.workers)) for u in users] == [
        False,
        True,
        True,
    ]
    assert not any(allowed(u, "GET", path("secrets", kube.namespace)) for u in users)
    Kubernetes("test", kube.plane.kubeconfig("observe")).call(
        "PATCH", f"{at}/status", spec, kind="merge-patch+json"
    )
    assert "suspend" not in kube.cluster["spec"]


def test_a_quota_that_refuses_pods_is_named(kube):
    quota = {"metadata": {"name": "team"}, "spec": {"hard": {"pods": "2"}}}
    made = kube.api.call("POST", path("resourcequotas", kube.namespace), quota)
    made["status"] = {"hard": {"pods": "2"}, "used": {"pods": "0"}}
    kube.api.call("PUT", path("resourcequotas", kube.namespace, "team", "status"), made)
    kube.create("observe", kube.group(replicas=3))
    kube.step(2)

    assert kube.condition("WorkersReady") == "False/QuotaExceeded"
    assert "exceeded quota: team" in kube.alarms()["QuotaExceeded"]


def test_a_hundred_pods_with_one_cause_are_one_finding_however_the_list_is_paged(kube, monkeypatch):
    monkeypatch.setattr(api, "PAGE", 30)
    kube.create(
        "observe",
        kube.group(replicas=100, maxReplicas=100, limits={"cpu": "1", "nvidia.com/gpu": "8"}),
    )
    kube.step(seconds=130)

    (finding,) = (f for f in kube.status().findings if f.severity != "info")
    assert finding.message.startswith("100 workers of group cpu")
    assert "No node has that much nvidia.com/gpu" in finding.message


def test_a_suspended_cluster_raises_no_alarm_and_is_not_scaled(kube):
    kube.create("manage", kube.group(replicas=1))
    kube.step(2)
    kube.edit(("/spec/suspend", True))
    kube.ray.want(3)
    kube.round()
    kube.step(3, seconds=200)

    assert kube.condition("RayClusterReady") == "False/Suspended"
    assert not kube.alarms() and kube.spec["replicas"] == 1


def test_a_malformed_cluster_gets_a_finding_and_the_sweep_still_reaches_the_others(kube):
    kube.create("manage", kube.group(replicas="many"), name="broken")
    kube.create("manage")
    assert sweep.sweep_clusters(kube.services)[1] == 204
    kube.ahead += 2
    while task := kube.services.timers.claim(kube.clock()):
        if task.target == "recheck":
            assert kube.deliver(json.loads(task.body)) == 204

    broken = kube.api.get(path("rayclusters", kube.namespace, "broken"))
    assert condition(broken, "rayflex.dev/RayClusterReady")["reason"] == "Misconfigured"
    assert kube.stated("HeadReady")["status"] == "False"


def test_each_kind_of_event_leads_to_its_cluster(kube):
    kube.create("observe", kube.group(replicas=1))
    kube.step()

    def located(name, pod=None):
        text = (
            json.dumps(sample(name))
            .replace('"ray"', f'"{kube.namespace}"')
            .replace("/ray/", f"/{kube.namespace}/")
        )
        text = text.replace("demo-workers-worker-x7k2p", pod or kube.workers[0])
        for vm in ("gke-demo-pool-abcd", "ray-demo-worker-1a2b3c4d-compute"):
            text = text.replace(vm, kube.nodes[0].name)
        return kube.platform.locate(*decode(json.loads(text)))

    for file in (*EVENTS.glob("gke/*"), "compute/log-gce-preempted.json"):
        assert located(file) == [kube.key], file
    pending = "gke/log-gke-event-failed-scheduling.json"
    assert located(pending, "demo-cpu-worker-gone") == [kube.key]
    assert located(pending, "web-5d9c") == located(pending, "../../secrets/x") == []


def test_status_needs_only_a_kubeconfig_and_writes_nothing(kube, tmp_path):
    kube.create("observe", kube.group(replicas=1))
    kube.cluster_moves()
    before, home = kube.cluster, tmp_path / "home"
    environment = {
        "KUBECONFIG": kube.plane.kubeconfig("observe"),
        "HOME": str(home),
        "NO_GCE_CHECK": "true",
    }
    command = [
        Path(sys.executable).with_name("rayflex"),
        "status",
        f"{kube.namespace}/demo",
        "--json",
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    (cluster,) = json.loads(done.stdout)["clusters"]
    statuses = {c["type"]: c["status"] for c in cluster["conditions"]}
    # Nothing listens at the head's address, as is usual from a laptop.
    assert (statuses["RayClusterReady"], statuses["GcsHealthy"]) == ("True", "Unknown")
    assert kube.cluster == before and not home.exists()


def test_a_gke_cluster_is_reached_with_googles_credentials_and_no_kubeconfig(kube, tmp_path):
    kube.create("assist")
    config = json.loads(Path(kube.plane.kubeconfig("observe")).read_text())
    authority = Path(config["clusters"][0]["cluster"]["certificate-authority"]).read_bytes()
    described = {
        "controlPlaneEndpointsConfig": {
            "ipEndpointsConfig": {"privateEndpoint": f"127.0.0.1:{kube.plane.port}"}
        },
        "masterAuth": {"clusterCaCertificate": base64.b64encode(authority).decode()},
    }
    gke = [("GET", "/v1/projects/p/locations/us-central1/clusters/main", lambda: described)]
    with closing(RestApi(kube.cloud, gke)) as api:
        settings = {"KUBECONFIG": str(tmp_path / "none"), "RAYFLEX_STAND_IN": api.url}
        platform = wire(
            kube.environment("observe") | settings | {"RAYFLEX_CONTEXTS": "gke_p_us-central1_main"}
        ).platforms[-1]
        platform.google.credentials = Credentials(config["users"][0]["user"]["token"])

        (key,) = platform.clusters()
        assert platform.site(key).lacking(Mode.ASSIST) == ["patch pods", "delete pods"]
