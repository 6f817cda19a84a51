"""Where each group's next machines come from."""

import math
from collections.abc import Iterator

from rayflex.model.cluster import Group, Mode, Offering, Pool
from rayflex.model.ledger import Backoff
from rayflex.model.status import Cause, Fault, Finding, Severity
from rayflex.rules import wording
from rayflex.rules.scaling.known_ends import closing_pools
from rayflex.rules.scaling.spend_cap import spend
from rayflex.rules.state.backoff import AT_ONCE, FREE_STRIKES
from rayflex.rules.state.pool_history import RUN
from rayflex.rules.view import View, once


def _waiting(view: View, key: str) -> Backoff | None:
    backoff = view.ledger.backoffs.get(key)
    return backoff if backoff and view.now < backoff.until else None


def _backoff(view: View, offering: Offering, least: int = 1) -> Backoff | None:
    """That keeps it from being asked for `least` machines at once."""
    at_once = _waiting(view, offering.key + AT_ONCE)
    is_too_many = at_once and least >= at_once.machines
    return _waiting(view, offering.key) or (at_once if is_too_many else None)


def refused_at_once(view: View, group: Group) -> list[int]:
    return [b.machines for o in group.offerings if (b := _waiting(view, o.key + AT_ONCE))]


def _is_shaky(view: View, offering: Offering) -> bool:
    return len(view.ledger.preemptions.get(offering.key, ())) >= RUN


def _strikes(view: View, offering: Offering) -> int:
    backoff = view.ledger.backoffs.get(offering.key)
    return backoff.strikes if backoff and backoff.fault.cause == Cause.SETUP_STALLED else 0


def _is_unread(view: View, group: Group, pool: Pool | None) -> bool:
    zone = pool.zone if pool else view.head.machine.zone if view.head else ""
    return view.inventory is not None and view.inventory.is_unread(group.name, zone)


def _failures(view: View, group: Group, end: str) -> dict[str, float]:
    """While a group goes from pool to pool in vain, when each of them failed.

    A failure may take longer than a back-off, and two pools must not take turns for ever.
    """
    keys = {offering.key + end for offering in group.offerings}
    struck = {k: b for k, b in view.ledger.backoffs.items() if k in keys and b.until > b.failed_at}
    if not struck or view.now >= max(struck.values(), key=lambda b: b.failed_at).until:
        return {}
    starts = (w.machine.started for w in view.workers if w.machine.group == group.name)
    newest = max(starts, default=0)
    return {
        key.removesuffix(end): b.failed_at for key, b in struck.items() if b.failed_at >= newest
    }


def open_offerings(view: View, group: Group, least: int = 1) -> tuple[Offering, ...]:
    """The next to try comes first. One that keeps losing machines is still better than none."""
    return _open_offerings(view, group.name, least)


@once
def _open_offerings(view: View, name: str, least: int) -> tuple[Offering, ...]:
    cap, group = view.policy.spend_cap, view.groups[name]
    is_capped = cap is not None and view.mode is Mode.MANAGE
    priced = [each for each in group.offerings if each.price is not None or not is_capped]
    room = math.inf if cap is None or len(priced) < 2 else cap - spend(view) + 1e-9
    found = [
        each
        for each in priced
        if not (_backoff(view, each, least) or _is_unread(view, group, each.pool))
        if least == 1 or least * (each.price or 0) <= room
    ]
    if found[1:]:
        failed = _failures(view, group, AT_ONCE * (least > 1))
        found.sort(
            key=lambda o: (
                (o.price or 0) > room,
                o.key in closing_pools(view),
                failed.get(o.key, 0),
                _is_shaky(view, o),
                _strikes(view, o) >= FREE_STRIKES[Cause.SETUP_STALLED],
            )
        )
    return tuple(found)


def skipped_pools(view: View) -> Iterator[Finding]:
    """Under `spot` the pools have no order, and one that is short is nothing to tell of."""
    for group in view.cluster.groups if view.mode is Mode.MANAGE and not view.policy.spot else ():
        chosen = open_offerings(view, group)[:1]
        for offering in group.offerings[: group.offerings.index(chosen[0])] if chosen else ():
            fault = Fault(Cause.PREEMPTED, f"it lost {wording.counted(RUN, 'machine')} or more")
            if backoff := _backoff(view, offering):
                fault = backoff.fault
            if backoff or _is_shaky(view, offering):
                key, remedy = offering.key, "None: it will be tried again."
                message = f"Pool {key} is backing off, so the next is used: {fault.message}"
                yield Finding(fault.cause, Severity.INFO, key, message, remedy)
