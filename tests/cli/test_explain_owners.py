"""RayJobs, RayServices, their logs, and manifests before the apply."""

import json

import pytest
import yaml

from tests.support.files import DATA

NOW, LONG_AGO, JUST_NOW = "2026-03-01T10:30:00Z", "2026-03-01T09:00:00Z", "2026-03-01T10:29:30Z"
IMAGE = "rayproject/ray:2.46.0"


def group(image=IMAGE, **container):
    return {"template": {"spec": {"containers": [{"name": "ray", "image": image, **container}]}}}


def owner(kind, status=None, since=LONG_AGO, worker=None, head=None, **spec):
    """With no status, a manifest."""
    workers = [{"groupName": "cpu", "replicas": 1, **(worker or group())}]
    cluster = {"headGroupSpec": head or group(), "workerGroupSpecs": workers}
    key = "rayClusterSpec" if kind == "RayJob" else "rayClusterConfig"
    found = {"kind": kind, "metadata": {"name": "app"}, "spec": {key: cluster, **spec}}
    if status is not None:
        found["metadata"] |= {"uid": "u", "creationTimestamp": since}
        found["status"] = status
    return found


def job(state, ray_state="", since=LONG_AGO, spec=None, **status):
    status |= {"jobDeploymentStatus": state, "jobStatus": ray_state, "startTime": since}
    return owner("RayJob", status, since, **spec or {})


def warning(kind, reason, message, name="app", **times):
    about = {"involvedObject": {"kind": kind, "name": name}, "type": "Warning"}
    times = {"firstTimestamp": LONG_AGO, "lastTimestamp": JUST_NOW, "count": 9} | times
    return {"kind": "Event", "metadata": {}, "reason": reason, "message": message} | about | times


def submitter(phase, **status):
    metadata = {"name": "app-x1", "labels": {"job-name": "app"}, "creationTimestamp": LONG_AGO}
    spec = {"containers": [{"name": "submit", "image": IMAGE}], "restartPolicy": "Never"}
    spec["nodeName"] = "" if phase == "Pending" else "node"
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": phase} | status}


@pytest.fixture
def alarms(rayflex, tmp_path):
    def run(*objects, logs=None, now=NOW):
        (dump := tmp_path / "dump.json").write_text(json.dumps(objects))
        for name, text in (logs or {}).items():
            (tmp_path / name).write_text(text)
        ran = rayflex("explain", dump, *map(tmp_path.joinpath, logs or ()), "--now", now, "--json")
        found = [f for each in ran.json["clusters"] for f in each["findings"]]
        run.notes = " ".join(f["message"] for f in found if f["severity"] == "info")
        found = {f["cause"]: f["message"] for f in reversed(found) if f["severity"] != "info"}
        assert ran.code == bool(found)
        return dict(reversed(found.items()))

    return run


@pytest.mark.parametrize(
    ("state", "ray_state", "causes"),
    [
        ("Complete", "SUCCEEDED", []),
        ("Running", "RUNNING", []),
        ("Complete", "STOPPED", ["JobFailed"]),
        ("Complete", "FAILED", ["JobFailed"]),
        ("Failed", "FAILED", ["JobFailed"]),
        ("Failed", "", ["JobFailed"]),
        ("ValidationFailed", "", ["Misconfigured"]),
    ],
)
def test_a_job_with_no_cluster_is_judged_by_how_it_ended(alarms, state, ray_state, causes):
    assert list(alarms(job(state, ray_state))) == causes


@pytest.mark.parametrize(
    ("state", "ray_state"),
    [
        *((state, "") for state in ("", "Initializing", "Waiting", "Running", "Suspending")),
        *((state, "") for state in ("Retrying", "WaitForDashboard", "OfALaterRelease")),
        ("Running", "PENDING"),
        ("Running", "SUCCEEDED"),
    ],
)
def test_any_wait_that_lasts_has_a_finding_with_the_newest_warning(alarms, state, ray_state):
    said = warning("RayJob", "Novel", "the moon is in the way")

    assert "the moon is in the way" in alarms(job(state, ray_state), said)["SetupStalled"]
    assert alarms(job(state, ray_state, JUST_NOW)) == {}


