"""`history --anonymous` keeps nothing that a user chose, and all that a decision rests on."""

import re

import pytest
from msgspec import Struct
from msgspec.structs import replace

from rayflex.cli.history.anonymous import Anonymiser
from rayflex.cli.replay.journal import decided_again, differences
from rayflex.inputs.journals import as_line, read_rounds
from rayflex.model.control import Pause
from rayflex.model.gcs import LabelRule, Request
from rayflex.rules.state.fingerprints import digest
from tests.simulation.draw import drawn
from tests.simulation.runs import journal_of
from tests.support.files import DATA


def rounds_in(file):
    return [round for _, round in read_rounds(file.read_text().splitlines(), "", pytest.fail)]


def anonymous(*rounds):
    return list(map(Anonymiser(rounds), rounds))


def changes(round):
    return list(differences(round, decided_again(round, {}), exactly=False))


@pytest.fixture
def round():
    return rounds_in(DATA / "journal-v1.jsonl")[4]


def test_resources_and_labels_are_replaced_and_the_story_can_still_be_read(rayflex, world):
    resources = {"CPU": 1, "acme_licence": 1}
    world.up({"resources": resources, "labels": {"acme.com/team": "acme-fraud"}})
    world.ray.want(2, acme_licence=1)
    world.ray.want(1, acme_dongle=1)
    world.run(60)
    world.ray.finish()
    world.run(200)
    assert "acme" in rayflex("history", "demo").out

    for form in ((), ("--html",), ("--jsonl",)):
        out = rayflex("history", "demo", "--anonymous", *form).out
        assert "it was idle for" in out and not re.search("acme|fraud|demo|us-central", out)
    (file := world.folder / "journal.jsonl").write_text(out)
    assert "none different" in rayflex("replay", file).out


@pytest.mark.parametrize(
    ("words", "private"),
    [
        ("x@demo-project.iam.gserviceaccount.com, demo-head-svc.ml.svc", "demo|svc"),
        ("ip-192.168.2.3 and [fd00:77::5]:6379 in project 481516234200", "192|fd00|4815"),
        ("the image eu.gcr.io/acme/ray:1 cannot be pulled", "acme|gcr"),
        ('secret "token" not found', "token"),
        ("it is held by acme.com/guard, and has the taint dedicated=fraud", "acme|dedic|fraud"),
        ("機密 🦊", r"[^\0-~…]"),
    ],
)
def test_of_a_message_only_rayflexs_own_words_are_kept(round, words, private):
    (told,) = anonymous(replace(round, failure=words))

    assert told.failure and not re.search(private, told.failure)


def test_a_reason_for_a_pause_goes_even_if_it_is_in_rayflexs_own_words(round):
    paused = replace(round.snapshot, pause=Pause(1, 0, "the spend cap", "ann"))
    round = replace(round, snapshot=paused)
    round = replace(round, plan=decided_again(round, {}))
    assert any("spend cap" in finding.message for finding in round.plan.findings)
    (told,) = anonymous(round)

    assert not re.search(r"spend cap|\bann\b", as_line(told)) and not changes(told)


def test_a_field_that_it_has_never_heard_of_is_replaced(round):
    class Novel(Struct):
        message: str
        more: dict[str, list[set[str]]]

    novel = Novel("the head", {"acme": [{"fraud", round.snapshot.cluster.name}]})
    (told,) = anonymous(replace(round, outcomes=(novel,)))

    assert not re.search("head|acme|fraud|demo", repr(told.outcomes))
    assert told.snapshot.cluster.name in repr(told.outcomes)


def test_the_newer_of_two_floors_stays_the_newer(round):
    rule = LabelRule("acme.com/team", ("fraud",), negated=True)
    old, new = (Request({"CPU": 1}, 1, ((rule,),)),), (Request({"GPU": 1}),)
    snapshot = replace(round.snapshot, gcs=replace(round.snapshot.gcs, floor=old, legacy_floor=new))
    round = replace(
        round, snapshot=snapshot, ledger=replace(round.ledger, floors=(digest(old), ""))
    )
    (told,) = anonymous(replace(round, plan=decided_again(round, {})))

    assert not re.search("acme|fraud", as_line(told))
    assert decided_again(told, {}).ledger.legacy_floor_is_newer and not changes(told)


@pytest.mark.parametrize("seed", range(6))
def test_a_simulated_life_is_decided_the_same_without_its_names(seed, tmp_path):
    rounds = anonymous(*rounds_in(journal_of(drawn(seed), tmp_path)))

    assert rounds and [line for round in rounds if round.plan for line in changes(round)] == []
