"""Outside the checkout. `make installs` runs these, since each installs Ray and runs the demo."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import DATA, ROOT
from tests.support.installation import clean_environment
from tests.support.terraform import runner

pytestmark = pytest.mark.installs
GIT = f"git+file://localhost{ROOT}"  # an older pip insists on a host


def source(form, folder):
    if form != "wheel":
        return GIT if form == "git" else ROOT.as_uri()
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT], cwd=folder, check=True
    )
    return next(folder.glob("*.whl")).as_uri()


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_explain_works_and_with_the_extra_so_does_the_demo(form, tmp_path):
    url = source(form, tmp_path)

    def rayflex(extra, *arguments):
        command = Path(clean_environment(tmp_path, f"rayflex{extra} @ {url}")).with_name("rayflex")
        return subprocess.run([command, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert "error: Evicted" in rayflex("", "explain", DATA / "cases/head-evicted/dump.yaml").stdout
    demo = rayflex("[demo]", "demo")
    assert demo.returncode == 0 and "Every step held" in demo.stdout, demo.stdout + demo.stderr


@pytest.mark.parametrize("form", ["path", "git"])
def test_without_ray_init_writes_a_root_that_passes_the_modules_tests(form, tmp_path, request):
    python, run = clean_environment(tmp_path, source(form, tmp_path)), runner(tmp_path)
    project = request.getfixturevalue("project")  # only now, since it hides pip's settings
    project.vm()
    project.gke("main", [])

    subprocess.run(
        [Path(python).with_name("rayflex"), "init", "infra", "--mode=manage"], check=True
    )

    for unwanted in ("ray", "pytest"):
        assert subprocess.run([python, "-c", f"import {unwanted}"], capture_output=True).returncode
    run("infra", "tofu", "init", "-backend=false")
    assert "valid" in run("infra", "tofu", "validate")
    (copy,) = Path("infra/modules").iterdir()
    assert {"main.py", "requirements.txt", "rayflex"} == {p.name for p in copy.glob("functions/*")}
    run(module := copy / "deploy/terraform", "tofu", "init")
    assert "0 failed" in run(module, "tofu", "test", "-filter=tests/installation.tftest.hcl")
