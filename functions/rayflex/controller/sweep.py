"""Each minute's call on every cluster."""

import json
import math
from functools import partial

from msgspec.structs import replace

from rayflex.controller.delivery import HANDLED, TRY_AGAIN, Reply, reconcile, tried
from rayflex.controller.timers import TIMERS_NOTE, WATCHED
from rayflex.logs import log
from rayflex.model import events
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.times import next_slot
from rayflex.ports import Platform, Services

SWEEP_NOTE = "sweep"
SILENT = 180.0  # with no sweep for this long, no function is at work
# Rounds are due this many a second, or more if that is what it takes to fit them in the spread.
PACE, SPREAD = 5, 40
STARTS = 8  # platforms begin in different seconds
OVERDUE = SPREAD + STARTS + 2  # after a sweep, by when all of its timers should have run


def since_last_sweep(services: Services) -> float:
    swept = services.store.note(SWEEP_NOTE)
    return services.clock() - float(swept) if swept else math.inf


def _timers_are_late(services: Services) -> bool:
    swept, ran = (float(services.store.note(key) or 0) for key in (SWEEP_NOTE, TIMERS_NOTE))
    return ran < swept <= services.clock() - OVERDUE


def _round_without_timer(services: Services, cluster: str) -> None:
    event = events.cloud_event(events.recheck_task(cluster, services.clock()))
    services.bus.forward("on_gcs_event", json.dumps(event).encode())


def _set_timers(services: Services, cluster: str, at: float, *, watched: bool) -> None:
    task = events.recheck_task(cluster, next_slot(at, 1))
    services.timers.schedule(replace(task, id=task.id + WATCHED) if watched else task)
    services.timers.schedule(events.probe_task(cluster, next_slot(at, services.probe_rest)))


def _watched_owners(platform: Platform) -> list[str]:
    """That they cannot be listed must not keep the clusters from their rounds."""
    try:
        return [owner.key for owner in platform.owners() if owner.is_watched]
    except (Unavailable, BadInput) as error:
        log("WARNING", f"Jobs and services with no cluster are not watched: {error}")
        return []


def sweep_clusters(services: Services) -> Reply:
    """Asks for a round of each cluster, and restarts any chain of probes that has broken.

    Cloud Tasks can be minutes late and say nothing, so the rounds then go by Pub/Sub.
    """
    clusters: list[str] = []
    done: list[bool] = []
    is_late = False

    def begin() -> None:
        nonlocal is_late
        is_late = _timers_are_late(services)
        services.store.put_note(SWEEP_NOTE, b"%f" % services.clock())

    def sweep(position: int) -> None:
        platform = services.platforms[position]
        clusters.extend(found := [*platform.clusters(), *_watched_owners(platform)])
        start, pace = services.clock() + position % STARTS, max(PACE, len(found) / SPREAD)

        def at_once(key: str) -> bool:
            if services.dry_run:
                return tried(partial(reconcile, services, key, ()), cluster=key)
            return tried(partial(_round_without_timer, services, key), cluster=key)

        def by_timer(index: int) -> bool:
            key, at = found[index], start + index // pace
            work = partial(_set_timers, services, key, at, watched=key == found[-1])
            return tried(work, cluster=key) or is_late or at_once(key)

        if is_late or services.dry_run:
            done.extend(services.fan_out(at_once, found))
        if not services.dry_run:
            done.extend(services.fan_out(by_timer, range(len(found))))

    if not services.dry_run:
        done.append(tried(begin))
    # Side by side, so that a control plane that hangs delays no other's clusters.
    positions = range(len(services.platforms))
    done += list(services.fan_out(lambda each: tried(partial(sweep, each)), positions))
    overdue = len(clusters) * is_late
    counts = {"clusters": len(clusters), "overdue": overdue, "failed": done.count(False)}
    log("WARNING" if overdue else "INFO", "sweep", **counts)
    if not services.dry_run:
        tried(services.refresh_prices)  # last, since once a day it is slow; it never fails a sweep
    return HANDLED if all(done) else TRY_AGAIN
