"""Whether the functions, and not the person who asks, could do what a mode needs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic, sleep

from rayflex.cli.clusters import ask_soon, site_of
from rayflex.cli.functions import are_running, have_stopped, send_test
from rayflex.cli.output.terminal import errors, say
from rayflex.controller.pause import pause_of
from rayflex.model import events
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Handover, Step
from rayflex.model.errors import Unavailable
from rayflex.model.status import Finding
from rayflex.ports import Services, Site
from rayflex.rules.handover import obstacles_in

NO_PARTS = Handover((), Step(""), (), ())
LOOKS = 2  # the first may have begun before the change


@dataclass(frozen=True)
class Readiness:
    lacking: list[str] | None = None  # None: not checked
    unchecked: str = ""  # why not, where it should have been
    obstacles: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Functions:
    services: Services
    account: str  # empty in a local installation, whose functions run as the caller
    wait: float

    def readiness(self, cluster: Cluster, mode: Mode) -> Readiness:
        site = site_of(self.services, cluster.key)
        obstacles = self._obstacles(site, cluster) if mode is Mode.MANAGE else []
        try:
            return Readiness(self._lacking(site, mode), obstacles=obstacles)
        except Unavailable as error:
            return Readiness(unchecked=str(error).rstrip("."), obstacles=obstacles)

    @property
    def _may_answer(self) -> bool:
        services = self.services
        is_running = not have_stopped(services) if self.account else are_running(services)
        return is_running and not services.dry_run

    def _until(self, what: str, holds: Callable[[], bool]) -> bool:
        say((f"Waiting for the functions to {what}.", "dim"), to=errors)
        deadline = monotonic() + self.wait
        while not (held := holds()) and monotonic() < deadline:
            sleep(0.3)
        return held

    def _obstacles(self, site: Site, cluster: Cluster) -> list[Finding]:
        services, store, key = self.services, self.services.store, cluster.key
        inventory = site.inventory(store.ledger(key), (), services.clock())

        def found() -> list[Finding]:
            seen = store.ledger(key), inventory, pause_of(store, cluster)
            return list(
                obstacles_in(cluster, NO_PARTS, *seen, is_running=not have_stopped(services))
            )

        def look_again() -> bool:
            last = store.last_round(key)
            ask_soon(services, key)
            return self._until("look at it", lambda: store.last_round(key) != last)

        for _ in range(LOOKS):
            if not (found() and self._may_answer and look_again()):
                break
        return found()

    def _lacking(self, site: Site, mode: Mode) -> list[str]:
        if site.cluster.resource.served_elsewhere:
            raise Unavailable("a deployed installation serves it. Set its `environment` first")
        try:
            return site.lacking(mode, self.account)
        except Unavailable:
            if not self.account:
                raise
        if self.services.dry_run:
            raise Unavailable("only they can tell, and a dry run does not ask them")
        if not self._may_answer:
            raise Unavailable("only they can tell, and they are not running. Run: rayflex doctor")
        return self._as_they_say(site.cluster.key, mode)

    def _as_they_say(self, key: str, mode: Mode) -> list[str]:
        """By doctor's test event, which has them try their rights on every cluster."""
        ask = send_test(self.services)
        if not self._until("test their permissions", lambda: ask().hops >= len(events.TEST_HOPS)):
            raise Unavailable(f"they did not answer in {self.wait:g} s. Run: rayflex doctor")
        checks = [check for check in ask().checks if check.name == key]
        for check in checks:
            if named := re.search(
                rf"(?:^{mode} needs|rights for {mode} lack): (.*)\.$", check.message
            ):
                return named[1].split(", ")
        if not any(check.passed for check in checks):
            said = checks[0].message if checks else f"they know no {key}"
            raise Unavailable(f"they cannot read the cluster: {said}")
        return []
