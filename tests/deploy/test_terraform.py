"""OpenTofu with the real providers' schemas, and a mock in place of Google."""

import ast
import copy
import json
import os
import re
import shutil
import subprocess
import zipfile
from functools import reduce
from operator import getitem
from unittest import mock

import msgspec
import pytest
from msgspec.structs import replace

from rayflex.decoding.events import decode
from rayflex.decoding.kuberay.disruptions import TERMINATION_TAINT
from rayflex.model.errors import Unavailable
from rayflex.model.events import OUTPUT, TARGETS, cloud_event, probe_task, recheck_task
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.runner import FUNCTIONS
from rayflex.settings import Settings, read_settings
from tests.deploy.log_filters import matches
from tests.files import EVENTS, ROOT, sample
from tests.installation import clean_environment, installation
from tests.tools import TERRAFORM, installed
from tests.world import KEY

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def copy_of_ours(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("terraform"), installed(TERRAFORM)
    for name in ("deploy", "functions"):
        private = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
        shutil.copytree(ROOT / name, folder / name, ignore=private)
    mirror = folder / "mirror" / "registry.opentofu.org"
    shutil.copytree(tools / "plugins/registry.terraform.io", mirror, copy_function=os.symlink)
    (folder / "tofurc").touch()
    environment = os.environ | {"CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": f"{folder}/tofurc"}

    def run(module, program, *arguments):
        command, place = [tools / "bin" / program, *arguments], folder / "deploy" / module
        done = subprocess.run(command, cwd=place, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
        return done.stdout

    for module in ("terraform", "example"):
        run(module, "tofu", "init", f"-plugin-dir={mirror.parent}")
    run.folder = folder
    return run


@pytest.mark.parametrize("module", ["terraform", "example"])
def test_it_is_valid_formatted_and_lint_free(copy_of_ours, module):
    assert "valid" in copy_of_ours(module, "tofu", "validate")
    assert not copy_of_ours(module, "tofu", "fmt", "-check", "-diff", "-recursive")
    assert not copy_of_ours(module, "tflint")


@pytest.fixture(scope="module")
def made(copy_of_ours):
    """By type and key, the resources of the default installation; after `tofu test` has passed."""
    lines = map(
        json.loads, copy_of_ours("terraform", "tofu", "test", "-json", "-verbose").splitlines()
    )
    state = next(line["test_state"] for line in lines if line["type"] == "test_state")
    resources = state.get("values", state)["root_module"]["resources"]
    return lambda type: {
        r.get("index", r["name"]): r["values"] for r in resources if r["type"] == f"google_{type}"
    }


def test_each_entry_point_is_a_function_and_each_variable_a_setting(made):
    tree = ast.parse((ROOT / "functions/main.py").read_text())
    entry_points = {node.name for node in tree.body if getattr(node, "decorator_list", None)}
    functions = made("cloudfunctions2_function").values()

    assert {f["build_config"][0]["entry_point"] for f in functions} == entry_points
    for function in functions:
        variables = function["service_config"][0]["environment_variables"]
        assert set(variables) <= {
            f"RAYFLEX_{f.name.upper()}" for f in msgspec.structs.fields(Settings)
        }
        assert read_settings(variables).contexts == "gke_demo-project_us-central1_demo-gke"


def test_the_code_and_the_module_agree_on_every_name(made):
    settings = Settings("demo-project", "us-central1")
    queues = made("cloud_tasks_queue")
    topics = {topic["name"] for topic in made("pubsub_topic").values()}

    assert made("firestore_database")["store"]["name"] == settings.name
    for target in {OUTPUT, *TARGETS.values()}:
        if target in ("recheck", "probe_gcs"):
            assert settings.queue(target).endswith(f"/queues/{queues[target]['name']}")
            assert queues[target]["retry_config"][0]["max_attempts"] > 1
        else:
            assert settings.topic(target).rpartition("/")[2] in topics


def test_nobody_outside_is_let_in_and_there_is_no_key(made):
    code = "".join(path.read_text() for path in (ROOT / "deploy").glob("*/*.tf"))

    assert not [
        w for w in ("allUsers", "allAuthenticatedUsers", "service_account_key") if w in code
    ]
    assert len(made("cloud_run_v2_service_iam_member")) == 6
    pushes = [
        each["push_config"] for key, each in made("pubsub_subscription").items() if key != "dead"
    ]
    assert len(pushes) == 3 and all(push[0]["oidc_token"] for push in pushes)


def test_each_sink_takes_its_samples_and_no_others(made):
    filters = {
        key.partition("/")[0]: s["filter"] for key, s in made("logging_project_sink").items()
    }
    entries = {path.stem: sample(path) for path in EVENTS.glob("*/log-*")}
    taken = {sink: {n for n, e in entries.items() if matches(f, e)} for sink, f in filters.items()}

    assert taken["instance"] == {n for n, e in entries.items() if "-gce-" in n and decode(e)}
    unrouted = {"log-gke-audit-pod-create", "log-gke-audit-pod-status"}
    assert taken["pod"] == {name for name in entries if "-gke-" in name} - unrouted

    vm, pod, event = copy.deepcopy(
        [
            entries[f"log-{n}"]
            for n in ("gce-preempted", "gke-audit-pod-delete", "gke-event-failed-scheduling")
        ]
    )
    vm["protoPayload"]["resourceName"] = "projects/p/zones/z/instances/database"
    pod["protoPayload"]["response"]["metadata"]["labels"] = {"app": "web"}
    event["resource"]["labels"]["cluster_name"] = "another"
    assert not any(matches(f, entry) for f in filters.values() for entry in (vm, pod, event))


def test_the_warnings_of_a_nodes_end_reach_the_functions(made):
    (filter,) = (s["filter"] for key, s in made("logging_project_sink").items() if "pod" in key)
    node, pod = (sample(f"gke/log-gke-audit-{kind}-delete.json") for kind in ("node", "pod"))
    node["protoPayload"]["methodName"] = "io.k8s.core.v1.nodes.patch"
    assert not matches(filter, node)

    node["protoPayload"]["request"] = {"spec": {"taints": [{"key": TERMINATION_TAINT}]}}
    eviction = {"methodName": "io.k8s.core.v1.pods.eviction.create", "response": {"kind": "Status"}}
    pod["protoPayload"] |= eviction | {"resourceName": "core/v1/namespaces/ray/pods/w/eviction"}
    assert all(matches(filter, entry) and decode(entry) for entry in (node, pod))


def test_the_upload_alone_serves_all_six_functions_without_ray(made, copy_of_ours, tmp_path):
    with zipfile.ZipFile(copy_of_ours.folder / "deploy/terraform/.terraform/rayflex.zip") as upload:
        assert not [name for name in upload.namelist() if "pycache" in name or "/cli/" in name]
        upload.extractall(tmp_path / "upload")
    python = clean_environment(
        tmp_path, "--no-deps", "--requirement", tmp_path / "upload/requirements.txt"
    )
    assert subprocess.run([python, "-c", "import ray"], capture_output=True).returncode

    with installation(tmp_path, python=python, source=tmp_path / "upload/main.py") as installed:
        installed.up({"min_workers": 1})
        wait_for("a launch", lambda: installed.launched)
        for function in FUNCTIONS:
            task = probe_task if function == "probe_gcs" else recheck_task
            assert (
                installed.runner.post(function, json.dumps(cloud_event(task(KEY, 1))).encode())
                == 204
            )


def test_alerts_come_from_the_lines_that_rounds_really_log(made, world, capsys):
    world.up()
    enrolled = world.store.enrolment(KEY)
    world.store.enroll(replace(enrolled, cluster=replace(enrolled.cluster, owner="RayJob train")))
    world.cloud.preempt(world.head)
    world.run(420)
    with mock.patch.object(world.store, "acquire", side_effect=Unavailable("denied")):
        world.run(60)
    service = {"type": "cloud_run_revision", "labels": {"service_name": "rayflex-recheck"}}
    lines = [
        {"resource": service, "jsonPayload": json.loads(line)}
        for line in capsys.readouterr().out.splitlines()
    ]
    metrics, policies = made("logging_metric"), made("monitoring_alert_policy")

    for metric in metrics.values():
        entry = [line for line in lines if matches(metric["filter"], line)][-1]
        for extractor in (metric["label_extractors"] or {}).values():
            field = extractor.removeprefix("EXTRACT(")[:-1]
            assert isinstance(reduce(getitem, field.split("."), entry), str), field
    text = policies["cluster"]["documentation"][0]["content"]
    assert all(
        f"${{metric.label.{label}}}" in text for label in metrics["alert"]["label_extractors"]
    )
    assert set(metrics["alert"]["label_extractors"]) == {
        "cluster",
        "owner",
        "cause",
        "remedy",
        "command",
    }
    assert set(policies) == {"cluster", "dead_letters", "failing_rounds", "silent_sweep"}
    assert all(policy["notification_channels"] for policy in policies.values())
    assert json.loads(made("monitoring_dashboard")["overview"]["dashboard_json"])["gridLayout"][
        "widgets"
    ]


def test_a_destroy_takes_nothing_that_carries_traffic():
    code = "".join(path.read_text() for path in (ROOT / "deploy/terraform").glob("*.tf"))

    assert re.findall(r'resource "((?:google_compute|google_container|kubernetes)\w+)"', code) == [
        "google_compute_project_metadata_item"
    ]
