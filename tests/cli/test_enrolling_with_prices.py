import json

import pytest

from rayflex.inputs.pricing.table import PRICES_NOTE
from rayflex.wiring import wire
from tests.support.files import launcher
from tests.support.world import KEY

T4 = {"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": 1}


@pytest.fixture
def enroll(rayflex, world, tmp_path):
    world.up(enroll=False)

    def run(*flags, **config):
        (path := tmp_path / "cluster.yaml").write_text(
            json.dumps(launcher({"node_config": config}))
        )
        return rayflex("enroll", path, *flags)

    return run


def pools(ran):
    found = ran.json["groups"][0]["pools"]
    return " ".join(f"{p['zone'][-1]}{'' if p['spot'] else '!'}" for p in found)


def test_spot_takes_the_zones_that_have_the_type_and_its_cards(enroll, world):
    world.api.not_offered = {
        ("us-central1-b", "n1-standard-4"),
        ("us-central1-c", "nvidia-tesla-t4"),
    }
    ran = enroll("--spot", "--json", machineType="n1-standard-4", guestAccelerators=[T4])

    assert pools(ran) == "a f a! f!" and ran.json["policy"]["spot"]
    prices = [(round(p["price"], 3), p["price_source"]) for p in ran.json["groups"][0]["pools"]]
    assert prices == [(0.162, "list")] * 2 + [(0.54, "list")] * 2


def test_spot_is_kept_gives_way_to_a_pool_and_can_be_unset(enroll):
    enroll("--spot")
    assert pools(enroll("--json")) == "a b c f a! b! c! f!"
    assert pools(enroll("--json", "--pool=cpu=us-central1-b:spot")) == "b"

    ran = enroll("--json", "--unset=pool", "--unset=spot")
    assert pools(ran) == "" and not ran.json["policy"]["spot"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"disks": [{"source": "data", "mode": "READ_ONLY"}]}, "a a!"),
        ({"reservationAffinity": {"values": ["mine"]}}, "a b c f a!"),
        ({"scheduling": {"provisioningModel": "FLEX_START"}}, ""),
    ],
)
def test_spot_respects_what_ties_a_group_down(enroll, config, expected):
    assert pools(enroll("--spot", "--json", **config)) == expected


def test_spot_needs_a_zone_but_not_the_heads(enroll, world):
    ran = enroll("--spot", machineType="nonsense")
    assert ran.code == 2 and "no zone for 'nonsense'" in ran.err and not world.store.enrolled()

    world.api.not_offered = {("us-central1-a", "n2-standard-2")}
    assert pools(enroll("--spot", "--json")) == "b c f b! c! f!"


def test_a_spot_cluster_ends_on_demand_when_no_zone_has_spot(enroll, world):
    enroll("--spot", "--mode=manage")
    world.cloud.sold_out = {(f"us-central1-{zone}", True) for zone in "abcf"}
    world.ray.want(1)
    world.run(180)

    [vm] = world.live_workers
    assert vm.properties["scheduling"]["provisioningModel"] == "STANDARD"


def test_a_cap_needs_no_typed_price_and_a_warm_function_has_the_list_at_once(enroll, world):
    warm = wire({"RAYFLEX_HOME": str(world.folder), "RAYFLEX_STAND_IN": world.api.url})
    world.enroll()
    assert warm.site(KEY).cluster.groups[0].cost is None
    ran = enroll("--mode=manage", "--set=spend_cap=5")

    assert ran.code == 0 and "0.097118 an hour (list)" in ran.out
    assert "Google's list prices of" in ran.out
    assert warm.site(KEY).cluster.groups[0].cost == 0.097118
    assert "2 an hour (typed)" in enroll("--price=cpu=2").out
    assert world.api.calls["list_skus"] == 1


def test_a_dry_run_shows_prices_and_stores_none(enroll, world):
    assert "(list)" in enroll("--dry-run").out and world.store.note(PRICES_NOTE) is None


def test_a_disabled_api_is_said_and_fails_only_a_cap(enroll, world):
    world.trouble("list_skus", 403, "Disabled.", times=2)
    ran = enroll()
    assert ran.code == 0 and "Disabled." in ran.out and "price unknown" in ran.out

    ran = enroll("--set=spend_cap=5")
    assert ran.code == 2 and "Disabled." in ran.err
