"""Descriptions are worded as in Google's catalog."""

import zlib

import msgspec
import pytest

from rayflex.inputs.pricing.catalog import Sku, read_rates
from rayflex.inputs.pricing.shapes import shape_of
from rayflex.inputs.pricing.table import PriceTable, read_table
from rayflex.sandbox.compute.catalog import sku, skus

CORE = "N2 Instance Core running in Americas"


def table(*raw):
    return PriceTable(read_rates(msgspec.convert(raw, list[Sku])))


def rates(*raw):
    return table(*raw).rates.get("us-central1", {})


@pytest.mark.parametrize(
    ("kind", "price"),
    [
        ("n1-standard-4", 0.19),
        ("n2-standard-8", 0.3885),
        ("n2d-highcpu-16", 0.499),
        ("c2-standard-4", 0.2087),
        ("g2-standard-8", 0.8536),
        ("g2-standard-24", 2.0008),
        ("a2-highgpu-1g", 3.6734),
    ],
)
def test_a_machine_costs_the_sum_of_its_parts(kind, price):
    found = table(*skus())

    assert found.price(shape_of(kind), "us-central1", spot=False) == pytest.approx(price, abs=1e-4)
    assert found.price(shape_of(kind), "us-east1", spot=True) == pytest.approx(price * 0.3, 1e-3)
    assert found.price(shape_of(kind), "europe-west4", spot=False) is None


@pytest.mark.parametrize(
    "kind",
    [
        *("e2-micro", "f1-micro", "n2-custom-4-8192", "custom-2-4096", "c3-standard-4-lssd"),
        *("ct6e-standard-8t", "z9-standard-4", "n2-standard-4g", "n2-standard-0", ""),
        "a2-ultragpu-1g",  # its card has no SKU here
    ],
)
def test_what_cannot_be_worked_out_is_unknown(kind):
    assert table(*skus()).price(shape_of(kind), "us-central1", spot=False) is None


@pytest.mark.parametrize(
    ("description", "unit", "read"),
    [
        (
            "Spot Preemptible T2A Arm Instance Ram running in Americas",
            "GiBy.h",
            {"t2a ram spot": 2},
        ),
        ("Compute optimized Instance Core running in Paris", "h", {"c2 core": 2}),
        ("C4 Instance Ram running in Americas", "GBy.h", {"c4 ram": 2.147483648}),
        ("Nvidia Tesla A100 80GB GPU running in Columbus", "h", {"a100-80gb": 2}),
        ("SSD backed Local Storage in Frankfurt", "GiBy.mo", {"ssd": 2 / 730}),
        ("Nvidia H100 80GB Mega GPU running in Americas", "h", {}),
        ("Nvidia L4 Virtual Workstation GPU running in Netherlands", "h", {}),
        ("Reserved A2 Instance Core running in Americas", "h", {}),
        ("Sole Tenancy Premium for N2 Sole Tenancy Instance Core running in Americas", "h", {}),
        (CORE, "mo", {}),
    ],
)
def test_a_sku_is_known_by_its_whole_description(description, unit, read):
    assert rates(sku(description, "CPU", unit, 2)) == pytest.approx(read)


def test_two_skus_that_differ_give_no_rate_and_two_that_agree_do():
    one, other = sku(CORE, "CPU", "h", 1), sku(CORE, "CPU", "h", 2)

    assert rates(one, one) == {"n2 core": 1} and rates(one, other, one) == {}


@pytest.mark.parametrize("info", [None, [], "free", [{"pricingExpression": {}}]])
def test_a_sku_that_cannot_be_read_spoils_only_its_own_rate(info):
    found = rates(*skus(), sku(CORE, "CPU", "h", 1) | {"pricingInfo": info})

    assert "n2 core" not in found and "n2 core spot" in found


@pytest.mark.parametrize(
    "note", [None, b"\0", zlib.compress(b"[]"), zlib.compress(b'{"version":2}')]
)
def test_a_note_that_cannot_be_opened_is_as_none(note):
    assert read_table(note) == PriceTable()
