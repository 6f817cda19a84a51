"""OpenTofu with the real providers' schemas, and a mock in place of Google."""

import ast
import copy
import json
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

from rayflex.model.errors import Unavailable
from rayflex.model.events import OUTPUT, TARGETS, cloud_event, probe_task, recheck_task
from rayflex.platforms.events import decode
from rayflex.platforms.kuberay.analyzers.pod_disruptions import TERMINATION_TAINT
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.runner import FUNCTIONS
from rayflex.settings import Settings, read_settings
from tests.benchmarks.monthly_cost import size_of
from tests.deploy.log_filters import matches
from tests.support.files import EVENTS, ROOT, sample
from tests.support.installation import clean_environment, installation
from tests.support.terraform import runner
from tests.support.world import KEY

pytestmark = pytest.mark.slow
MODULES = ("terraform", "example", "kubernetes")


@pytest.fixture(scope="module")
def copy_of_ours(tmp_path_factory):
    run_in = runner(folder := tmp_path_factory.mktemp("terraform"))
    for name in ("deploy", "functions"):
        private = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
        shutil.copytree(ROOT / name, folder / name, ignore=private)

    def run(module, *command):
        return run_in(folder / "deploy" / module, *command)

    for module in MODULES:
        run(module, "tofu", "init")
    run.folder = folder
    return run


@pytest.mark.parametrize("module", MODULES)
def test_it_is_valid_formatted_and_lint_free(copy_of_ours, module):
    assert "valid" in copy_of_ours(module, "tofu", "validate")
    assert not copy_of_ours(module, "tofu", "fmt", "-check", "-diff", "-recursive")
    assert not copy_of_ours(module, "tflint")


def installed_anew(copy_of_ours):
    """By type and key, the resources of the default installation; after `tofu test` has passed."""
    command = ["tofu", "test", "-json", "-verbose", "-filter=tests/installation.tftest.hcl"]
    lines = map(json.loads, copy_of_ours("terraform", *command).splitlines())
    state = next(line["test_state"] for line in lines if line["type"] == "test_state")
    resources = state.get("values", state)["root_module"]["resources"]
    return lambda type: {
        r.get("index", r["name"]): r["values"] for r in resources if r["type"] == f"google_{type}"
    }


@pytest.fixture(scope="module")
def made(copy_of_ours):
    return installed_anew(copy_of_ours)


@pytest.mark.parametrize("file", ["regions", "notices", "tpus", "file_mounts"])
def test_the_modules_other_tests_pass(copy_of_ours, file):
    said = copy_of_ours("terraform", "tofu", "test", f"-filter=tests/{file}.tftest.hcl")

    assert re.search(r"[1-9]\d* passed, 0 failed", said)


def test_each_entry_point_is_a_function_and_each_variable_a_setting(made):
    tree = ast.parse((ROOT / "functions/main.py").read_text())
    entry_points = {node.name for node in tree.body if getattr(node, "decorator_list", None)}
    functions = made("cloudfunctions2_function").values()

    assert {f["build_config"][0]["entry_point"] for f in functions} == entry_points
    for function in functions:
        variables = function["service_config"][0]["environment_variables"]
        assert set(variables) - {"THREADS"} <= {
            f"RAYFLEX_{f.name.upper()}" for f in msgspec.structs.fields(Settings)
        }
        assert read_settings(variables).contexts == "gke_demo-project_us-central1_demo-gke"


def test_the_code_and_the_module_agree_on_every_name(made):
    functions, queues = made("cloudfunctions2_function"), made("cloud_tasks_queue")
    settings = read_settings(functions["sweep"]["service_config"][0]["environment_variables"])
    topics = {topic["name"] for topic in made("pubsub_topic").values()}

    assert made("firestore_database")["store"]["name"] == settings.name
    assert settings.invoker.startswith(f"{made('service_account')['invoker']['account_id']}@")
    for target in {OUTPUT, *TARGETS.values()}:
        if target in ("recheck", "probe_gcs"):
            assert settings.queue(target).endswith(f"/queues/{queues[target]['name']}")
            assert queues[target]["retry_config"][0]["max_attempts"] > 1
            assert settings.service(target) == functions[target]["name"]
        else:
            assert settings.topic(target).rpartition("/")[2] in topics


def test_rounds_share_an_instance_and_the_cost_is_reckoned_at_its_size(made):
    for name, function in made("cloudfunctions2_function").items():
        (service,) = function["service_config"]
        at_once = service["max_instance_request_concurrency"] or 1

        assert at_once >= 16 or name in ("probe_gcs", "sweep")
        assert int(service["environment_variables"]["THREADS"]) >= at_once
        cpus, memory = float(service["available_cpu"]), service["available_memory"]
        assert cpus >= 1 or at_once == 1  # Cloud Run refuses anything else
        assert size_of(name) == (cpus, int(memory.removesuffix("Mi")) / 1024)


