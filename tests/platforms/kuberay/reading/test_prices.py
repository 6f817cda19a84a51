"""With the real API server and scheduler, and the stand-in's catalog."""

import pytest

TYPE, GKE = "node.kubernetes.io/instance-type", "cloud.google.com/gke-"
G2 = {TYPE: "g2-standard-8", "topology.kubernetes.io/region": "us-central1"}
HALF = {"cpu": "4", "memory": "16Gi", "nvidia.com/gpu": "1"}
ON_DEMAND = pytest.approx(4 * 0.024988 + 16 * 0.002927 + 0.56004, abs=1e-6)
SPOT = pytest.approx(0.3 * ON_DEMAND.expected, abs=1e-6)


def group(kube, name, pods, **selector):
    made = kube.group(name, pool=name, limits=HALF, replicas=pods, minReplicas=pods)
    made["template"]["spec"]["nodeSelector"] |= selector
    return made


def read(kube, *groups, policy="spend_cap=9", typed=""):
    kube.create("observe", *groups, policy=policy)
    if typed:
        kube.edit(("/metadata/annotations/rayflex.dev~1prices", typed))
    kube.platform.prices.refresh()
    kube.step(3)
    site = kube.services.site(kube.key)
    inventory = site.inventory(kube.services.store.ledger(kube.key), (), kube.clock())
    unknown = [note.subject for note in inventory.notes if note.cause == "PriceUnknown"]
    pods = {m.group: (m.price, m.spot) for m in inventory.machines if m.role == "worker"}
    return pods, {g.name: (g.cost, g.on_demand_price) for g in site.cluster.groups}, unknown


def test_a_pod_pays_for_its_share_of_its_node_unless_a_price_is_typed(kube):
    kube.add_node(pool="spot", **G2, **{f"{GKE}spot": "true"})
    kube.add_node(pool="shared", **G2, **{f"{GKE}gpu-sharing-strategy": "time-sharing"})
    for pool in ("steady", "typed"):
        kube.add_node(pool=pool, **G2)
    names = ("spot", "steady", "typed", "shared")
    pods, groups, unknown = read(kube, *(group(kube, name, 1) for name in names), typed="typed=2")

    assert [pods[n] for n in names] == [(SPOT, True), (ON_DEMAND, False), *[(None, False)] * 2]
    assert [groups[n] for n in names[:3]] == [(p, ON_DEMAND) for p in (SPOT, ON_DEMAND, 2)]
    assert groups["shared"] == (None, None) and unknown == ["shared"]


def test_an_empty_group_has_a_price_only_if_its_selector_says_all(kube):
    kube.add_node(pool="other", **G2)
    markets = {"spot": {f"{GKE}spot": "true"}, "steady": {f"{GKE}provisioning": "standard"}}
    selected = [
        group(kube, n, 0, **{TYPE: G2[TYPE]}, **markets.get(n, {})) for n in (*markets, "any")
    ]
    _, groups, unknown = read(kube, *selected)

    assert groups == {
        "spot": (SPOT, ON_DEMAND),
        "steady": (ON_DEMAND, ON_DEMAND),
        "any": (None, ON_DEMAND),
    }
    assert unknown == ["any"]


def test_a_fallback_is_not_preferred_just_because_its_pods_give_it_a_price(kube):
    kube.add_node(pool="steady", **G2)
    pods, groups, _ = read(kube, group(kube, "spot", 0), group(kube, "steady", 1), policy="")

    assert pods["steady"] == (ON_DEMAND, False) and groups["steady"] == (None, ON_DEMAND)