def test_a_job_that_another_controller_runs_or_that_is_suspended_is_no_alarm(alarms):
    assert alarms(job("", spec={"managedBy": "kueue.x-k8s.io/multikueue"})) == {}
    assert alarms(job("Suspended", spec={"suspend": True})) == {}


def test_a_submitter_that_cannot_run_is_the_root_cause(alarms):
    unscheduled = {"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available"}
    refused = warning("Job", "FailedCreate", 'pods "app-x" is forbidden: exceeded quota: cpu')

    assert list(alarms(job("Running"), submitter("Pending", conditions=[unscheduled]))) == [
        "Unschedulable"
    ]
    assert list(alarms(job("Running"), refused)) == ["QuotaExceeded"]


def test_a_failed_jobs_output_is_quoted_without_its_secret(alarms):
    logs = {"app-x1.log": "starting\nPermissionError: token=hunter2abc was refused\nJob failed\n"}
    (message,) = alarms(job("Failed", "FAILED"), submitter("Failed"), logs=logs).values()

    assert message.endswith("PermissionError: token=[masked] was refused")


def test_a_secret_that_the_spec_has_written_out_is_masked_wherever_it_is_repeated(alarms):
    head = group(env=[{"name": "DB_PASSWORD", "value": "plainword"}])
    spec = {"head": head, "runtimeEnvYAML": "env_vars: {HF_TOKEN: otherword, MODEL: llama-big}"}
    failed = job("Failed", spec=spec, message="KeyError: plainword otherword llama-big")

    assert alarms(failed)["JobFailed"].endswith("KeyError: [masked] [masked] llama-big")


def test_a_job_that_will_be_tried_again_has_not_failed(alarms):
    assert alarms(job("Running", "FAILED", JUST_NOW, {"backoffLimit": 2}, failed=1)) == {}
    assert alarms(job("Running", "FAILED", JUST_NOW, {"backoffLimit": 2}, failed=2))


def test_a_wait_counts_from_its_own_start(alarms):
    assert alarms(job("Running", "PENDING", rayJobInfo={"startTime": JUST_NOW})) == {}


def test_one_that_says_it_runs_is_not_believed_without_its_cluster(alarms):
    other = {"kind": "RayCluster", "metadata": {"name": "b"}, "spec": {"headGroupSpec": group()}}
    running = job("Running", "RUNNING", spec={"clusterSelector": {"ray.io/cluster": "a"}})
    serving = owner("RayService", ready("True", "NonZeroServeEndpoints", LONG_AGO))

    assert alarms(running, serving) == {}
    assert list(alarms(running, serving, other)) == ["JobLost", "ServeFailed"]
    assert alarms(running, warning("RayJob", "RayClusterNotFound", "not found"))


def test_a_service_that_was_just_corrected_or_redeployed_is_no_alarm(alarms):
    corrected = owner("RayService", ready("False", "ValidationFailed", JUST_NOW))
    corrected["status"]["conditions"][0]["observedGeneration"] = 1
    corrected["metadata"]["generation"] = 2
    part = {"rayClusterName": "app-b4n9s", "applicationStatuses": {"a": {"status": "DEPLOYING"}}}
    older = {"serviceStatus": "WaitForServeDeploymentReady", "activeServiceStatus": part}
    sent = warning("RayService", "SubmittedServeDeployment", "") | {"type": "Normal"}

    assert alarms(corrected) == alarms(owner("RayService", older), sent) == {}


def test_a_job_whose_head_went_is_lost(alarms):
    assert list(alarms(job("Failed", reason="AppFailed", message="Ray head pod not found."))) == [
        "JobLost"
    ]


@pytest.mark.parametrize(
    ("condition", "causes"),
    [
        ({"type": "Provisioned", "status": "False", "message": "Waiting for resources."}, []),
        ({"type": "Failed", "status": "True", "message": "The pool is gone."}, ["SchedulingGated"]),
        ({"type": "Provisioned", "message": "Quota 'L4_GPUS' exceeded."}, ["QuotaExceeded"]),
    ],
)
def test_the_chain_goes_through_the_workload_to_its_request(alarms, condition, causes):
    def owned(kind, name, by, **status):
        metadata = {"name": name, "ownerReferences": [{"name": by}]}
        return {"kind": kind, "metadata": metadata, "status": status}

    found = alarms(
        job("Suspended", spec={"suspend": True}),
        owned("Workload", "w", "app", admissionChecks=[{"name": "dws", "state": "Pending"}]),
        owned("ProvisioningRequest", "p", "w", conditions=[condition]),
    )

    assert list(found) == causes and condition["message"] in f"{found}{alarms.notes}"


