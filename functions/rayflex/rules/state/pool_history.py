"""What has been seen of each spot pool: its preemptions, and how long it has gone without."""

from collections import defaultdict

from rayflex.model.cluster import pool_key
from rayflex.model.ledger import Ledger, Seen, Stage
from rayflex.model.machines import Role
from rayflex.model.plan import Snapshot
from rayflex.rules.state.backoff import LONGEST_WAIT, origin_of
from rayflex.rules.state.lifecycle import Member

RUN = 3  # preemptions, within the longest wait
TOGETHER = 60.0  # preemptions this close are one loss
STEP = 1800.0  # time is added this seldom, so that a ledger at rest stays as it is
HALF_LIFE = 3 * 86_400.0
UNSEEN = Seen(losses=0.5, hours=4, at=0)  # what any pool is taken to have shown to begin with


def risk(ledger: Ledger, key: str) -> float:
    """Losses an hour."""
    seen = ledger.seen.get(key, Seen(0, 0, 0))
    return (seen.losses + UNSEEN.losses) / (seen.hours + UNSEEN.hours)


def seen(
    ledger: Ledger, lost: dict[str, tuple[float, ...]], found: list[Member], snapshot: Snapshot
) -> dict[str, Seen]:
    cluster, now, after = snapshot.cluster, snapshot.time, {}
    if not cluster.policy.spot:
        return {}
    workers = (m.machine for m in found if m.machine.role is Role.WORKER and m.holds_slot)
    held = {pool_key(*origin_of(cluster, machine)) for machine in workers}
    for key in (each.key for group in cluster.groups for each in group.offerings):
        last = ledger.seen.get(key, Seen(0, 0, now))
        is_apart = all(now >= at + TOGETHER for at in ledger.preemptions.get(key, ()))
        is_loss = now in lost.get(key, ()) and is_apart
        if is_loss or now >= last.at + STEP:
            kept = 0.5 ** ((now - last.at) / HALF_LIFE)
            hours = min(now - last.at, 2 * STEP) / 3600 * (is_loss or key in held)
            last = Seen(last.losses * kept + is_loss, last.hours * kept + hours, now)
        after[key] = last
    return after


def preemptions(
    ledger: Ledger, found: list[Member], snapshot: Snapshot
) -> dict[str, tuple[float, ...]]:
    """A spot machine that is noticed, or that ends without our asking, counts once."""
    now = snapshot.time
    times = defaultdict(list, {key: list(at) for key, at in ledger.preemptions.items()})
    # The hosts of a slice are taken together, so its first stands for them all.
    units = {m.record.slice or m.machine.id: m for m in reversed(found)}
    for member in units.values():
        was_well = member.previous and member.previous.stage in (
            Stage.JOINING,
            Stage.READY,
            Stage.UNSURE,
        )
        is_taken = not member.holds_slot or (member.notice and member.stage is Stage.LEAVING)
        is_expected = member.record.removal or member.record.is_over(now)
        if member.machine.spot and was_well and is_taken and not is_expected:
            times[pool_key(*origin_of(snapshot.cluster, member.machine))].append(now)
    recent = {key: [at for at in each if now < at + LONGEST_WAIT] for key, each in times.items()}
    return {key: tuple(each[-RUN:]) for key, each in recent.items() if each}
