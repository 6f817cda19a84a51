"""An enrolment that is ready to be stored, as `enroll` and `set` both make it."""

import os
from dataclasses import dataclass, replace

from msgspec import structs

from rayflex.cli.clusters import own_google
from rayflex.cli.enroll.mounts import store_with_files, with_files
from rayflex.clients.gcs.credentials import Keyring
from rayflex.clients.price_list import PriceList
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.cluster import Mode
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import Unavailable
from rayflex.model.machines import Machine
from rayflex.platforms.compute.launch.market_limits import check_markets
from rayflex.platforms.compute.launcher.enrolling import enrolment
from rayflex.platforms.compute.launcher.file import LauncherFile
from rayflex.platforms.compute.launcher.options import Choices
from rayflex.platforms.compute.mounts.packing import refuse_bad_mounts
from rayflex.ports import Services
from rayflex.sandbox.heads import as_started
from rayflex.settings import read_settings


@dataclass(frozen=True)
class Draft:
    result: Enrolment
    earlier: Enrolment | None
    table: PriceTable
    machines: list[Machine]


def _price_list(services: Services) -> PriceList:
    return PriceList(services.store, own_google(), services.clock)


def drafted(
    services: Services, file: LauncherFile, path: str, choices: Choices, earlier: Enrolment | None
) -> Draft:
    """It reads the cloud, and stores nothing."""
    from rayflex.platforms.compute.launch.reservations import with_reservations
    from rayflex.platforms.compute.survey import survey

    installation, google = read_settings(os.environ), own_google()
    choices = replace(choices, has_token=Keyring(os.environ, google).has_token)
    if installation.stand_in:
        file, choices = as_started(installation.home, file, choices)
    # First without the cloud, so that the file's own faults need none to show.
    if choices.mode is Mode.MANAGE:
        refuse_bad_mounts(file, path)
    check_markets(unsurveyed := enrolment(file, path, choices), path)
    cluster = unsurveyed.cluster
    zones = {group.name: [pool.zone for pool in group.pools] for group in cluster.groups}
    try:
        found, machines = survey(google, file, path, zones, spot=cluster.policy.spot)
        result = with_reservations(enrolment(file, path, choices, found), google)
    except Unavailable as error:
        raise Unavailable(f"Nothing was enrolled, since Compute cannot be read: {error}") from None
    table = _price_list(services).newest()
    result = structs.replace(result, priced=table.fetched)
    check_markets(result, path)  # now with its instance templates
    return Draft(with_files(result, file, found, earlier), earlier, table, machines)


def keep(services: Services, draft: Draft) -> None:
    store_with_files(services, draft.result, draft.earlier)
    if not draft.table.fault:  # the functions may have rights that the caller lacks
        _price_list(services).keep(draft.table)
