import json
import subprocess
import sys

import pytest

from rayflex.backends.sqlite.database import Database
from rayflex.clients.compute.instances import read_instance, read_operation
from rayflex.clients.gcs.credentials import TLS_FILES, Keyring, Tls
from rayflex.clients.google import secret_text
from rayflex.model.actions import Remove, Result
from rayflex.model.cluster import Mode
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause
from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from rayflex.platforms.compute.launcher.file import read_launcher_file
from rayflex.platforms.compute.survey import survey
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.sandbox import create_head
from tests.support.files import DATA, ROOT, launcher, node_type
from tests.support.world import KEY


@pytest.mark.parametrize(("name", "cause"), [("stockout", "Stockout"), ("quota", "QuotaExceeded")])
def test_an_operations_late_error_has_its_cause(name, cause):
    operation = read_operation(json.loads((DATA / f"api-operation-{name}.json").read_text()))

    assert operation.done and operation.fault.cause == cause


@pytest.mark.parametrize(
    ("status", "reason", "result", "cause"),
    [
        (403, "rateLimitExceeded", Result.UNSURE, Cause.RATE_LIMITED),
        (403, "forbidden", Result.FAILED, Cause.PERMISSION_DENIED),
        (400, "invalid", Result.FAILED, Cause.MISCONFIGURED),
        (409, "resourceNotReady", Result.UNSURE, Cause.UNREADABLE),
        (503, "backendError", Result.UNSURE, Cause.UNREADABLE),
    ],
)
def test_an_error_is_final_or_passing_by_its_reason(world, status, reason, result, cause):
    world.up(adopt=1)
    site = world.services.site(KEY)
    worker = site.inventory(world.store.ledger(KEY), (), world.now).machines[-1]
    world.trouble("delete", status, reason)
    outcome = site.handlers()[Remove](Remove(worker, Cause.IDLE, ""))

    assert (outcome.result, outcome.fault.cause) == (result, cause)


def test_a_late_delete_does_not_take_a_new_machine_of_the_same_name(world):
    world.up(adopt=1, idle_timeout_minutes=60)
    site = world.services.site(KEY)
    old = site.inventory(world.store.ledger(KEY), (), world.now).machines[-1]
    world.cloud.delete(world.workers[0])
    world.run(10)
    new = world.launch_as_ray_does(old.name)

    assert site.handlers()[Remove](Remove(old, Cause.IDLE, "")).result is Result.DONE
    assert new.status == "PROVISIONING"


def test_a_list_is_read_to_its_last_page(world):
    world.api.page_size = 2
    world.up(adopt=6)

    assert len(world.store.ledger(KEY).records) == 7


def test_an_unreachable_api_is_unknown(world):
    world.up()
    world.api.close()

    assert world.condition("HeadReady") == "Unknown/Unreadable"


def python(code):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT / "functions", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_functions_load_neither_ray_nor_the_commands():
    loaded = python("import main, rayflex.wiring, sys; print(*sys.modules)")

    assert not {"ray", "rayflex.cli", "rayflex.sandbox"} & set(loaded)


@pytest.mark.parametrize("modules", ["main, rayflex.wiring", "rayflex.cli.app"])
def test_no_large_client_is_loaded_until_it_is_called(modules):
    large = {"kubernetes", "google.cloud.compute_v1.types", "google.cloud.tpu_v2"}

    assert not large & set(python(f"import {modules}, sys; print(*sys.modules)"))


def test_only_the_services_that_are_used_are_loaded_and_the_package_still_works_for_others():
    code = """
import sys
from rayflex.clients.compute import sdk
sdk.client_class("zone_operations")
print(sum(name.endswith('.client') and 'compute_v1' in name for name in sys.modules))
from google.cloud import compute_v1
print(compute_v1.DisksClient.__name__)
"""
    assert python(code) == ["1", "DisksClient"]


def test_computes_classes_are_kept_from_the_collector_and_later_garbage_is_not():
    code = """
import gc, weakref
from rayflex.clients.compute import sdk
kind = sdk.message("Instance")
print(gc.isenabled(), any(each is kind for each in gc.get_objects()))
cycle = lambda: None
cycle.own, gone = cycle, weakref.ref(cycle)
del cycle
sdk.client_class("instances")
gc.collect()
print(gone())
"""
    assert python(code) == ["True", "False", "None"]


def test_the_installations_token_and_certificates_may_be_in_secret_manager(world):
    names = ("RAY_AUTH_TOKEN_PATH", *TLS_FILES)
    environment = {name: f"projects/p/secrets/{name}/versions/1" for name in names}
    world.cloud.secrets |= {version: name for name, version in environment.items()}
    keyring = Keyring(
        environment | {"RAY_USE_TLS": "1", "RAYFLEX_TOKEN_FOR": "p/*/a"}, world.google
    )

    assert (keyring.token("compute/p/z/a"), keyring.tls()) == (names[0], Tls(*TLS_FILES))
    assert keyring.token("compute/other/z/a") == ""


def test_a_refusal_by_google_names_its_cause(world):
    world.trouble("access_secret", 403, "secretmanager.versions.access is denied")
    with pytest.raises(Unavailable, match="access is denied") as raised:
        world.google.secret("projects/p/secrets/s/versions/1")

    assert raised.value.cause == "PermissionDenied"


def test_a_launch_from_an_instance_template_keeps_its_metadata(world):
    item = {"key": "install-nvidia-driver", "value": "True"}
    world.cloud.templates["gpu"] = {"metadata": {"items": [item]}}
    config = {"sourceInstanceTemplate": "global/instanceTemplates/gpu"}
    world.up({"min_workers": 1, "node_config": config})

    assert item in world.launched[0].properties["metadata"]["items"]


