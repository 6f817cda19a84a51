import os
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import settings
from werkzeug.routing import Rule

from rayflex.sandbox.processes import Processes
from tests.support.emulators import Emulators
from tests.support.real_redis import RealRedis
from tests.support.world import World

# Google's clients and Ray would otherwise probe the cloud's metadata address.
os.environ.update(NO_GCE_CHECK="true", RAY_USAGE_STATS_ENABLED="0", no_proxy="127.0.0.1")
# No test may use an installation that `rayflex deploy` has noted on this machine.
os.environ["RAYFLEX_PROJECT"] = ""

# Each test has a fake Compute Engine of its own. None builds a URL, and preparing to takes 0.1 s.
mock.patch.object(Rule, "_compile_builder", lambda *_: lambda *_: None).start()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--ray", help="An older release for the GCS contract, such as 2.35.0.")
    parser.addoption("--operator", help="KubeRay's operator, to run in place of the stand-in.")
    parser.addoption("--operator-release", default="1.7", help="Its release.")
    parser.addoption("--older-operator", help="An earlier one, from which a test upgrades.")
    parser.addoption("--crds", help="A folder with KubeRay's own CRDs, in place of ours.")


def pytest_collection_modifyitems(items):
    """Files with slow tests start first, so that no worker is left with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture
def world(tmp_path):
    """A simulated cluster, not yet enrolled: start with `world.up()`."""
    with World(tmp_path) as world:
        yield world


@pytest.fixture
def redis(tmp_path):
    with closing(Processes(tmp_path / "redis")) as processes:
        yield RealRedis(processes, tmp_path)


@pytest.fixture(scope="session")
def emulators(tmp_path_factory):
    with closing(Processes(tmp_path_factory.mktemp("emulators"))) as processes:
        yield Emulators(processes)
