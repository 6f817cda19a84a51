"""An enrolment's mounts, from this machine's files; and whether those have changed since."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Mode, obstacle
from rayflex.model.enrolment import Enrolment, Mount
from rayflex.model.errors import BadInput
from rayflex.model.status import Finding, Severity
from rayflex.platforms.compute.mounts.archive import pack
from rayflex.platforms.compute.mounts.checks import KEY, MountKeys, wanted
from rayflex.platforms.compute.mounts.listing import Listing, Refused, listing

NO_BUCKET = obstacle(
    KEY,
    "this installation has no bucket from which workers could fetch the files.",
    "Set file_mounts = true in its Terraform, and apply that with `rayflex deploy`; "
    "or name a private bucket in RAYFLEX_BUCKET. Then enroll again.",
)
READING_SCOPES = ("/cloud-platform", "/cloud-platform.read-only", "/devstorage.")


def refuse_bad_mounts(file: MountKeys, path: str) -> None:
    if refusals := file.walked.refusals:
        raise BadInput("\n".join(f"{path}: {each.message} {each.remedy}" for each in refusals))


def with_mounts(
    enrolment: Enrolment, file: MountKeys, bucket: str, inherited: Mapping[str, Json]
) -> Enrolment:
    """Only `manage` launches workers, so in another mode no file is read or leaves this machine.

    `inherited` has the properties of each instance template.
    """
    cluster, sources = enrolment.cluster, wanted(file)
    if not sources:
        return enrolment
    obstacles = (*cluster.obstacles, *_unable_to_fetch(enrolment, inherited))
    cluster = replace(cluster, obstacles=obstacles if bucket else (*obstacles, NO_BUCKET))
    if cluster.mode is not Mode.MANAGE or not bucket:
        return replace(enrolment, cluster=cluster)
    mounts = tuple(
        Mount(
            target,
            pack(listed),
            lone_file=listed.lone_file,
            files=listed.files,
            size=listed.size,
            source=os.fsencode(sources[target]),
            stamp=listed.stamp,
            excludes=file.rsync_exclude,
            filter_files=file.rsync_filter,
        )
        for target, listed in file.walked.listings.items()
    )
    carried = repr([cluster.revision, *((mount.target, mount.digest) for mount in mounts)])
    revision = hashlib.sha256(carried.encode()).hexdigest()[:8]
    cluster = replace(cluster, revision=revision)
    return replace(enrolment, cluster=cluster, mounts=mounts, bucket=bucket)


def _unable_to_fetch(enrolment: Enrolment, inherited: Mapping[str, Json]) -> Iterator[Finding]:
    names = []
    for group in enrolment.cluster.groups:
        if group.max and (template := enrolment.templates.get(group.name)):
            properties = inherited.get(template.instance_template, {}) | template.properties
            if not _may_read_storage(properties):
                names.append(group.name)
    if names:
        yield obstacle(
            KEY,
            f"the workers of {', '.join(names)} have no service account whose scopes let them "
            "fetch the files.",
            "Enroll again with --worker-account. If node_config has its own serviceAccounts, give "
            "them the scope https://www.googleapis.com/auth/devstorage.read_only.",
        )


def _may_read_storage(properties: Json) -> bool:
    scopes: Sequence[str]
    scopes = [s for each in properties.get("serviceAccounts", ()) for s in each.get("scopes", ())]
    if of_a_tpu := properties.get("serviceAccount"):
        scopes = of_a_tpu.get("scope") or READING_SCOPES  # a TPU that names none has them all
    return any(each in scope for scope in scopes for each in READING_SCOPES)


def source_of(mount: Mount) -> Path:
    return Path(os.fsdecode(mount.source))


def as_it_is_now(mount: Mount) -> Listing:
    return listing(source_of(mount), mount.excludes, mount.filter_files)


def changed_since(enrolment: Enrolment) -> Iterator[Finding]:
    """Nothing is said of a source that this machine does not have."""
    for mount in enrolment.mounts:
        if os.path.exists(source := source_of(mount)) and _has_changed(mount):  # noqa: PTH110
            yield Finding(
                "FilesChanged",
                Severity.INFO,
                KEY,
                f"{str(source)!r} has changed since it was enrolled, and new workers still get "
                f"the earlier files at {mount.target!r}.",
                "Run `ray up --no-restart` to give the head the new ones, and then enroll again.",
            )


_digest = lru_cache(16)(pack)  # `status --watch` asks every few seconds


def _has_changed(mount: Mount) -> bool:
    """Contents are read only where nothing but times, modes or names could tell."""
    try:
        listed = as_it_is_now(mount)
        if listed.stamp == mount.stamp:
            return False
        is_as_big = (listed.files, listed.size) == (mount.files, mount.size)
        return not is_as_big or _digest(listed) != mount.digest
    except Refused:
        return True
