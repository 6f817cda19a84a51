"""The commands' side of `file_mounts`. Cloud Storage's client is imported only if needed."""

import os
from collections.abc import Iterator

from msgspec.structs import replace
from rich.filesize import decimal

from rayflex.cli.clusters import enrolled_as, own_google
from rayflex.cli.output.terminal import errors, say
from rayflex.clients.google_errors import GoogleError
from rayflex.controller.doctor import Check
from rayflex.model.enrolment import Enrolment, Mount
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.status import Cause, Finding
from rayflex.platforms.compute.change.stored import store_over
from rayflex.platforms.compute.launcher.enrolling import Surroundings
from rayflex.platforms.compute.launcher.file import LauncherFile
from rayflex.platforms.compute.mounts.packing import changed_since, with_mounts
from rayflex.ports import Services
from rayflex.rules import wording
from rayflex.settings import read_settings

NEEDS = "You need roles/storage.objectUser and roles/storage.legacyBucketReader on the bucket."


def _remedy(error: Unavailable) -> str:
    is_missing = isinstance(error, GoogleError) and error.status == 404
    usual = "Check RAYFLEX_BUCKET." if is_missing else "Try again."
    return NEEDS if error.cause == Cause.PERMISSION_DENIED else usual


def with_files(
    result: Enrolment, file: LauncherFile, found: Surroundings, earlier: Enrolment | None
) -> Enrolment:
    """The earlier bucket is kept: it has files to clear, and this shell may lack the setting."""
    kept = earlier.bucket if earlier else ""
    bucket = read_settings(os.environ).bucket or kept
    return with_mounts(replace(result, bucket=kept), file, bucket, found.templates)


def described(mount: Mount) -> str:
    return f"{wording.counted(mount.files, 'file')}, {decimal(mount.size)} ({mount.digest[:8]})"


def upload_files(result: Enrolment) -> None:
    from rayflex.platforms.compute.mounts.keeping import upload

    try:
        upload(own_google(), result)
    except Unavailable as error:
        why = f"Nothing was enrolled, since its files cannot be stored. {str(error).rstrip('.')}."
        raise Unavailable(f"{why} {_remedy(error)}") from None


def store_with_files(services: Services, result: Enrolment, earlier: Enrolment | None) -> None:
    if not result.bucket:
        store_over(services.store, earlier, result)
        return
    from rayflex.clients.storage import Bucket
    from rayflex.platforms.compute.mounts.keeping import tidy

    upload_files(result)
    store_over(services.store, earlier, result)
    try:
        live = services.store.enrolment(result.cluster.key) or result
        tidy(Bucket(own_google(), result.bucket), live, services.clock())
    except Unavailable as error:
        say((f"Its earlier files stay in the bucket for now. {error}", "dim"), to=errors)
    if earlier and earlier.bucket not in ("", result.bucket):
        say(f"Its earlier files stay in {_place(earlier)} until you delete them.", to=errors)


def _place(enrolment: Enrolment) -> str:
    return f"gs://{enrolment.bucket}/{enrolment.cluster.key}/"


def clear_files(enrolment: Enrolment | None) -> None:
    if not (enrolment and enrolment.bucket):
        return
    from rayflex.clients.storage import Bucket
    from rayflex.platforms.compute.mounts.keeping import clear

    try:
        if count := clear(Bucket(own_google(), enrolment.bucket), enrolment.cluster.key):
            archives = wording.counted(count, "archive")
            say(f"Deleted {archives} of its file_mounts. A worker that reboots will not rejoin.")
    except Unavailable as error:
        say(f"Its files remain. {error}")
        say(f"To delete them: gcloud storage rm --recursive {_place(enrolment)}")


def changed_files(services: Services, key: str) -> tuple[Finding, ...]:
    enrolment = enrolled_as(services, key)
    return tuple(changed_since(enrolment)) if enrolment else ()


def check_files(services: Services) -> Iterator[Check]:
    """With the caller's rights: the functions have none on the bucket."""
    for key in services.store.enrolled():
        if (enrolment := enrolled_as(services, key)) and enrolment.mounts:
            yield _check(f"files of {enrolment.cluster.name}", enrolment)


def _check(name: str, enrolment: Enrolment) -> Check:
    from rayflex.clients.storage import Bucket
    from rayflex.platforms.compute.mounts.keeping import missing

    try:
        (bucket := Bucket(own_google(), enrolment.bucket)).check_private()
        if gone := [repr(mount.target) for mount in missing(bucket, enrolment)]:
            message = (
                f"The bucket {bucket.name} lacks {', '.join(gone)}, so no new worker can join."
            )
            return Check(name, False, message, "Enroll the cluster again.")
    except Unavailable as error:
        return Check(name, False, str(error), _remedy(error))
    except BadInput as error:
        message, _, remedy = str(error).partition(" Run: ")
        return Check(name, False, message, remedy)
    return Check(name, True, f"They are in the bucket {bucket.name}, which is private.")
