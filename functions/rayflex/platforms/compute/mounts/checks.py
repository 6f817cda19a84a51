"""Whether a launcher file's mounts can be carried. This needs no cloud, and uploads nothing."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from msgspec import Struct

from rayflex.model.cluster import obstacle
from rayflex.model.status import Finding
from rayflex.platforms.compute.mounts.listing import Listing, Refused, listing

KEY = "file_mounts"
TOKEN_FILE = "~/.ray/auth_token"  # which travels through Secret Manager alone
NEEDS_A_SHELL = re.compile(r"^$|^~[^/]|[$`\x00-\x1f]")
BINDABLE = re.compile(r"~?/[^:]*")


class MountKeys(Struct, kw_only=True, dict=True):
    """Those of a launcher file that bear on its mounts."""

    docker: dict[str, Any] = {}
    file_mounts: dict[str, str] = {}
    cluster_synced_files: tuple[str, ...] = ()
    file_mounts_sync_continuously: bool = False
    rsync_exclude: tuple[str, ...] = ()
    rsync_filter: tuple[str, ...] = ()

    @cached_property
    def walked(self) -> "Walked":
        """As the mounts were when first asked for: each may have 100,000 files."""
        return _walked(self)


class Walked(NamedTuple):
    listings: dict[str, Listing]  # by target, those that have something to copy
    refusals: list[Finding]


def wanted(file: MountKeys) -> dict[str, Path]:
    """By target. As for `ray up`, a relative source is in the current folder."""
    return {
        target: Path(os.path.expanduser(source)).absolute()  # noqa: PTH111, an unknown ~user stays
        for target, source in file.file_mounts.items()
        if target != TOKEN_FILE
    }


def _walked(file: MountKeys) -> Walked:
    found, refusals = {}, []
    for target, source in wanted(file).items():
        try:
            _check_paths(file, target, source)
            if (listed := listing(source, file.rsync_exclude, file.rsync_filter)).entries:
                found[target] = listed
        except Refused as refused:
            message = f"{target!r} is refused, since {refused.why}."
            refusals.append(obstacle(KEY, message, f"{refused.fix}; then enroll again."))
    return Walked(found, refusals)


def mount_obstacles(file: MountKeys) -> Iterator[Finding]:
    yield from file.walked.refusals
    if heads_own := [path for path in file.cluster_synced_files if not _is_mounted(file, path)]:
        yield obstacle(
            "cluster_synced_files",
            f"only the head has {', '.join(map(repr, heads_own))}, and Rayflex cannot read there.",
            "Fetch each with `ray rsync-down` and name it in file_mounts, or make it in "
            "worker_setup_commands, or remove it if the head has none; then enroll again.",
        )
    if file.file_mounts_sync_continuously and wanted(file):
        yield obstacle(
            "file_mounts_sync_continuously",
            "a worker gets its files once, as they were at enrolment.",
            "Set it to false, and enroll again whenever the files change. For code that changes "
            "with each job, use a runtime_env's working_dir.",
        )


def _check_paths(file: MountKeys, target: str, source: Path) -> None:
    if NEEDS_A_SHELL.search(target):
        raise Refused("it is not a plain path", "Write it out, from / or ~/")
    if file.docker.get("container_name") and not BINDABLE.fullmatch(target):
        raise Refused("Docker cannot bind it", "Begin it with / or ~/, and use no colon")
    if nested := next((name for name in file.rsync_filter if "/" in name), None):
        raise Refused(f"rsync_filter has the path {nested!r}", "Give a name, such as .gitignore")
    if not (written := file.file_mounts[target]) or "\0" in written:
        raise Refused("it has no source", "Name a file or a folder")
    try:
        source.stat()
    except (FileNotFoundError, NotADirectoryError):
        is_relative = not written.startswith(("/", "~"))
        fix = "Work in the folder where you run `ray up`, or correct" if is_relative else "Correct"
        raise Refused(f"{str(source)!r} does not exist", f"{fix} the path") from None
    except OSError:
        pass  # listing it says why


def _is_mounted(file: MountKeys, path: str) -> bool:
    """Then the head got it from this machine too."""
    synced = PurePosixPath(path)
    return any(
        synced.is_relative_to(target) and os.path.lexists(source / synced.relative_to(target))
        for target, source in wanted(file).items()
    )