def ready(holds, reason, since):
    condition = {"type": "Ready", "status": holds, "reason": reason, "lastTransitionTime": since}
    return {"conditions": [condition], "activeServiceStatus": {"rayClusterName": "app-b4n9s"}}


@pytest.mark.parametrize("reason", ["Initializing", "ZeroServeEndpoints", "OfALaterRelease"])
def test_a_service_that_does_not_serve_is_told_once_that_has_lasted(alarms, reason):
    assert list(alarms(owner("RayService", ready("False", reason, LONG_AGO)))) == ["ServeFailed"]
    assert alarms(owner("RayService", ready("False", reason, JUST_NOW))) == {}


def test_an_error_of_the_operators_that_has_passed_is_no_alarm(alarms):
    said = warning("RayService", "FailedToUpdateServeApplications", "connection refused")
    starting = ready("False", "Initializing", JUST_NOW)

    assert list(alarms(owner("RayService", starting), said)) == ["ServeFailed"]
    assert alarms(owner("RayService", starting | {"lastUpdateTime": NOW}), said) == {}
    assert alarms(owner("RayService", starting), said | {"firstTimestamp": JUST_NOW}) == {}


GPU = group(resources={"limits": {"nvidia.com/gpu": 1}})
HEAD_ONLY = {"serveConfigV2": "proxy_location: HeadOnly"}
IN_PLACE = {"upgradeStrategy": {"type": "None"}}


def quota(gpus):
    hard = {"requests.nvidia.com/gpu": gpus}
    return {"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}}


def named(name):
    return owner("RayJob") | {"metadata": {"name": name}}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([owner("RayJob", worker=group("rayproject/ray:2.45.0-gpu"))], "VersionMismatch"),
        ([owner("RayJob", worker=group("rayproject/ray-ml:2.46.0-gpu"))], None),
        ([owner("RayJob", head=group("app:1.2.3"), worker=group("app:1.2.4"))], None),
        ([owner("RayJob", head=group("a:v-py39"), worker=group("a:v-py311"))], "VersionMismatch"),
        ([named("x" * 47)], None),
        ([named("x" * 48)], "Misconfigured"),
        ([named("1st.try")], "Misconfigured"),
        ([owner("RayJob", worker=group() | {"groupName": "GPU.2-a"})], None),
        ([owner("RayJob", worker=group() | {"groupName": "gpu_workers"})], "Misconfigured"),
        ([owner("RayJob", worker=group() | {"groupName": "gpu workers"})], "Misconfigured"),
        ([owner("RayJob", worker=group() | {"groupName": "x" * 64})], "Misconfigured"),
        ([owner("RayJob", worker=group() | {"groupName": "x" * 40 + "_cut-off"})], None),
        ([owner("RayJob", suspend=True)], "Misconfigured"),
        ([owner("RayService", **HEAD_ONLY)], "NoProxy"),
        ([owner("RayService", worker=group(readinessProbe={}), **HEAD_ONLY)], None),
        ([owner("RayService", serveConfigV2="# proxy_location: HeadOnly")], None),
        ([owner("RayService", head=group(ports=[{"name": "gcs"}]))], "Misconfigured"),
        ([owner("RayService", worker=GPU), quota(1)], "QuotaExceeded"),
        ([owner("RayService", worker=GPU), quota(2)], None),
        ([owner("RayService", worker=GPU, **IN_PLACE), quota(1)], None),
        ([owner("RayJob", worker=GPU), quota(0)], "QuotaExceeded"),
        (
            [owner("RayService", head=group() | {"headService": {"metadata": {"name": "h"}}})],
            "Misconfigured",
        ),
    ],
)
def test_a_manifest_alone_shows_what_is_sure_to_fail(alarms, objects, cause):
    assert list(alarms(*objects)) == [cause] * bool(cause)


