"""What is collected explains as the whole does, and holds no secret."""

import json

import pytest
import yaml

from rayflex.platforms.kuberay.dump.collected import collectable
from rayflex.platforms.kuberay.objects.secret_values import hiding
from tests.support.files import DATA, outside

SECRET = "plainword"


def explains_alike(rayflex, tmp_path, objects, now):
    def explained(items):
        (file := tmp_path / "dump.json").write_text(json.dumps(items, default=str))
        return rayflex("explain", file, "--now", now, "--json").json

    ours = [each for each in objects if each and each["kind"].startswith(("Ray", "Pod", "Event"))]
    ours = [each for each in ours if each["kind"] not in ("RayCronJob", "PodGroup")]
    assert explained([collectable(each["kind"], each, str) for each in ours]) == explained(ours)


@pytest.mark.parametrize("dump", sorted(DATA.glob("cases/*/dump.*")), ids=lambda d: d.parent.name)
def test_each_case_explains_alike(rayflex, tmp_path, dump):
    now = json.loads((dump.parent / "expected.json").read_text())["now"]
    explains_alike(rayflex, tmp_path, yaml.safe_load(dump.read_text())["items"], now)


def test_so_do_kuberays_samples(rayflex, tmp_path):
    for file in sorted(outside("kuberay/samples").iterdir()):
        explains_alike(
            rayflex, tmp_path, [*yaml.safe_load_all(file.read_text())], "2026-01-01T00:00Z"
        )


@pytest.mark.parametrize("kind", ["RayCluster", "RayJob", "RayService", "Pod"])
def test_a_secret_is_left_out_wherever_it_was_written(kind):
    env = [{"name": "INNOCENT", "value": SECRET}]
    env += [{"name": "RAY_REDIS_ADDRESS", "value": f"redis://u:{SECRET}@redis:6379"}]
    probe = {
        "exec": {"command": ["check", SECRET]},
        "httpGet": {"path": f"/?k={SECRET}", "httpHeaders": env},
    }
    container = {"env": env, "args": [SECRET], "command": [SECRET], "readinessProbe": probe}
    container |= {"envFrom": [{"prefix": SECRET}], "lifecycle": {"preStop": probe}, "new": SECRET}
    metadata = {"name": "a", "annotations": {"kubectl.kubernetes.io/last-applied": SECRET}}
    pod = {"containers": [container, container], "initContainers": [container]}
    pod["volumes"] = [{"name": "v", "csi": {"volumeAttributes": {"key": SECRET}}}]
    group = {"template": {"metadata": metadata, "spec": pod}, "groupName": "g"}
    group["rayStartParams"] = {"redis-password": SECRET, "anything": SECRET}
    cluster = {"headGroupSpec": group, "workerGroupSpecs": [group]}
    cluster["autoscalerOptions"] = {"env": env}
    cluster["gcsFaultToleranceOptions"] = {"redisPassword": {"value": SECRET}}
    texts = dict.fromkeys(("entrypoint", "runtimeEnvYAML", "serveConfigV2"), SECRET)
    spec = {"rayClusterSpec": cluster, "rayClusterConfig": cluster, **cluster, **pod, **texts}
    raw = {"metadata": metadata, "spec": spec, "status": {"message": f"no {SECRET} here"}}
    kept = json.dumps(collectable(kind, raw, hiding([spec], only_named=False)))

    assert SECRET not in kept and "INNOCENT" in kept


def test_of_a_jobs_output_only_the_telling_line_is_kept():
    lines = ["Job failed, last available logs:", f"Running entrypoint: x -p {SECRET}", "row 7"]
    lines += ["KeyError: 'otherword' Failed"]
    spec = {"runtimeEnvYAML": "env_vars:\n  A_B: otherword\n  ON: Failed"}
    status = {"message": "\n".join(lines), "reason": "AppFailed"}
    raw = {"metadata": {}, "spec": spec, "status": status}

    assert collectable("RayJob", raw, hiding([spec], only_named=False))["status"] == {
        "reason": "AppFailed",
        "rayJobInfo": {},
        "message": f"{lines[0]}\nKeyError: '[masked]' [masked]",
    }


@pytest.mark.parametrize("rest", [{}, {"spec": {"headGroupSpec": {"template": {}}}}])
def test_a_spec_that_cannot_be_read_is_collected_as_such(rayflex, tmp_path, rest):
    kept = collectable("RayCluster", {"metadata": {"name": "a"}} | rest, str)
    (file := tmp_path / "all.json").write_text(json.dumps(kept))

    assert "its spec cannot be read" in " ".join(rayflex("explain", file).out.split())
