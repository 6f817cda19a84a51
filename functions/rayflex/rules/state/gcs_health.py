"""What one look at GCS shows of its health."""

from rayflex.model.gcs import GcsState, Health
from rayflex.model.status import Cause, Unknown

HEALTH: dict[str, Health] = {
    Cause.GCS_DOWN: Health.REFUSING,
    Cause.GCS_UNREACHABLE: Health.TIMING_OUT,
    Cause.GCS_STALLED: Health.STALLED,
    Cause.PERMISSION_DENIED: Health.REJECTING,
    Cause.RAY_TOO_OLD: Health.SERVING,
}
OUTAGES = (Cause.GCS_DOWN, Cause.GCS_UNREACHABLE, Cause.GCS_STALLED)


def gcs_health(gcs: GcsState | Unknown, known_heads: frozenset[str]) -> Health:
    if isinstance(gcs, Unknown):
        return HEALTH.get(gcs.cause, Health.UNREADABLE)
    return Health.RESTARTED if known_heads and gcs.heads - known_heads else Health.SERVING
