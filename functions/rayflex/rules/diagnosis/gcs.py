"""What is wrong with GCS, or with reading it."""

from rayflex.model.cluster import Cluster, Mode
from rayflex.model.gcs import Health
from rayflex.model.status import Cause, Finding, Severity, Unknown
from rayflex.model.times import next_slot
from rayflex.rules.view import POLL, Effects, View, Wake

GCS_REMEDIES: dict[str, str] = {
    Cause.GCS_UNREACHABLE: "Check that Ray runs on the head, and that the network lets Rayflex "
    "reach this port.",
    Cause.GCS_DOWN: "Read gcs_server.out in /tmp/ray/session_latest/logs on the head, and start "
    "Ray there again.",
    Cause.GCS_STALLED: "Find out why its Redis does not answer. No actor can start meanwhile.",
    Cause.RAY_TOO_OLD: "Upgrade to Ray 2.6 or later. Until then, the machines alone are judged.",
    Cause.MISCONFIGURED: "Delete the head that is not wanted.",
    Cause.PERMISSION_DENIED: "Give Rayflex the cluster's token, with `rayflex enroll "
    "--token-secret` or RAYFLEX_TOKEN_FOR, and its certificates; or none if it has none.",
}


def retries(view: View) -> Effects:
    """A read that failed is tried again soon, and then ever less often."""
    for since in filter(None, (view.ledger.unreadable_since, view.ledger.gcs_failing_since)):
        yield Wake(next_slot(2 * view.now - since, POLL))
    yield Wake(_down_at(view) or view.rejoined_by)


def _down_at(view: View) -> float | None:
    """One failed call proves nothing: a new function instance may not have its network yet.

    A refusal or a stall is the head's own answer, and needs only a second look.
    """
    since, patience = view.ledger.gcs_failing_since, view.policy.gcs_timeout
    is_silent = view.ledger.gcs_health is Health.TIMING_OUT
    return since and since + (patience if is_silent else min(patience, POLL))


def is_out_of_sight(view: View) -> bool:
    """A GCS that we have never reached, for lack of a route or a token, is not thereby down.

    An operator's probe vouches for it. On VMs only `observe` may do without it.
    """
    gcs = view.snapshot.gcs
    if not isinstance(gcs, Unknown) or view.ledger.ray_version:
        return False
    is_ours = gcs.cause not in (Cause.GCS_DOWN, Cause.GCS_STALLED, Cause.MISCONFIGURED)
    return view.traits.probes_readiness or (is_ours and view.cluster.mode is Mode.OBSERVE)


def gcs_remedy(cluster: Cluster, cause: str) -> str | None:
    return (GCS_REMEDIES | cluster.resource.remedies).get(cause)


def gcs_faults(view: View) -> Effects:
    gcs, since = view.snapshot.gcs, view.ledger.gcs_failing_since
    if not isinstance(gcs, Unknown) or not view.head_is_ready:
        return
    subject = view.snapshot.gcs_address or view.cluster.name
    unreached = is_out_of_sight(view)
    is_expected = unreached and view.cluster.mode is Mode.OBSERVE and view.traits.probes_readiness
    blind = Severity.INFO if is_expected else Severity.WARNING
    severity = blind if view.is_first_look or since is None else Severity.INFO
    if (down_at := _down_at(view)) and view.now >= down_at:
        severity = blind if unreached else Severity.ERROR
    if view.snapshot.ray_is_too_old:
        severity = Severity.INFO
    remedy = gcs_remedy(view.cluster, gcs.cause) or "Nothing that rests on GCS is done meanwhile."
    yield Finding(gcs.cause, severity, subject, gcs.reason, remedy, since)
