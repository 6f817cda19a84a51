"""Launching what the planner asks for, once."""

import uuid

from rayflex.model.actions import Launch
from rayflex.model.cluster import Group
from rayflex.model.ledger import Intent, Stage
from rayflex.model.machines import Machine
from rayflex.model.times import next_slot
from rayflex.rules import wording
from rayflex.rules.scaling.demand import Sizing, size
from rayflex.rules.scaling.pools import open_offerings
from rayflex.rules.scaling.spend_cap import spend
from rayflex.rules.state.fingerprints import digest
from rayflex.rules.state.waits import SEND_WINDOW
from rayflex.rules.view import POLL, Effects, View, Wake

LARGEST_LAUNCH = 1000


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
    for group, wanted in sizing.launch.items():
        intent = None if view.traits.keeps_count else _intent(view, group, wanted, sizing)
        if not (count := len(intent.names) if intent else wanted):
            continue
        replaced = [worker.machine for worker in sizing.replace.get(group, [])[:count]]
        why = _need(view, view.groups[group], count, replaced, sizing)
        yield Launch(group, count, why, intent, head_ip, version, tuple(m.id for m in replaced))


def _still_fits(view: View, name: str) -> bool:
    """With all that is on order. A limit may have been lowered since."""
    if (cap := view.policy.spend_cap) is not None and spend(view) > cap + 1e-9:
        return False
    held = view.in_flight + view.held
    group, most = view.groups.get(name), view.cluster.max_workers
    return group is not None and held[name] <= group.max and (most is None or held.total() <= most)


def _need(view: View, group: Group, count: int, replaced: list[Machine], sizing: Sizing) -> str:
    usable = (view.in_flight + view.count(Stage.JOINING, Stage.READY, Stage.UNSURE))[group.name]
    reasons = [f"it replaces {wording.some(m.name for m in replaced)}"] if replaced else []
    if usable + len(replaced) < group.min:
        reasons.append(f"the group's minimum is {group.min}")
    if count > max(len(replaced), group.min - usable):
        reasons += sizing.purposes.get(group.name, ())
    return "; ".join(reasons) or "waiting work needs more of them"


def _affordable(view: View, sizing: Sizing, group: str, price: float) -> int:
    """For a gang that goes to a dearer pool than the planner reckoned with."""
    others = ((view.groups[name], n) for name, n in sizing.launch.items() if name != group)
    planned = sum(count * (each.offering().price or 0) for each, count in others)
    return max(0, int(((view.policy.spend_cap or 0) - spend(view) - planned + 1e-9) / price))


def _intent(view: View, group: str, count: int, sizing: Sizing) -> Intent:
    """Its id and names follow from its inputs, so that deciding stays pure."""
    count = min(count, LARGEST_LAUNCH)
    least = min(count, sizing.together.get(group, 1))
    for_gang, planned = (open_offerings(view, view.groups[group], n) for n in (least, 1))
    offering = (for_gang or planned)[0]
    if view.policy.spend_cap is not None and (offering.price or 0) > (planned[0].price or 0):
        count = min(count, _affordable(view, sizing, group, offering.price or 0))
    seed = digest([view.cluster.key, group, view.now, view.ledger.intents])
    first, stride = int(seed[:8], 16), int(seed[8:16], 16) | 1  # odd, so that none repeats
    names = tuple(
        view.traits.machine_name.format(
            cluster=view.cluster.name, number=(first + n * stride) % 2**32
        )
        for n in range(count)
    )
    id, until = str(uuid.UUID(seed, version=4)), view.now + SEND_WINDOW
    return Intent(id, group, names, view.now, until, pool=offering.pool, least=min(least, count))
