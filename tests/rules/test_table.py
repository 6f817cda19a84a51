"""What the contributing page promises: a capability is a function and a row."""

import re
from unittest import mock

import pytest
from msgspec.structs import replace

from rayflex.model.actions import Launch, WriteConditions
from rayflex.model.gcs import NodeId
from rayflex.model.status import Finding, Severity
from rayflex.rules import table
from rayflex.rules.scaling import replacement
from rayflex.rules.view import Topic
from tests.support.files import ROOT
from tests.support.history import CPU, WORKER, machines, node, on_kuberay, ray
from tests.support.world import KEY, START


def test_a_rule_with_a_cause_of_its_own_is_stored_published_and_alerted_on(world):
    def outdated(view):
        yield Finding("Outdated", Severity.ERROR, "demo", "It is old.", "Renew it.")

    with mock.patch("rayflex.rules.decide.RULES", [*table.RULES, (Topic.SCALING, outdated)]):
        world.up(policy={"alert_after": "0"})

    assert world.published("alert")[0]["cause"] == "Outdated"
    assert world.store.ledger(KEY).alerts["Outdated"].firing


@pytest.mark.parametrize("stock", [None, 0])
def test_a_unit_is_drained_only_once_its_successor_has_joined(world, monkeypatch, stock):
    world.up()
    world.ray.want(1)
    world.run(60)
    (old,) = world.workers
    world.cloud.stock = stock

    def outdated(view):
        own = (worker for worker in view.workers if worker.machine.name == old.name)
        return (replacement.Replace(view.units.of(worker), "it is old") for worker in own)

    monkeypatch.setattr(replacement, "REASONS", [*replacement.REASONS, outdated])
    for _ in range(55):
        world.run(1)
        assert len(world.ray.alive) == 3 or not world.ray.on(old).draining

    assert world.ray.on(old).draining == (stock is None) and world.ray.running == 1


def test_two_replicas_that_each_have_a_noticed_host_get_a_successor_each():
    history = on_kuberay(0, replace(CPU, name="tpu", hosts=2, wanted=4))
    host = replace(WORKER, group="tpu")
    hosts = [replace(host, id=n, name=n, ip=n, replica="ab"[int(n) // 2]) for n in "0123"]
    hosts[::2] = [replace(each, doomed=START + 30) for each in hosts[::2]]
    nodes = (node(id=NodeId(f"a{h.id}" * 28), instance=h.name, ip=h.ip) for h in hosts)
    history.at(0, machines(*hosts), ray(*nodes))

    assert [a.count for a in history.plan.actions if isinstance(a, Launch)] == [4]


def test_an_action_that_a_platform_has_no_handler_for_is_a_finding(world):
    def misplaced(view):
        yield WriteConditions(())

    with mock.patch("rayflex.rules.decide.RULES", [*table.RULES, (Topic.WORKERS, misplaced)]):
        world.up()

    assert any("no such action" in finding.message for finding in world.status().findings)


def test_no_rule_asks_which_platform_it_is_on():
    files = (ROOT / "functions/rayflex/rules").rglob("*.py")
    asking = [file.name for file in files if re.search(r"cluster\.operator\b", file.read_text())]

    assert asking == ["traits.py"]
