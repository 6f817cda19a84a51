"""What each mode needs of a project. The Terraform module reads the same file."""

import json
from importlib.resources import files

from rayflex.clients.google import Google
from rayflex.model.cluster import Mode


def lacking(google: Google, project: str, mode: Mode) -> list[str]:
    by_mode = json.loads(files(__package__).joinpath("permissions.json").read_text())
    needed = [each for least in Mode if mode.includes(least) for each in by_mode[least]]
    at, body = f"v1/projects/{project}:testIamPermissions", {"permissions": needed}
    held = google.call("cloudresourcemanager", at, f"The permissions in {project}", body)
    return sorted(set(needed) - set(held.get("permissions", ())))
