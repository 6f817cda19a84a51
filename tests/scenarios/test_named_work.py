"""Real Ray's names reach `status` and `history` through the real functions."""

import math

import pytest

from rayflex.cli.history.timeline import entries
from rayflex.cli.output.report import Reported, report_data
from rayflex.controller.reconcile import look_at
from rayflex.sandbox.processes import wait_for
from tests.support.files import launcher_file

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_a_machine_is_bought_for_an_actor_held_by_it_and_lost_with_it(scenario, box):
    cluster = scenario(launcher_file(), prices={"cpu": "0.28"})
    job = cluster.driver.run("ray.get_runtime_context().get_job_id()")
    cluster.driver.run("a = ray.remote(num_cpus=1)(type('Trainer', (), {})).remote()")
    cluster.driver.run("ray.get(a.__ray_ready__.remote())")
    named = f"actor Trainer of job {job}"

    def held():
        snapshot, plan = look_at(box.services, box.services.site(cluster.key))
        machines = report_data(Reported(snapshot.cluster, plan, snapshot=snapshot))["machines"]
        return next((m for m in machines if m["role"] == "worker" and m["held_by"]), None)

    def story():
        rounds = box.services.store.rounds(cluster.key, 0, math.inf, pytest.fail)
        return [entry for round in rounds for entry in entries(round)]

    worker = wait_for("its holder", held)
    assert (worker["price"], worker["jobs"]) == (0.28, (job,))
    assert worker["bought_for"] == f"to serve 1 request for 1 CPU ({named})"

    # A look writes nothing, and a loss is told only of a machine that was recorded in Ray.
    wait_for("its record", lambda: any(e.what == f"{worker['name']} is ready" for e in story()))
    box.cloud.preempt(cluster.launched[0])
    (loss,) = wait_for("the loss", lambda: [entry for entry in story() if entry.kind == "loss"])
    assert named in loss.what + loss.why and loss.machines == (worker["name"],)