def test_no_queue_sends_more_than_its_function_takes(made):
    for name, queue in made("cloud_tasks_queue").items():
        (service,) = made("cloudfunctions2_function")[name]["service_config"]
        (limits,) = queue["rate_limits"]
        room = service["max_instance_count"] * service["max_instance_request_concurrency"]

        assert 0 < limits["max_dispatches_per_second"] <= 500
        assert 0 < limits["max_concurrent_dispatches"] <= (room / 2 if name == "recheck" else room)


def test_no_queue_routes_since_a_customers_encryption_key_forbids_it(made):
    assert [queue["http_target"] for queue in made("cloud_tasks_queue").values()] == [[], []]


def test_the_secret_is_kept_in_the_region(made):
    (replication,) = made("secret_manager_secret")["ray_token"]["replication"]

    assert not replication["auto"]
    assert [r["location"] for r in replication["user_managed"][0]["replicas"]] == ["us-central1"]


def test_the_names_that_google_holds_back_after_a_destroy_are_never_used_twice(copy_of_ours, made):
    def names(made):
        queues, roles = made("cloud_tasks_queue"), made("project_iam_custom_role")
        return {q["name"] for q in queues.values()} | {r["role_id"] for r in roles.values()}

    assert len(names(made)) == 4 and not names(made) & names(installed_anew(copy_of_ours))


def test_a_root_that_was_written_for_the_first_release_is_valid(copy_of_ours):
    shutil.copytree(ROOT / "tests/deploy/released", copy_of_ours.folder / "deploy/released")
    copy_of_ours("released", "tofu", "init")

    assert "valid" in copy_of_ours("released", "tofu", "validate")


def test_an_upgrade_keeps_the_queues_the_roles_and_the_secret(copy_of_ours):
    module, upgraded = (copy_of_ours.folder / "deploy" / name for name in ("terraform", "upgraded"))
    shutil.copytree(module, upgraded, symlinks=True)
    shutil.copytree(ROOT / "tests/deploy/upgrade", upgraded, dirs_exist_ok=True)
    mocks = (module / "tests/installation.tftest.hcl").read_text().partition("\nrun ")[0]
    (upgraded / "upgrade.tftest.hcl").write_text(mocks + (upgraded / "runs.hcl").read_text())

    assert "2 passed" in copy_of_ours("upgraded", "tofu", "test", "-filter=upgrade.tftest.hcl")


def test_a_sweep_that_never_ran_raises_its_alert_and_no_window_is_short(made):
    conditions = {key: p["conditions"][0] for key, p in made("monitoring_alert_policy").items()}
    metric = made("logging_metric")["sweep"]["name"].replace("-", "_")

    assert not any(condition["condition_absent"] for condition in conditions.values())
    (silent,) = conditions["silent_sweep"]["condition_prometheus_query_language"]
    assert re.fullmatch(
        rf"absent_over_time\(logging_googleapis_com:user_{metric}{{.*}}\[10m\]\)", silent["query"]
    )
    for key in ("cluster", "failing_rounds"):
        (threshold,) = conditions[key]["condition_threshold"]
        assert threshold["aggregations"][0]["alignment_period"] == "600s"


def test_the_manual_names_both_roles_that_a_shared_vpc_needs():
    (row,) = re.findall(r"^\| Shared VPC .*", (ROOT / "docs/deploying.md").read_text(), re.M)

    assert "roles/compute.networkUser" in row and "roles/compute.networkViewer" in row


def test_nobody_outside_is_let_in_and_there_is_no_key(made):
    code = "".join(path.read_text() for path in (ROOT / "deploy").glob("*/*.tf"))

    assert not [
        w for w in ("allUsers", "allAuthenticatedUsers", "service_account_key") if w in code
    ]
    assert len(made("cloud_run_v2_service_iam_member")) == 6
    pushes = [
        each["push_config"] for key, each in made("pubsub_subscription").items() if key != "dead"
    ]
    assert len(pushes) == 4 and all(push[0]["oidc_token"] for push in pushes)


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


@pytest.mark.long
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
    world.up(policy={"head_restarts": "0"})  # a head that comes back raises no alert
    enrolled = world.store.enrolment(KEY)
    world.store.enroll(replace(enrolled, cluster=replace(enrolled.cluster, owner="RayJob train")))
    world.cloud.preempt(world.head)
    world.run(420)
    world.now += 3600
    world.run(240)  # an hour's usage is logged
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
        if value := metric["value_extractor"]:
            assert isinstance(reduce(getitem, value[8:-1].split("."), entry), int | float), value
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
    found = re.findall(r'resource "((?:google_compute|google_container|kubernetes)\w+)"', code)

    assert sorted(found) == [
        "google_compute_project_metadata_item",
        "google_compute_subnetwork_iam_member",
    ]