def test_an_unknown_kind_and_a_newer_field_change_nothing(alarms):
    newer = job("Failed", "FAILED", spec={"novelty": [1]}, novelty={"a": None})

    assert alarms(newer, {"kind": "RayCronJob", "spec": 3}) == alarms(job("Failed", "FAILED"))


@pytest.fixture
def healthy():
    objects = json.loads((DATA / "cases/ok-healthy/dump.json").read_text())["items"]
    pods = [each for each in objects if each["kind"] == "Pod"]
    return objects, {pod["metadata"]["labels"]["ray.io/node-type"]: pod for pod in pods}


@pytest.mark.parametrize("role", ["head", "worker"])
@pytest.mark.parametrize("phase", ["Pending", "Running", "Unknown", "Succeeded", "Failed"])
@pytest.mark.parametrize(
    "state",
    [{}, {"waiting": {"reason": "Novel"}}, {"running": {}}, {"terminated": {"exitCode": 0}}],
)
def test_a_pod_that_stays_unready_in_any_way_is_never_all_is_well(
    alarms, healthy, role, phase, state
):
    objects, pods = healthy
    name = pods[role]["spec"]["containers"][0]["name"]
    pods[role]["status"] = {"phase": phase, "containerStatuses": [{"name": name, "state": state}]}
    unready = {"type": "Ready", "status": "False", "lastTransitionTime": "2029-12-31T00:00:00Z"}
    pods[role]["status"]["conditions"] = [unready]

    assert alarms(*objects, now="2030-01-01T00:00:00Z")


@pytest.mark.parametrize("role", ["head", "worker"])
def test_a_pod_that_is_stuck_for_no_known_cause_has_its_newest_warning_quoted(
    alarms, healthy, role
):
    objects, pods = healthy
    pods[role]["status"] = {"phase": "Pending"}
    said = warning("Pod", "Novel", "the moon is in the way", pods[role]["metadata"]["name"])
    said["metadata"]["namespace"] = pods[role]["metadata"]["namespace"]

    assert "the moon" in alarms(*objects, said, now="2030-01-01T00:00:00Z")["SetupStalled"]


FORBIDDEN = "HTTPError: 403 Client Error: Forbidden for url: https://kubernetes.default:443/apis"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("burst-head-k4s8g.log", "PermissionDenied"),
        ("autoscaler.log", "PermissionDenied"),
        ("Head-Logs.txt", "PermissionDenied"),
        ("out.log", "PermissionDenied"),
        ("burst-head-k4s8g.ray-head.log", "CrashLooping"),
    ],
)
def test_a_logs_name_says_whose_it_is(alarms, name, cause):
    case = DATA / "cases/cluster-autoscaler-no-cpu-limit"
    objects = yaml.safe_load((case / "dump.yaml").read_text())["items"]

    assert next(iter(alarms(*objects, logs={name: FORBIDDEN}, now="2026-09-20T14:00:00Z"))) == cause


def test_a_cluster_whose_job_was_not_given_says_so(alarms, healthy):
    cluster = next(each for each in healthy[0] if each["kind"] == "RayCluster")
    cluster["metadata"]["ownerReferences"] = [{"kind": "RayJob", "name": "app"}]

    assert alarms(*healthy[0]) == {} and "Its RayJob was not given" in alarms.notes


def explained(rayflex, case):
    now = json.loads((DATA / "cases" / case / "expected.json").read_text())["now"]
    return rayflex("explain", *DATA.glob(f"cases/{case}/dump.*"), "--now", now, "--json")


def test_a_job_without_a_cluster_is_not_taken_for_one_of_kuberay_1_0(rayflex):
    (cluster,) = explained(rayflex, "job-runtime-env-uv").json["clusters"]

    assert cluster["obstacles"] == []


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("service-timeout-image-gone", "its RayService was given up"),
        ("scheduler-unbound-volume", "kubectl -n unbound-pvc get pvc"),
        ("kueue-gated", "nodes,workloads -n ml"),
    ],
)
def test_the_advice_fits_the_case(rayflex, case, words):
    assert words in explained(rayflex, case).out
