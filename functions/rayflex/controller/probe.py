"""One cheap look at a cluster's GCS."""

from collections.abc import Sequence

from rayflex.controller.timers import ask_for_probe, ask_for_round
from rayflex.model import events
from rayflex.model.errors import Unavailable
from rayflex.model.gcs import Health
from rayflex.model.signals import Signal
from rayflex.model.status import Unknown
from rayflex.ports import Services
from rayflex.rules.state.fingerprints import gcs_fingerprint
from rayflex.rules.state.gcs_health import gcs_health


def probe(services: Services, cluster: str, signals: Sequence[Signal]) -> None:
    """Publishes an event if GCS is not as the last round saw it. It reads no platform."""
    if services.dry_run:
        return
    site, ledger = services.recent_site(cluster), services.store.ledger(cluster)
    now = services.clock()
    if not ledger.conditions:
        return  # no round has seen it yet, or its last one has been
    if site is None:
        ask_for_round(services, cluster)  # which ends its alerts, should no event have come
        return
    ask_for_probe(services, cluster, signals, busy=ledger.busy)
    if not ledger.gcs_address:
        return
    try:
        with site.gcs(ledger.gcs_address) as gcs:
            seen = gcs.read(brief=True)
    except Unavailable as error:
        seen = Unknown(str(error), error.cause)
    health, was = gcs_health(seen, ledger.gcs_heads), ledger.gcs_health or Health.UNREADABLE
    if health is not was:
        since = ledger.gcs_failing_since or ledger.gcs_returned or 0
        services.bus.publish(events.gcs_health_changed(cluster, now, health, was, since))
    elif gcs_fingerprint(seen, is_capped=ledger.is_capped) != ledger.gcs_fingerprint:
        services.bus.publish(events.gcs_state_changed(cluster, now))
