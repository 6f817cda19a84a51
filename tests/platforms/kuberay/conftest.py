from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from rayflex.sandbox.processes import Processes
from rayflex.sandbox.sandbox import scratch_folder
from tests.support.files import DATA, outside
from tests.support.kuberay.control_plane import ControlPlane
from tests.support.kuberay.kube_world import KubeWorld
from tests.support.kuberay.live import running
from tests.support.kuberay.real_operator import RealOperator


def pytest_itemcollected(item):
    """To change to another release's CRD, and back, takes the API server many seconds."""
    if hasattr(item, "callspec") and item.callspec.params.get("crd", "ours") != "ours":
        item.add_marker("long")


@pytest.fixture(scope="session")
def plane(pytestconfig):
    own = pytestconfig.getoption("--crds")
    crds = [Path(own, f"ray.io_{kind}.yaml") for kind in ("rayjobs", "rayservices") if own]
    with scratch_folder() as folder, closing(Processes(folder / "logs")) as processes:
        yield ControlPlane(processes, folder, crds or [DATA / "owner-crds.yaml"])


@pytest.fixture
def crd():
    """A test may ask for a release of KubeRay's by this name instead."""
    return "ours"


@pytest.fixture
def kube(plane, crd, tmp_path, request):
    option, operator = request.config.getoption, None
    ours = Path(own, "ray.io_rayclusters.yaml") if (own := option("--crds")) else None
    real = f"kuberay/crds/ray.io_rayclusters.{crd}.yaml"
    plane.use_crd(ours or DATA / "raycluster-crd.yaml" if crd == "ours" else outside(real))
    if binary := option("--operator"):
        release = tuple(map(int, option("--operator-release").split(".")[:2]))
        since = request.node.get_closest_marker("operator").kwargs.get("since", (1, 0))
        if crd != "ours":
            pytest.skip("an operator goes with its own release's CRD")
        if release < since:
            pytest.skip(f"it is about KubeRay from {since[0]}.{since[1]}")
        binary = str(Path(binary).resolve())
        operator = partial(RealOperator, plane, binary=binary, folder=tmp_path, release=release)
    with closing(KubeWorld(plane, tmp_path, operator)) as kube:
        yield kube
    assert not kube.ray.harm
    assert kube.may_lose_any or not kube.operator.arbitrary, "a count fell, and no pod was named"


@pytest.fixture
def live(kube):
    with running(kube) as live:
        yield live
