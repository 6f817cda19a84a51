import copy

import pytest
import yaml

from rayflex.cli.explain.dump import Dump
from rayflex.cli.explain.snapshots import snapshots
from rayflex.model.ledger import Ledger
from rayflex.platforms.compute.launcher.fault_tolerance import launcher_storage
from rayflex.platforms.kuberay.objects.head_settings import Kept
from rayflex.platforms.kuberay.objects.ray_cluster import read_ray_cluster
from rayflex.rules.decide import decide
from tests.support.files import DATA, launcher, launcher_file

OPTIONS = "gcsFaultToleranceOptions"


@pytest.fixture
def older():
    return list(yaml.safe_load_all((DATA / "silent-redis.yaml").read_text()))[1]


@pytest.fixture
def newer(older):
    cluster = copy.deepcopy(older)
    address, password = head(cluster)["containers"][0].pop("env")
    cluster["spec"][OPTIONS] = {"redisAddress": address["value"], "redisPassword": password}
    del cluster["metadata"]["annotations"], cluster["spec"]["headGroupSpec"]["rayStartParams"]
    return cluster


def head(cluster):
    return cluster["spec"]["headGroupSpec"]["template"]["spec"]


def alarms(*documents):
    dump = Dump()
    dump.add(list(documents), "file")
    plans = [decide(saved.snapshot, Ledger()) for saved in snapshots(dump, 0)]
    return [f"{f.cause}: {f.message}" for p in plans for f in p.findings if f.severity != "info"]


def test_both_styles_say_the_same(older, newer):
    one, other = read_ray_cluster(older, ""), read_ray_cluster(newer, "")

    assert one.cluster.storage == other.cluster.storage and not alarms(older)
    assert one.cluster.storage.address.place == "redis.example.internal:6379"
    assert one.redis == other.redis and one.redis.password == Kept(
        "secrets", "redis-login", "password"
    )


def test_mixed_styles(older, newer):
    older["spec"][OPTIONS] = newer["spec"][OPTIONS]
    (mixed,) = alarms(older)
    assert all(word in mixed for word in ("ft-enabled", "RAY_REDIS_ADDRESS", "redis-password"))

    newer["spec"][OPTIONS]["backend"] = "rocksdb"
    assert "rocksdb" in alarms(newer)[0]
    newer["spec"][OPTIONS] = {"backend": "rocksdb"}
    assert not alarms(newer) and read_ray_cluster(newer, "").cluster.storage.embedded


def test_a_password_that_is_never_passed_to_ray(older):
    del older["spec"]["headGroupSpec"]["rayStartParams"]["redis-password"]
    start = ["export RAY_REDIS_ADDRESS=r:1 REDIS_PASSWORD=hunter2; ray start --head"]

    for document in (older, launcher(head_start_ray_commands=start)):
        (alarm,) = alarms(document)
        assert alarm.startswith("RedisAuthFailed") and "hunter2" not in alarm


def test_a_password_in_the_address_is_a_mistake_and_is_kept_nowhere(newer):
    newer["spec"][OPTIONS]["redisAddress"] = "redis://:hunter2@redis:6379"

    assert "no user name or password" in alarms(newer)[0]
    assert "hunter2" not in repr(read_ray_cluster(newer, "").cluster)


def test_one_storage_namespace_for_two_clusters(newer):
    other = copy.deepcopy(newer) | {"metadata": {"name": "other", "namespace": "elsewhere"}}
    assert not alarms(newer, other)  # each gets its uid
    for cluster in (newer, other):
        cluster["spec"][OPTIONS]["externalStorageNamespace"] = "shared"
    assert len(alarms(newer, other)) == 2
    for cluster in (newer, other):
        cluster["spec"][OPTIONS]["redisAddress"] = "redis:6379"  # each namespace's own
    assert not alarms(newer, other)

    start = {"head_start_ray_commands": ["RAY_REDIS_ADDRESS=10.0.0.3:6379 ray start --head"]}
    assert (
        "default on 10.0.0.3" in alarms(launcher(**start), launcher(cluster_name="b", **start))[0]
    )


def test_a_file_is_traced_to_its_secret(newer):
    container = head(newer)["containers"][0]
    container["env"] = [{"name": "RAY_REDIS_CA_CERT", "value": "/etc/redis/ca.pem"}]
    assert read_ray_cluster(newer, "").redis.authority == Kept()

    container["volumeMounts"] = [{"name": "ca", "mountPath": "/etc/redis/"}]
    secret = {"secretName": "redis-ca", "items": [{"key": "ca.crt", "path": "ca.pem"}]}
    head(newer)["volumes"] = [{"name": "ca", "secret": secret}]
    assert read_ray_cluster(newer, "").redis.authority == Kept("secrets", "redis-ca", "ca.crt")


@pytest.mark.parametrize(
    ("words", "has_password"),
    [
        ("ray start --redis-password 'hunter2 $b'", True),
        ('P=hunter2&& ray start --redis-password="$P"', True),
        ("ray start --redis-password=$(cat /secret)", True),
        ("ray start # --redis-password=hunter2", False),
    ],
)
def test_a_launcher_files_password_is_noticed_and_not_kept(words, has_password):
    options = ['-e "RAY_REDIS_ADDRESS=rediss://r:1"']
    docker = {"image": "i", "container_name": "c", "run_options": options}
    found = launcher_storage(launcher_file(head_start_ray_commands=[words], docker=docker))

    assert found[0].address.tls and found[1].has_password == has_password
    assert "hunter2" not in repr(found)


def test_kubernetes_fills_in_variables_and_what_cannot_be_read_claims_nothing(older):
    env = head(older)["containers"][0]["env"]
    env[0]["value"] = "$(HOST):6379"
    env += [{"name": "RAY_external_storage_namespace", "valueFrom": {"fieldRef": {}}}]
    assert not alarms(older) and not read_ray_cluster(older, "").cluster.storage.address

    env.insert(0, {"name": "HOST", "value": "10.0.0.3"})
    storage = read_ray_cluster(older, "").cluster.storage
    assert (storage.address.host, storage.claim) == ("10.0.0.3", "")


def test_a_service_that_spreads_the_dashboard_over_workers_shows_in_a_manifest(older):
    selector = {"ray.io/cluster": "durable"}
    spec = {"selector": selector, "ports": [{"port": 80, "targetPort": 8265}]}
    dump = Dump()
    dump.add([older, {"kind": "Service", "metadata": {"name": "all"}, "spec": spec}], "file")

    assert "spreads the dashboard port" in next(snapshots(dump, 0)).snapshot.notes[0].message
