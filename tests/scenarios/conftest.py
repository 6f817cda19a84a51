import time

import pytest

from rayflex.model.cluster import Mode
from rayflex.platforms.compute.launcher.enrolling import Choices
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.sandbox import sandbox
from tests.support.files import check_schema


class Scenario:
    """A managed cluster of real Ray nodes, run by the real functions over HTTP."""

    def __init__(self, box, output, file, **choices):
        self.box, self.output = box, output
        self.key = box.ray_up(file, "cluster.yaml", Choices(Mode.MANAGE, **choices)).cluster.key
        self.wait_for("HeadReady", "True")
        self.driver = box.driver(file.cluster_name)

    def wait_for(self, type, status):
        """As the functions themselves last concluded."""

        def look():
            conditions = self.box.services.store.ledger(self.key).conditions
            return next((c for c in conditions if (c.type, c.status) == (type, status)), None)

        return wait_for(f"{type}={status}", look)

    def wait_for_rest(self):
        """Past the last recheck, and clear of the next sweep: only a probe will notice anything."""
        time.sleep(6)
        wait_for("a quiet moment", lambda: 7 < time.time() % 60 < 52)

    def gcs(self):
        address = self.box.services.store.ledger(self.key).gcs_address
        with self.box.services.site(self.key).gcs(address) as gcs:
            return gcs.read()

    @property
    def launched(self):
        return [vm for vm in self.box.cloud.made if "rayflex" in vm.labels]

    @property
    def actions(self):
        return [event["data"] for event in self.output if "action" in event["data"]]


@pytest.fixture
def output():
    output = []
    yield output
    print(*(event["data"] for event in output), sep="\n")  # pytest shows it if the test failed
    for event in output:
        check_schema(event)


@pytest.fixture
def box(output):
    with sandbox(output.append, {"RAYFLEX_PROBE_BUSY": "2", "RAYFLEX_PROBE_REST": "2"}) as box:
        yield box


@pytest.fixture
def scenario(box, output):
    return lambda file, **choices: Scenario(box, output, file, **choices)
