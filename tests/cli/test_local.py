import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from rayflex.sandbox.processes import wait_for
from tests.support.files import ROOT, launcher
from tests.support.journals import replayed

pytestmark = pytest.mark.slow
RAYFLEX = str(Path(sys.executable).with_name("rayflex"))


def descendants(mark):
    """By a variable that they inherit, since orphans lose their parent."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() != "zombie" and process.environ().get("TEST_MARK") == mark:
                found.append(process)
    return found


@contextmanager
def started(tmp_path, *arguments):
    output, mark = tmp_path / "output", str(tmp_path)
    with output.open("w") as out:
        environment = os.environ | {"TEST_MARK": mark, "COLUMNS": "200"}
        process = subprocess.Popen([RAYFLEX, *arguments], stdout=out, stderr=out, env=environment)
    try:
        yield process, output
        process.wait(30)
    finally:
        process.terminate()
    wait_for("every process to end", lambda: not descendants(mark), 10)


def test_the_demo_holds_and_leaves_no_process(tmp_path):
    with started(tmp_path, "demo") as (demo, output):
        assert demo.wait(360) == 0, output.read_text()

    assert "Every step held" in output.read_text()
    journal = Path(re.search(r"\S+journal.jsonl", output.read_text())[0])
    assert replayed(journal) == [] and replayed(journal, "--set", "idle_timeout=600")
    assert f"{journal.parent}/history.html" in output.read_text()
    shutil.rmtree(journal.parent)


@pytest.mark.long
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_a_demo_that_is_cut_short_leaves_no_process_not_even_a_frozen_one(tmp_path, ending):
    with started(tmp_path, "demo") as (demo, output):
        wait_for("a frozen worker", lambda: "freezes" in output.read_text(), 180)
        assert len(descendants(str(tmp_path))) > 20
        demo.send_signal(ending)

    assert demo.returncode != 0 and "Traceback" not in output.read_text()


@pytest.mark.long
def test_dev_serves_a_users_file_and_runs_none_of_its_commands(tmp_path):
    touch = [f"touch {tmp_path}/ran"]
    commands = dict.fromkeys(
        ["setup_commands", "head_start_ray_commands", "worker_start_ray_commands"], touch
    )
    file = yaml.safe_dump(launcher({"min_workers": 1}, **commands))
    (tmp_path / "c.yaml").write_text(file.replace("us-central1", "europe-west4"))
    with started(tmp_path, "dev", str(tmp_path / "c.yaml"), "--mode", "manage") as (dev, output):
        wait_for("readiness", lambda: "RayClusterReady=True" in output.read_text())
        source = re.search(r"source \S+", output.read_text())[0]
        status = subprocess.run(
            ["bash", "-c", f"{source}; {RAYFLEX} status"], capture_output=True, text=True
        )
        page = (ROOT / "docs/rehearsing.md").read_text()
        job = re.search(r'python -c ".*?"', page, re.DOTALL)[0].replace("range(300)", "range(1)")
        again = (
            f"{source}; rayflex enroll {tmp_path}/c.yaml --mode manage && {job} && rayflex status"
            " && rayflex rehearse stock-out"
        )
        assert b"The actor runs" in subprocess.check_output(["bash", "-c", again], timeout=120)
        dev.send_signal(signal.SIGINT)

    assert status.returncode == 0 and "1 of 1 wanted worker ready" in status.stdout
    assert "Sold out: " in output.read_text() and "unknown price" not in output.read_text()
    assert dev.returncode == 0 and not (tmp_path / "ran").exists()
