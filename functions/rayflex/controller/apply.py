"""Carrying out a plan's actions. One that fails holds up no other."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import assert_never

from rayflex.model import events
from rayflex.model.actions import (
    DONE,
    SKIPPED,
    Action,
    Announce,
    Drain,
    Launch,
    MarkReady,
    Outcome,
    Remove,
    Report,
    Reroute,
    Resize,
    Result,
    Tidy,
    Unregister,
    WriteConditions,
)
from rayflex.model.errors import Unavailable
from rayflex.model.status import Fault
from rayflex.ports import Gcs, Services, Site


@dataclass(frozen=True, slots=True)
class Hands:
    services: Services
    site: Site
    gcs: Gcs | None
    until: float  # no call starts later: the lease is about to end

    def apply(self, actions: Iterable[Action]) -> list[tuple[Action, Outcome]]:
        """Actions of one kind go side by side; the kinds go in the plan's order."""
        done: list[tuple[Action, Outcome]] = []
        for _, alike in groupby(actions, lambda a: isinstance(a, Resize) or type(a)):
            batch = list(alike)
            outcomes = list(self.services.fan_out(self._attempt, batch))
            cleared = {
                index: action
                for index, action in enumerate(batch)
                if isinstance(action, Resize) and outcomes[index].result is Result.DONE
            }
            if cleared:
                resized = self.site.resize(list(cleared.values()), self._may_call)
                for index, outcome in zip(cleared, resized, strict=True):
                    outcomes[index] = outcome
            done += zip(batch, outcomes, strict=True)
        return done

    def _may_call(self, action: Action) -> bool:
        intent = action.intent if isinstance(action, Launch) else None
        return self.services.clock() < min(self.until, intent.deadline if intent else self.until)

    def _attempt(self, action: Action) -> Outcome:
        try:
            return self._take(action) if self._may_call(action) else SKIPPED
        except Unavailable as error:
            return Outcome(Result.UNSURE, fault=Fault(error.cause, str(error)))

    def _take(self, action: Action) -> Outcome:
        """For a change in size, only what must come first: the site then makes them together."""
        match action:
            case Launch() | Tidy():
                return DONE
            case Remove():
                drains = (
                    self.gcs.drain_idle(n, action.why) if self.gcs else SKIPPED
                    for n in action.drain
                )
                return next((drain for drain in drains if drain.result is not Result.DONE), DONE)
            case MarkReady() | WriteConditions():
                return self.site.mark(action)
            case Reroute():
                return self.site.reroute(action)
            case Drain():
                return self.gcs.drain(action) if self.gcs else SKIPPED
            case Unregister():
                return self.gcs.unregister(action) if self.gcs else SKIPPED
            case Report():
                return self.gcs.report(action) if self.gcs else SKIPPED
            case Announce():
                key, now = self.site.cluster.key, self.services.clock()
                self.services.bus.publish(
                    events.condition_changed(key, now, action.condition, action.serial)
                )
                return DONE
            case _:
                assert_never(action)
