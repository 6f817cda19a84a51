"""The `scheduler-*` and `ok-healthy` cases were captured from a real scheduler. The others were
composed from public bug reports, and are model-labelled."""

import io
import json
import sys

import pytest
import yaml

from tests.support.files import DATA, outside

CASES = DATA / "cases"
NOW = "2026-03-01T10:30:00Z"


def check(rayflex, case):
    expected = json.loads((case / "expected.json").read_text())
    files = [file for file in case.iterdir() if file.name != "expected.json"]
    ran = rayflex("explain", *files, "--now", expected["now"], "--json")

    (cluster,) = (each for each in ran.json["clusters"] if each["name"] == expected["cluster"])
    statuses = {c["type"]: c["status"] for c in cluster["conditions"]}
    alarms = [f["cause"] for f in cluster["findings"] if f["severity"] != "info"]
    assert alarms[:1] == [expected["cause"]] * (expected["cause"] not in ("None", "Suspended"))
    assert ran.code == bool(alarms), case.name
    assert expected["head_ready"] is None or statuses["HeadReady"] == str(expected["head_ready"])
    assert expected["workers_ready"] in (None, statuses["WorkersReady"] == "True")
    shown = " ".join(rayflex("explain", *files, "--now", expected["now"]).out.split()).lower()
    assert [word for word in expected["must_mention"] if word.lower() not in shown] == []


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_each_case_gets_its_root_cause_first(rayflex, case):
    check(rayflex, case)


def test_so_does_each_further_case(rayflex):
    cases = [file.parent for file in outside("cases").glob("*/expected.json")]
    assert cases
    for case in cases:
        check(rayflex, case)


def test_kuberays_own_samples_are_read_and_raise_no_alarm(rayflex):
    samples = sorted(outside("kuberay/samples").iterdir())
    runs = {file.name: rayflex("explain", file, "--json") for file in samples}

    assert {name: ran.err for name, ran in runs.items() if ran.code} == {}
    assert all(ran.json["clusters"] for ran in runs.values())


def test_a_sound_manifest_is_said_to_have_no_problem_and_is_not_called_ready(rayflex, tmp_path):
    (cluster,) = (each for each in items("head-evicted") if each["kind"] == "RayCluster")
    (file := tmp_path / "m.yaml").write_text(yaml.safe_dump(cluster | {"status": {}}))

    assert rayflex("explain", file).out.startswith("rank has no problem in the part that was given")


def items(case):
    return yaml.safe_load((CASES / case / "dump.yaml").read_text())["items"]


@pytest.fixture
def explain(rayflex, monkeypatch):
    def run(*objects, text=None):
        data = (text or yaml.safe_dump_all(objects)).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return rayflex("explain", "-", "--now", NOW, "--json")

    return run


def findings(ran):
    (cluster,) = ran.json["clusters"]
    return [f for f in cluster["findings"] if f["cause"] not in ("NotGiven", "SlowTaskRetry")]


def at(minutes_ago):
    return f"2026-03-01T10:{30 - minutes_ago:02d}:00Z"


def event(about, reason, message, minutes_ago=1, **reference):
    metadata = about["metadata"]
    reference = {
        "kind": about["kind"],
        "name": metadata["name"],
        "uid": metadata["uid"],
    } | reference
    return {
        "kind": "Event",
        "metadata": {"namespace": "ml"},
        "involvedObject": reference,
        "reason": reason,
        "message": message,
        "lastTimestamp": at(minutes_ago),
    }


@pytest.fixture
def crawl():
    """A ready head, and one worker whose status a test sets."""
    objects = items("pending-backlog")
    cluster, worker, head = objects[0], objects[1], objects[6]
    cluster["spec"]["workerGroupSpecs"][0].update(replicas=1, minReplicas=0)
    worker["status"]["conditions"] = [
        {"type": "Ready", "status": "False", "lastTransitionTime": at(20)}
    ]
    return cluster, head, worker


def container(worker, **status):
    worker["status"]["containerStatuses"] = [{"name": "ray-worker", "restartCount": 5, **status}]


def pending(worker, minutes):
    del worker["spec"]["nodeName"]
    message = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."
    unscheduled = {
        "type": "PodScheduled",
        "status": "False",
        "message": message,
        "lastTransitionTime": at(minutes),
    }
    worker["status"] = {"phase": "Pending", "conditions": [unscheduled]}


