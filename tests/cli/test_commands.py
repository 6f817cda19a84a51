import json

import pytest
import yaml

from rayflex.cli import clusters
from tests.support.files import DATA, EVENTS, launcher
from tests.support.world import KEY


@pytest.fixture
def file(tmp_path):
    def save(*arguments, **keys):
        path = tmp_path / "cluster.yaml"
        path.write_text(yaml.safe_dump(launcher(*arguments, **keys)))
        return path

    return save


def test_decode_prints_each_signal_and_goes_on_past_a_bad_file(rayflex, tmp_path):
    (tmp_path / "bad.json").write_text('[{"logName": "other"}, {"what": 1}]')
    ran = rayflex(
        "decode", tmp_path / "bad.json", EVENTS / "compute/log-gce-preempted.json", "--json"
    )

    assert ran.code == 2 and "bad.json, event 2: the event is neither" in ran.err
    assert [(s["kind"], s["subject"]) for s in ran.json] == [
        ("instance.preempted", "ray-demo-worker-1a2b3c4d-compute")
    ]


def test_text_from_an_event_stays_text_in_the_terminal(rayflex, tmp_path):
    event = (EVENTS / "compute/log-gce-preempted.json").read_text()
    (tmp_path / "e.json").write_text(event.replace("ray-demo", "[red]\\u001b[2J"))
    out = rayflex("decode", tmp_path / "e.json").out

    assert "[red]" in out and "\x1b" not in out


def test_plan_answers_in_the_problems_form_and_unmet_work_is_no_error(rayflex):
    ran = rayflex("plan", DATA / "gangs-over-the-limit.json", "--json")

    assert ran.code == 0 and ran.json.pop("seconds") >= 0
    answer = {"launch": {"gpu": 1}, "unmet_gangs": ["newer"], "unmet_demand": 0}
    assert answer.items() <= ran.json.items()
    assert "it waits behind" in rayflex("plan", DATA / "gangs-over-the-limit.json").out


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"demand": [{"resources": {"CPU": -1}, "count": 1}]}, "demand[0].resources.CPU"),
        ({"floor": [{"resources": {"CPU": float("nan")}}]}, "floor[0].resources.CPU"),
        ({"nodes": [{"group": "tpu", "available": {}}]}, "nodes[0].group"),
        ({"groups": [{"name": "a", "resources": {}, "min": 2, "max": 1}]}, "groups[0].min"),
    ],
)
def test_plan_names_the_field_that_it_cannot_use(rayflex, tmp_path, change, field):
    problem = json.loads((DATA / "gangs-over-the-limit.json").read_text()) | change
    (tmp_path / "p.json").write_text(json.dumps(problem))
    ran = rayflex("plan", tmp_path / "p.json")

    assert ran.code == 2 and field in ran.err


def test_enroll_shows_what_it_filled_in_and_can_be_listed_and_undone(rayflex, world, file):
    world.up(adopt=2, enroll=False)
    worker = {"resources": {}, "node_config": {"machineType": "g2-standard-8"}}
    ran = rayflex("enroll", file(worker, setup_commands=["login s3cret"]), "--mode", "manage")

    assert ran.code == 0 and "s3cret" not in ran.out
    for words in ("2 adopted", "8 CPU, 1 GPU", "network default", world.head.name):
        assert words in ran.out
    listed = rayflex("enrolled", "--json")
    assert [cluster["key"] for cluster in listed.json["clusters"]] == [KEY]
    assert "s3cret" not in listed.out
    assert rayflex("unenroll", "demo").code == 0
    assert rayflex("enrolled", "--json").json == {"clusters": []} and len(world.workers) == 2


