"""One project, as the user's own credentials see it. Each refusal says what to run next."""

import configparser
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from rayflex.cli.clusters import own_google
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.inputs.validate import Json
from rayflex.model.errors import BadInput, Unavailable

LOG_IN = "Run: gcloud auth application-default login"
PROJECT = re.compile(r"(?:[a-z0-9.-]+:)?[a-z][a-z0-9-]*")
VARIABLES = ("RAYFLEX_PROJECT", "GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT")
DISABLED = re.compile(r"has not been used in project|or it is disabled")
# Of the project that a person's calls count against. Google's words reach us cut short.
NO_QUOTA_PROJECT = re.compile(r"local Application Default|to use project|serviceusage\.services")
NO_BILLING = re.compile(r"requires billing|billing account for")
ADDRESS = re.compile(r"^.*?(?:GET|POST) http\S+: ")  # what the client puts before Google's words
ROLES = {
    "compute": "compute.viewer",
    "container": "container.viewer",
    "storage": "storage.admin",
    "tpu": "tpu.viewer",
}
CONSUMER = "serviceusage.serviceUsageConsumer"


class Disabled(BadInput):
    """An API is off in the project, which therefore has nothing of that kind."""


def signed_in() -> Google:
    google = own_google()
    try:
        _ = google.credentials
    except Unavailable:
        raise BadInput(f"There are no Google Cloud credentials. {LOG_IN}") from None
    try:
        google.access_token()
    except Unavailable as error:
        raise BadInput(f"{str(error).rstrip('.')}. {LOG_IN}") from None
    return google


def usual_project(google: Google) -> str:
    """The one that gcloud would use, or else that of the credentials. Empty if there is none."""
    own = (getattr(google.credentials, name, "") for name in ("project_id", "quota_project_id"))
    return next(filter(None, (*map(os.environ.get, VARIABLES), _configured(), *own)), "")


def _configured() -> str:
    """Read from gcloud's files, since the program may be missing and takes seconds to start."""
    folder = Path(os.environ.get("CLOUDSDK_CONFIG") or "~/.config/gcloud").expanduser()
    name, parser = "default", configparser.ConfigParser(interpolation=None)
    with suppress(OSError, ValueError):
        name = (folder / "active_config").read_text("utf-8").strip()
    name = os.environ.get("CLOUDSDK_ACTIVE_CONFIG_NAME") or name
    with suppress(configparser.Error, ValueError):
        parser.read(folder / "configurations" / f"config_{name}", "utf-8")
    return parser.get("core", "project", fallback="")


def _needs_role(why: str, project: str, role: str) -> BadInput:
    return BadInput(
        f"{why}. Have an owner run: gcloud projects add-iam-policy-binding "
        f"{project} --member user:YOUR_EMAIL --role roles/{role}"
    )


@dataclass(frozen=True)
class Project:
    google: Google
    id: str
    notes: list[str] = field(default_factory=list)  # what the user should know of this reading

    def __post_init__(self) -> None:
        if not PROJECT.fullmatch(self.id):
            raise BadInput(f"{self.id!r} is not a project's id. To see yours: gcloud projects list")

    def call(self, service: str, path: str, body: Json | None = None, **query: str) -> Json:
        address = f"{path}?{urlencode(query)}" if query else path
        try:
            return self.google.call(service, address, f"The project {self.id}", body)
        except GoogleError as error:
            # A Shared VPC's subnets are another project's.
            owner = re.search(r"projects/([^/]+)", path)
            raise self._explained(error, service, owner[1] if owner else self.id) from None

    def pages(self, service: str, path: str, **query: str) -> Iterator[Json]:
        while True:
            yield (page := self.call(service, path, None, **query))
            for key in ("unreachables", "unreachable", "missingZones"):
                if places := ", ".join(page.get(key, ())):
                    self.notes.append(f"{places} did not answer, so clusters there may be missing.")
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def _explained(self, error: GoogleError, service: str, project: str) -> Exception:
        said = ADDRESS.sub("", str(error)).rstrip(".")
        api, billed = f"{service}.googleapis.com", self.google.credentials.quota_project_id
        is_billed_elsewhere = billed and billed != self.id
        if error.status == 401 or "insufficient authentication scopes" in said:
            return BadInput(f"Google does not accept the credentials. {LOG_IN}")
        if error.status == 403 and NO_QUOTA_PROJECT.search(said):
            if billed == self.id:
                return _needs_role(f"{api} refused: {said}", self.id, CONSUMER)
            return BadInput(
                "Your credentials name no project that their calls may count against. "
                f"Run: gcloud auth application-default set-quota-project {self.id}"
            )
        if error.status == 403 and NO_BILLING.search(said):
            return BadInput(
                f"{api} needs billing, which is off. "
                f"Run: gcloud billing projects link {project} --billing-account ACCOUNT"
            )
        if error.status == 403 and is_billed_elsewhere and DISABLED.search(said):
            return BadInput(
                f"Your credentials count their calls against {billed}, and {api} is disabled. "
                f"Run: gcloud auth application-default set-quota-project {self.id}"
            )
        if error.status == 403 and DISABLED.search(said):
            return Disabled(
                f"{api} is disabled in {project}. "
                f"Run: gcloud services enable {api} --project {project}"
            )
        if error.status == 403 and not re.search(r"rate limit|quota exceeded", said, re.I):
            return _needs_role(f"{api} refused: {said}", project, ROLES[service])
        if error.status == 404 and "/subnetworks/" in said:
            look = f"gcloud compute networks subnets list --project {project}"
            return BadInput(f"{said}. Give one with --subnet. To see them, run: {look}")
        if error.status == 404:
            return BadInput(f"{said}. To see your projects, run: gcloud projects list")
        return error
