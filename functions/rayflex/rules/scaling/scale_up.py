"""Launching what the planner asks for, once."""

import dataclasses
import itertools
import uuid
from collections.abc import Iterator

from rayflex.model.actions import Launch
from rayflex.model.cluster import FLEX_START, Group
from rayflex.model.ledger import Intent, Stage
from rayflex.model.machines import Machine
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.scaling.demand import Sizing, size
from rayflex.rules.scaling.spend_cap import spend
from rayflex.rules.scaling.spot.placement import Order, orders
from rayflex.rules.state.fingerprints import digest
from rayflex.rules.state.waits import SEND_WINDOW
from rayflex.rules.view import POLL, Effects, View, Wake

LARGEST_LAUNCH, MOST_REQUESTS = 1000, 50


def launches(view: View) -> Effects:
    """Nothing is launched unless the head runs and GCS answers."""
    if view.ledger.intents:
        yield Wake(next_slot(view.now, POLL))
    for backoff in view.ledger.backoffs.values():
        yield Wake(backoff.until)
    sizing = size(view)
    if not (sizing and view.gcs and view.inventory and view.head and view.head.holds_slot):
        return
    if view.head.notice:
        return
    if view.now < (listed_by := (view.ledger.rebuilt or 0) + SEND_WINDOW):
        yield Wake(listed_by)  # a lost ledger may have held launches that are not listed yet
        return
    head_ip = view.head.machine.ip or view.snapshot.gcs_address.rpartition(":")[0]
    version = ".".join(map(str, view.gcs.ray_version))

    for sent in view.ledger.intents:
        never_arrived = view.inventory.operations.get(sent.id, True) is None
        if never_arrived and view.now < sent.deadline and _still_fits(view, sent.group):
            why = "an earlier request for it did not arrive"
            yield Launch(sent.group, len(sent.names), why, sent, head_ip, version)
    to_replace = {group: iter(hosts) for group, hosts in sizing.replace.items()}
    parts = {name: itertools.count() for name in view.groups}
    for order in _requests(view, sizing):
        group = view.groups[order.offering.group]
        intent = None if view.traits.keeps_count else _intent(view, order, next(parts[group.name]))
        count = len(intent.names) if intent else order.count
        # Under `spot`, the planner's launch of one group may be placed in a sibling.
        hosts = (h for name in (group.name, order.planned_as) for h in to_replace.get(name, ()))
        replaced = (
            [] if order.purpose else [host.machine for host in itertools.islice(hosts, count)]
        )
        why = order.purpose or _need(view, view.groups[order.planned_as], count, replaced, sizing)
        yield Launch(
            group.name, count, why, intent, head_ip, version, tuple(m.id for m in replaced)
        )
        if view.policy.spot and not order.purpose:
            yield Wake(next_slot(view.now, 1))  # should this pool be short, work waits for the next


def _requests(view: View, sizing: Sizing) -> Iterator[Order]:
    """Some machines can be asked for only one replica at a time."""
    for order in orders(view, sizing):
        group = view.groups[order.offering.group]
        if group.naming or group.market(order.offering.pool) == FLEX_START:
            one = dataclasses.replace(order, count=group.hosts, least=1)
            yield from [one] * min(order.count // group.hosts, MOST_REQUESTS)
        else:
            yield order


def _still_fits(view: View, name: str) -> bool:
    """With all that is on order. A limit may have been lowered since."""
    if (cap := view.policy.spend_cap) is not None and spend(view) > cap + 1e-9:
        return False
    held = view.in_flight + view.held
    group, most = view.groups.get(name), view.cluster.max_workers
    is_within = most is None or view.cluster.replicas(held) <= most
    return group is not None and held[name] <= group.max and is_within


def _need(view: View, group: Group, count: int, replaced: list[Machine], sizing: Sizing) -> str:
    usable = (view.in_flight + view.count(Stage.JOINING, Stage.READY, Stage.UNSURE))[group.name]
    reasons = [f"it replaces {wording.some(m.name for m in replaced)}"] if replaced else []
    if usable + len(replaced) < group.min:
        reasons.append(f"the group's minimum is {group.min}")
    if count > max(len(replaced), group.min - usable):
        reasons += sizing.purposes.get(group.name, ())
    return "; ".join(reasons) or "waiting work needs more of them"


def _intent(view: View, order: Order, part: int) -> Intent:
    """Its id and names follow from its inputs, so that deciding stays pure."""
    group, pool = order.offering.group, order.offering.pool
    seed = digest([view.cluster.key, group, view.now, view.ledger.intents, *[part] * bool(part)])
    first, stride = int(seed[:8], 16), int(seed[8:16], 16) | 1  # odd, so that none repeats
    naming, hosts = view.groups[group].naming or view.traits.machine_name, view.groups[group].hosts
    names = tuple(
        naming.format(cluster=view.cluster.name, number=(first + n * stride) % 2**32, host=host)
        for n in range(min(order.count // hosts, LARGEST_LAUNCH))
        for host in range(hosts)
    )
    id, until = str(uuid.UUID(seed, version=4)), view.now + SEND_WINDOW
    least, is_optional = min(order.least, len(names)), bool(order.purpose)
    return Intent(
        id, group, names, view.now, until, pool=pool, least=least, is_optional=is_optional
    )