def test_manage_is_refused_by_name_and_the_cluster_is_still_enrolled(rayflex, world, file):
    world.up(enroll=False)
    ran = rayflex("enroll", file(cluster_synced_files=["/a"]), "--mode", "manage")

    assert ran.code == 1 and "cluster_synced_files" in ran.out
    assert world.condition("HeadReady") == "True/Ready" and world.status().mode == "assist"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"machineType": "huge"}, "machineType: us-central1-a has no 'huge'"),
        ({"machineTyp": "x"}, 'no field named "machineTyp"'),
        ({"canIpForward": "maybe"}, "canIpForward"),
    ],
)
def test_a_bad_file_leaves_the_earlier_enrolment(rayflex, world, file, config, words):
    world.up()
    before = world.store.enrolment(KEY)
    ran = rayflex("enroll", file({"node_config": config}))

    assert ran.code == 2 and len(ran.err.splitlines()) == 1
    assert "cluster.yaml: available_node_types.cpu.node_config" in ran.err and words in ran.err
    assert world.store.enrolment(KEY) == before


def test_a_dry_run_and_an_unreadable_cloud_enroll_nothing(rayflex, world, file):
    assert "Would enroll" in rayflex("enroll", file(), "--dry-run").out
    world.trouble("list_instances", 403, "forbidden")
    assert rayflex("enroll", file()).code == 1

    assert not world.store.enrolled()


def test_status_reports_live_exits_by_what_it_finds_and_writes_nothing(rayflex, world, monkeypatch):
    monkeypatch.setattr(clusters, "wire", lambda environment: world.services)
    world.up()
    assert rayflex("status").code == 0
    world.ray.want(1, CPU=64)
    world.writes.clear()
    ran = rayflex("status", "demo", "--json")

    (cluster,) = ran.json["clusters"]
    assert ran.code == 1 and not world.writes
    assert {"type", "status", "reason", "message"} <= cluster["conditions"][0].keys()
    assert {"cause", "severity", "subject", "message", "remedy"} <= cluster["findings"][0].keys()
    assert "Fix: Ask for less" in rayflex("status").out
    assert "There are: demo" in rayflex("status", "dmeo").err


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("status demo", "must first be enrolled"),
        ("status cluster.yaml", "name, not its file"),
        ("history cluster.yaml", "name, not its file"),
        ("set cluster.yaml --mode manage", "such as mode=assist"),
        ("set cluster.yaml mode=manage --dryrun", "--dryrun: there is no such flag"),
        ("replay", "rayflex history --jsonl"),
    ],
)
def test_a_newcomers_slip_gets_one_line_with_its_fix(rayflex, file, monkeypatch, words, fix):
    monkeypatch.chdir(file().parent)
    ran = rayflex(*words.split())

    assert ran.code == 2 and len(ran.err.splitlines()) == 1 and fix in ran.err


def test_set_says_when_no_function_will_act_on_the_change(rayflex, world, file):
    world.up(enroll=False)
    ran = rayflex("set", file(), "mode=assist")

    assert ran.code == 0 and "No function runs" in ran.err


def test_a_date_alone_is_its_first_moment(rayflex):
    journal = DATA / "journal-v1.jsonl"
    by_date, by_time = (
        rayflex("history", journal, "--since", since)
        for since in ("2026-12-25", "2026-12-25T00:00:00Z")
    )

    assert by_date == by_time and "launch" in by_date.out


def test_an_older_releases_wording_does_not_bury_the_verdict_of_a_replay(rayflex):
    out = rayflex("replay", DATA / "journal-v1.jsonl").out

    assert out.count("Line ") == 3 and "none different" in out and "--json has them all" in out


def test_a_bad_setting_is_named(rayflex, monkeypatch):
    monkeypatch.setenv("RAYFLEX_PROBE_REST", "soon")
    ran = rayflex("status")

    assert ran.code == 2 and "RAYFLEX_PROBE_REST is 'soon'" in ran.err


def test_a_token_that_workers_could_not_fetch_refuses_manage(rayflex, world, file, monkeypatch):
    world.up(enroll=False)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "s3cret")
    ran = rayflex("enroll", file({"node_config": {"networkInterfaces": []}}), "--mode", "manage")

    assert ran.code == 1 and "--token-secret" in ran.out and "network default" in ran.out
