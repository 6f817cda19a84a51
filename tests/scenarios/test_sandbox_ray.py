"""The sandbox's Ray asks no cloud's metadata address, and starts on a busy machine."""

from contextlib import ExitStack

import pytest

from rayflex.sandbox.processes import free_port, wait_for
from tests.support.forwarder import Forwarder
from tests.support.real_ray import real_ray

pytestmark = pytest.mark.slow


def head_flags(dashboard):
    return [f"--include-dashboard={dashboard}", f"--dashboard-port={free_port()}"]


@pytest.mark.parametrize("dashboard", ["true", "false"])
def test_a_head_asks_nothing_of_the_outside(dashboard):
    """A proxy that leads nowhere takes whatever is not for loopback."""
    asked, port = [], free_port()
    with ExitStack() as stack:
        stack.enter_context(Forwarder(("127.0.0.1", port), free_port(), asked))
        ray = stack.enter_context(real_ray())
        ray.nodes.head_flags = head_flags(dashboard)
        ray.start_head(dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}"))

        def logs():
            return ray.processes.logs.parent.glob("*/session_latest/logs/dashboard.log")

        wait_for(
            "the module that would ask",
            lambda: any("Usage reporting is disabled" in log.read_text() for log in logs()),
        )

    assert asked == []


@pytest.mark.parametrize("dashboard", ["true", "false"])
def test_a_node_joins_however_long_its_agents_take_to_start(dashboard, tmp_path):
    stall = "if any('agent' in word for word in sys.orig_argv[1:3]): time.sleep(300)"
    (tmp_path / "sitecustomize.py").write_text(f"import sys, time\n{stall}")
    with real_ray() as ray:
        ray.nodes.head_flags = head_flags(dashboard)
        ray.start_head({"PYTHONPATH": str(tmp_path)})

        assert [node.alive for node in ray.read().nodes] == [True]
