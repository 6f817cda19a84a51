"""Logs, `rayflex collect` and the kubectl plugin, on the real API server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rayflex.model.times import format_time
from tests.support.kuberay.log_server import serving_logs
from tests.support.tools import program

pytestmark = [pytest.mark.slow, pytest.mark.long]
MISMATCH = b"\xff\x1b[0m\nRuntimeError: Version mismatch: password=hunter2abc, for plainword\n"


@pytest.fixture
def crashing(kube):
    """A worker that keeps exiting, and whose new run has said nothing yet."""
    group = kube.group(replicas=1)
    group["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "plainword"}]
    kube.create("observe", group)
    kube.step(3)
    ended = {"terminated": {"exitCode": 1, "finishedAt": format_time(int(kube.clock()))}}
    status = {"name": "ray", "ready": False, "restartCount": 5, "lastState": ended}
    status["state"] = {"running": None, "waiting": {"reason": "CrashLoopBackOff"}}
    unready = [{"type": "Ready", "status": "False"}]
    pod = {"metadata": {"name": kube.workers[0]}}
    kube.kubelet.patch(pod, {"conditions": unready, "containerStatuses": [status]})
    with serving_logs(kube) as logs:
        logs[kube.workers[0], "ray", True] = b"noise\n" * 100_000 + MISMATCH
        logs[kube.workers[0], "ray", False] = b"starting\n"
        yield


def as_before_the_upgrade(kube):
    """`nobody` may then read all that the last release's role allowed."""
    kube.kubectl("create", "role", "old", "--verb=get,list", "--resource=rayclusters,pods,events")
    kube.kubectl("create", "rolebinding", "old", "--role=old", "--user=nobody")
    kube.act_as("nobody")


def plugin(kube, *words, user="admin"):
    environment = os.environ | {"RAYFLEX_HOME": str(kube.folder), "KUBECONFIG": "/none"}
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = [program("kubectl"), "rayflex", "--kubeconfig", kube.plane.kubeconfig(user), *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_the_previous_runs_log_gives_the_cause_without_its_secret(kube, crashing):
    kube.round()

    assert "Version mismatch: password=[masked]" in kube.alarms()["VersionMismatch"]
    assert "hunter2" not in json.dumps(kube.cluster)


def test_a_missing_permission_is_a_note(kube, crashing):
    as_before_the_upgrade(kube)
    notes = [f.message for f in kube.status().findings if f.severity == "info"]
    shown = plugin(kube, "status", "-n", kube.namespace, user="nobody")

    assert "CrashLooping" in kube.alarms() and "Rayflex may not read containers' logs." in notes
    assert "CrashLooping" in shown.stdout and "could not be listed" in shown.stderr


def test_what_is_collected_explains_as_the_live_cluster_does(kube, crashing, tmp_path):
    kube.kubectl("create", "secret", "generic", "s", "--from-literal=key=plainword")
    done = plugin(kube, "-n", kube.namespace, "collect", "-o", file := tmp_path / "all.json")
    (saved,) = json.loads(plugin(kube, "explain", file, "-o", "json").stdout)["clusters"]

    assert done.returncode == 0 and "1 RayCluster" in done.stdout
    assert saved["findings"][0]["cause"] == "VersionMismatch"
    assert "plainword" not in file.read_text() and "hunter2" not in file.read_text()


def test_what_may_not_be_listed_is_left_out_and_said(kube, crashing, tmp_path):
    as_before_the_upgrade(kube)
    words = ("collect", f"--namespace={kube.namespace}", "-o", file := tmp_path / "all.json")
    done = plugin(kube, *words, user="nobody")
    explained = plugin(kube, "explain", file)

    assert done.returncode == 0 and "nodes is forbidden" in done.stderr
    assert explained.returncode == 1 and "CrashLooping" in explained.stdout


def test_the_plugin_looks_where_kubectl_would(kube):
    kube.create("observe")

    def names(*flags):
        return [c["name"] for c in json.loads(plugin(kube, *flags, "-ojson").stdout)["clusters"]]

    assert names("status") == []
    assert names("-n", kube.namespace, "--context", "test", "status") == ["demo"]
    assert "demo" in names("status", "-A")
    assert "in the namespace mistyped." in plugin(kube, "status", "-n", "mistyped").stdout
