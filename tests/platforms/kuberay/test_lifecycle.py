"""The way in and out, owners, and pages: on the real API server."""

import json
import time
from contextlib import nullcontext
from dataclasses import replace

import pytest
from msgspec.structs import replace as replace_fields

from rayflex.backends.sqlite.database import Database
from rayflex.controller import delivery, probe
from rayflex.controller.sweep import SWEEP_NOTE, sweep_clusters
from rayflex.model.ledger import Ledger
from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay.api import path
from rayflex.wiring import wire
from tests.platforms.kuberay.actions.test_route_label import SERVICE, serving_group
from tests.support.files import check_schema
from tests.support.kuberay.objects import label
from tests.support.world import Watched

MODE = "/metadata/annotations/rayflex.dev~1mode"


def follow(kube, *flags):
    assert "RESTARTS RAY" in kube.hand_over(*flags)
    kube.step(4)


@pytest.fixture
def routed(kube, monkeypatch):
    monkeypatch.setattr("rayflex.platforms.kuberay.site.serve_setup", lambda *_: None)
    kube.api.call("POST", path("services", kube.namespace), SERVICE)
    return serving_group(kube, minReplicas=1)


@pytest.mark.operator(since=(1, 3))
def test_from_observe_to_manage_and_released_without_a_trace(kube, routed):
    kube.create("observe", routed, start={"no-monitor": "false"}, enableInTreeAutoscaling=True)
    kube.ray.want(2)
    kube.step(3)
    kube.act_as("manage")
    follow(kube)
    kube.ray.want(2)
    kube.step(3)
    assert kube.spec["replicas"] == 4
    kube.pods.raylet(kube.workers[0]).actors.clear()
    kube.step(2, seconds=70)
    kube.cluster_moves()
    kube.cluster_moves()
    assert kube.spec["scaleStrategy"]["workersToDelete"]
    kube.ray.fault = Unknown("no", Cause.GCS_DOWN)
    target = {"type": "DisruptionTarget", "status": "True"}
    kube.kubelet.patch({"metadata": {"name": kube.workers[0]}}, {"conditions": [target]})
    kube.edit((MODE, "assist"))
    kube.act_as("assist")
    kube.round()

    said = kube.rayflex("release", "demo")
    kube.step(3, seconds=60)
    assert "back in the route" in said and "What remains" in said
    assert (
        "rayflex" not in json.dumps(kube.cluster | {"spec": {}})
        and "scaleStrategy" not in kube.spec
    )
    pods = kube.operator.pods()
    assert {label(pod, "rayflex.dev/route") for pod in pods} == {"true", None}
    assert "rayflex" not in {
        entry["manager"] for pod in pods for entry in pod["metadata"]["managedFields"]
    }
    assert kube.spec["replicas"] == 3 and kube.services.store.ledger(kube.key) == Ledger()

    kube.rayflex("resume", "demo")
    kube.round()
    assert kube.stated("HeadReady")


def test_a_handover_is_refused_where_the_spec_cannot_be_read(kube):
    kube.create("manage")
    kube.step(2)
    assert "already" in kube.rayflex("handover", "demo")
    kube.edit(("/spec/workerGroupSpecs/0/rayStartParams", {"num-cpus": "many"}))

    with pytest.raises(AssertionError, match="cannot be read"):
        kube.rayflex("handover", "demo")


def test_a_new_cluster_of_a_released_ones_name_is_served(kube):
    kube.create("observe")
    kube.step(2)
    assert "rayflex.dev/mode: observe" in kube.rayflex("release", "demo")
    kube.api.call("DELETE", path("rayclusters", kube.namespace, "demo"))
    kube.create("observe")
    kube.step(2)

    assert kube.stated("HeadReady")


@pytest.mark.operator
def test_the_way_back_to_rays_autoscaler(kube):
    kube.create("manage")
    kube.step(2)
    follow(kube, "--back")
    kube.ray.want(2)
    kube.step(2)

    assert kube.cluster["spec"]["enableInTreeAutoscaling"] and kube.spec["replicas"] == 0
    assert kube.status().mode == "observe" and not kube.alarms()


def test_lowering_the_mode_undoes_our_marks_and_a_pause_undoes_nothing(kube, routed):
    def labels():
        return sorted(filter(None, (label(p, "rayflex.dev/route") for p in kube.operator.pods())))

    kube.create("manage", routed | {"replicas": 3})
    kube.step(3)
    ours, users, _ = kube.workers
    kube.ray.die(kube.pods.raylet(ours), "crashed")
    kube.round()
    kube.services.store.put_note(SWEEP_NOTE, b"%f" % time.time())
    kube.rayflex("pause", "demo")
    kube.edit((MODE, "observe"))
    kube.plane.kubectl(
        "-n", kube.namespace, "label", "--overwrite", "pod", users, "rayflex.dev/route=false"
    )
    kube.round()
    assert labels() == ["false", "false", "true"]

    kube.rayflex("resume", "demo")
    kube.round()
    assert labels() == ["false", "true", "true"]


@pytest.mark.operator
def test_manage_stops_when_its_count_keeps_being_set_back(kube):
    kube.may_lose_any = True
    kube.create("manage")
    kube.step(2)
    kube.ray.want(1)
    for _ in range(4):
        kube.round()
        kube.edit(("/spec/workerGroupSpecs/0/replicas", 0))
    kube.round()

    (finding,) = (f for f in kube.status().findings if f.cause == "ReplicasReverted")
    assert kube.spec["replicas"] == 0 and "ignoreDifferences" in finding.remedy
    assert kube.writes.count("PATCH /rayclusters/demo") == 2


