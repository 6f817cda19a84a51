import json

import pytest

from rayflex.backends.sqlite.database import Database
from tests.support.files import RAY_SCALES, launcher, node_type
from tests.support.world import KEY

GPU = {"groups": {"gpu": node_type(resources={"GPU": 1})}}
FIRST = [
    "--token-secret=token",
    "--worker-account=w@p.iam",
    "--redis-secret=redis",
    "--endpoint-group=serve",
    "--serve-port=9000",
    "--pool=cpu=us-central1-a:spot@1",
    "--pool=cpu=us-central1-b:spot@1",
    "--pool=gpu=us-central1-a:spot",
    "--price=gpu=2",
    "--set=spend_cap=5",
    "--set=idle_timeout=90",
]


@pytest.fixture
def enroll(rayflex, world, tmp_path):
    world.up(enroll=False)

    def run(*flags, **keys):
        (path := tmp_path / "cluster.yaml").write_text(json.dumps(launcher(**GPU | keys)))
        return rayflex("enroll", path, *flags)

    return run


def said(ran):
    return " ".join(ran.out.split())


def changes(ran):
    return {change["name"]: (change["from"], change["to"]) for change in ran.json["changes"]}


def test_enrolling_again_keeps_all_that_it_is_not_told_to_change(enroll, world):
    enroll("--mode=manage", *FIRST)
    before = world.store.enrolment(KEY)
    ran = enroll()

    assert ran.code == 0 and world.store.enrolment(KEY) == before
    assert "spend cap 5 an hour settings idle_timeout=90" in said(ran)
    assert "No setting or limit changed" in ran.out


def test_so_it_does_with_the_options_that_the_first_release_stored(enroll, world):
    pools = ["cpu=us-central1-a:spot@1", "cpu=us-central1-a:on-demand@3"]
    world.enroll(policy={"spend_cap": "20"}, choices={"pools": pools})
    assert world.store.enrolment(KEY).options[1:] == (f"--pool={pools[1]}", "--set=spend_cap=20")
    kept = enroll("--json", groups={}).json

    assert (kept["mode"], kept["policy"]["spend_cap"], kept["changes"]) == ("manage", 20, [])
    assert [pool["price"] for pool in kept["groups"][0]["pools"]] == [1, 3]


def test_the_difference_is_shown_and_a_dry_run_stores_none_of_it(enroll, world):
    enroll("--mode=manage", *FIRST)
    before = world.store.enrolment(KEY)
    flags = ("--set=spend_cap=7", "--pool=cpu=us-central1-c:spot@2", "--dry-run")

    assert changes(enroll(*flags, "--json", "--unset=idle_timeout")) == {
        "spend_cap": ("5", "7"),
        "idle_timeout": ("90", None),
        "pool.cpu": ("us-central1-a:spot@1, us-central1-b:spot@1", "us-central1-c:spot@2"),
    }
    shown = said(enroll(*flags, max_workers=12))
    assert "spend_cap 5 -> 7" in shown and "max_workers 10 -> 12" in shown
    assert world.store.enrolment(KEY) == before


@pytest.mark.parametrize(
    ("name", "dropped"),
    [
        ("spend_cap", {"spend_cap"}),
        ("endpoint-group", {"endpoint-group"}),
        ("serve-port", {"serve-port"}),
        ("pool.gpu", {"pool.gpu"}),
        ("join_timeout", set()),
    ],
)
def test_unset_drops_one_kept_value(enroll, name, dropped):
    enroll(*FIRST)
    changed = changes(enroll("--unset", name, "--json"))

    assert changed.keys() == dropped and all(to is None for _, to in changed.values())


def test_a_mistyped_unset_changes_nothing(enroll):
    enroll(*FIRST)
    ran = enroll("--unset", "spendcap")

    assert ran.code == 2 and "Did you mean spend_cap" in ran.err


def test_what_belonged_to_a_group_that_has_gone_is_dropped_and_said(enroll, world):
    enroll(*FIRST)
    ran = enroll(groups={})

    assert ran.code == 0 and "price.gpu 2 -> none, since the file has no group gpu" in said(ran)
    assert not [option for option in world.store.enrolment(KEY).options if "gpu" in option]
    assert enroll("--price=gpu=2", groups={}).code == 2


def test_the_project_is_kept_while_only_one_cluster_could_be_meant(enroll, world):
    nameless = {"provider": {"project_id": None}}
    assert "pass --project" in enroll(**nameless).err
    enroll("--project=demo-project", "--mode=assist", **nameless)
    again = enroll("--json", **nameless).json
    assert (again["key"], again["mode"]) == (KEY, "assist")

    assert enroll("--project=second", "--json", **nameless).json["mode"] == "observe"
    ran = enroll(**nameless)
    assert ran.code == 2 and "demo-project, second" in ran.err


def test_it_says_when_nothing_scales_the_cluster(enroll, rayflex):
    assert "Nothing scales" not in enroll("--mode=manage").out
    assert "Nothing scales it" in enroll(cluster_synced_files=["/a"]).out
    assert "Nothing scales it" in enroll("--mode=observe").out
    assert enroll("--json").json["scaled_by"] is None
    assert "Nothing scales it" in rayflex("unenroll", "demo").out

    assert enroll("--json", **RAY_SCALES).json["scaled_by"] == "ray"
    assert "Nothing scales" not in rayflex("unenroll", "demo").out


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--price=cpu=1"], "gpu"),
        (["--price=cpu=1", "--pool=gpu=us-central1-b:spot"], "gpu=us-central1-b:spot"),
    ],
)
def test_a_spend_cap_needs_every_price(enroll, world, flags, named):
    world.api.skus.clear()
    ran = enroll("--set=spend_cap=5", *flags)

    assert ran.code == 2 and f"for {named}." in ran.err and not world.store.enrolled()


def test_so_does_a_cap_that_is_kept(enroll, world):
    world.api.skus.clear()
    enroll(*FIRST)

    assert enroll("--unset=price.gpu").code == 2


def test_a_stored_cap_without_prices_does_not_keep_the_mode_from_being_lowered(enroll, world):
    world.api.skus.clear()
    world.enroll(policy={"spend_cap": "5"})
    assert enroll().code == 2
    assert changes(enroll("--mode=observe", "--json", groups={})) == {"mode": ("manage", "observe")}
    assert enroll("--mode=manage").code == 2


def test_a_damaged_enrolment_is_not_silently_replaced_and_can_be_forgotten(enroll, rayflex, world):
    enroll(*FIRST)
    with Database(world.folder / "rayflex.db").writing() as db:
        db.execute("UPDATE enrolments SET document = x'00'")
    ran = enroll()

    assert ran.code == 2 and f"rayflex unenroll {KEY}" in ran.err
    assert rayflex("unenroll", KEY).code == 0 and enroll().code == 0


def test_workers_in_another_zone_are_adopted(enroll, world):
    world.launch_as_ray_does(**{"rayflex-head-zone": "us-central1-a"}).zone = "us-central1-f"

    assert "1 adopted" in enroll().out


def test_workers_that_a_namesake_has_in_the_heads_zone_are_not_adopted(enroll, world):
    theirs = world.launch_as_ray_does(**{"rayflex-head-zone": "us-central1-f"})

    assert theirs.name not in enroll("--json").json["machines"]


@pytest.mark.parametrize("command", ["enroll", "dev"])
def test_a_bad_mode_is_named_in_plain_words(rayflex, command):
    ran = rayflex(command, "cluster.yaml", "--mode", "mange")

    assert ran.code == 2 and "Did you mean manage" in ran.err and "Value error" not in ran.err
