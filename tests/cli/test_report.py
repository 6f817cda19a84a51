import csv
import io
import shutil
import time

import pytest
from msgspec.structs import replace

from rayflex.model.accounting.usage import HOUR
from rayflex.model.cluster import Mode
from rayflex.model.times import format_time
from tests.support import priced
from tests.support.world import KEY

HOSTILE = '=1+1<img src=x onerror="alert(1)">\x1b[2J'


@pytest.fixture
def lived(world, monkeypatch):
    """A job with a hostile name loses one of two workers, and then no round runs for an hour."""
    read = world.ray._node
    monkeypatch.setattr(world.ray, "_node", lambda raylet: replace(read(raylet), jobs=(HOSTILE,)))
    world.now = time.time() // HOUR * HOUR - 3 * HOUR
    priced.up(world)
    world.ray.want(2)
    world.run(120)
    world.cloud.preempt(world.live_workers[0])
    world.run(300)
    return world


def test_the_text_has_each_part_and_no_escape_code(lived, rayflex):
    ran = rayflex("report", "demo")

    assert ran.code == 0 and "\x1b" not in ran.out and "Estimate" not in ran.out
    for part in ("By group", "By market", "By job", "Why work waited", "us-central1-a"):
        assert part in ran.out
    assert "no reconcile ran" in ran.out and "have no price" in ran.out


def test_json_and_csv_agree_and_no_cell_is_a_formula(lived, rayflex):
    sums, out = rayflex("report", "--json").json, rayflex("report", "--csv").out
    rows = list(csv.DictReader(io.StringIO(out)))

    assert sums["total"] == sums["clusters"][KEY]["total"] and HOSTILE in sums["by_job"]
    assert sums["total"]["spot_saved"] == pytest.approx(2 * sums["total"]["cost"])
    cost = sum(float(row["cost"] or 0) for row in rows)
    assert cost == pytest.approx(sums["total"]["cost"], abs=1e-5) and cost > 0.2
    assert {row["record"] for row in rows} == {"machines", "waiting", "preemption", "gap"}
    assert any(row["job"].startswith("'=1+1") for row in rows) and "\x1b" not in out
    assert sums["preemptions"][0]["time"].endswith("Z") and sums["gaps"][0]["end"].endswith("Z")


def test_all_clusters_are_summed_with_one_that_is_gone(lived, rayflex):
    alone = rayflex("report", "--json").json["total"]["cost"]
    (hour,) = lived.store.ledger(KEY).usage.hours
    lived.store.file_hour("kuberay/a/b/gone", hour, time.time() + HOUR)
    gone = rayflex("report", "gone", "--json").json["total"]["cost"]

    assert rayflex("report", "--json").json["total"]["cost"] == pytest.approx(alone + gone)
    assert gone > 0 and "By cluster" in rayflex("report").out


def test_a_span_before_the_cluster_has_nothing_and_one_after_its_last_round_a_gap(lived, rayflex):
    before = rayflex("report", "--until", format_time(lived.now - 2 * HOUR))
    after = rayflex("report", "--since", "1h", "--json").json

    assert (before.code, before.out) == (0, "") and "No usage is recorded" in before.err
    assert after["total"]["hours"] == 0 and after["gaps"][0]["start"] == after["since"]


def test_observe_marks_its_estimate_and_states_the_method(world, rayflex):
    world.now = time.time() // HOUR * HOUR - HOUR
    priced.up(world, mode=Mode.OBSERVE, adopt=1)
    world.run(600)

    assert "Estimate:" in (out := rayflex("report").out) and "idle_timeout" in out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nope"], "no cluster named"),
        (["--since", "soon"], "--since"),
        (["--since", "1h", "--until", "2h"], "before --until"),
        (["--json", "--csv"], "exclude each other"),
        (["--html", "/dev/null/page.html"], "cannot be written"),
    ],
)
def test_bad_input_is_refused(lived, rayflex, arguments, words):
    ran = rayflex("report", *arguments)

    assert ran.code == 2 and words in ran.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 29)")]
)
def test_the_page_in_a_browser(lived, rayflex, tmp_path, scheme, paper):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    file = tmp_path / "page.html"
    assert rayflex("report", "--html", file).code == 0

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab, asked = browser.new_page(color_scheme=scheme, offline=True), []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(file.as_uri())

        assert asked == [file.as_uri()] and not tab.locator("img").count()
        assert tab.get_by_text("=1+1<img").count() and tab.locator(".chart").count() == 4
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == paper
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        spot, saved = (tab.locator(f".bar .{n}").bounding_box() for n in ("spot", "saved"))
        assert saved["height"] == pytest.approx(2 * spot["height"], abs=1)
