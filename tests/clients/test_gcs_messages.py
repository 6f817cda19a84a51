"""Against replies recorded from Ray 2.61."""

import pytest

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.clients.gcs.messages import read_state
from rayflex.model.gcs import LabelRule, NodeId, Request
from tests.support.files import DATA

NOW = 1_800_000_000


def recorded(name):
    # The recordings hold the resources as field 1; a cluster's status holds them as field 2.
    return pb.ClusterStatus.FromString(b"\x12" + (DATA / f"gcs/{name}.binpb").read_bytes()[1:])


def state(name, legacy_floor=None):
    return read_state(recorded(name), pb.NodeList(), legacy_floor, NOW)


def test_demand_has_its_counts_and_label_selectors():
    demand = state("pending_tasks").demand
    selector = (LabelRule("pool", ("spot",), negated=True), LabelRule("zone", ("b", "c")))

    assert Request({"CPU": 1}, 5) in demand and Request({"CPU": 1}, 1, (selector,)) in demand


def test_nodes_have_their_state_and_none_of_a_gangs_resources():
    nodes = {node.ip: node for node in state("dead_node_rescheduling").nodes}

    assert [nodes[f"127.0.0.{n}"].state for n in (2, 3, 4)] == ["idle", "dead", "busy"]
    assert [node.ip for node in nodes.values() if node.is_head] == ["127.0.0.2"]
    assert not any("_group_" in name for name in nodes["127.0.0.4"].total)
    assert "draining" in {node.state for node in state("draining_node").nodes}


def test_a_rescheduling_gang_has_only_its_lost_bundle_and_its_node_is_marked():
    found = state("dead_node_rescheduling")
    (gang,) = found.gangs

    assert (gang.name, gang.strategy, gang.bundles) == (
        "a",
        "STRICT_SPREAD",
        (Request({"CPU": 1}),),
    )
    assert [node.ip for node in found.nodes if gang.id in node.gangs] == ["127.0.0.4"]


def test_gangs_come_oldest_first_whatever_their_order():
    status = recorded("all_strategies")
    details = sorted(status.resources.gang_details.gangs, key=lambda g: (g.created_ms, g.id))
    gangs = read_state(status, pb.NodeList(), None, NOW).gangs

    assert [gang.id for gang in gangs] == [detail.id.hex() for detail in details]
    assert len({gang.strategy for gang in gangs}) == 4


def test_a_node_whose_new_gang_is_not_yet_in_its_resources_offers_no_room():
    status = recorded("idle")
    status.resources.nodes[0].dynamic_labels["_PG_" + "a" * 36] = ""
    (node,) = (n for n in read_state(status, pb.NodeList(), None, NOW).nodes if n.gangs)

    assert (node.state, node.available) == ("busy", {})


@pytest.mark.parametrize(
    ("age", "shown", "expected"),
    [
        (0.5, {}, "idle"),
        (0.5, {"available": {"CPU": 1}}, "busy"),
        (0.5, {"activity": ["Busy workers on node."]}, "busy"),
        (0.5, {"dynamic_labels": {"_PG_" + "a" * 36: ""}}, "busy"),
        (0.5, {"status": 4}, "draining"),
        (0.5, {"status": 99}, "busy"),
        (60, {}, "busy"),
    ],
)
def test_a_running_node_is_idle_only_if_it_is_new_and_shows_no_work(age, shown, expected):
    load = {"id": b"1" * 28, "status": 1, "total": {"CPU": 2}, "available": {"CPU": 2}} | shown
    infos = pb.NodeList(nodes=[{"id": load["id"], "started_ms": int((NOW - age) * 1000)}])
    (node,) = read_state(pb.ClusterStatus(resources={"nodes": [load]}), infos, None, NOW).nodes

    assert (node.state, node.idle_for) == (expected, 0)


def test_a_floor_is_unset_empty_or_counted_in_either_place():
    assert state("draining_node").floor is None and state("pending_tasks").floor == ()
    assert state("dead_node_rescheduling").floor == (Request({"CPU": 1}, 5),)
    assert state("idle", b'[{"CPU": 1}, {"CPU": 1}]').legacy_floor == (Request({"CPU": 1}, 2),)
    assert state("idle", b"nonsense").legacy_floor is None


@pytest.mark.parametrize("text", ["", "ab" * 27, "ab" * 29, "zz" * 28, "ab" * 28 + "\n"])
def test_a_node_id_cannot_hold_what_would_abort_gcs(text):
    with pytest.raises(ValueError, match="56 hexadecimal"):
        NodeId(text)


def test_no_message_has_a_field_that_can_do_harm():
    assert not pb.Nothing.DESCRIPTOR.fields  # the request of the state read, and of CheckAlive
    assert not {4, 5, 6} & {*pb.AutoscalerReport.DESCRIPTOR.fields_by_number}  # infeasible work
    assert [*pb.ActorFilter.DESCRIPTOR.fields_by_number] == [3]  # and no id, whose length matters
    assert [*pb.TaskFilter.DESCRIPTOR.fields_by_number] == [5, 6]