def test_the_kill_for_memory_comes_before_the_crash_loop(explain, crawl):
    killed = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": at(1)}}
    container(crawl[2], state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=killed)

    (finding,) = findings(explain(*crawl))
    assert (
        finding["cause"] == "OutOfMemory"
        and "ray-worker" in finding["message"]
        and "16Gi" in finding["message"]
    )


def test_a_missing_secret_is_a_misconfiguration(explain, crawl):
    waiting = {"reason": "CreateContainerConfigError", "message": 'secret "hf" not found'}
    container(crawl[2], state={"waiting": waiting})

    (finding,) = findings(explain(*crawl))
    assert finding["cause"] == "Misconfigured" and '"hf"' in finding["message"]


FAILED = "Node scale up in zones us-central1-a associated with this pod failed: GCE %s."
BACKING_OFF = (
    "NotTriggerScaleUp",
    "pod didn't trigger scale-up: 1 in backoff after failed scale-up",
    1,
)
TRIGGERED = ("TriggeredScaleUp", "pod triggered scale-up: [{gpu-pool 0->1 (max: 4)}]")


@pytest.mark.parametrize(
    ("minutes", "said", "cause", "severity"),
    [
        (1, [], "Unschedulable", "info"),
        (5, [], "Unschedulable", "warning"),
        (8, [(*TRIGGERED, 8)], "Unschedulable", "info"),
        (25, [(*TRIGGERED, 25)], "Unschedulable", "warning"),
        (1, [("FailedScaleUp", FAILED % "quota exceeded", 0)], "QuotaExceeded", "warning"),
        (
            25,
            [("FailedScaleUp", FAILED % "out of resources", 20), BACKING_OFF],
            "Stockout",
            "warning",
        ),
    ],
)
def test_blocked_is_told_from_slow(explain, crawl, minutes, said, cause, severity):
    pending(crawl[2], minutes)

    (finding,) = findings(explain(*crawl, *(event(crawl[2], *each) for each in said)))
    assert (finding["cause"], finding["severity"]) == (cause, severity)
    assert cause == "Unschedulable" or "us-central1-a" in finding["message"]


def test_an_event_about_an_earlier_pod_of_the_same_name_is_not_this_ones(explain, crawl):
    pending(crawl[2], 1)

    assert (
        explain(*crawl, event(crawl[2], "FailedScaleUp", FAILED % "quota exceeded", uid="old")).code
        == 0
    )


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (
            {
                "phase": "Failed",
                "reason": "Terminated",
                "message": "Pod was terminated in response to imminent node shutdown.",
            },
            "Preempted",
        ),
        (
            {
                "conditions": [
                    {
                        "type": "DisruptionTarget",
                        "status": "True",
                        "reason": "PreemptionByScheduler",
                    }
                ]
            },
            "Preempted",
        ),
        (
            {
                "phase": "Failed",
                "reason": "UnexpectedAdmissionError",
                "message": "no healthy devices",
            },
            "Evicted",
        ),
    ],
)
def test_a_pod_that_was_taken_names_its_node(explain, crawl, status, cause):
    crawl[2]["status"].update(status)

    (finding,) = findings(explain(*crawl))
    assert finding["cause"] == cause and crawl[2]["spec"]["nodeName"] in finding["message"]


def test_a_pod_that_still_says_ready_on_a_silent_node_is_not(explain, crawl):
    cluster, head, worker = crawl
    worker["status"]["conditions"][0]["status"] = "True"
    worker["spec"]["nodeName"] = "silent"
    node = {
        "kind": "Node",
        "metadata": {"name": "silent"},
        "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]},
    }
    ran = explain(cluster, head, worker, node)
    assert [f["cause"] for f in findings(ran)] == ["NodeLost"] and "0 of 1 wanted" in ran.out

    worker["metadata"]["deletionTimestamp"] = at(15)
    assert [f["cause"] for f in findings(explain(cluster, head, worker))] == ["StuckTerminating"]


