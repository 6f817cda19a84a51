import pytest

from rayflex.controller.usage import recorded
from rayflex.model.accounting.usage import HOUR
from rayflex.model.ledger import Ledger
from rayflex.platforms.kuberay.api import path
from rayflex.rules.usage.totals import summed


def test_placed_pods_cost_and_pending_ones_wait_and_both_outlive_the_cluster(kube):
    def used():
        return summed(*recorded(kube.services.store, kube.key, 0, kube.clock()))

    kube.add_node(cpu=1, pool="small")
    kube.create("manage", kube.group(pool="small"))
    kube.edit(("/metadata/annotations/rayflex.dev~1prices", "cpu=36"))
    kube.step(2)
    kube.ray.want(2)
    kube.step(3)
    before, start = used(), kube.clock()
    kube.step(3, seconds=100)
    seconds, after = kube.clock() - start, used()

    assert len(kube.workers) == 2 and kube.ray.running == 1
    assert after.total.cost - before.total.cost == pytest.approx(36 * seconds / HOUR, rel=0.02)
    assert after.waiting_seconds - before.waiting_seconds == pytest.approx(seconds, rel=0.02)
    assert "Unschedulable" in after.waiting_by_reason and not after.gaps

    kube.api.call("DELETE", path("rayclusters", kube.namespace, kube.name))
    kube.round()
    assert kube.services.store.ledger(kube.key) == Ledger() and used() == after
