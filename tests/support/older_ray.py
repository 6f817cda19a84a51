"""An older release of Ray, installed on first use into an ignored folder."""

import subprocess

from tests.support.files import ROOT
from tests.support.installation import clean_environment


def python_with(version):
    folder = ROOT / ".tools" / f"ray-{version}"
    if not (folder / "installed").exists():
        pins = ROOT / "tests/contract/requirements-older-ray.txt"
        python = clean_environment(folder, "--no-deps", "--requirement", pins, f"ray=={version}")
        where = [python, "-c", "import site; print(site.getsitepackages()[0])"]
        packages = subprocess.check_output(where, text=True).strip()
        (folder / packages / "rayflex.pth").write_text(str(ROOT / "functions"))
        (folder / "installed").touch()
    return str(folder / "venv/bin/python")
