"""One run of the drill, and its ways of waiting."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from rayflex.clients.compute.api import Zone
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.controller.doctor import Check
from rayflex.controller.drill import LOOK, SIGHT_NOTE
from rayflex.model import events
from rayflex.model.control import Drill, Sight
from rayflex.model.errors import Unavailable
from rayflex.ports import Services
from rayflex.settings import Settings

T = TypeVar("T")


class Failed(Exception):
    """An assumption did not hold. With an excuse, this installation does not rest on it."""

    def __init__(self, message: str, remedy: str, excuse: str = "") -> None:
        super().__init__(message)
        self.remedy, self.excuse = remedy, excuse


def pause() -> None:
    time.sleep(1)


@dataclass
class Run:
    settings: Settings
    services: Services
    google: Google
    drill: Drill
    wait: float
    tell: Callable[[Check], None]
    sent: float | None = None  # when its launch was last asked for, unless that was turned down

    @property
    def zone(self) -> Zone:
        return Zone(self.google, self.drill.project, self.drill.zone)

    def until(self, found: Callable[[], T | None], since: float | None = None) -> T | None:
        """None if the wait ends first. A fault that may pass is raised only if it lasts."""
        clock = self.services.clock
        end = (clock() if since is None else since) + self.wait
        while True:
            try:
                if (result := found()) or clock() >= end:
                    return result
            except Unavailable as error:
                if clock() >= end or (isinstance(error, GoogleError) and error.is_final):
                    raise
            pause()

    def look(self) -> Sight:
        """Has a function look at the VM. The request goes the way of a notice."""
        services, asked = self.services, uuid.uuid4().hex
        event = events.test_event(self.drill.name, services.clock(), LOOK)
        services.bus.publish(msgspec.structs.replace(event, id=asked))

        def answer() -> Sight | None:
            sight = msgspec.json.decode(services.store.note(SIGHT_NOTE) or b"{}", type=Sight)
            return sight if sight.asked == asked else None

        if sight := self.until(answer):
            return sight
        raise Failed(
            f"No function answered an event on {self.settings.name}-instance in {self.wait:g} s.",
            "Run `rayflex doctor`. If that passes, deploy this release's functions.",
        )
