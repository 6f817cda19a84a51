"""Outside the checkout. `make installs` runs these, since each installs Ray and runs the demo."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import DATA, ROOT
from tests.support.installation import clean_environment

pytestmark = [pytest.mark.installs, pytest.mark.timeout(900)]


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_explain_works_and_with_the_extra_so_does_the_demo(form, tmp_path):
    url = f"git+file://localhost{ROOT}"  # an older pip insists on a host
    if form == "wheel":
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT], cwd=tmp_path, check=True
        )
        url = next(tmp_path.glob("*.whl")).as_uri()

    def rayflex(extra, *arguments):
        command = Path(clean_environment(tmp_path, f"rayflex{extra} @ {url}")).with_name("rayflex")
        return subprocess.run([command, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert "error: Evicted" in rayflex("", "explain", DATA / "cases/head-evicted/dump.yaml").stdout
    demo = rayflex("[demo]", "demo")
    assert demo.returncode == 0 and "Every step held" in demo.stdout, demo.stdout + demo.stderr
