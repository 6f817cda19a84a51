"""Output saved with 2>&1. `forbidden` and most of `UNSPECIFIC` were captured from kubectl 1.34."""

import json

import pytest
import yaml

from tests.support.files import DATA

NOW = "2026-03-01T10:30:00Z"
VMS = DATA / "cases/vm-stopped-workers-pile-up"
UNSPECIFIC = [
    "error: You must be logged in to the server (the server has asked for the client to "
    "provide credentials)",
    "Error from server (Forbidden): unknown",
    "Unable to connect to the server: context deadline exceeded",
    "The connection to the server host:1 was refused - did you specify the right host or port?",
    "Error in configuration: context was not found for specified context: zz",
    'error: the server doesn\'t have a resource type "rayclusters"',
]
TIMEOUT = (
    "Error from server (Timeout): the server was unable to return a response in the time "
    "allotted, but may still be processing the request (get pods)"
)
GCLOUD = [
    "WARNING: Some requests did not succeed.\n - Zone us-central1-a is unavailable\n",
    "ERROR: (gcloud.compute.instances.list) Some requests did not succeed:\n - It is unavailable\n",
    "ERROR: (gcloud.compute.instances.list) Your token is unavailable.\nPlease run:\n\n  $ login\n",
]


def forbidden(resource, namespace="ml"):
    scope = "at the cluster scope" if resource == "nodes" else f'in the namespace "{namespace}"'
    return (
        f'Error from server (Forbidden): {resource} is forbidden: User "nobody" cannot list '
        f'resource "{resource}" in API group "" {scope}'
    )


def dump(case, *without):
    (file,) = (DATA / "cases" / case).glob("dump.*")
    items = [i for i in yaml.safe_load(file.read_text())["items"] if i["kind"] not in without]
    return {"kind": "List", "items": items}


def namespace_of(saved):
    return next(i["metadata"]["namespace"] for i in saved["items"] if i["kind"] != "Node")


@pytest.fixture(params=[json.dumps, yaml.safe_dump], ids=["json", "yaml"])
def explain(rayflex, tmp_path, request):
    def run(saved, failure, *others):
        text = "" if saved is None else request.param(saved)
        (tmp_path / "saved").write_text(f"{text}\n{failure}\n")
        return rayflex("explain", *others, tmp_path / "saved", "--now", NOW, "--json")

    return run


def told(ran):
    (cluster,) = ran.json["clusters"]
    alarms = [f["cause"] for f in cluster["findings"] if f["severity"] != "info"]
    words = " ".join(f["message"] for f in cluster["findings"])
    return {c["type"]: c["status"] for c in cluster["conditions"]}, alarms, words


@pytest.mark.parametrize("failure", [None, TIMEOUT, *UNSPECIFIC])
def test_pods_that_could_not_be_listed_are_not_missing(explain, failure):
    saved = dump("ok-healthy", "Pod")
    failure = failure or forbidden("pods", namespace_of(saved))
    statuses, alarms, words = told(ran := explain(saved, failure))

    assert set(statuses.values()) == {"Unknown"} and failure in words and ran.code == 1
    assert alarms in (["PermissionDenied"], ["Unreadable"])


@pytest.mark.parametrize("saved", [None, {"kind": "List", "items": []}])
@pytest.mark.parametrize("failure", [forbidden("pods"), *UNSPECIFIC, *GCLOUD])
def test_with_nothing_left_the_failure_is_the_answer(explain, saved, failure):
    ran = explain(saved, failure)

    assert ran.code == 2 and failure.splitlines()[0] in ran.err


@pytest.mark.parametrize(("case", "alarms"), [("ok-healthy", []), ("head-evicted", ["Evicted"])])
@pytest.mark.parametrize("kind", ["Node", "Event", "Service"])
def test_a_lesser_refusal_is_quoted_and_hides_nothing_that_pods_show(explain, case, alarms, kind):
    saved = dump(case, kind)
    failure = forbidden(f"{kind.lower()}s", namespace_of(saved))
    statuses, found, words = told(explain(saved, failure))

    assert (statuses, found) == told(explain(saved, ""))[:2]
    assert found[:1] == alarms and failure in words


def test_without_the_raycluster_it_is_not_known_how_many_workers_are_wanted(explain):
    saved = dump("ok-healthy", "RayCluster")
    statuses, _, words = told(explain(saved, forbidden("rayclusters", namespace_of(saved))))

    assert (statuses["HeadReady"], statuses["WorkersReady"]) == ("True", "Unknown")
    assert "rayclusters is forbidden" in words


def test_a_list_that_broke_off_shows_the_head_and_blames_nobody_for_the_rest(explain):
    saved = dump("ok-healthy")
    saved["items"] = [
        i for i in saved["items"] if i["kind"] != "Pod" or "head" in i["metadata"]["name"]
    ]
    statuses, alarms, _ = told(explain(saved, TIMEOUT))

    assert (statuses["HeadReady"], statuses["WorkersReady"]) == ("True", "Unknown")
    assert alarms == ["Unreadable"]


def test_a_refusal_in_another_namespace_is_told_and_changes_no_report(explain):
    ran = explain(dump("ok-healthy"), forbidden("pods", "other"))

    assert ran.out == explain(dump("ok-healthy"), "").out
    assert ran.code == 2 and '"other"' in ran.err


@pytest.mark.parametrize("failure", GCLOUD)
def test_vms_that_could_not_be_listed_are_not_missing(explain, failure):
    statuses, alarms, words = told(explain([], failure, VMS / "cluster.yaml"))
    assert set(statuses.values()) == {"Unknown"} and alarms == ["Unreadable"]
    assert "is unavailable" in words

    head = json.loads((VMS / "instances.json").read_text())[:1]
    statuses, alarms, _ = told(explain(head, failure, VMS / "cluster.yaml"))
    assert (statuses["HeadReady"], statuses["WorkersReady"]) == ("True", "Unknown")


def test_gclouds_warning_may_come_before_the_end_of_its_list(rayflex, tmp_path):
    text = (VMS / "instances.json").read_text().rstrip().removesuffix("\n]")
    (tmp_path / "saved").write_text(f"{text}{GCLOUD[0]}\n]\n")
    statuses, _, words = told(rayflex("explain", tmp_path / "saved", "--json"))

    assert statuses["HeadReady"] == "True" and "is unavailable" in words
