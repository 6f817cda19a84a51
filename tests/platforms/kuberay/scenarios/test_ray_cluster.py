"""A RayCluster's life, with real Ray, under the stand-in operator or the real one."""

import pytest

from rayflex.sandbox.compute import vm_events
from tests.scenarios.test_incidents import ACTOR, MACHINES
from tests.support.kuberay.live import through_the_modes

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.operator]
DETACHED = "Actor.options(name='%s', namespace='n', lifetime='detached').remote()"
COUNTER = """
class Counter:
    count = 0
    def add(self):
        self.count += 1
        return self.count
ray.remote(num_cpus=1)(Counter).options(name='c', namespace='n', lifetime='detached').remote()
"""


@pytest.mark.operator(since=(1, 3))
def test_each_mode_then_up_just_after_down_and_a_pod_stuck_terminating(kube, live):
    spec = live.spec(kube.group(replicas=1))
    kube.create("observe", policy="idle_timeout=3", whole=spec, act=False)
    live.until_stated("RayClusterReady", "True")
    driver = live.driver()
    driver.run(ACTOR + "actors = [Actor.remote() for _ in range(2)]")
    through_the_modes(live, "raycluster/demo")
    busy, leaving = driver.run(MACHINES)

    kube.kubectl("patch", "pod", leaving, "-p", '{"metadata": {"finalizers": ["a.b/hold"]}}')
    driver.run("del actors[1]")
    live.until("its deletion", lambda: "Terminating" in kube.kubectl("get", "pod", leaving))
    driver.run("actors.append(Actor.remote())")
    live.until("the count to rise again", lambda: kube.spec["replicas"] == 2)
    if kube.operator.release >= (1, 4):
        assert leaving in live.until_stated("DemandMet", "False/StuckTerminating")
        assert kube.workers == sorted([busy, leaving])
    kube.kubectl("patch", "pod", leaving, "-p", '{"metadata": {"finalizers": null}}')

    assert driver.run(MACHINES)[0] == busy and live.pods.started.count(busy) == 1
    live.until_stated("DemandMet", "True")
    live.until("the names to go", lambda: not kube.spec["scaleStrategy"].get("workersToDelete"))


@pytest.mark.operator(since=(1, 4))
def test_the_printed_steps_hand_it_over_and_back_and_redis_keeps_its_actor(kube, live, redis):
    def one_more(name):
        """On a worker of its own, whoever scales."""
        driver = live.driver()
        code = f"actors = [{DETACHED % name}, ray.get_actor('a', 'n')];"
        machines = driver.run(ACTOR + code + MACHINES)
        driver.close()
        return machines

    def new_head_after(*flags):
        (head,) = kube.named("head")
        kube.hand_over(*flags)
        live.until(
            "a new head", lambda: kube.named("head") not in ([], [head]) and live.nodes("busy")
        )

    spec = live.spec(
        kube.group(idleTimeoutSeconds=600),
        start={"no-monitor": "false"},
        enableInTreeAutoscaling=True,
        autoscalerOptions={"version": "v2"},
        gcsFaultToleranceOptions={"redisAddress": redis.start().address},
    )
    kube.create("assist", whole=spec, act=False)
    live.until_stated("GcsHealthy", "True")
    first, _ = one_more("a")

    new_head_after()
    assert "Rayflex scales" in live.until_stated("AutoscalerHealthy", "True")
    assert one_more("b")[1] == first and kube.spec["idleTimeoutSeconds"] == 600
    assert "launch 1 cpu worker" in kube.rayflex("history", "demo")

    new_head_after("--back")
    assert one_more("c")[1] == first and live.pods.started.count(first) == 1
    assert "Ray scales" in live.until_stated("AutoscalerHealthy", "True")
    assert kube.rayflex("history", "demo").count(" launch ") == 1


@pytest.mark.operator(since=(1, 3))
def test_a_named_actor_keeps_its_state_through_the_loss_of_the_heads_node(kube, live, redis):
    def counted(code=""):
        driver = live.driver()
        count = driver.run(code + "ray.get(ray.get_actor('c', 'n').add.remote(), timeout=90)")
        driver.close()
        return count

    vm, options = kube.add_node(pool="head"), {"redisAddress": redis.start().address}
    spec = live.spec(kube.group(replicas=1), gcsFaultToleranceOptions=options)
    spec["headGroupSpec"]["template"]["spec"]["nodeSelector"]["pool"] = "head"
    kube.create("assist", whole=spec, act=False)
    live.until_stated("RayClusterReady", "True")
    assert counted(COUNTER) == 1
    (head,), workers = kube.named("head"), kube.workers

    # Its Node and its pod still say that they are ready, and will for as long as the test lasts.
    # So the scheduler may well put the next head there too.
    kube.add_node(pool="head")
    kube.kubelet.silent.add(vm.name)
    live.pods.stop({"metadata": {"name": head}})
    vm.status = "TERMINATED"
    live.send(vm_events.log_entry(vm, "compute.instances.preempted", kube.clock()))
    live.until("a new head", lambda: head not in kube.named("head") and live.nodes("busy"))

    assert counted() == 2 and kube.workers == workers and live.pods.started.count(*workers) == 1
    assert f"restart {head}" in kube.rayflex("history", "demo")
