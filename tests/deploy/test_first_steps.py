"""The manual's way from a clean machine to `manage`, word for word, at a terminal.

Rayflex's commands and functions are real, and so are OpenTofu's `init` and `validate`. Google's
emulators and the stand-in are the cloud, and Ray is simulated. Scripts stand in for these:

- `pipx` links the checkout's command. test_installing.py really installs it.
- `gcloud` and `ray` only note how they were called.
- `tofu apply` is `tofu test` with a mock for Google, and its state is not in the bucket. The test
  starts the functions itself, once that has passed.
"""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from rayflex.sandbox.processes import free_port, wait_for
from rayflex.sandbox.sandbox import create_head
from tests.support.files import ROOT, launcher, launcher_file, write_tree
from tests.support.gcs_server import GcsServer
from tests.support.installation import installation
from tests.support.project import PROJECT, clean_machine
from tests.support.terraform import mocks, offline
from tests.support.world import KEY, SPOT

PAGE = (ROOT / "docs/getting-started.md").read_text()
COMMANDS = re.search(r"(?s)```sh\n(.*?)```", PAGE)[1].splitlines()
TYPED = {"SOURCE": str(ROOT), "CLUSTER": "cluster.yaml"}
CONFIRMATIONS = {"deploy": "yes\n", "set": "demo\n"}
NOTES_ITS_CALL = 'echo "${0##*/} $*" >> ~/calls'
SCRIPTS = {
    "pipx": f'{NOTES_ITS_CALL}; ln -s "{Path(sys.executable).with_name("rayflex")}" ~/bin',
    "gcloud": NOTES_ITS_CALL,
    "ray": NOTES_ITS_CALL,
    "tofu": """case $* in
      init) "$TOFU" init -backend=false && "$TOFU" validate ;;
      apply) read -r answer && test "$answer" = yes && cp ~/root.tftest.hcl . &&
        "$TOFU" test -json -verbose > ~/applied ;;
      output*) "$PYTHON" ~/outputs.py < ~/applied ;;
      *) exit 1 ;;
    esac""",
}
OUTPUTS = """import json, sys
(state,) = (line["test_state"] for line in map(json.loads, sys.stdin) if "test_state" in line)
print(json.dumps(state.get("values", state)["outputs"]))
"""


def test_there_are_at_most_five_plain_commands_and_two_values_to_type():
    assert len(COMMANDS) <= 5 and not re.search(r"[;&|`$<>\\]", "".join(COMMANDS))
    assert sorted(re.findall(r"\b[A-Z][A-Z_]+\b", " ".join(COMMANDS))) == sorted(TYPED)
    assert len(TYPED) <= 2


def at_a_terminal(command, home, environment):
    words = [TYPED.get(word, word) for word in shlex.split(command, comments=True)]
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "w") as keys, os.fdopen(terminal) as stdin:
        print(CONFIRMATIONS.get(words[1], ""), end="", file=keys, flush=True)
        done = subprocess.run(
            words, cwd=home, env=environment, stdin=stdin, capture_output=True, text=True
        )
    print(f"$ {command}\n{done.stderr}{done.stdout}")
    assert done.returncode == 0
    return done.stdout


@pytest.mark.slow
@pytest.mark.long
def test_they_take_a_cluster_with_a_token_from_rays_autoscaler_to_manage(emulators, tmp_path):
    home, port, token = tmp_path / "home", free_port(), "f00d" * 16
    start = [f"ray start --head --port={port} --autoscaling-config=~/ray_bootstrap_config.yaml"]
    cluster = {"worker": SPOT, "head_start_ray_commands": start}
    write_tree(home, {f"bin/{name}": f"#!/bin/sh\n{text}\n" for name, text in SCRIPTS.items()})
    write_tree(home, {"root.tftest.hcl": mocks() + 'run "apply" {}\n', "outputs.py": OUTPUTS})
    write_tree(home, {"cluster.yaml": yaml.dump(launcher(**cluster)), ".ray/auth_token": token})
    for script in (home / "bin").iterdir():
        script.chmod(0o755)
    programs, variables = offline(tmp_path)

    with installation(tmp_path, emulators, {"RAYFLEX_PROJECT": PROJECT}) as cloud:
        head = create_head(cloud.cloud, launcher_file(**cluster))
        wait_for("the head", lambda: cloud.ray.raylets)
        environment = clean_machine(tmp_path, cloud.api.url) | variables
        environment |= {k: v for k, v in cloud.environment.items() if k.endswith("EMULATOR_HOST")}
        environment |= {"TOFU": str(programs / "tofu"), "PYTHON": sys.executable}
        environment["PATH"] = f"{home / 'bin'}{os.pathsep}{os.defpath}"
        with closing(GcsServer(cloud.ray, cloud.cloud.lock, f"{head.ip}:{port}")):
            for command in COMMANDS:
                at_a_terminal(command, home, environment)
                if command.startswith("rayflex deploy"):
                    cloud.runner.start()
            with cloud.cloud.lock:
                cloud.ray.want(1)
            (worker,) = wait_for("a worker for the task", lambda: cloud.launched)
            enrolled = at_a_terminal("rayflex enrolled --json", home, environment)

    assert KEY in enrolled and '"mode": "manage"' in enrolled
    assert (home / "calls").read_text().splitlines() == [
        f"pipx install {ROOT}",
        "gcloud auth application-default login",
        "ray up cluster.yaml --yes",
    ]
    assert cloud.settings.worker_account in json.dumps(worker.properties["serviceAccounts"])
    assert cloud.cloud.secrets == {f"{cloud.settings.token_secret}/versions/latest": token}
    assert not [p for p in (home / "infra").glob("*.tf") if token in p.read_text()]
