"""A slice of four real Ray nodes, bought through Google's TPU client."""

import pytest

from rayflex.sandbox.processes import wait_for
from tests.support.files import launcher_file
from tests.support.tpus import tpu_type

pytestmark = [pytest.mark.slow, pytest.mark.long]
GANG = """
import os
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy as In
@ray.remote(num_cpus=0, resources={"TPU": 4}, max_restarts=-1, max_task_retries=-1)
class Rank:
    def host(self):
        return os.environ["RAY_CLOUD_INSTANCE_ID"]
bundles = [{"TPU": 4, "TPU-v4-32-head": 1}] + [{"TPU": 4}] * 3
gang = ray.util.placement_group(bundles, strategy="STRICT_SPREAD")
ranks = [Rank.options(scheduling_strategy=In(gang, n)).remote() for n in range(4)]
"""
HOSTS = "sorted(ray.get([rank.host.remote() for rank in ranks], timeout=150))"


def test_a_gang_that_loses_a_host_runs_again_on_a_new_slice(scenario, box):
    tpus, groups = box.cloud.tpus, {"tpu": tpu_type(resources={"CPU": 1}, max_workers=1)}
    s = scenario(launcher_file(groups=groups), policy={"dead_node_timeout": "2"})
    assert s.driver.run(GANG + HOSTS) == [host.name for host in tpus.made[0].hosts]

    box.nodes.halt(tpus.made[0].hosts[2], silently=False)
    wait_for("a second slice", lambda: tpus.made[1:])

    assert s.driver.run(HOSTS) == [host.name for host in tpus.made[1].hosts]
    assert list(tpus.nodes.values()) == tpus.made[1:] and len(tpus.made) == 2
    assert sum(node.alive for node in s.gcs().nodes) == 5 and not s.launched
    assert box.api.calls["delete_node"] == 1
