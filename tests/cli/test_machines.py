"""What `status` and `history` say of each machine. Ray is simulated, and so are its names."""

import json
import re
from collections import Counter

import pytest
from msgspec.structs import replace

from rayflex.cli import clusters
from rayflex.model.accounting.work import Holder, WorkKind
from tests.support.journals import replayed
from tests.support.world import KEY

POOLS = ["cpu=us-central1-a:spot@0.28", "cpu=us-central1-a:on-demand@0.71"]
TRAINER = Holder(WorkKind.ACTOR, "acme-7", "Trainer")
NAMED = "actor Trainer of job acme-7"


@pytest.fixture
def priced(world, monkeypatch):
    """All work is `world.holder`'s."""
    monkeypatch.setattr(clusters, "wire", lambda environment: world.services)
    world.holder, read = TRAINER, world.ray.read

    def named(*, brief=False):
        state, who = read(), world.holder
        nodes = (
            replace(n, holders=(who,), jobs=(who.job,), actors=1) if n.available != n.total else n
            for n in state.nodes
        )
        waiting = (replace(who, needs=request.resources) for request in state.demand)
        return state if brief else replace(state, nodes=tuple(nodes), waiting=tuple(waiting))

    world.up(enroll=False)
    world.ray.read = named
    world.enroll(choices={"pools": POOLS}, policy={"spend_cap": "5"})
    world.ray.want(1)
    world.run(60)
    return world


@pytest.fixture
def preempted(priced):
    priced.cloud.sold_out = {("us-central1-a", True)}
    priced.cloud.preempt(priced.workers[0])
    priced.run(90)
    priced.ray.finish()
    priced.run(200)
    return priced


def flat(ran):
    return " ".join(ran.out.split())


def test_status_gives_a_machines_terms_use_and_work_and_then_its_idle_time(rayflex, priced):
    (cluster,) = rayflex("status", "--json").json["clusters"]
    head, worker = sorted(cluster["machines"], key=lambda machine: machine["role"])

    assert (worker["zone"], worker["market"], worker["price"]) == ("us-central1-a", "spot", 0.28)
    assert worker["use"]["CPU"] == {"claimed": 1, "total": 1, "reserved": 0}
    assert worker["bought_for"] == f"to serve 1 request for 1 CPU ({NAMED})"
    assert (worker["jobs"], worker["held_by"][0]["name"]) == (["acme-7"], "Trainer")
    assert (worker["idle_seconds"], head["price"], head["bought_for"]) == (None, None, None)
    assert cluster["spend"] == {"hourly": 0.28, "at_least": 0.28, "unpriced_workers": 0, "cap": 5}
    text = flat(rayflex("status"))
    for words in ("0.28 us-central1-a spot", f"1/1 CPU, held by {NAMED}", "against a cap of 5"):
        assert words in text

    priced.ray.finish()
    priced.run(30)
    assert "0/1 CPU, idle for 30 s" in flat(rayflex("status"))


def test_what_is_not_known_is_said_to_be_unknown(rayflex, world, monkeypatch):
    monkeypatch.setattr(clusters, "wire", lambda environment: world.services)
    world.up()
    world.ray.want(1)
    world.run(60)
    (cluster,) = rayflex("status", "--json").json["clusters"]
    (worker,) = (machine for machine in cluster["machines"] if machine["role"] == "worker")

    assert (cluster["spend"]["hourly"], worker["price"], worker["held_by"]) == (None, None, None)
    text = flat(rayflex("status"))
    assert "spend is unknown (no price for 1 worker)" in text and "held by unnamed work" in text


