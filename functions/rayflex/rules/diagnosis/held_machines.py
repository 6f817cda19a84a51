"""Costly machines that are held by work that does nothing."""

from collections.abc import Iterator

from rayflex.model.cluster import ACCELERATORS
from rayflex.model.ledger import Stage
from rayflex.model.status import Finding, Severity
from rayflex.rules import wording
from rayflex.rules.state.lifecycle import Member
from rayflex.rules.view import View

MACHINE_HELD = "MachineHeld"
MOST_FINDINGS = 10
REMEDY = (
    "If that work is no longer needed, end it with ray.kill or remove_placement_group. "
    "Otherwise run it on a cheaper group, or have it claim what it uses."
)


def _is_held(worker: Member) -> bool:
    return worker.record.work is not None and worker.record.work.is_held


def held_machines(view: View) -> Iterator[Finding]:
    """The dearest first. One that a minimum or a busy replica would keep anyway wastes nothing."""
    if not (held := list(filter(_is_held, view.at(Stage.READY)))):
        return
    above = view.count(Stage.READY)
    above.subtract({name: group.min for name, group in view.groups.items()})
    told = 0
    for worker in sorted(held, key=lambda w: -(w.record.cost or 0)):
        name, group, work = worker.machine.name, worker.machine.group, worker.record.work
        hosts = view.units.of(worker).hosts
        is_kept = above[group] <= 0 or any(h.idle_for is None and not _is_held(h) for h in hosts)
        if is_kept or not work or not worker.live_nodes or told == MOST_FINDINGS:
            continue
        above[group] -= 1
        told += 1
        node = worker.live_nodes[-1]
        spare = next((kind for kind in ACCELERATORS if node.total.get(kind)), None)
        unused = f"No work uses its {spare}" if spare else "No work claims most of its CPUs"
        who = wording.holders(node.holders or work.holders)
        owner = f", in {view.cluster.owner}" if view.cluster.owner else ""
        message = f"{name} is kept from idling by {who}{owner}. {unused}, "
        message += f"and it runs at {wording.price(worker.record.cost)}."
        yield Finding(MACHINE_HELD, Severity.WARNING, name, message, REMEDY, work.light_since)
