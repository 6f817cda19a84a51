import base64
import contextlib
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayflex.model.errors import BadInput
from rayflex.model.events import TARGETS
from rayflex.model.signals import EventType, Kind, Signal
from rayflex.model.times import parse_time
from rayflex.platforms.events import decode, decode_request
from rayflex.platforms.kuberay.platform import KubeRayPlatform
from tests.deploy.log_filters import matches
from tests.support.files import EVENTS, ROOT, check_schema, outside, sample

VM = "ray-demo-worker-1a2b3c4d-compute"
PREEMPTED = sample("compute/log-gce-preempted.json")
NOTICE = sample(f"rayflex/{EventType.NOTICE}.json")
KINDS = {
    "preempted": ["instance.preempted"],
    "host-error": ["instance.lost"],
    "terminate-on-host-maintenance": ["instance.lost"],
    "guest-terminate": ["instance.stopped"],
    "insert-first": [],
    "insert-last": ["instance.created"],
    "insert-denied": ["instance.refused"],
    "insert-failed-quota": ["instance.refused"],
    "insert-failed-stockout": ["instance.refused"],
    "bulk-insert": ["instance.created"],
    "deferred-stop": ["instance.stopped"],
    "deferred-delete": ["instance.deleted"],
    "delete-first": [],
    "delete-last": ["instance.deleted"],
}


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


@pytest.mark.parametrize("path", sorted(EVENTS.glob("compute/*")), ids=lambda path: path.stem)
def test_each_log_entry_names_its_vm_by_project_id_and_unique_id(path):
    signals = decode(sample(path))

    assert [signal.kind for signal in signals] == KINDS[path.stem.removeprefix("log-gce-")]
    for s in signals:
        place = (s.subject, s.project, s.zone, s.machine_id)
        assert place == (VM, "demo-project", "us-central1-a", "4812345678901234567")


@pytest.mark.parametrize("path", sorted(EVENTS.glob("compute/*")), ids=lambda path: path.stem)
def test_the_sink_takes_each_entry_that_is_a_signal(path):
    sink = (ROOT / "deploy/terraform/filters/instance.filter").read_text()

    assert matches(sink, sample(path)) == bool(KINDS[path.stem.removeprefix("log-gce-")])


def test_a_bulk_launchs_own_entry_names_no_vm_and_is_no_error():
    entry = sample("compute/log-gce-bulk-insert.json")
    entry["protoPayload"]["resourceName"] = "projects/p/zones/z/instances"

    assert decode(entry) == []


@pytest.mark.parametrize("path", sorted(EVENTS.glob("envelopes/*")), ids=lambda path: path.stem)
def test_each_envelope_gives_what_it_carries_both_saved_and_delivered(path):
    saved = sample(path)
    expected = [] if "binding" in path.name else decode(PREEMPTED)  # those carry a stranger's

    assert decode(saved) == expected
    if "headers" in saved:
        headers = {name.title(): value for name, value in saved["headers"].items()}
        assert decode_request(headers, json.dumps(saved["body"]).encode()) == expected


def test_our_events_come_through_both_pubsub_bindings():
    attributes = {f"ce-{key}": value for key, value in NOTICE.items() if key != "data"}
    binary = {"message": {"attributes": attributes, "data": encoded(NOTICE["data"])}}
    structured = {"message": {"data": encoded(NOTICE).rstrip("=")}}

    assert decode(binary) == decode(structured) == decode(NOTICE)
    (signal,) = decode(binary)
    assert (signal.kind, signal.deadline) == ("instance.notice", parse_time("2026-03-02T10:43:01Z"))


@pytest.mark.parametrize("type", EventType)
def test_each_of_our_events_has_a_sample_that_fits_its_schema(type):
    event = sample(f"rayflex/{type}.json")
    check_schema(event)

    is_output = type not in (*TARGETS, EventType.TEST)
    assert len(decode(event)) == (0 if is_output else 1)


def test_a_strangers_cloud_event_is_not_ours_even_if_its_data_is_not_json():
    assert decode_request({"Ce-Specversion": "1.0", "Ce-Type": "com.example"}, b"\xff") == []


