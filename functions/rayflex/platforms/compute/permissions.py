"""What each mode needs of a project. The Terraform module reads the same file."""

import json
from importlib.resources import files

from rayflex.clients.google import Google
from rayflex.model.cluster import Mode


def lacking(google: Google, project: str, mode: Mode) -> list[str]:
    by_mode = json.loads(files(__package__).joinpath("permissions.json").read_text())
    needed = [
        each for name, listed in by_mode.items() if mode.includes(Mode(name)) for each in listed
    ]
    at, body = f"v1/projects/{project}:testIamPermissions", {"permissions": needed}
    held = google.call("cloudresourcemanager", at, f"The permissions in {project}", body)
    return sorted(set(needed) - set(held.get("permissions", ())))
