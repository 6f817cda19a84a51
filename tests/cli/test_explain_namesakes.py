"""Files of several clusters that share a name, in every order."""

import copy
import json
import re
from itertools import permutations

import pytest
import yaml

from tests.support.files import DATA

VMS = DATA / "cases/vm-stopped-workers-pile-up"


def of(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def status(report, type="HeadReady"):
    return next(c["status"] for c in report["conditions"] if c["type"] == type)


def judged(reports):
    return [(report["conditions"], report["findings"]) for report in reports]


@pytest.fixture
def explain(rayflex, tmp_path, monkeypatch):
    """Gives the reports; or the refusal."""
    monkeypatch.chdir(tmp_path)

    def run(**files):
        for name, content in files.items():
            is_objects = isinstance(content, list) and "machineType" not in content[0]
            listed = {"kind": "List", "items": content} if is_objects else content
            (tmp_path / name).write_text(json.dumps(listed))
        ran, *others = (
            rayflex("explain", *order, "--now", "2026-03-01T10:30:00Z", "--json")
            for order in permutations(files)
        )
        assert all(other == ran for other in others)
        return ran.err if ran.code == 2 else ran.json["clusters"]

    return run


@pytest.fixture
def staging():
    return json.loads((DATA / "cases/ok-healthy/dump.json").read_text())["items"]


@pytest.fixture
def prod(staging):
    """Every name is the same, and no uid. Its Nodes are silent."""
    objects = json.loads(re.sub(r'("uid": ")', r"\1p", json.dumps(staging)))
    for node in of(objects, "Node"):
        node["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    return objects


@pytest.fixture
def manifest(staging):
    (live,) = of(staging, "RayCluster")
    metadata = {key: live["metadata"][key] for key in ("name", "namespace")}
    return {"kind": "RayCluster", "metadata": metadata, "spec": copy.deepcopy(live["spec"])}


def test_each_is_judged_as_it_is_alone_and_is_named_by_its_file(explain, rayflex, prod, staging):
    both = explain(prod=prod, staging=staging)

    assert judged(both) == judged(explain(prod=prod) + explain(staging=staging))
    assert [(r["source"].split(",")[0], status(r)) for r in both] == [
        ("prod", "False"),
        ("staging", "True"),
    ]
    assert "demo is ready  (staging, uid " in rayflex("explain", "prod", "staging").out


def test_two_dumps_in_one_file(rayflex, tmp_path, prod, staging):
    lists = [{"kind": "List", "items": items} for items in (prod, staging)]
    (tmp_path / "both").write_text(yaml.safe_dump_all(lists))
    reports = rayflex("explain", tmp_path / "both", "--json").json["clusters"]

    assert sorted(map(status, reports)) == ["False", "True"]
    assert len({report["source"] for report in reports}) == 2


def test_pods_go_by_their_owners_uid(explain, prod, staging):
    clusters = of(prod + staging, "RayCluster")
    files = {"prod": of(prod, "Pod", "Node"), "staging": of(staging, "Pod", "Node")}

    for reports in (explain(**files), explain(clusters=clusters, **files)):
        assert sorted(map(status, reports)) == ["False", "True"]


def test_a_service_of_another_kubernetes_cluster_is_not_this_ones(explain, prod, staging):
    other = json.loads(json.dumps(prod).replace('"demo', '"other'))
    metadata = {"name": "all", "namespace": of(prod, "Pod")[0]["metadata"]["namespace"], "uid": "s"}
    spec = {"selector": {"ray.io/node-type": "worker"}, "ports": [{"port": 8265}]}
    other.append({"kind": "Service", "metadata": metadata, "spec": spec})
    ours, theirs = explain(prod=other, staging=staging)

    assert [ours] == explain(staging=staging) and "Service all" in str(theirs)


def test_nodes_that_could_be_of_either_are_refused(explain, prod, staging):
    bare = {"a": of(prod, "RayCluster", "Pod"), "b": of(staging, "RayCluster", "Pod")}
    assert "nodes could belong with a or with b" in explain(**bare, nodes=of(prod, "Node"))

    refusal = explain(a=bare["a"], one=of(prod, "Node"), two=of(staging, "Node"))
    assert "one and two" in refusal and "Node" in refusal


def test_nodes_go_with_the_pods_that_run_on_them(explain, prod, staging):
    names = "|".join(node["metadata"]["name"] for node in of(prod, "Node"))
    prod = json.loads(re.sub(f'"({names})"', r'"\1-p"', json.dumps(prod)))
    bare = {"a": of(prod, "RayCluster", "Pod"), "b": of(staging, "RayCluster", "Pod")}

    assert list(map(status, explain(**bare, nodes=of(prod, "Node")))) == ["False", "True"]


def test_a_split_dump_and_its_manifest_are_one_cluster(explain, staging, manifest):
    parts = {"a": of(staging, "RayCluster"), "b": of(staging, "Pod", "Event")}

    assert explain(**parts, c=of(staging, "Node"), m=manifest) == explain(whole=staging)
    assert list(map(status, explain(b=parts["b"], m=manifest))) == ["True"]


def test_of_two_dumps_of_one_cluster_the_newer_counts(explain, staging):
    newer = copy.deepcopy(staging)
    for pod in of(newer, "Pod"):
        pod["metadata"] |= {"uid": pod["metadata"]["uid"] + "2", "resourceVersion": "99999999"}
        pod["status"] = {"phase": "Pending"}

    assert explain(old=staging, new=newer) == explain(new=newer)


def test_two_manifests_are_two_clusters_unless_they_are_alike(explain, staging, manifest):
    other = copy.deepcopy(manifest)
    assert len(explain(a=manifest, b=other)) == 1

    other["metadata"]["annotations"] = {"rayflex.dev/mode": "assist"}
    assert [r["mode"] for r in explain(a=manifest, b=other)] == ["observe", "assist"]
    assert "a and b" in explain(a=manifest, b=other, pods=of(staging, "Pod"))


@pytest.mark.parametrize("change", [("example-project", "other"), ("us-central1-a", "us-east1-b")])
def test_vm_clusters_of_one_name_in_two_places(explain, change):
    vms = json.loads((VMS / "instances.json").read_text())
    file = yaml.safe_load((VMS / "cluster.yaml").read_text())
    far, far_file = json.loads(json.dumps([vms, file]).replace(*change))
    far = [vm | {"id": f"1{vm['id']}", "status": "TERMINATED"} for vm in far]

    for files in ({}, {"f": file}, {"f": file, "g": far_file}):
        reports = explain(a=vms, b=far, **files)
        assert sorted(map(status, reports)) == ["False", "True"]
        assert len({report["source"] for report in reports}) == 2
    assert len(explain(f=file, g=far_file)) == 2


def test_two_launcher_files_for_the_same_vms_are_refused(explain):
    file = yaml.safe_load((VMS / "cluster.yaml").read_text())
    vms, other = json.loads((VMS / "instances.json").read_text()), file | {"max_workers": 99}

    assert [report["source"][0] for report in explain(f=file, g=other)] == ["f", "g"]
    assert "f and g" in explain(f=file, g=other, vms=vms)
    assert len(explain(f=file, g=file, vms=vms)) == 1
