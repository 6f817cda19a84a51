"""What is done to a side, and timed. Each trial starts from a settled cluster."""

import threading
import time
from contextlib import contextmanager
from unittest import mock

from rayflex.model.actions import Drain
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.processes import wait_for
from tests.benchmarks.side_by_side.sides import STOCK_POLL

NOTICE = 30
ACTOR = """
import os
class Actor:
    def machine(self):
        return os.environ["RAY_CLOUD_INSTANCE_ID"]
Actor = ray.remote(max_restarts=-1, max_task_retries=-1)(Actor)
actor = Actor.options(num_cpus=1).remote()
"""
WHERE = "ray.get(actor.machine.remote(), timeout=180)"


@contextmanager
def working(side):
    """With an actor on one worker, and the other spare."""
    side.settle()
    side.driver.run(ACTOR)
    side.driver.run(WHERE)
    yield
    side.driver.run("ray.kill(actor)")


def _actors_vm(side):
    side.settle()
    name = side.driver.run(WHERE)
    return next(vm for vm in side.box.workers("RUNNING") if vm.name == name)


def _wait_until(side, moment):
    """Rayflex's looks keep to the clock. Ray's drift, and each lists the VMs."""
    period, phase = moment
    if side.is_stock:
        calls = side.box.api.calls
        before = calls["list_instances"]
        wait_for("Ray's next look", lambda: calls["list_instances"] > before)
        time.sleep(phase)
    else:
        time.sleep((phase - time.time()) % period)


def _next_launch(side, since):
    made = wait_for("a launch", lambda: [v for v in side.box.cloud.made if v.created > since], 120)
    return made[0]


def loss(side, moment, *, killed, delay=0, stopping=0):
    """From the loss until a call to the actor is answered from another machine."""
    victim, cloud = _actors_vm(side), side.box.cloud
    _wait_until(side, moment)
    emit, cloud.stop_time = cloud.emit, stopping
    late = lambda event: threading.Timer(delay, emit, [event]).start()  # noqa: E731
    with mock.patch.object(cloud, "emit", late):
        start = time.time()
        if killed:
            side.box.nodes.halt(victim, silently=False)
        cloud.preempt(victim)
        if stopping:  # the stand-in logs only once the VM has stopped
            late(vm_events.log_entry(victim, "compute.instances.preempted", start))
        assert side.driver.run(WHERE) != victim.name
        seconds = time.time() - start
    side.end(victim)
    return seconds


def notice(side, moment, *, drain=False):
    """From the notice until Compute is asked for a VM. A drain is what a shutdown script can do."""
    victim = _actors_vm(side)
    _wait_until(side, moment)
    start = time.time()
    side.box.cloud.preempt(victim, notice=NOTICE)
    if drain:
        with side.gcs() as gcs:
            gcs.drain(Drain(None, side.live_nodes()[victim.name].id, start + NOTICE, "notice"))
    seconds = _next_launch(side, start).created - start
    side.end(victim)
    return seconds


def demand(side, moment):
    """From asking for an actor that fits no machine until Compute is asked for a VM."""
    side.settle()
    _wait_until(side, moment)
    start = time.time()
    side.driver.run("more = Actor.options(num_cpus=0, resources={'extra': 1}).remote()")
    vm = _next_launch(side, start)
    assert side.driver.run("ray.get(more.machine.remote(), timeout=120)") == vm.name
    side.driver.run("ray.kill(more)")
    time.sleep(STOCK_POLL + 1)  # so that the autoscaler has seen it join, and the demand end
    side.end(vm)
    return vm.created - start