def test_history_tells_of_a_fall_to_on_demand_and_of_what_was_lost(rayflex, preempted):
    spot, dear = (vm.name for vm in preempted.launched)
    story = rayflex("history", "demo").out

    order = (
        f"launch 1 cpu worker: to serve 1 request for 1 CPU ({NAMED})",
        f"{spot} is joining: us-central1-a, spot, 0.28 an hour; bought: to serve",
        f"{spot} was lost with {NAMED}",
        f"{dear} is joining: us-central1-a, on-demand, 0.71 an hour",
        "0.71 an hour, against a cap of 5",
    )
    assert all(words in story for words in order), story
    assert story.count("was lost") == 1 and "last seen on it" not in story

    found = rayflex("history", "demo", "--json").json
    workers = [machine for machine in found["machines"] if machine["role"] == "worker"]
    assert [(m["market"], m["price"], m["stage"]) for m in workers] == [
        ("spot", 0.28, "gone"),
        ("on-demand", 0.71, "gone"),
    ]
    assert workers[0]["last_held_by"][0]["job"] == "acme-7"
    assert [s["hourly"] for s in found["spend"]] == [0, 0.28, 0, 0.71, 0]
    assert len(rayflex("history", "demo", "--json", "--machine", dear).json["machines"]) == 1
    page = rayflex("history", "demo", "--html").out
    assert "<td>on-demand<td>0.71" in page and NAMED in page and 'class="spent"' in page
    assert rayflex("history", "demo", "--json", "--html").code == 2


def test_work_that_outstays_a_notice_is_lost_with_its_machine(rayflex, priced):
    priced.cloud.preempt(victim := priced.workers[0], notice=20)
    priced.run(40)

    assert f"{victim.name} was lost with {NAMED}" in rayflex("history", "demo").out


def test_work_on_a_node_that_gcs_lost_first_is_named_from_the_ledger(rayflex, priced):
    priced.ray.die(priced.ray.on(priced.workers[0]), "it crashed")
    priced.run(10)

    assert f"has left Ray: last seen on it: {NAMED}" in rayflex("history", "demo").out


def test_work_that_changes_all_the_time_is_seldom_written(priced):
    noted = Counter()
    for second in range(600):
        priced.holder = replace(TRAINER, job=f"job-{second}")
        if second % 10 == 0:
            priced.queue.put("sweep", {})
        priced.run(1)
        noted.update(r.work.jobs for r in priced.store.ledger(KEY).records.values() if r.work)

    assert 4 <= len(noted) <= 6 and not priced.store.ledger(KEY).orders


@pytest.mark.parametrize(
    ("job", "name"), [("acme-7", "acme fraud"), ("failed", "list"), ("<b>acme", "<i>fraud")]
)
def test_an_anonymous_history_has_no_name_of_work(rayflex, priced, job, name):
    priced.holder = Holder(WorkKind.ACTOR, job, name)
    priced.ray.want(1)
    priced.run(130)
    priced.cloud.preempt(priced.workers[1])
    priced.run(60)
    assert f"actor {name} of job {job}" in rayflex("history", "demo").out
    assert not re.search("<[bi]>[af]", rayflex("history", "demo", "--html").out)

    for form in ((), ("--html",), ("--json",), ("--jsonl",)):
        out = rayflex("history", "demo", "--anonymous", *form).out
        assert "of job" in out and not re.search("acme|fraud|Trainer|job failed|actor list", out)
    (file := priced.folder / "journal.jsonl").write_text(out)
    assert json.loads(out.splitlines()[0]) and replayed(file) == []


def test_a_journal_with_names_replays_exactly(rayflex, preempted):
    (file := preempted.folder / "j.jsonl").write_text(rayflex("history", "demo", "--jsonl").out)

    assert "Trainer" in file.read_text() and replayed(file) == []


def test_a_machine_that_is_held_for_an_hour_is_in_status_and_in_the_history(rayflex, priced):
    priced.ray.on(priced.workers[0]).total["GPU"] = 1
    priced.run(130)
    priced.now += 3600
    priced.run(60)
    ran = rayflex("status")

    assert ran.code == 1 and f"kept from idling by {NAMED}" in flat(ran)
    assert rayflex("history", "demo").out.count("MachineHeld") == 1
    assert not re.search("acme|Trainer", rayflex("history", "demo", "--anonymous", "--jsonl").out)