def test_googles_own_audit_entries_are_not_ours():
    paths = list(outside("events/google-cloudevents").glob("**/audit/**/LogEntryData-*.json"))

    assert paths
    assert [decode(json.loads(path.read_text())) for path in paths] == [[]] * len(paths)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"hello": 1}, "neither a log entry"),
        ("text", "not a JSON object"),
        ({"message": {"data": "!!"}}, "not base64"),
        ({"message": {"attributes": {}}}, "not JSON"),
        (PREEMPTED | {"timestamp": "2026-03-02T10:42:31"}, "timestamp is not a time"),
        (
            PREEMPTED | {"protoPayload": {"methodName": "compute.instances.preempted"}},
            "resourceName",
        ),
        (NOTICE | {"data": NOTICE["data"] | {"id": None}}, "data: id"),
        ([[[[[[[[[[PREEMPTED]]]]]]]]]], "wrapped more than"),
    ],
)
def test_a_malformed_event_says_what_is_wrong(event, reason):
    with pytest.raises(BadInput, match=reason):
        decode(event)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def spoiled(value, data):
    if not isinstance(value, dict) or not value or data.draw(st.integers(0, 4)) == 4:
        return data.draw(VALUES)
    key = data.draw(st.sampled_from(sorted(value)))
    return value | {key: spoiled(value[key], data)}


@given(st.sampled_from(sorted(EVENTS.glob("[cegr]*/*.json"))), st.data())
def test_a_sample_with_any_value_in_any_place_gives_signals_or_a_clear_rejection(path, data):
    with contextlib.suppress(BadInput):
        assert all(isinstance(s.subject, str) for s in decode(spoiled(sample(path), data)))


POD = "demo-workers-worker-x7k2p"
GKE = {
    "audit-node-delete": ("node.deleted", "gke-demo-pool-abcd", "", ""),
    "audit-pod-create": ("pod.created", POD, "ray", "demo"),
    "audit-pod-delete": ("pod.deleted", POD, "ray", "demo"),
    "audit-pod-status": ("pod.changed", POD, "ray", ""),
    "audit-raycluster-patch": ("cluster.changed", "demo", "ray", "demo"),
    "autoscaler-no-scale-up": ("pod.pending", POD, "ray", "demo"),
    "event-failed-scheduling": ("pod.pending", POD, "ray", ""),
}


@pytest.mark.parametrize("path", sorted(EVENTS.glob("gke/*")), ids=lambda path: path.stem)
def test_each_gke_entry_names_its_object_and_its_context(path):
    (s,) = decode(sample(path))

    assert (s.kind, s.subject, s.namespace, s.ray_cluster) == GKE[
        path.stem.removeprefix("log-gke-")
    ]
    assert s.context == "gke_demo-project_us-central1_demo-gke"


def test_other_pods_reads_refused_writes_and_our_own_events_give_no_signal():
    other, read, refused = (sample("gke/log-gke-audit-pod-delete.json") for _ in range(3))
    other["protoPayload"]["response"]["metadata"]["labels"] = {"app": "web"}
    read["protoPayload"]["methodName"] = "io.k8s.core.v1.pods.get"
    refused["protoPayload"]["status"]["code"] = 7
    ours = sample("gke/log-gke-event-failed-scheduling.json")
    ours["jsonPayload"]["source"]["component"] = "rayflex"

    assert decode([other, read, refused, ours]) == []


@pytest.mark.parametrize("name", ["a,b", "a=b", "a!=b", "../secrets", "a b", "a\n"])
@pytest.mark.parametrize("kind", [Kind.NODE_DELETED, Kind.POD_DELETED])
def test_a_name_that_kubernetes_would_not_give_reaches_no_selector_or_path(kind, name):
    api = mock.Mock(context="test")
    platform = KubeRayPlatform(api, "", None, None, None, map)
    for ray_cluster in ("", name):
        assert platform.locate(Signal(kind, name, namespace="ml", ray_cluster=ray_cluster)) == []

    assert api.mock_calls == []
