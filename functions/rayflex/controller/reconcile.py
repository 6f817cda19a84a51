"""The round: take the lease, observe, decide, save the ledger, act, and set a recheck."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from rayflex.controller.apply import apply
from rayflex.controller.journal import keep
from rayflex.controller.observe import observed
from rayflex.controller.pause import pause_of
from rayflex.controller.publish import action_events, alert_events, log_round, publish
from rayflex.controller.timers import ask_for_probe, ask_for_round
from rayflex.controller.usage import counted, file_all_hours, file_final_hours
from rayflex.logs import log
from rayflex.model.actions import Outcome, Result
from rayflex.model.errors import Unavailable
from rayflex.model.ledger import Ledger
from rayflex.model.plan import Plan, Round, Snapshot
from rayflex.model.signals import Kind, Signal
from rayflex.ports import Held, Lease, LeaseLost, Services, Site
from rayflex.rules.decide import decide
from rayflex.rules.state.record_actions import settle

LEASE = 60.0
LONGEST_CALL = 15.0  # so a call that starts this long before the lease ends also ends under it
STORM, CALM = 25, 5.0  # after a round with this many signals, the next waits this long
MOST_PASSES = 3  # after these, a timer takes over: one delivery must not run for ever


def preview(services: Services, site: Site, signals: Sequence[Signal] = ()) -> Plan:
    return look_at(services, site, signals)[1]


def look_at(
    services: Services, site: Site, signals: Sequence[Signal] = ()
) -> tuple[Snapshot, Plan]:
    """What a round would read and decide now. It takes no lease and writes nothing."""
    ledger = services.store.ledger(site.cluster.key)
    with observed(site, ledger, signals, services.clock()) as (snapshot, _):
        pause = pause_of(services.store, site.cluster)
        return snapshot, decide(structs.replace(snapshot, pause=pause), ledger, signals)


def run_round(services: Services, cluster: str, signals: Sequence[Signal]) -> None:
    """Once this returns, the signals are handled, or are stored with a round on its way."""
    store = services.store
    # A recheck says nothing that a later one would not, so it is stored only if it must wait.
    unstored = signals if all(signal.kind is Kind.RECHECK for signal in signals) else ()
    if not unstored:
        store.record(cluster, signals)
    for _ in range(MOST_PASSES):
        lease = store.acquire(cluster, services.clock(), LEASE)
        if isinstance(lease, Held) and unstored:
            store.record(cluster, unstored)
            lease, unstored = store.acquire(cluster, services.clock(), LEASE), ()
        if isinstance(lease, Held):
            # The holder will see our signals, unless it dies.
            ask_for_round(services, cluster, lease.until, signals)
            return
        try:
            site = services.site(cluster)
            with_all = replace(lease, signals=(*lease.signals, *unstored))
            if not (site and _pass(services, site, with_all)):
                _end(services, lease)
        except LeaseLost:
            log("WARNING", "A reconcile outlasted its lease, and gave way.", cluster=cluster)
            return
        except Exception:
            with suppress(Unavailable):
                store.release(lease, handled=False)
            raise
        if len(lease.signals) >= STORM:
            # In one write, or another delivery takes the lease first, for only a few signals.
            store.release(lease, handled=True, bar_until=(calm := services.clock() + CALM))
            ask_for_round(services, cluster, calm)
            return
        if not store.release(lease, handled=True):
            return
        unstored = ()
    ask_for_round(services, cluster, 0, signals)


def _end(services: Services, lease: Lease) -> None:
    """The cluster is gone, or released. Launches in flight would count, were it enrolled again."""
    file_all_hours(services.store, lease)
    resolved = alert_events(lease.cluster, lease.ledger, Ledger(), services.clock())
    unsent = publish(services, [*lease.ledger.unsent, *resolved])
    if unsent:
        ask_for_round(services, lease.cluster, services.clock() + LEASE)
    if lease.ledger.intents or unsent:
        services.store.save(lease, Ledger(intents=lease.ledger.intents, unsent=unsent))
    elif lease.ledger != Ledger():
        services.store.forget(lease)


def _pass(services: Services, site: Site, lease: Lease) -> bool:
    """False if the cluster has been released, needs no more rounds, or is another's."""
    if site.cluster.resource.is_at_rest:
        return False
    if site.cluster.resource.served_elsewhere and not services.dry_run:
        words = "A deployed installation serves this cluster. If it has gone: rayflex release"
        log("WARNING", words, cluster=lease.cluster)
        return False
    pause = None if lease.ledger.conditions else pause_of(services.store, site.cluster)
    if pause and pause.released:
        return False
    with observed(site, lease.ledger, lease.signals, services.clock()) as (snapshot, gcs):
        # Last of all that is read, so that a stop takes hold as soon as it can.
        pause = pause_of(services.store, site.cluster)
        snapshot = structs.replace(snapshot, pause=pause, read_for=services.clock() - snapshot.time)
        if snapshot.pause and snapshot.pause.released:
            return False
        # Deciding and the journal go without what only the controller keeps.
        round = Round(lease.signals, snapshot, structs.replace(lease.ledger, unsent=(), usage=None))
        try:
            plan = decide(snapshot, round.ledger, lease.signals)
            round = structs.replace(round, plan=plan)
            alerts = alert_events(lease.cluster, round.ledger, plan.ledger, snapshot.time)
            owed = [*lease.ledger.unsent, *alerts]
            # Should this round die, the next tells of these actions, whose results nobody knows.
            planned = action_events(snapshot, ((a, Outcome(Result.UNSURE)) for a in plan.actions))
            usage = counted(lease, snapshot, plan)
            saved = structs.replace(plan.ledger, unsent=(*owed, *planned), usage=usage)
            if plan.actions or saved != lease.ledger:
                services.store.save(lease, saved)
            done = apply(services, site, gcs, plan.actions, lease.expires - LONGEST_CALL)
        except Exception as error:
            # Only our own errors are known to hold no secret.
            words = str(error) if isinstance(error, Unavailable) else type(error).__name__
            keep(services, structs.replace(round, failure=words))
            raise
    keep(services, structs.replace(round, outcomes=tuple(outcome for _, outcome in done)))
    log_round(services, snapshot, plan, lease.signals, done)
    unsent = publish(services, [*owed, *action_events(snapshot, done)])
    usage = file_final_hours(services.store, lease.cluster, usage)
    settled = structs.replace(settle(plan.ledger, snapshot, done), unsent=unsent, usage=usage)
    if settled != saved:
        services.store.save(lease, settled)
    if plan.recheck_at is not None:
        ask_for_round(services, lease.cluster, plan.recheck_at, lease.signals)
    if plan.ledger.busy > lease.ledger.busy or not lease.ledger.conditions:
        ask_for_probe(services, lease.cluster, busy=plan.ledger.busy)
    return True
