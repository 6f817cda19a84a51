"""A real head on real Redis, whose VM is stopped by Compute and then by a person."""

import pytest

from rayflex.sandbox.processes import wait_for
from tests.support.files import launcher_file

pytestmark = [pytest.mark.slow, pytest.mark.long]
COUNTER = """
@ray.remote(num_cpus=1)
class Counter:
    count = 0
    def add(self):
        self.count += 1
        return self.count
counter = Counter.options(name="counter", namespace="n", lifetime="detached").remote()
"""
ADD = "ray.get(ray.get_actor('counter', 'n').add.remote(), timeout=90)"


def test_a_named_actor_outlives_its_heads_preemption(scenario, box, redis):
    server = redis.start()
    box.nodes.variables = lambda vm: (
        {"RAY_REDIS_ADDRESS": server.address} if "head" in vm.name else {}
    )
    start = [f"RAY_REDIS_ADDRESS={server.address} ray start --head --no-monitor"]
    s = scenario(launcher_file({"min_workers": 1}, head_start_ray_commands=start))
    head = box.cloud.made[0]
    assert s.driver.run(COUNTER + ADD) == 1
    s.wait_for("RayClusterReady", "True")
    s.driver.close()

    box.cloud.preempt(head)
    s.wait_for("HeadReady", "False")
    wait_for("the second boot", lambda: head.boots == 2)
    s.wait_for("GcsHealthy", "True")
    s.wait_for("RayClusterReady", "True")
    driver = box.driver("demo")
    assert driver.run(ADD) == 2 and box.workers() == s.launched
    driver.close()

    for end, is_over in (
        (box.cloud.stop, lambda: head.status == "TERMINATED"),
        (box.cloud.delete, lambda: head.id not in box.cloud.vms),
    ):
        with box.cloud.lock:
            end(head)
        wait_for("the head's end", is_over)
        s.wait_for("HeadReady", "False")
        assert "restart_head" not in [action.kind for action in box.status(s.key).actions]
    assert (head.boots, box.api.calls["start"]) == (2, 1)
