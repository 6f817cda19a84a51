"""Noticing that someone, such as Argo CD, sets a group's count back."""

from collections.abc import Iterator

from msgspec.structs import replace

from rayflex.model.ledger import Ledger, Revert
from rayflex.model.plan import Snapshot
from rayflex.model.status import Cause, Finding, Severity

REVERTS, REVERT_WINDOW = 2, 3600.0
OWNER_REVERTS = 5  # fewer may be a user's own `kubectl apply`
ARGO = (
    "If Argo CD owns it, add to the Application: spec.ignoreDifferences: [{group: ray.io, kind: "
    "%s, jqPathExpressions: ['%s.workerGroupSpecs[].replicas', "
    "'%s.workerGroupSpecs[].scaleStrategy']}], and the sync option RespectIgnoreDifferences=true."
)


def with_reverts(ledger: Ledger, snapshot: Snapshot) -> Ledger:
    now, cluster = snapshot.time, snapshot.cluster
    if cluster.wants_none or ledger.revision != cluster.revision:
        return replace(ledger, asked={})
    reverts = {g: revert for g, revert in ledger.reverts.items() if now < revert.at + REVERT_WINDOW}
    asked = {}
    for group in cluster.groups:
        if (count := ledger.asked.get(group.name)) == group.wanted:
            asked[group.name] = group.wanted
        elif count is not None and group.min <= count <= group.max:
            earlier = reverts.get(group.name)
            times = earlier.times if earlier and earlier.to == group.wanted else 0
            reverts[group.name] = Revert(group.wanted, times + 1, now)
    short = [at for at in ledger.owner_short if now < at + REVERT_WINDOW]
    return replace(ledger, asked=asked, reverts=reverts, owner_short=tuple(short[-OWNER_REVERTS:]))


def reverted_counts(ledger: Ledger) -> Iterator[Finding]:
    remedy = f"{ARGO % ('RayCluster', '.spec', '.spec')} Rayflex tries again after an hour."
    for group, revert in sorted(ledger.reverts.items()):
        if revert.times >= REVERTS:
            message = f"Group {group}'s replicas keep being set back, so Rayflex does not scale."
            yield Finding(Cause.REPLICAS_REVERTED, Severity.ERROR, group, message, remedy)
