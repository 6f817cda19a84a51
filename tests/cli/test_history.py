import json
import math
import shutil

import pytest
from msgspec.structs import replace

from rayflex.cli import clusters
from rayflex.cli.history.page import page
from rayflex.cli.output import terminal
from rayflex.cli.replay import command as replay
from rayflex.inputs.journals import as_line, read_rounds
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause, Unknown
from rayflex.sandbox.compute.vm_events import log_entry, pushed
from tests.support.files import DATA
from tests.support.journals import replayed
from tests.support.world import KEY

HOSTILE = '<img src=x onerror="document.title=1">\x1b[2J[bold]</div>'


@pytest.fixture
def lived(world):
    world.up()
    world.ray.want(3)
    world.run(60)
    world.cloud.preempt(world.workers[0], notice=20)
    world.run(60)
    world.ray.fault = Unknown(HOSTILE, Cause.GCS_DOWN)
    world.run(20)
    world.ray.fault = None
    world.ray.finish()
    world.run(200)
    return world


@pytest.fixture
def exported(rayflex, lived, tmp_path):
    def export(*flags):
        (file := tmp_path / "journal.jsonl").write_text(
            rayflex("history", "demo", "--jsonl", *flags).out
        )
        return file

    return export


def test_the_timeline_says_why_a_machine_went_and_text_stays_text(rayflex, lived):
    taken, idle = (vm.name for vm in lived.launched[:2])
    story = rayflex("history", "demo", "--machine", taken).out

    order = (
        "launch 3 cpu workers: to serve 3 requests for 1 CPU",
        "is ready",
        "instance.notice",
        "drain",
        f"it replaces {taken}",
        "was preempted",
    )
    assert sorted(order, key=story.index) == list(order) and f"remove {idle}" not in story
    assert "No recorded machine" in rayflex("history", "demo", "--machine", "nobody").out
    everything = rayflex("history", "demo").out
    assert f"remove {idle}: it was idle for" in everything
    assert "[bold]</div>" in everything and "\x1b" not in everything
    assert (
        "Nothing is recorded" in rayflex("history", "demo", "--until", "2020-01-01T00:00:00Z").out
    )


def test_a_journal_replays_with_no_difference_until_a_setting_changes(rayflex, exported):
    file = exported()
    assert replayed(file) == []

    changed = replayed(file, "--set", "idle_timeout=600")
    assert changed and all(
        line.startswith(("- remove", "+ WorkersReady", "- WorkersReady")) for line in changed
    )
    assert "as it was recorded" in rayflex("replay", file, "--set", "idle_timeout=600").out
    assert "does not differ" in rayflex("replay", file, "--round", "2").out


@pytest.mark.parametrize("flags", [(), ("--html",), ("--jsonl",)])
def test_no_control_character_reaches_a_terminal_or_a_page(rayflex, tmp_path, flags):
    controls = "\x1b\x07\x7f\x9b\u202e\u2066\u200f\u061c\u2028"
    line = (DATA / "journal-v1.jsonl").read_text().splitlines()[0]
    ((_, round),) = read_rounds([line], "", pytest.fail)
    (file := tmp_path / "j.jsonl").write_text(as_line(replace(round, failure=f"odd{controls}")))
    out = rayflex("history", file, *flags).out

    assert "odd" in out and not [c for c in controls if c in out or f"&#{ord(c)};" in out]
    if "--jsonl" in flags:
        assert json.loads(out)["round"]["failure"] == f"odd{controls}"


def test_an_anonymous_export_has_no_name_or_address_and_still_replays(lived, exported):
    file = exported("--anonymous")

    private = ["demo", *(word for vm in lived.cloud.made for word in (vm.name, vm.ip))]
    assert [word for word in private if word in file.read_text()] == []
    assert replayed(file) == []


def test_a_damaged_line_is_named_and_the_rest_is_read_but_a_newer_version_is_refused(
    rayflex, exported
):
    file = exported()
    lines = file.read_text().splitlines()
    file.write_text("\r\n".join([lines[0][5:], *lines[1:], lines[0][:90]]), "utf-16")
    ran = rayflex("replay", file, "--json")
    assert (ran.code, ran.json["rounds"]) == (2, len(lines) - 1)
    assert "line 1:" in ran.err and f"line {len(lines) + 1}:" in ran.err

    file.write_text('{"journal": 2, "round": []}')
    assert "version 2" in rayflex("replay", file).err


def test_a_version_1_journal_is_decided_as_it_was_and_new_wording_is_named(rayflex):
    ran = rayflex("replay", DATA / "journal-v1.jsonl", "--json")
    lines = [line for round in ran.json["reworded"] for line in round["differences"]]

    assert (ran.code, ran.json["different"]) == (0, [])
    assert any(line.startswith('~ plan.actions[0].why was "1 request waiting"') for line in lines)


