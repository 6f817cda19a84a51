"""When a mode is lowered, the marks of the higher one are undone: only those that we made."""

from collections.abc import Sequence

from rayflex.model.actions import Action, Report, Reroute, Tidy
from rayflex.model.cluster import Mode
from rayflex.model.gcs import Launches
from rayflex.rules.view import Effects, View


def with_cleanup(view: View, actions: Sequence[Action]) -> Effects:
    yield from actions
    if view.snapshot.pause or view.mode is Mode.MANAGE:
        return
    if view.inventory and (ours := view.inventory.deleted & view.ledger.to_delete):
        yield Tidy(ours)
    if view.inventory and view.inventory.owner_is_stale:
        yield Tidy(owner=True)
    if view.gcs and view.ledger.has_reported and not view.ledger.has_monitor:
        yield Report(Launches(), view.gcs.report_version + 1)
    if view.mode is Mode.OBSERVE and (route := view.route) and route.gated:
        out = (m for m in view.members if m.record.unrouted and m.machine.id in route.proxies)
        if machines := tuple(m.machine for m in out if m.machine.id not in route.inside):
            yield Reroute(machines, True, "Rayflex no longer keeps the route")
