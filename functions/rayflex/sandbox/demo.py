"""The demo's story. Each claim is checked against the stand-in's VMs or against Ray itself."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from rayflex.inputs.files import only, yaml_documents
from rayflex.model.cluster import Mode
from rayflex.model.plan import Plan
from rayflex.model.status import Cause, ConditionType, Status
from rayflex.platforms.compute.launcher.enrolling import Choices
from rayflex.platforms.compute.launcher.file import read_launcher_file
from rayflex.sandbox.compute.vm import Vm
from rayflex.sandbox.driver import Driver
from rayflex.sandbox.processes import SandboxError, wait_for
from rayflex.sandbox.sandbox import Sandbox

LAUNCHER_FILE = str(Path(__file__).with_name("demo.yaml"))
NUMBERS = 5000
POOLS = ("cpu=us-central1-a:spot@0.03", "cpu=us-central1-a:on-demand@0.10")
PRICES = {"gpu": "0.70"}


class Narrator(Protocol):
    def scene(self, title: str) -> None: ...

    def happens(self, who: str, what: str) -> None: ...

    def held(self, claim: str) -> None: ...

    def status(self, name: str, plan: Plan) -> None: ...


@dataclass(frozen=True)
class Story:
    box: Sandbox
    tell: Narrator
    cluster: str
    driver: Driver

    def check(self, claim: str, holds: object) -> None:
        if not holds:
            raise SandboxError(f"This did not hold: {claim}")
        self.tell.held(claim)

    def made(self, group: str) -> list[Vm]:
        return [vm for vm in self.box.cloud.made if vm.labels["ray-user-node-type"] == group]

    def running(self, name: str) -> Vm:
        return next(vm for vm in self.box.workers("RUNNING") if vm.name == name)


def _says(box: Sandbox, cluster: str, type: ConditionType, status: Status) -> Callable[[], bool]:
    """By the ledger, so by what the functions themselves concluded."""
    return lambda: any(
        (c.type, c.status) == (type, status) for c in box.services.store.ledger(cluster).conditions
    )


def run_demo(box: Sandbox, tell: Narrator) -> None:
    tell.scene("A real Ray head starts, with no autoscaler")
    file = read_launcher_file(only(yaml_documents(LAUNCHER_FILE), LAUNCHER_FILE), LAUNCHER_FILE)
    choices = Choices(Mode.MANAGE, pools=POOLS, prices=PRICES)
    cluster = box.ray_up(file, LAUNCHER_FILE, choices).cluster
    wait_for("the cluster", _says(box, cluster.key, ConditionType.CLUSTER_READY, Status.TRUE))
    story = Story(box, tell, cluster.key, box.driver(cluster.name))
    story.check("The cluster is ready, and has no workers.", not box.workers())
    for scene in (_vanished_worker, _silent_loss, _noticed_loss, _gangs, _ending, _outage):
        scene(story)


def _vanished_worker(story: Story) -> None:
    story.tell.scene("A job asks for two actors, and a worker vanishes during set-up")
    story.driver.run("from rayflex.sandbox.demo_job import Job; job = Job()")
    story.tell.happens("job", "asks for 2 actors of 1 CPU each")
    victim = wait_for("a worker", lambda: story.box.workers("RUNNING"))[0]
    story.tell.happens("cloud", f"preempts and deletes {victim.name}")
    story.box.cloud.preempt(victim, delete=True)
    machines = story.driver.run("job.machines()")
    story.check("Both actors run.", len(set(machines) - {victim.name}) == 2)
    story.check("It was replaced exactly once.", len(story.made("cpu")) == 3)


def _silent_loss(story: Story) -> None:
    story.tell.scene("A worker is preempted without warning, while it runs an actor")
    victim, start = story.running(story.driver.run("job.machines()")[0]), time.monotonic()
    story.tell.happens("cloud", f"freezes and stops {victim.name}")
    story.box.cloud.preempt(victim)
    deaths = "[n['DeathReasonMessage'] for n in ray.nodes() if not n['Alive']]"
    death = wait_for("the node's death", lambda: story.driver.run(deaths))[0]
    seconds = time.monotonic() - start
    story.check(f'GCS knew after {seconds:.0f} s, from "{death}".', death.startswith("Rayflex"))
    moved = victim.name not in story.driver.run("job.machines()")
    seconds = time.monotonic() - start
    story.check(f"The actor runs again on a new machine, after {seconds:.0f} s.", moved)
    wait_for("the stopped VM to go", lambda: victim not in story.box.workers())
    story.check("The stopped VM is deleted, and was replaced once.", len(story.made("cpu")) == 4)


def _noticed_loss(story: Story) -> None:
    story.tell.scene("Another gets a preemption notice first")
    victim = story.running(story.driver.run("job.machines()")[0])
    story.tell.happens("cloud", f"warns {victim.name}, 15 s ahead")
    story.box.cloud.preempt(victim, notice=15)
    wait_for("a replacement", lambda: len(story.made("cpu")) == 5)
    story.check("Its replacement was launched while it still ran.", victim.status == "RUNNING")
    wait_for("the preemption", lambda: victim.status != "RUNNING")
    story.tell.happens("cloud", f"stops {victim.name}")
    moved = victim.name not in story.driver.run("job.machines()")
    story.check("The actor moved to that replacement.", moved and len(story.made("cpu")) == 5)
    story.driver.run("job.add_on_actors()")


def _gangs(story: Story) -> None:
    story.tell.scene("Two placement groups ask for three GPU machines, and the limit is two")
    driver = story.driver
    for name, size in (("older", 1), ("newer", 2)):
        driver.run(f"job.ask_for_gang({name!r}, {size})")
        story.tell.happens("job", f"asks for the placement group '{name}', of {size}")
    wait_for("the older placement group", lambda: driver.run("job.is_placed('older')"))
    wait_for("DemandMet", _says(story.box, story.cluster, ConditionType.DEMAND_MET, Status.FALSE))
    status = story.box.status(story.cluster)
    story.tell.status("demo", status)
    limits = (f for f in status.findings if f.cause == Cause.LIMIT_REACHED)
    is_told = any("newer" in finding.message for finding in limits)
    waits = not driver.run("job.is_placed('newer')") and len(story.made("gpu")) == 1
    story.check("The older one runs. The newer waits, and the status says why.", waits and is_told)
    driver.run("job.add_in_gang('older')")
    story.tell.happens("job", "removes the older placement group")
    wait_for("the newer placement group", lambda: driver.run("job.is_placed('newer')"))
    story.check("The newer one runs, within the limit.", len(story.made("gpu")) == 2)
    driver.run("job.add_in_gang('newer')")


def _ending(story: Story) -> None:
    story.tell.scene("The job ends, and idle workers go")
    result, expected = story.driver.run("job.result()"), sum(n * n for n in range(NUMBERS))
    story.check(f"The squares below {NUMBERS} add up to {result:,}.", result == expected)
    story.driver.close()
    wait_for("idle workers to go", lambda: not story.box.workers())
    story.check("Only the head is left.", len(story.box.cloud.vms) == 1)


def _outage(story: Story) -> None:
    story.tell.scene("Ray dies on the head, and is started again")
    box, head = story.box, story.box.cloud.made[0]
    box.nodes.halt(head, silently=False)
    story.tell.happens("head", "loses GCS")
    for type in (ConditionType.GCS_HEALTHY, ConditionType.CLUSTER_READY):
        wait_for(type, _says(box, story.cluster, type, Status.FALSE))
    status = box.status(story.cluster)
    story.tell.status("demo", status)
    story.check("The status fell, and says why.", status.findings[0].cause == Cause.GCS_DOWN)
    box.nodes.boot(head)
    story.tell.happens("head", "starts Ray again")
    wait_for("the cluster", _says(box, story.cluster, ConditionType.CLUSTER_READY, Status.TRUE))
    work = "ray.get(ray.remote(num_cpus=1)(lambda: 6 * 7).remote(), timeout=90)"
    answer = box.driver("demo").run(work)
    story.check("The cluster is ready again, and scales up for new work.", answer == 42)