def test_a_version_1_journal_opens_whole():
    """This file stands for what users have stored. Never change it."""
    lines = (DATA / "journal-v1.jsonl").read_text().splitlines()
    rounds = [round for _, round in read_rounds(lines, "f", pytest.fail)]

    def holds(now, then):
        if isinstance(then, dict):
            return all(holds(now[key], value) for key, value in then.items())
        return (
            all(holds(*pair) for pair in zip(now, then, strict=True))
            if isinstance(then, list)
            else now == then
        )

    assert len(rounds) == len(lines) > 5
    assert all(
        holds(json.loads(as_line(r)), json.loads(line))
        for r, line in zip(rounds, lines, strict=True)
    )


def test_a_settled_cluster_adds_nothing_and_old_rounds_expire(lived):
    lived.writes.clear()
    lived.run(900)
    assert "journal" not in lived.writes

    lived.now += 86_400
    lived.ray.want(1)
    lived.run(40)
    assert min(r.time for r in lived.store.rounds(KEY, 0, math.inf, pytest.fail)) > lived.now - 60


def test_a_failed_round_is_kept_and_a_failing_journal_blocks_no_repair(rayflex, world):
    def failing(at):
        def write(name, write):
            if name == at:
                raise Unavailable(f"no {at}")
            return write()

        return write

    world.up({"min_workers": 1})
    world.run(30)
    world.on_write = failing("save")
    world.cloud.preempt(world.workers[0])
    world.run(10)
    assert "the reconcile failed: no save" in rayflex("history", "demo").out
    world.on_write = failing("journal")
    world.run(60)
    assert world.condition("WorkersReady") == "True/Ready" and len(world.launched) == 2


def test_saved_events_are_a_dry_run_in_time_order_until_applied(
    rayflex, world, monkeypatch, tmp_path
):
    for module in (replay, clusters):
        monkeypatch.setattr(module, "wire", lambda environment: world.services)
    monkeypatch.setattr(terminal, "PROGRESS_EVERY", 0)
    world.up({"min_workers": 1})
    world.run(62)
    world.copies, victim = 0, world.workers[0]
    world.cloud.preempt(victim)
    world.now += 5
    world.cloud.advance()
    newer, older = (
        log_entry(victim, m, world.now - ago)
        for m, ago in (("compute.instances.preempted", 0), ("v1.compute.instances.insert", 60))
    )
    (file := tmp_path / "events").write_text(
        f"{json.dumps(pushed(newer))}\n{{cut\n{json.dumps(older)}\n"
    )
    world.writes.clear()

    ran = rayflex("replay", file, "--json")
    assert [event["kind"] for event in ran.json["events"]] == [
        "instance.created",
        "instance.preempted",
    ]
    assert "would launch 1 cpu worker" in ran.out and not world.writes
    assert ran.code == 2 and "line 2" in ran.err and "1 of 2 events so far" in ran.err

    assert "could not be reached" in rayflex("replay", file, "--post", "http://127.0.0.1:1").out
    rayflex("replay", file, "--publish")
    assert len(world.launched) == 1 and decode_target(world) == "on_instance_event"
    assert "Will reconcile for 2 events" in rayflex("replay", file, "--apply").err
    assert len(world.launched) == 2


def decode_target(world):
    return world.queue.claim(0).target


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 29)")]
)
def test_the_page_in_a_browser_with_500_machines(lived, tmp_path, scheme, paper):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    *rounds, last = lived.store.rounds(KEY, 0, math.inf, pytest.fail)
    record = next(iter(last.plan.ledger.records.values()))
    crowd = {str(n): replace(record, name=HOSTILE + str(n)) for n in range(500)}
    rounds.append(
        replace(last, plan=replace(last.plan, ledger=replace(last.plan.ledger, records=crowd)))
    )
    (file := tmp_path / "page.html").write_text(page(rounds), "utf-8")

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page(
            color_scheme=scheme, offline=True
        )
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(file.as_uri())

        assert asked == [file.as_uri()] and tab.title() == KEY and not tab.locator("img").count()
        assert tab.locator(".machine").count() == 500 + len(lived.cloud.made)
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == paper
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert tab.locator(".condition .False").count() and tab.locator("polyline").count() == 2
        places = tab.locator(".machine a").evaluate_all(
            "all => all.map(mark => JSON.stringify(mark.getBoundingClientRect()))"
        )
        assert len(set(places)) == len(places)
        tab.locator("a.event[title*=notice]").click()  # which its round's drain does not cover
        tab.locator("a[title^=drain]").click()
        assert "it has notice that it will be taken" in tab.locator(":target").inner_text()
