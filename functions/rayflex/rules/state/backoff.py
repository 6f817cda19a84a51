"""A pool whose launches fail, or whose machines keep failing to join, waits ever longer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rayflex.model.cluster import Cluster, Policy, Pool, pool_key
from rayflex.model.gcs import Gang, GcsState, Request
from rayflex.model.ledger import INTENT_MARGIN, Backoff, Ledger, Stage
from rayflex.model.machines import Inventory, Machine, Operation, Role
from rayflex.model.plan import Snapshot
from rayflex.model.status import Cause, Fault
from rayflex.rules import wording
from rayflex.rules.state.lifecycle import ENDED, Member
from rayflex.rules.state.owed_pods import given_up, owed
from rayflex.rules.state.waits import UNJOINED, State, wait, wait_of

LONGEST_WAIT = 600.0
POD_WAIT = 300.0  # to learn that a pod has no place takes minutes, so its group is not tried sooner
SPOT_WAIT = 60.0  # asking is free, and each minute on on-demand is not
# Losing a machine or two during set-up is ordinary on spot capacity.
FREE_STRIKES: dict[str, int] = {Cause.SETUP_STALLED: 2, Cause.NODE_LOST: 2}
AT_ONCE = " at once"
SLACK = 30.0
PROVEN = 600.0  # a node that dies later than this after its boot says nothing of the next

Origin = tuple[str, Pool | None]  # a group, and its pool


class Strike(NamedTuple):
    group: str
    pool: Pool | None
    fault: Fault
    machines: int
    least_wait: float = 0
    least: int = 1  # it asked for this many machines, or none
    is_optional: bool = False
    group_wait: float = 0  # for its other pools


def _pause(policy: Policy, strikes: int) -> float:
    return min(LONGEST_WAIT, policy.backoff * 2.0 ** min(strikes - 1, 20)) if strikes > 0 else 0


def struck(
    backoffs: dict[str, Backoff], strike: Strike, policy: Policy, now: float
) -> dict[str, Backoff]:
    """A round counts once, however many machines fail."""
    # That many cannot be had at once, which says nothing of fewer.
    key = pool_key(strike.group, strike.pool) + AT_ONCE * (strike.least > 1)
    before = backoffs.get(key)
    if before and before.until > now and (before.failed_at == now or strike.least_wait):
        return backoffs
    strikes = 1 if before is None else before.strikes + (before.failed_at != now)
    counted = strikes - FREE_STRIKES.get(strike.fault.cause, 0)
    is_awaited = strike.is_optional and strike.pool and strike.pool.spot
    longest = SPOT_WAIT if is_awaited and strike.fault.cause == Cause.STOCKOUT else LONGEST_WAIT
    until = now + max(min(longest, _pause(policy, counted)), strike.least_wait)
    machines = strike.least if strike.least > 1 else strike.machines
    return backoffs | {key: Backoff(strikes, now, until, machines, strike.fault, strike.group)}


def origin_of(cluster: Cluster, machine: Machine) -> Origin:
    pools = (
        g.offering_in(machine.zone, machine.market).pool
        for g in cluster.groups
        if g.name == machine.group
    )
    return machine.group, next(pools, None)


def backoffs(
    ledger: Ledger, found: list[Member], inventory: Inventory, snapshot: Snapshot
) -> dict[str, Backoff]:
    """One ends when a newer machine joins, or once a whole further try could have failed."""
    cluster, now = snapshot.cluster, snapshot.time
    newest_ready, newest_proven = defaultdict[str, float](float), defaultdict[str, float](float)
    for ready in (m for m in found if ledger.backoffs and m.stage is Stage.READY):
        key = pool_key(*origin_of(cluster, ready.machine))
        newest_ready[key] = max(newest_ready[key], ready.started)
        if now >= ready.started + PROVEN:
            newest_proven[key] = max(newest_proven[key], ready.started)
    # While dead machines fill a group, it has had no chance to try again.
    dead = {member.machine.group for member in found if member.stage is Stage.DETACHED}
    dying = {
        key
        for key, b in ledger.backoffs.items()
        if b.fault.cause == Cause.NODE_LOST and b.group in dead
    }
    kept = {
        key: backoff
        for key, backoff in ledger.backoffs.items()
        if (newest_proven if backoff.fault.cause == Cause.NODE_LOST else newest_ready)[key]
        <= backoff.failed_at
        and (now <= backoff.until + cluster.policy.join_timeout + LONGEST_WAIT or key in dying)
        and ledger.revision == cluster.revision
    }
    for strike in (
        *_refused(ledger, found, inventory, snapshot),
        *_never_joined(ledger, found, inventory, snapshot),
        *_died_young(ledger, found, snapshot),
        *_never_granted(ledger, found, snapshot),
    ):
        kept = struck(kept, strike, cluster.policy, now)
        if strike.fault.cause == Cause.SETUP_STALLED:
            kept = kept | _for_every_pool(kept, strike, cluster, now)
    return kept


def _for_every_pool(
    kept: dict[str, Backoff], strike: Strike, cluster: Cluster, now: float
) -> dict[str, Backoff]:
    """A set-up that fails in two pools is the group's fault. It outlasts any one pool's wait.

    One that hangs may be too, and to find out takes as long again, so other groups are tried first.
    """
    keys = [o.key for g in cluster.groups if g.name == strike.group for o in g.offerings]
    runs = {
        k: b.strikes for k in keys if (b := kept.get(k)) and b.fault.cause == strike.fault.cause
    }
    counted = sum(runs.values()) - FREE_STRIKES[Cause.SETUP_STALLED]
    is_everywhere = sum(map(bool, runs.values())) > 1
    until = now + max(strike.group_wait, _pause(cluster.policy, counted * is_everywhere))
    if until == now:
        return {}
    return {
        key: Backoff(runs.get(key, 0), now, until, strike.machines, strike.fault, strike.group)
        for key in keys
        if key not in kept or kept[key].until < until
    }


def _refused(
    ledger: Ledger, found: list[Member], inventory: Inventory, snapshot: Snapshot
) -> Iterator[Strike]:
    now, policy = snapshot.time, snapshot.cluster.policy
    for intent in ledger.intents:
        operation = inventory.operations.get(intent.id)
        failure = operation.fault if isinstance(operation, Operation) else None
        # A gang that tried its pools in turn without a pause would keep other work from the limit.
        pools = sum(len(g.pools) for g in snapshot.cluster.groups if g.name == intent.group)
        pause = min(POD_WAIT, pools * (now - intent.created)) if failure and intent.least > 1 else 0
        if operation is None and now >= intent.deadline + INTENT_MARGIN:
            failure = intent.fault
        if now >= wait(State.ORDERED, intent.created, policy).due:
            failure = Fault(Cause.LAUNCH_FAILED, "Compute Engine never finished an earlier launch")
        if failure:
            # A replica's hosts are listed while it is made, and its launch may fail after that.
            named = (g for g in snapshot.cluster.groups if g.name == intent.group and g.naming)
            count = len(intent.names) or sum(group.hosts for group in named)
            yield Strike(
                intent.group, intent.pool, failure, count, pause, intent.least, intent.is_optional
            )
    for member in (member for member in found if member.machine.role is Role.WORKER):
        machine, own = member.machine, wait_of(member, policy)
        if not (machine.trouble and own and now >= own.due):
            continue
        # While one pod finds no room, no other would. A broken one may stay, and counts once.
        last = ledger.backoffs.get(machine.group)
        is_news = now < own.due + POD_WAIT and not (last and last.failed_at >= own.due)
        if own.state is State.QUEUED or (own.state is State.BROKEN and is_news):
            fault = Fault(machine.trouble.cause, f"its pods {machine.trouble.message}")
            yield Strike(machine.group, None, fault, 1, POD_WAIT)
    for group, fault in given_up(ledger, inventory, policy, now).items():
        yield Strike(group, None, fault, owed(snapshot.cluster, found)[group], POD_WAIT)


def _is_new(member: Member, snapshot: Snapshot) -> bool:
    """An old one was cut off from Ray, which says nothing of how new ones fare."""
    return snapshot.time < member.started + 2 * snapshot.cluster.policy.join_timeout + SLACK


def _overdue(
    ledger: Ledger, found: list[Member], snapshot: Snapshot
) -> Iterator[tuple[Machine, bool, bool]]:
    """Each once, though it may stay; whether it hung, which takes too long for a free try; and
    whether none of its group has joined beside it.
    """
    newest = defaultdict[str, float](float)
    for ready in (m for m in found if m.stage is Stage.READY):
        newest[ready.machine.group] = max(newest[ready.machine.group], ready.started)
    for member in (m for m in found if m.machine.role is Role.WORKER and not m.record.removal):
        machine, own = member.machine, wait_of(member, snapshot.cluster.policy)
        if not (own and own.state in UNJOINED and snapshot.time >= own.due):
            continue
        last = ledger.backoffs.get(pool_key(*origin_of(snapshot.cluster, machine)))
        if _is_new(member, snapshot) and not (last and last.failed_at >= member.started):
            is_alone = newest[machine.group] <= member.started - SLACK
            yield machine, bool(last or is_alone) and not machine.failed_step, is_alone


def _never_joined(
    ledger: Ledger, found: list[Member], inventory: Inventory, snapshot: Snapshot
) -> Iterator[Strike]:
    lost, hung = defaultdict[Origin, set[str]](set), dict[Origin, bool]()
    for machine, has_hung, is_alone in _overdue(ledger, found, snapshot):
        lost[origin := origin_of(snapshot.cluster, machine)].add(machine.name)
        if has_hung:
            hung[origin] = is_alone
    ordered = {name for intent in ledger.intents for name in intent.names}
    for member in found:
        machine, before, removal = member.machine, member.previous, member.record.removal
        if machine.role is not Role.WORKER or member.holds_slot or member.record.node:
            continue
        if before and before.queued_until:
            continue  # it had no set-up to fail
        was_joining = before is not None and before.stage is Stage.JOINING and not removal
        is_unseen = before is None and machine.name in ordered
        if is_unseen or (was_joining and _is_new(member, snapshot)):
            lost[origin_of(snapshot.cluster, machine)].add(machine.name)
    for intent in ledger.intents:
        operation = inventory.operations.get(intent.id)
        if not (isinstance(operation, Operation) and operation.fault):  # which is its own strike
            lost[intent.group, intent.pool] |= inventory.absent.intersection(intent.names)
    for origin, names in lost.items():
        if names:
            who = wording.some(names)
            message = f"{who} never came, failed its set-up, or ended before joining"
            pause = snapshot.cluster.policy.backoff * (origin in hung)
            fault = Fault(Cause.SETUP_STALLED, message)
            others = pause / 2 if hung.get(origin) else 0  # so that one of them is next
            yield Strike(*origin, fault, len(names), pause, group_wait=others)


def _never_granted(ledger: Ledger, found: list[Member], snapshot: Snapshot) -> Iterator[Strike]:
    """A queued request that has ended without our asking, or has outlasted its wait."""
    lost, said = Counter[Origin](), dict[Origin, str]()
    queued = (m for m in found if m.is_queued or (m.previous and m.previous.queued_until))
    for member in (m for m in queued if m.machine.role is Role.WORKER and not m.record.removal):
        before, own = member.previous, wait_of(member, snapshot.cluster.policy)
        origin = origin_of(snapshot.cluster, member.machine)
        if own and own.state is State.REQUESTED:
            last = ledger.backoffs.get(pool_key(*origin))
            lost[origin] += snapshot.time >= own.due and not (last and last.failed_at >= own.due)
            said[origin] = said.get(origin) or member.machine.said[:400]
        elif before and before.queued_until and before.stage not in ENDED:
            lost[origin] += not member.holds_slot
    for origin, count in (+lost).items():
        why = f": {said[origin]}" if said.get(origin) else ", for lack of capacity or of quota"
        message = f"its queued request ended without being granted{why}"
        yield Strike(*origin, Fault(Cause.STOCKOUT, message), count)


def _died_young(ledger: Ledger, found: list[Member], snapshot: Snapshot) -> Iterator[Strike]:
    """Work that kills its node waits again, and would do the same to each successor."""
    gcs, cluster = snapshot.gcs, snapshot.cluster
    work: list[Request | Gang] = [*gcs.gangs, *gcs.demand] if isinstance(gcs, GcsState) else []
    for member in found:
        machine, before = member.machine, member.previous
        was_well = before is not None and before.stage in (Stage.JOINING, Stage.READY)
        has_died = member.stage is Stage.DETACHED and member.nodes and not member.nodes[-1].drained
        if member.notice or not (was_well and has_died):
            continue
        joined, origin = member.nodes[-1].started or machine.started, origin_of(cluster, machine)
        if machine.role is Role.WORKER and snapshot.time < joined + PROVEN:
            message = f"its nodes keep dying soon after they join, most lately on {machine.name}."
            if work:
                message += f" What waits again after each: {wording.some(map(wording.work, work))}"
            yield Strike(*origin, Fault(Cause.NODE_LOST, message), 1)
