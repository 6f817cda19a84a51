"""A sandbox's heads differ from their files: each has a free port, a token and no autoscaler."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec

from rayflex.platforms.compute.launcher.enrolling import Choices
from rayflex.platforms.compute.launcher.file import LauncherFile

REPLACED_FLAGS = re.compile(r"--(port|autoscaling-config)[= ]+\S+")
TOKEN_SECRET = "ray-token"
WORKER_ACCOUNT = "ray-worker@sandbox.iam.gserviceaccount.com"


def _note(home: str, cluster: str) -> Path:
    return Path(home) / f"{cluster}.port"


def note_port(home: str, cluster: str, port: int) -> None:
    _note(home, cluster).write_text(str(port))


def as_started(home: str, file: LauncherFile, choices: Choices) -> tuple[LauncherFile, Choices]:
    """What to enroll, if the sandbox at `home` started this file's head."""
    if not (note := _note(home, file.cluster_name)).exists():
        return file, choices
    own = (REPLACED_FLAGS.sub("", command) for command in file.head_start_ray_commands)
    start = (*own, f"ray start --head --port={note.read_text()} --no-monitor")
    return (
        msgspec.structs.replace(file, head_start_ray_commands=start, auth_mode="token"),
        replace(choices, token_secret=TOKEN_SECRET, worker_account=WORKER_ACCOUNT),
    )