def test_a_worker_that_waits_for_a_ready_heads_gcs_is_stalled(explain, crawl):
    waiting = {"name": "wait-gcs-ready", "state": {"running": {"startedAt": at(20)}}}
    crawl[2]["status"].update(
        phase="Pending", initContainerStatuses=[waiting], containerStatuses=[]
    )

    (finding,) = findings(explain(*crawl))
    assert (finding["cause"], finding["severity"]) == ("SetupStalled", "warning")


def test_a_normal_start_is_no_alarm(explain, crawl):
    cluster, *pods = crawl
    cluster["status"] = {}
    for pod in pods:
        pod["metadata"]["creationTimestamp"] = at(4)
        creating = {"name": "ray", "state": {"waiting": {"reason": "ContainerCreating"}}}
        pod["status"] = {"phase": "Pending", "containerStatuses": [creating]}
    ran = explain(*crawl)

    assert ran.code == 0 and not findings(ran)


@pytest.mark.parametrize(
    ("minutes_ago", "causes"), [(2, ["QuotaExceeded"]), (29, ["SetupStalled"])]
)
def test_a_refusal_on_the_cluster_counts_only_while_it_is_fresh(
    explain, crawl, minutes_ago, causes
):
    cluster, head, _ = crawl
    refused = event(
        cluster,
        "FailedToCreateWorkerPod",
        'pods "x" is forbidden: exceeded quota: gpus',
        minutes_ago,
    )

    assert [f["cause"] for f in findings(explain(cluster, head, refused))] == causes


def test_a_name_that_is_taken_is_not_blamed_on_the_pods_template(explain, crawl):
    cluster, head, _ = crawl
    taken = event(cluster, "FailedToCreateService", 'services "crawl-head" already exists')

    assert "Take that name out" in findings(explain(cluster, head, taken))[0]["remedy"]


def test_a_null_is_a_key_left_out_also_among_the_options(explain, crawl):
    cluster, *pods = crawl
    before = findings(explain(cluster, *pods))
    cluster["spec"] |= {"autoscalerOptions": {"idleTimeoutSeconds": None}, "authOptions": None}

    assert findings(explain(cluster, *pods)) == before


@pytest.mark.parametrize(("generation", "causes"), [(2, ["Misconfigured"]), (1, ["SetupStalled"])])
def test_a_rejected_spec_counts_until_the_operator_accepts_one(explain, crawl, generation, causes):
    cluster, head, _ = crawl
    cluster["metadata"]["generation"] = generation
    rejected = event(cluster, "InvalidRayClusterSpec", "idleTimeoutSeconds needs autoscaler v2")

    assert [f["cause"] for f in findings(explain(cluster, head, rejected))] == causes


def test_what_a_dump_lacks_comes_with_the_command_that_fetches_it(explain, rayflex, crawl):
    cluster, head, _ = crawl
    for alone in (cluster, head):
        assert (
            "kubectl get rayclusters,rayjobs,rayservices,pods,services,events,nodes -n ml"
            in explain(alone).out
        )
    (judged,) = explain(cluster).json["clusters"]
    assert {c["status"] for c in judged["conditions"]} == {"Unknown"}
    assert "gcloud compute instances list" in rayflex("explain", DATA / "vanished-worker.yaml").out


def test_a_warning_above_the_output_and_several_lists_in_a_row_change_nothing(explain):
    objects = items("image-missing")
    lists = "".join(json.dumps({"kind": "List", "items": [each]}) for each in objects)

    assert explain(text=f"Warning: v1 is deprecated\n{lists}") == explain(*objects)


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({"rayflex.dev/mode": "Manage"}, "Did you mean manage?"),
        ({"rayflex.dev/mdoe": "manage"}, "Did you mean rayflex.dev/mode?"),
        ({"rayflex.dev/mode": "manage", "rayflex.dev/policy": "idle=1"}, "idle: there is no such"),
    ],
)
def test_a_mistyped_annotation_means_observe_and_says_so(explain, crawl, annotations, words):
    crawl[0]["metadata"]["annotations"] = annotations
    ran = explain(crawl[0])

    assert ran.json["clusters"][0]["mode"] == "observe" and words in findings(ran)[0]["message"]


