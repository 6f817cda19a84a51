"""A real head with fault tolerance on real Redis, through the real functions."""

import json

import pytest

from rayflex.backends.sqlite.database import Database
from rayflex.sandbox.processes import wait_for
from rayflex.settings import read_settings
from tests.scenarios.test_incidents import ACTOR, MACHINES
from tests.support.files import launcher_file

pytestmark = [pytest.mark.slow, pytest.mark.long]


def health_events(box):
    query = "SELECT body FROM queue WHERE target = 'on_gcs_event' AND done IS NOT NULL"
    rows = Database(read_settings(box.settings).database).rows(query)
    return [health for row in rows if (health := json.loads(row["body"])["data"].get("health"))]


def test_a_head_dies_and_returns_on_the_same_redis_which_then_hangs(scenario, box, redis):
    server = redis.start()
    box.nodes.variables = lambda vm: (
        {"RAY_REDIS_ADDRESS": server.address} if "head" in vm.name else {}
    )
    start = [f"RAY_REDIS_ADDRESS={server.address} ray start --head --no-monitor"]
    s = scenario(launcher_file({"min_workers": 1}, head_start_ray_commands=start))
    s.driver.run(
        ACTOR + "actors = [Actor.options(name='a', namespace='n', lifetime='detached').remote()]"
    )
    machines, head = s.driver.run(MACHINES), box.cloud.made[0]
    for type in ("RayClusterReady", "FaultToleranceReady"):
        s.wait_for(type, "True")
    s.wait_for_rest()
    s.driver.close()

    box.nodes.halt(head, silently=False)
    assert s.wait_for("GcsHealthy", "False").reason == "GcsDown"
    s.wait_for("RayClusterReady", "False")
    assert "refusing" in health_events(box)

    box.nodes.boot(head)
    s.wait_for("GcsHealthy", "True")
    s.wait_for("RayClusterReady", "True")
    driver = box.driver("demo")
    assert driver.run("actors = [ray.get_actor('a', 'n')];" + MACHINES) == machines
    assert [action["action"] for action in s.actions] == ["launch"] and len(box.workers()) == 1
    wait_for("the report", lambda: s.gcs().report_version)

    redis.processes.freeze(server.process)
    assert s.wait_for("GcsHealthy", "False").reason == "GcsStalled"
    assert s.wait_for("FaultToleranceReady", "False").reason == "RedisUnreachable"
