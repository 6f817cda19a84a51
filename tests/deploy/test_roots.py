"""What `rayflex init` writes, under OpenTofu with the real providers' schemas and mocks behind."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.files import ROOT
from tests.support.project import HEAD_ACCOUNT, PROJECT, SHARED, ray_cluster
from tests.support.terraform import mocks, runner
from tests.support.tpus import launch_as_ray_does

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture
def applied(rayflex, tmp_path):
    """Writes a root, checks it and applies it. Gives the resources of a type."""
    run = runner(tmp_path)

    def apply(mode, *aliases):
        assert rayflex("init", "infra", "--mode", mode).code == 0
        run("infra", "tofu", "init", "-backend=false")
        assert "valid" in run("infra", "tofu", "validate")
        assert not run("infra", "tofu", "fmt", "-check", "-diff")
        Path("infra/root.tftest.hcl").write_text(mocks(*aliases) + 'run "apply" {}\n')
        lines = map(json.loads, run("infra", "tofu", "test", "-json", "-verbose").splitlines())
        state = next(line["test_state"] for line in lines if line["type"] == "test_state")
        root = state.get("values", state)["root_module"]
        made = [each for module in (root, *root["child_modules"]) for each in module["resources"]]
        return lambda type: [each["values"] for each in made if each["type"] == type]

    return apply


def rules_of(role):
    return [[each["api_groups"], each["resources"], each["verbs"]] for each in role["rule"]]


def test_a_default_network_with_vms_tpus_and_two_gke_clusters(project, applied):
    project.vm()
    launch_as_ray_does(project.cloud)
    project.gke("main", [ray_cluster("ml", "rank", authOptions={"mode": "token"})])
    project.gke("by-dns", [], dns=True)

    made = applied("manage", "main_us_central1", "by_dns_us_central1")

    rules = {rule["name"]: rule for rule in made("google_compute_firewall")}
    assert rules.keys() == {"rayflex-gcs-vms", "rayflex-gcs-pods", "rayflex-raylets"}
    assert all(rule["source_ranges"] == ["10.128.0.0/20"] for rule in rules.values())
    assert rules["rayflex-gcs-vms"]["target_service_accounts"] == [HEAD_ACCOUNT]
    granted = {p for role in made("google_project_iam_custom_role") for p in role["permissions"]}
    assert {"compute.instances.create", "tpu.nodes.create", "container.clusters.connect"} < granted
    assert not granted & {"container.pods.get", "container.pods.getLogs"}  # in every GKE cluster
    assert not made("google_compute_subnetwork_iam_member")
    shipped = {
        role["metadata"]["name"]: [list(rule.values()) for rule in role["rules"]]
        for role in yaml.safe_load_all((ROOT / "deploy/kubernetes/roles.yaml").read_text())
    }
    expected = [shipped[f"rayflex-{name}"] for name in ("manage", "manage", "secrets")]
    assert sorted(map(rules_of, made("kubernetes_cluster_role_v1"))) == sorted(expected)
    assert len(made("kubernetes_cluster_role_binding_v1")) == 2
    assert [each["metadata"][0]["namespace"] for each in made("kubernetes_role_binding_v1")] == [
        "ml"
    ]


def test_a_shared_vpc_has_its_rules_and_grants_in_the_host_project(project, applied):
    own = f"own-worker@{PROJECT}.iam.gserviceaccount.com"
    project.share_a_vpc()
    project.vm(subnet=SHARED)
    project.vm(subnet=SHARED, role="worker", account=own)

    made = applied("manage")

    assert [rule["project"] for rule in made("google_compute_firewall")] == ["host-project"] * 2
    (service,) = made("google_cloudfunctions2_function")[0]["service_config"]
    assert service["direct_vpc_network_interface"][0]["subnetwork"] == SHARED
    users = made("google_compute_subnetwork_iam_member")
    assert [(each["project"], each["subnetwork"]) for each in users] == [
        ("host-project", "ray")
    ] * 2
    (viewer,) = (m for m in made("google_project_iam_member") if m["project"] == "host-project")
    assert viewer["member"] in {each["member"] for each in users}
    assert viewer["member"].endswith("123456789012@serverless-robot-prod.iam.gserviceaccount.com")
    acted_as = {each["service_account_id"] for each in made("google_service_account_iam_member")}
    assert {f"projects/-/serviceAccounts/{each}" for each in (own, HEAD_ACCOUNT)} < acted_as


def test_a_region_without_cloud_tasks_has_its_timers_next_door(project, applied):
    project.vm(zone="europe-west4-a")

    made = applied("observe")

    assert {each["location"] for each in made("google_cloudfunctions2_function")} == {
        "europe-west4"
    }
    assert {each["location"] for each in made("google_cloud_tasks_queue")} == {"europe-west1"}
    assert [rule["allow"][0]["ports"] for rule in made("google_compute_firewall")] == [["6379"]]
