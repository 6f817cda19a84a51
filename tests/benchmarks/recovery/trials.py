"""What is done to a side, and timed. Each trial starts from a settled cluster."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

from rayflex.model.actions import Drain
from rayflex.model.status import Unknown
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.compute.cloud import PREEMPTED
from rayflex.sandbox.processes import SandboxError, wait_for

NOTICE, STOPPING, HEAD_WAIT = 30, 48, 120
ACTOR = """
import os
@ray.remote(max_restarts=-1, max_task_retries=-1)
class Actor:
    calls = 0
    def machine(self):
        return os.environ["RAY_CLOUD_INSTANCE_ID"]
    def count(self):
        self.calls += 1
        return self.calls
"""
WHERE = "ray.get(actor.machine.remote(), timeout=180)"
COUNT = "ray.get(ray.get_actor('kept', 'recovery').count.remote(), timeout=60)"
# It asks for no CPU, so that its second try need not wait for the actor of another row.
TASK = """
import os, pathlib, time
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
@ray.remote(num_cpus=0)
def task():
    if os.environ["RAY_CLOUD_INSTANCE_ID"] == {machine!r}:
        pathlib.Path({started!r}).touch()
        time.sleep(3600)
result = task.options(scheduling_strategy=On({node!r}, soft=True)).remote()
"""


@contextmanager
def working(side):
    """With an actor on one worker, and the other spare."""
    side.settle()
    side.driver.run(ACTOR + "actor = Actor.options(num_cpus=1).remote()")
    side.driver.run(WHERE)
    yield
    side.driver.run("ray.kill(actor)")


def _actors_vm(side):
    side.settle()
    name = side.driver.run(WHERE)
    return next(vm for vm in side.box.workers("RUNNING") if vm.name == name)


def _wait_until(side, phase):
    """Rayflex's looks keep to the clock. Ray's drift, and each lists the VMs."""
    if side.is_stock:
        calls = side.box.api.calls
        before = calls["list_instances"]
        wait_for("Ray's next look", lambda: calls["list_instances"] > before)
        time.sleep(phase * side.period)
    else:
        time.sleep((phase * side.period - time.time()) % side.period)


def _shift_load_reports(side, phase):
    """GCS learns of demand once a second, and a run's looks would all come equally long after.

    A pause of over a second starts that timer anew. With 21 trials, 13 spreads the two phases
    evenly over each other.
    """
    _wait_until(side, 0.05)
    side.pause_head(1 + 13 * phase % 1)


def _next_launch(side, since):
    made = wait_for("a launch", lambda: [v for v in side.box.cloud.made if v.created > since], 120)
    return made[0]


def _preempt(side, vm):
    """Google logs it as the VM starts to stop; the stand-in, only once it has stopped."""
    cloud = side.box.cloud
    with cloud.lock, mock.patch.object(cloud, "stop_time", STOPPING):
        cloud.preempt(vm)
    cloud.emit(vm_events.log_entry(vm, PREEMPTED, time.time()))


def loss(side, phase, *, killed, delay=0):
    """From the loss until a call to the actor is answered from another machine."""
    victim, emit = _actors_vm(side), side.box.cloud.emit
    _wait_until(side, phase)
    late = lambda event: threading.Timer(delay, emit, [event]).start()  # noqa: E731
    with mock.patch.object(side.box.cloud, "emit", late):
        start = time.time()
        if killed:
            side.box.nodes.halt(victim, silently=False)
        _preempt(side, victim)
        assert side.driver.run(WHERE) != victim.name
        seconds = time.time() - start
    side.end(victim)
    return seconds


def notice(side, phase, *, drain=False):
    """From the notice until Compute is asked for a VM. A drain is what a shutdown script can do."""
    victim = _actors_vm(side)
    node = side.live_nodes()[victim.name]
    _wait_until(side, phase)
    start = time.time()
    side.box.cloud.preempt(victim, notice=NOTICE)
    if drain:
        with side.gcs() as gcs:
            gcs.drain(Drain(None, node.id, start + NOTICE, "notice"))
    seconds = _next_launch(side, start).created - start
    side.end(victim)
    return seconds


def demand(side, phase):
    """From asking for an actor that fits no machine until Compute is asked for a VM."""
    side.settle()
    _shift_load_reports(side, phase)
    _wait_until(side, phase)
    with mock.patch.object(side.box.cloud, "boot_time", 0):  # which is not measured
        start = time.time()
        side.driver.run("more = Actor.options(num_cpus=0, resources={'extra': 1}).remote()")
        vm = _next_launch(side, start)
        assert side.driver.run("ray.get(more.machine.remote(), timeout=120)") == vm.name
    side.driver.run("ray.kill(more)")
    time.sleep(side.period + 1)  # so that the autoscaler has seen it join, and the demand end
    side.end(vm)
    return vm.created - start


def plain_task(side):
    """A future, of the time from a silent loss until a task that ran there has run elsewhere."""
    side.settle()
    driver, victim = side.job(), side.box.workers("RUNNING")[0]
    node, started = side.live_nodes()[victim.name].id.hex, side.box.processes.logs / "started"
    driver.run(TASK.format(machine=victim.name, node=node, started=str(started)))
    wait_for("the task", started.exists)
    # Deleting a stopped VM resets no connection, whereas killing its frozen processes would.
    halt = side.box.nodes.halt
    side.box.nodes.halt = lambda vm, silently: halt(vm, silently=silently or vm is victim)
    start = time.time()
    _preempt(side, victim)

    def wait():
        driver.run("ray.get(result, timeout=900)")
        return time.time() - start

    return ThreadPoolExecutor(1).submit(wait)


def lost_head(side, phase):
    """From the head's preemption until a named actor answers a new driver with its state."""
    side.settle()
    named = "name='kept', namespace='recovery', lifetime='detached'"
    side.driver.run(ACTOR + f"actor = Actor.options(num_cpus=1, {named}).remote()")
    count = side.driver.run(COUNT)
    side.driver.close()  # it would have been on the head
    side.settle()
    with side.gcs() as gcs:
        before = {node.id for node in gcs.read().nodes}
    _wait_until(side, phase)
    start = time.time()
    _preempt(side, side.box.cloud.made[0])

    def has_head():
        with side.gcs() as gcs:
            state = gcs.read()
        nodes = () if isinstance(state, Unknown) else state.nodes
        return any(node.alive and node.is_head and node.id not in before for node in nodes)

    try:
        wait_for("a head", has_head, HEAD_WAIT)
    except SandboxError:
        return None
    assert side.job().run(COUNT) == count + 1, "The actor has lost its state."
    return time.time() - start
