"""The steps into `manage` and out of it, in an order in which two autoscalers never run at once."""

from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Handover, Pause, Step
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory
from rayflex.model.status import Severity, Unknown
from rayflex.rules.modes import paused, seen_obstacles
from rayflex.rules.ray_versions import missing_features


def way_in(
    cluster: Cluster,
    parts: Handover,
    ledger: Ledger,
    inventory: Inventory | Unknown,
    pause: Pause | None,
) -> list[Step]:
    """What would leave it with no autoscaler comes first, before Ray's own is turned off."""
    in_the_way = [
        *(f for f in missing_features(ledger, Mode.MANAGE) if f.severity is Severity.ERROR),
        *seen_obstacles(cluster, ledger, inventory),
        *([paused(cluster, pause)] if pause else []),
    ]
    steps = [Step(f"{finding.message.rstrip('.')}. {finding.remedy}") for finding in in_the_way]
    if parts.changes or cluster.mode is not Mode.MANAGE:
        steps += [parts.grant, *parts.changes, parts.set_mode]
    return steps


def way_back(cluster: Cluster, parts: Handover) -> list[Step]:
    return [parts.set_mode, *parts.changes] if cluster.mode is Mode.MANAGE else [*parts.changes]
