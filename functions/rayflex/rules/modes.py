"""What each mode may do, and when `manage` must stand back."""

from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Pause
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory
from rayflex.model.plan import Snapshot
from rayflex.model.status import Cause, Finding, Severity, Unknown
from rayflex.rules.ray_versions import DRAIN_FROM, is_before, missing_features
from rayflex.rules.state.replica_resets import reverted_counts


def mode_in_force(snapshot: Snapshot, ledger: Ledger) -> tuple[Mode, list[Finding]]:
    """With anything in its way, `manage` acts as `assist`, and says why."""
    cluster = snapshot.cluster
    if snapshot.pause:
        return Mode.OBSERVE, [paused(cluster, snapshot.pause)]
    missing = list(missing_features(ledger, cluster.mode))
    if cluster.mode is not Mode.MANAGE:
        return cluster.mode, missing
    obstacles = [*cluster.obstacles, *seen_obstacles(cluster, ledger, snapshot.inventory)]
    is_refused = bool(obstacles) or is_before(ledger, DRAIN_FROM)
    return (Mode.ASSIST if is_refused else Mode.MANAGE), [*obstacles, *missing]


def paused(cluster: Cluster, pause: Pause) -> Finding:
    message = f"Paused by {pause.by}, so Rayflex takes no action: {pause.why}"
    remedy = f"When it may act again: rayflex resume {cluster.key} (or --all, after pause --all)"
    return Finding(Cause.PAUSED, Severity.INFO, cluster.name, message, remedy, pause.since)


def seen_obstacles(
    cluster: Cluster, ledger: Ledger, inventory: Inventory | Unknown
) -> list[Finding]:
    """What is in the way of `manage`, and is not in the cluster's definition."""
    obstacles = list(reverted_counts(ledger))

    def obstacle(message: str, remedy: str) -> None:
        obstacles.append(Finding(Cause.MISCONFIGURED, Severity.ERROR, "head", message, remedy))

    if ledger.has_monitor and not (cluster.obstacles or obstacles):
        obstacle(
            "Ray's own autoscaler has been started on the head, so Rayflex does not scale.",
            "Restart Ray on the head with --no-monitor.",
        )
    heads = inventory.running_heads if isinstance(inventory, Inventory) else []
    if cluster.head_config and any(h.config not in ("", cluster.head_config) for h in heads):
        obstacle(
            "`ray up` has applied another file than the one enrolled, so Rayflex does not scale.",
            "Enroll that file.",
        )
    return obstacles