def test_settings_come_from_the_cluster_else_its_owner_else_the_namespace(kube):
    def annotate(kind, name, value):
        kube.plane.kubectl(
            "-n", kube.namespace, "annotate", "--overwrite", kind, name, f"rayflex.dev/mode{value}"
        )
        return kube.services.site(kube.key).cluster

    job = {"apiVersion": "ray.io/v1", "kind": "RayJob", "metadata": {"name": "train"}, "spec": {}}
    uid = kube.api.call("POST", path("rayjobs", kube.namespace), job)["metadata"]["uid"]
    kube.create("observe")
    kube.edit(
        (
            "/metadata/ownerReferences",
            [{"apiVersion": "ray.io/v1", "kind": "RayJob", "name": "train", "uid": uid}],
        )
    )

    assert annotate("namespace", kube.namespace, "=manage").mode == "observe"
    assert annotate("raycluster", "demo", "-").mode == "manage"
    assert annotate("rayjob", "train", "=assist").mode == "assist"
    mistyped = annotate("rayjob", "train", "=asist")
    assert (mistyped.mode, mistyped.owner) == ("observe", "RayJob train")
    assert "Did you mean assist" in mistyped.operator.notes[0].message


@pytest.mark.slow
@pytest.mark.long
def test_200_short_jobs_and_one_real_fault_make_one_alert_and_leave_no_timer(kube):
    kube.act_as("observe")
    queue, told = kube.services.bus, []

    def site(key):
        """Each cluster has a GCS of its own."""
        name, found = key.rpartition("/")[2], kube.platform.site(key)
        state = kube.ray.read()
        if not isinstance(state, Unknown):
            state = replace_fields(
                state, nodes=tuple(n for n in state.nodes if n.instance.startswith(f"{name}-"))
            )
        gcs = Watched(kube.ray, kube, read=lambda brief=False: state)
        return found and Watched(found, kube, gcs=lambda address: nullcontext(gcs))

    services = replace(
        kube.services, platforms=[Watched(kube.platform, kube, site=site)], probe_rest=120
    )

    def minutes_pass(minutes, *, sweep=True):
        kube.ahead += 60 * minutes
        kube.cluster_moves()
        if sweep:
            sweep_clusters(services)
        kube.ahead += 6  # a sweep spreads its rounds
        until = kube.clock()
        while message := queue.claim(until):
            if message.target == "output":
                told.append(json.loads(message.body))
            else:
                handle = probe.probe if message.target == "probe_gcs" else delivery.reconcile
                assert delivery.deliver(services, [], message.body, handle)[1] == 204
            queue.finish(message, kube.clock(), acknowledged=True)

    def patch(name, at, value):
        edit = [{"op": "add", "path": at, "value": value}]
        kube.api.call(
            "PATCH", path("rayclusters", kube.namespace, name), edit, kind="json-patch+json"
        )

    for wave in range(8):
        names = [f"job{wave}x{n:02}" for n in range(25)]
        for name in names:
            labels = {
                "ray.io/originated-from-crd": "RayJob",
                "ray.io/originated-from-cr-name": name,
            }
            kube.create("observe", name=name, suspend=name in names[:3], labels=labels, act=False)
        if wave == 3:
            patch(names[9], "/spec/headGroupSpec/template/spec/nodeSelector/pool", "none")
        minutes_pass(0)
        for name in names[3:8]:
            patch(name, "/spec/workerGroupSpecs/0/replicas", 2)
        minutes_pass(3)
        if wave == 3:
            minutes_pass(6)  # and Kueue holds the first three all the while
        for name in names[:3]:
            patch(name, "/spec/suspend", False)
        minutes_pass(0)
        kube.api.call("DELETE", path("rayclusters", kube.namespace))
        kube.api.call("DELETE", path("pods", kube.namespace), {"gracePeriodSeconds": 0})
        kube.ray.raylets.clear()
        # The simulated clock runs ahead of the API server's, on which new pods would look old.
        for _ in range(3):
            minutes_pass(2)
        kube.ahead, services = 0, replace(services)  # which has no site in its cache

    alerts = [event for event in told if "alert" in event["type"]]
    assert [(a["data"]["owner"], a["data"]["cause"], a["data"]["state"]) for a in alerts] == [
        ("RayJob job3x09", "Unschedulable", "firing"),
        ("RayJob job3x09", "Unschedulable", "resolved"),
    ]
    check_schema(alerts[0])
    assert len({event["subject"] for event in told}) == 200
    rows = Database(kube.folder / "rayflex.db").rows
    assert not rows("SELECT 1 FROM queue WHERE done IS NULL") and not rows("SELECT 1 FROM ledgers")


@pytest.mark.parametrize("crd", ["ours", "v1.0.0"])
def test_a_local_installation_leaves_alone_what_a_deployed_one_serves(kube, crd):
    kube.create("manage")
    kube.step(3)
    deployed = wire(kube.environment("manage") | {"RAYFLEX_HOME": str(kube.folder / "other")})
    platform = replace(deployed.platforms[-1], manager="rayflex-deployed")
    local, kube.services = kube.services, replace(kube.services, store=deployed.store)
    kube.services = replace(kube.services, platforms=[platform])
    kube.round()
    kube.services = local
    kube.ray.want(1)
    kube.step(2)
    assert kube.spec["replicas"] == 0

    kube.rayflex("release", "demo")
    assert "rayflex" not in json.dumps(kube.cluster)