def test_a_file_that_is_no_dump_is_named_and_the_rest_is_still_explained(rayflex, tmp_path):
    (tmp_path / "table.txt").write_text("NAME   READY\nhead   0/1\n")
    ran = rayflex("explain", tmp_path / "table.txt", CASES / "ok-healthy/dump.json")

    assert ran.code == 2 and "table.txt" in ran.err and "-o yaml" in ran.err
    assert "demo is ready" in ran.out


def ready(pod, minutes):
    pod["status"]["conditions"] = [
        {"type": "Ready", "status": "True", "lastTransitionTime": at(minutes)}
    ]


def test_a_pod_that_waited_long_for_its_node_has_only_just_begun_its_set_up(explain, crawl):
    crawl[2]["metadata"]["creationTimestamp"] = at(29)
    scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": at(0)}
    crawl[2]["status"] = {"phase": "Pending", "conditions": [scheduled]}

    assert findings(explain(*crawl)) == []


def test_workers_that_the_operator_never_made_are_named_by_group(explain, crawl):
    (finding,) = findings(explain(*crawl[:2]))

    assert finding["severity"] == "warning" and "has not made 1 pod of" in finding["message"]


def test_a_spec_that_cannot_be_read_wants_an_unknown_number_of_workers(explain, crawl):
    crawl[0]["spec"]["workerGroupSpecs"][0]["minReplicas"] = -1

    assert {c["status"] for c in explain(*crawl).json["clusters"][0]["conditions"]} == {"Unknown"}


def test_a_head_that_is_ready_between_kills_is_a_warning(explain, crawl):
    ready(crawl[2], 20)
    killed = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": at(2)}}
    container(crawl[1], ready=True, state={"running": {"startedAt": at(1)}}, lastState=killed)

    assert [(f["cause"], f["severity"]) for f in findings(explain(*crawl))] == [
        ("OutOfMemory", "warning")
    ]


def test_a_worker_waits_for_gcs_only_since_the_head_has_been_ready(explain, crawl):
    waiting = {"name": "wait-gcs-ready", "state": {"running": {"startedAt": at(20)}}}
    crawl[2]["status"] |= {"initContainerStatuses": [waiting], "containerStatuses": []}
    for minutes, code in ((1, 0), (15, 1)):
        ready(crawl[1], minutes)
        assert explain(*crawl).code == code


def test_a_try_in_another_zone_supersedes_a_stock_out(explain, crawl):
    pending(crawl[2], 8)
    failed = event(crawl[2], "FailedScaleUp", FAILED % "out of resources", 5)
    again = event(crawl[2], TRIGGERED[0], "pod triggered scale-up: [{zones/us-central1-b/x 0->1}]")

    assert [f["severity"] for f in findings(explain(*crawl, failed, again))] == ["info"]


@pytest.mark.parametrize(("state", "code"), [("Complete", 0), ("ValidationFailed", 1)])
def test_a_rayjob_without_a_cluster_says_why(explain, crawl, state, code):
    job = {
        "kind": "RayJob",
        "metadata": {"name": "j"},
        "spec": {"rayClusterSpec": crawl[0]["spec"]},
    }
    ran = explain(job | {"status": {"jobDeploymentStatus": state}})

    assert ran.code == code and "RayJob" in findings(ran)[0]["message"]


def test_settings_are_inherited_and_kueues_word_makes_a_long_wait_no_alarm(explain):
    objects = items("kueue-gated")
    cluster = next(each for each in objects if each["kind"] == "RayCluster")
    namespace, owner = cluster["metadata"]["namespace"], [{"kind": "RayJob", "name": "j"}]
    cluster["metadata"]["ownerReferences"] = owner
    waiting = {"type": "QuotaReserved", "status": "False", "message": "insufficient quota for gpu"}
    objects += [
        {
            "kind": "Namespace",
            "metadata": {"name": namespace, "annotations": {"rayflex.dev/mode": "assist"}},
        },
        {
            "kind": "Workload",
            "metadata": {"name": "w", "namespace": namespace, "ownerReferences": owner},
            "spec": {"queueName": "research"},
            "status": {"conditions": [waiting]},
        },
    ]
    ran = explain(*objects)

    assert ran.code == 0 and ran.json["clusters"][0]["mode"] == "assist"
    assert any("research. insufficient quota" in f["message"] for f in findings(ran))
    assert {finding["owner"] for finding in findings(ran)} == {"RayJob j"}
