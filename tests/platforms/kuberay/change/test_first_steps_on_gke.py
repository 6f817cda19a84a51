"""The manual's `rayflex` commands, word for word, for a RayCluster on the real API server.

As in deploy/test_first_steps.py, a script stands in for OpenTofu. The real one applies the root's
Kubernetes roles, which are the one part of it that can be applied here.
"""

import json
import os
import shlex
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from rayflex.backends.sqlite.database import Database
from rayflex.backends.sqlite.queue import SqliteQueue
from rayflex.cli.app import main
from rayflex.cli.change import readiness
from rayflex.platforms.kuberay.api import path
from rayflex.sandbox.compute.rest import RestApi
from rayflex.settings import read_settings
from tests.support.emulators import cloud_tasks
from tests.support.files import ROOT, write_tree
from tests.support.project import PROJECT, clean_machine
from tests.support.terraform import runner

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.operator(since=(1, 3))]
PAGE = (ROOT / "docs/getting-started.md").read_text()
COMMANDS = PAGE.partition("```sh\n")[2].partition("```")[0].splitlines()
CONTEXT = f"gke_{PROJECT}_us-central1_main"
TOFU = '#!/bin/sh\nif [ "$1" = output ]; then echo "$OUTPUT"; fi\n'


def kubeconfig(kube, user):
    config = json.loads(Path(kube.plane.kubeconfig(user)).read_text())
    config["current-context"] = config["contexts"][0]["name"] = CONTEXT
    (file := kube.folder / f"{user}.kubeconfig").write_text(json.dumps(config))
    return str(file)


def apply_roles(kube, account):
    (source,) = Path("infra/modules").glob("*/deploy/kubernetes")
    root = {
        "provider": {"kubernetes": {"config_path": kubeconfig(kube, "admin")}},
        "module": {"roles": {"source": f"../{source}", "account": account, "access": "manage"}},
    }
    write_tree(Path("roles"), {"main.tf.json": json.dumps(root)})
    run = runner(kube.folder)
    run("roles", "tofu", "init")
    run("roles", "tofu", "apply", "-auto-approve")


@pytest.fixture
def google(kube):
    tasks = cloud_tasks(SqliteQueue(Database(kube.folder / "tasks.db")))
    with closing(RestApi(kube.cloud, tasks)) as api:
        api.project.gke_clusters.append({"name": "main", "location": "us-central1"})
        yield api


def test_they_take_a_raycluster_from_rays_autoscaler_to_manage(
    emulators, kube, google, tmp_path, monkeypatch
):
    deployed = emulators.new_project() | {"RAYFLEX_PROJECT": PROJECT, "RAYFLEX_CONTEXTS": CONTEXT}
    deployed |= {"RAYFLEX_NAME": kube.namespace}  # the emulators are shared
    settings = read_settings(deployed)
    emulators.subscribe(settings.topic("output"))
    line = shlex.join(["export", *(f"{name}={value}" for name, value in deployed.items())])
    write_tree(tmp_path, {"bin/tofu": TOFU})
    (tmp_path / "bin/tofu").chmod(0o755)
    machine = clean_machine(tmp_path, google.url) | {
        "PATH": str(tmp_path / "bin"),
        "KUBECONFIG": kubeconfig(kube, "admin"),
        "OUTPUT": json.dumps({"rayflex": {"value": {"environment": line}}}),
        **{name: value for name, value in deployed.items() if name.endswith("EMULATOR_HOST")},
    }
    functions = {"RAYFLEX_STAND_IN": google.url, "KUBECONFIG": kubeconfig(kube, "manage")}
    monkeypatch.setattr(kube, "environment", lambda user: deployed | functions)
    monkeypatch.setattr(type(kube), "key", f"kuberay/{CONTEXT}/{kube.namespace}/{kube.name}")
    monkeypatch.setattr(readiness, "sleep", lambda seconds: kube.step())
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    monkeypatch.setattr("typer.prompt", lambda *question, **options: kube.name)
    monkeypatch.chdir(tmp_path / "home")

    def exit_code(command):
        with (
            mock.patch.dict(os.environ, machine, clear=True),
            mock.patch.object(sys, "argv", command.replace("CLUSTER", kube.name).split()),
            pytest.raises(SystemExit) as exit,
        ):
            main()
        return exit.value.code

    spec = kube.cluster_spec(enableInTreeAutoscaling=True)
    spec["headGroupSpec"]["rayStartParams"] = {}
    cluster = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": kube.name}}
    kube.api.call("POST", path("rayclusters", kube.namespace), cluster | {"spec": spec})
    kube.ray.has_monitor = True
    kube.cluster_moves()
    heads = kube.named("head")
    init, deploy, set_ = (command for command in COMMANDS if command.startswith("rayflex "))

    assert exit_code(init) == exit_code(deploy) == 0
    kube.act_as("manage")
    assert exit_code(set_) == 1 and kube.named("head") == heads  # no role is bound yet
    apply_roles(kube, settings.account("functions"))
    assert exit_code(set_) == 0

    kube.ray.has_monitor = False
    kube.step(3)
    kube.ray.want(1)
    kube.step(3)
    assert kube.named("head") not in ([], heads) and kube.spec["replicas"] == kube.ray.running == 1
    assert kube.status().mode == "manage" and not kube.alarms()
