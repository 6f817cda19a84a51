"""Where each group's next machines come from, and what the cluster spends."""

import math
from collections.abc import Iterator

from rayflex.model.cluster import Group, Mode, Pool, pool_key
from rayflex.model.status import Cause, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.scaling.spend_cap import spend
from rayflex.rules.state.backoff import RUN
from rayflex.rules.view import View


def _backs_off(view: View, group: Group, pool: Pool | None) -> bool:
    backoff = view.ledger.backoffs.get(pool_key(group.name, pool))
    return backoff is not None and view.now < backoff.until


def _is_shaky(view: View, group: Group, pool: Pool | None) -> bool:
    return len(view.ledger.preemptions.get(pool_key(group.name, pool), ())) >= RUN


def _is_unread(view: View, pool: Pool | None) -> bool:
    """A zone that could not be listed has a note in its name."""
    notes = view.inventory.notes if view.inventory else ()
    return pool is not None and any(note.subject == pool.zone for note in notes)


def _failures(view: View, group: Group) -> dict[Pool | None, float]:
    """While a group goes from pool to pool in vain, when each of them failed.

    A failure may take longer than a back-off, and two pools must not take turns for ever.
    """
    struck = {
        pool: backoff
        for pool in group.pools
        if (backoff := view.ledger.backoffs.get(pool_key(group.name, pool)))
        and backoff.until > backoff.failed_at
    }
    if not struck or view.now >= max(struck.values(), key=lambda b: b.failed_at).until:
        return {}
    starts = (w.machine.started for w in view.workers if w.machine.group == group.name)
    newest = max(starts, default=0)
    return {pool: b.failed_at for pool, b in struck.items() if b.failed_at >= newest}


def open_pools(view: View, group: Group) -> list[Pool | None]:
    """The next to try comes first. One that keeps losing machines is still better than none."""
    pools: list[Pool | None] = [*group.pools] or [None]
    if view.policy.spend_cap is not None and view.mode is Mode.MANAGE:
        pools = [pool for pool in pools if group.cost_in(pool) is not None]
    usable = (
        pool for pool in pools if not (_backs_off(view, group, pool) or _is_unread(view, pool))
    )
    cap = view.policy.spend_cap
    room = math.inf if cap is None or len(pools) < 2 else cap - spend(view) + 1e-9
    failed = _failures(view, group)

    def rank(pool: Pool | None) -> tuple[bool, float, bool]:
        return (group.cost_in(pool) or 0) > room, failed.get(pool, 0), _is_shaky(view, group, pool)

    return sorted(usable, key=rank)


def pool_findings(view: View) -> Iterator[Finding]:
    if view.mode is not Mode.MANAGE:
        return
    if (cap := view.policy.spend_cap) is not None and cap + 1e-9 < (
        spent := spend(view)
    ) < math.inf:
        message = f"The workers cost {spent:.6g} an hour, above the spend cap of {cap:g}."
        remedy = "The cap removes nothing. Lower the minimums, or let running work end."
        yield Finding(Cause.SPEND_CAP_REACHED, Severity.WARNING, view.cluster.name, message, remedy)
    for group in view.cluster.groups:
        costs = [group.cost_in(pool) for pool in group.pools] or [group.cost]
        if view.policy.spend_cap is not None and None in costs and group.max:
            message = f"Group {group.name} lacks a price, so under the spend cap it cannot grow"
            message += "; nor can any other while it has machines."
            remedy = (
                "Give it one, with `rayflex enroll --price` or the annotation rayflex.dev/prices."
            )
            yield Finding(Cause.MISCONFIGURED, Severity.ERROR, group.name, message, remedy)
        chosen = next(iter(open_pools(view, group)), None)
        passed_over = group.pools[: group.pools.index(chosen)] if chosen else ()
        for pool in (
            p for p in passed_over if _backs_off(view, group, p) or _is_shaky(view, group, p)
        ):
            key = pool_key(group.name, pool)
            backoff = view.ledger.backoffs.get(key)
            cause: str
            cause, why = Cause.PREEMPTED, f"it lost {wording.counted(RUN, 'machine')} or more"
            if backoff and _backs_off(view, group, pool):
                cause, why = backoff.fault.cause, backoff.fault.message
            message = f"Pool {key} is backing off, so the next is used: {why}"
            yield Finding(cause, Severity.INFO, key, message, "None: it will be tried again.")
