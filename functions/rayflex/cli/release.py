"""`rayflex release`."""

import getpass
import os
import time

from rayflex.cli.clusters import announce, ask_soon, enrolled_as, is_served, services_for, site_of
from rayflex.cli.enroll.mounts import clear_files
from rayflex.cli.options import Contexts, Name, Namespaces
from rayflex.cli.output.terminal import rows, say
from rayflex.controller.pause import VERSION, own_pause, set_pause
from rayflex.controller.reconcile import LEASE
from rayflex.model.cluster import Mode
from rayflex.model.control import Pause
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.ledger import Ledger
from rayflex.ports import Held, Lease, Services
from rayflex.settings import read_settings

REPORTED = "The launches in `ray status`, until Ray restarts or has its own autoscaler."


def _lease(services: Services, key: str) -> Lease:
    deadline = time.monotonic() + LEASE + 5
    while isinstance(lease := services.store.acquire(key, services.clock(), LEASE), Held):
        if time.monotonic() > deadline:
            raise Unavailable("A reconcile is still running. It is paused; run this again.")
        time.sleep(0.5)
    return lease


def release(cluster: Name, contexts: Contexts = None, namespaces: Namespaces = None) -> None:
    """Stop serving a cluster, and remove what Rayflex wrote on it. No machine is touched.

    Example: rayflex release ml/train
    """
    services = services_for(cluster, contexts, namespaces)
    before = site_of(services, cluster).cluster
    is_known = is_served(services, before.key) or own_pause(services.store, before.key)
    if read_settings(os.environ).project and not is_known:
        raise BadInput(f"The functions know no {before.key}. Use the context that gcloud named.")
    what = f"stop serving {before.key}, and remove Rayflex's annotations and conditions."
    if not announce(services, what):
        return
    enrolment = enrolled_as(services, before.key)
    uid, user = before.resource.uid, getpass.getuser()
    stop = Pause(VERSION, services.clock(), "it was released", user, released=True, uid=uid)
    set_pause(services.store, before.key, stop)
    lease = _lease(services, before.key)
    ledger = lease.ledger
    kept = Ledger(intents=ledger.intents, alerts=ledger.alerts, unsent=ledger.unsent)
    try:
        result = site_of(services, before.key).release(ledger, services.clock())
        services.store.save(lease, kept)
    except Unavailable as error:
        fix = "Its status is no longer kept. Run this again, or `rayflex resume`."
        raise Unavailable(f"It is only half released: {error}. {fix}") from None
    finally:
        services.store.release(lease, handled=True)
    if before.operator is None:
        set_pause(services.store, before.key, None)  # without its enrolment, it is not found
    ask_soon(services, before.key)  # which resolves its alerts
    say("Released.")
    rows(*((line,) for line in result.done))
    clear_files(enrolment)
    if remains := [*result.remains, *([REPORTED] if ledger.has_reported else [])]:
        say("What remains:")
        rows(*((line,) for line in remains))
    if before.mode is Mode.MANAGE and not before.scales_itself:
        say(("Nothing scales it now.", "bold yellow"), f" {result.way_back}")