def test_a_users_own_label_does_not_make_a_vm_ours(world):
    world.up()
    vm = world.launch_as_ray_does(rayflex="pilot")

    assert not read_instance(vm.json(), "demo").launched_by_us


def test_a_vm_that_skips_its_guests_shutdown_is_not_waited_for(world):
    config = {"scheduling": {"preemptible": True, "skipGuestOsShutdown": True}}
    world.up({"min_workers": 1, "node_config": config})
    world.run(30)
    world.cloud.stop_time = 48
    world.cloud.preempt(vm := world.launched[0])
    world.emit(vm_events.log_entry(vm, "compute.instances.preempted", world.now))
    world.run(2)

    assert vm.status == "STOPPING" and "unregister" in world.cluster_writes


def test_another_clusters_damaged_enrolment_does_not_stop_the_search_for_sharers(world):
    world.up()
    with Database(world.folder / "rayflex.db").writing() as db:
        db.execute("INSERT INTO enrolments VALUES ('compute/p/z/other', x'00')")

    assert world.services.site(KEY).sharers() == []


def grant_only_what_manage_asks_for(world):
    by_mode = json.loads(
        (ROOT / "functions/rayflex/platforms/compute/permissions.json").read_text()
    )
    checked = ("disks.use", "disks.useReadOnly", "snapshots.useReadOnly", "instances.stop")
    world.api.denied = {f"compute.{name}" for name in checked}.difference(*by_mode.values())


@pytest.mark.parametrize(
    "disk",
    [
        {"source": "projects/p/zones/us-central1-a/disks/data", "mode": "READ_ONLY"},
        {"initializeParams": {"sourceSnapshot": "global/snapshots/data"}},
    ],
)
def test_the_role_for_manage_can_attach_a_data_disk(world, disk):
    grant_only_what_manage_asks_for(world)
    disks = [*node_type()["node_config"]["disks"], disk]
    world.up({"min_workers": 1, "node_config": {"disks": disks}})

    assert len(world.launched) == 1


def test_under_cache_stopped_nodes_rays_idle_workers_are_stopped_and_ours_deleted(world):
    grant_only_what_manage_asks_for(world)
    world.up(adopt=1, provider={"cache_stopped_nodes": True})
    (rays,) = world.workers
    world.ray.want(2)
    world.run(60)
    world.ray.finish()
    world.run(300)

    assert len(world.launched) == 1 and world.workers == [rays] and rays.status == "TERMINATED"
    assert world.api.calls["stop"] == 1 and not world.alarms()


def test_a_zone_with_many_operations_needs_no_filter_and_only_its_newest_page(world):
    old = {"operationType": "delete", "status": "DONE", "insertTime": "2020-01-01T00:00:00Z"}
    world.cloud.operations |= {f"old-{n}": old | {"name": f"old-{n}"} for n in range(10_500)}
    world.api.filter_quota = 0
    world.up(mode=Mode.ASSIST, adopt=1)
    world.cloud.preempt(world.workers[0])
    world.run(20)
    assert not world.workers

    world.trouble("bulk_insert", 503, "backendError")
    world.enroll({"min_workers": 1})
    world.run(20)
    assert len(world.launched) == 1 and world.api.calls["list_operations"] < 10


def test_a_preemption_is_found_behind_pages_of_newer_operations(world):
    world.api.page_size = 2
    world.up(mode=Mode.ASSIST, adopt=7)
    for vm in world.workers:
        world.cloud.preempt(vm)
    world.run(5)

    assert world.api.calls["delete"] == 7


RETIRED = "projects/deeplearning-platform-release/global/images/family/common-cpu"


def test_workers_of_a_retired_image_family_get_the_very_image_of_their_head(world):
    minimal = {key: launcher()[key] for key in ("cluster_name", "provider")}
    start = {"head_start_ray_commands": ["ray start --head --no-monitor"]}
    file = read_launcher_file(minimal | start, "f")
    create_head(world.cloud, file)
    world.run(15)
    world.store.enroll(
        enrolment(file, "f", Choices(Mode.MANAGE), survey(world.google, file, "f")[0])
    )
    world.ray.want(1)
    world.run(90)

    (disk,) = world.launched[0].properties["disks"]
    assert disk["initializeParams"]["sourceImage"].endswith("/images/common-cpu-v1")


def test_a_retired_family_that_is_not_the_heads_is_an_obstacle(world):
    disk = {"boot": True, "initializeParams": {"sourceImage": RETIRED}}
    world.up({"node_config": {"disks": [disk]}})

    assert "common-cpu" in world.alarms()["Misconfigured"] and world.status().mode == "assist"


def test_what_an_instance_template_has_that_a_bulk_launch_refuses_is_an_obstacle(world):
    world.cloud.templates["own"] = {"scheduling": {"nodeAffinities": [{"key": "k"}]}}
    world.up({"node_config": {"sourceInstanceTemplate": "global/instanceTemplates/own"}})

    assert "nodeAffinities" in world.alarms()["Misconfigured"]


@pytest.mark.parametrize("accounts", [[], [{"email": "w@p.iam"}]])
def test_workers_that_need_a_token_need_an_account_also_from_an_instance_template(world, accounts):
    world.cloud.templates["own"] = {"serviceAccounts": accounts}
    worker = {"node_config": {"sourceInstanceTemplate": "global/instanceTemplates/own"}}
    world.up(worker, enroll=False)
    world.enroll(worker, choices={"token_secret": "t"})

    obstacles = world.store.enrolment(KEY).cluster.obstacles
    assert ["no service account" in each.message for each in obstacles] == [True] * (not accounts)


def test_a_secret_that_is_not_text_is_named_and_not_used():
    with pytest.raises(Unavailable, match="The secret ray-token is not UTF-8"):
        secret_text("/w==", "ray-token")
