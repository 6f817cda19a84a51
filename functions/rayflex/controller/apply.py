"""Carrying out a plan's actions. One that fails holds up no other."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

from rayflex.model import events
from rayflex.model.actions import (
    DONE,
    SKIPPED,
    Action,
    Announce,
    Drain,
    Launch,
    Outcome,
    Remove,
    Report,
    Resize,
    Result,
    Unregister,
)
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause, Fault
from rayflex.ports import Gcs, Handlers, Services, Site, Together


def apply(
    services: Services, site: Site, gcs: Gcs | None, actions: Iterable[Action], until: float
) -> list[tuple[Action, Outcome]]:
    """Actions of one kind go side by side, and the kinds in order. No call starts after `until`."""

    def announce(action: Announce) -> Outcome:
        key, now = site.cluster.key, services.clock()
        services.bus.publish(events.condition_changed(key, now, action.condition, action.serial))
        return DONE

    def drain_first(action: Action) -> Outcome:
        nodes, why = (action.drain, action.why) if isinstance(action, Remove) else ((), "")
        drains = (gcs.drain_idle(node, why) if gcs else SKIPPED for node in nodes)
        return next((drain for drain in drains if drain.result is not Result.DONE), DONE)

    def may_call(action: Action) -> bool:
        intent = action.intent if isinstance(action, Launch) else None
        return services.clock() < min(until, intent.deadline if intent else until)

    def attempt(handle: Callable[[Any], Outcome], action: Action) -> Outcome:
        try:
            return handle(action) if may_call(action) else SKIPPED
        except Unavailable as error:
            return Outcome(Result.UNSURE, fault=Fault(error.cause, str(error)))

    handlers: Handlers = {
        Drain: gcs.drain if gcs else lambda _: SKIPPED,
        Unregister: gcs.unregister if gcs else lambda _: SKIPPED,
        Report: gcs.report if gcs else lambda _: SKIPPED,
        Announce: announce,
        **site.handlers(),
    }
    done: list[tuple[Action, Outcome]] = []
    for _, alike in groupby(actions, lambda action: isinstance(action, Resize) or action.kind):
        batch = list(alike)
        drains = services.fan_out(partial(attempt, drain_first), batch)
        outcomes = dict(zip(map(id, batch), drains, strict=True))
        cleared = [action for action in batch if outcomes[id(action)].result is Result.DONE]
        for handler, run in groupby(cleared, lambda action: handlers.get(type(action), _lacking)):
            own = list(run)
            if isinstance(handler, Together):
                results = handler.handle(own, may_call)
            else:
                results = services.fan_out(partial(attempt, handler), own)
            outcomes.update(zip(map(id, own), results, strict=True))
        done += ((action, outcomes[id(action)]) for action in batch)
    return done


def _lacking(action: Action) -> Outcome:
    fault = Fault(Cause.MISCONFIGURED, "This cluster's platform has no such action.")
    return Outcome(Result.FAILED, fault=fault)
