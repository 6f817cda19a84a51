"""The bucket for a root's state, which Terraform needs before it can make anything."""

import re

from rayflex.cli.init.layout import state_bucket
from rayflex.cli.init.project import Project, signed_in
from rayflex.cli.output.terminal import errors, say
from rayflex.clients.google_errors import GoogleError
from rayflex.model.errors import BadInput

PRIVATE = {"uniformBucketLevelAccess": {"enabled": True}, "publicAccessPrevention": "enforced"}


def _value(code: str, block: str, name: str) -> str:
    """Only a plain string: anything cleverer is the user's own, and is left to Terraform."""
    pattern = rf'(?ms)^[ \t]*{block} {{(?:(?!^}}).)*?^[ \t]*{name}\s*=\s*"([\w.:-]+)"'
    found = re.search(pattern, code)
    return found[1] if found else ""


def make_state_bucket(code: str) -> None:
    """Only the one that `init` named. A backend that the user chose is theirs to make."""
    id, name, region = (_value(code, 'module "rayflex"', n) for n in ("project", "name", "region"))
    bucket = _value(code, 'backend "gcs"', "bucket")
    if not region or bucket != state_bucket(id, name):
        return
    project = Project(signed_in(), id)
    # All projects share buckets' names, so that one exists does not show that it is ours.
    ours = project.call("storage", "storage/v1/b", project=id, prefix=bucket).get("items", ())
    if any(each["name"] == bucket for each in ours):
        return
    body = {"name": bucket, "location": region, "versioning": {"enabled": True}}
    try:
        project.call("storage", "storage/v1/b", body | {"iamConfiguration": PRIVATE}, project=id)
    except GoogleError as error:
        if error.status != 409:
            raise
        raise BadInput(
            f"The bucket {bucket} belongs to another project. Name another in backend.tf, and run: "
            f"gcloud storage buckets create gs://OTHER_NAME --project {id} --location {region}"
        ) from None
    say(f"Made the private bucket {bucket}, for Terraform's state.", to=errors)
