"""The drill from end to end: its cost, the user's consent, the hops and the clearing."""

import secrets
import signal
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import msgspec
import typer

from rayflex.cli.drill.clearing import by_hand, clear
from rayflex.cli.drill.hops import Hops, Passed
from rayflex.cli.drill.run import Failed, Run
from rayflex.cli.drill.scope import scope_of
from rayflex.cli.output.checks import Skipped
from rayflex.cli.output.terminal import errors, say
from rayflex.clients.google import Google
from rayflex.clients.price_list import PriceList
from rayflex.controller.doctor import Check
from rayflex.controller.drill import DRILL_NOTE, EXPIRE, noted_drill
from rayflex.inputs.pricing.shapes import shape_of
from rayflex.model import events
from rayflex.model.control import Drill
from rayflex.model.enrolment import region_of
from rayflex.model.errors import BadInput, Unavailable
from rayflex.platforms.compute.drill.request import MACHINE_TYPE, drill_request
from rayflex.platforms.compute.launcher.node_config import name_of
from rayflex.ports import Services
from rayflex.rules import wording
from rayflex.settings import Settings

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
LONGEST_WAIT = 600
WAITS_IN_A_LIFE = 5  # the hops that need the VM to run
EXPIRY = 600  # after the VM's lifetime: for its launch, and its deletion
YOURS = "Put right what the message names, and run the drill again. It acts with your credentials."


@dataclass(frozen=True, slots=True)
class Wishes:
    zone: str
    port: int
    external_ip: bool
    wait: float
    is_agreed: bool


def _zone(settings: Settings, google: Google, given: str) -> str:
    if given and region_of(given) != settings.region:
        raise BadInput(f"--zone must be in {settings.region}, where the installation's subnet is.")
    path = f"compute/v1/projects/{settings.project}/regions/{settings.region}"
    return given or min(map(name_of, google.call("compute", path, "The region")["zones"]), key=len)


def _cost(run: Run) -> str:
    drill, services = run.drill, run.services
    prices = PriceList(services.store, run.google, services.clock)
    table = stored if (stored := prices.table()).rates else prices.newest()
    hourly = table.price(shape_of(MACHINE_TYPE), run.settings.region, spot=True)
    what = (
        f"The drill buys one spot {MACHINE_TYPE} in {drill.project}, {drill.zone}, "
        f"for at most {wording.span(drill.lifetime)}."
    )
    if hourly is None:
        return f"{what} Its price is unknown, because Google's list does not give it."
    return (
        f"{what} That costs up to ${hourly * drill.lifetime / 3600:.4f} by {table.source}, "
        "and its 10 GB disk and any external IP are billed for as long."
    )


def _agree() -> None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise BadInput("Nothing was bought. There is no terminal to ask on, so add --yes.")
    typer.confirm("Buy it?", abort=True, err=True)


@contextmanager
def _endings_interrupt() -> Iterator[None]:
    before = [signal.signal(ending, signal.default_int_handler) for ending in ENDINGS]
    try:
        yield
    finally:
        for ending, handler in zip(ENDINGS, before, strict=True):
            signal.signal(ending, handler)


def _passes(run: Run, name: str, hop: Callable[[], Passed]) -> bool:
    try:
        message, seconds = hop()
        check = Check(name, True, message, seconds=seconds and round(seconds, 1))
    except Failed as error:
        check = Check(name, False, str(error), error.remedy)
        if error.excuse:
            check = Skipped(name, True, f"{str(error).rstrip('.')}. {error.excuse}")
    except Unavailable as error:
        check = Check(name, False, str(error), YOURS)
    run.tell(check)
    return check.passed


def _cleared(run: Run, name: str) -> bool:
    try:
        return _passes(run, name, lambda: (clear(run), None))
    except KeyboardInterrupt:
        run.tell(Check(name, False, f"{run.drill.name} may still exist.", by_hand(run.drill)))
        return False


def drill(
    settings: Settings, services: Services, wishes: Wishes, tell: Callable[[Check], None]
) -> None:
    if not settings.project:
        raise BadInput(
            "The drill tests a deployed installation: run `rayflex deploy`, or set RAYFLEX_PROJECT "
            "and RAYFLEX_REGION. In a sandbox, use `rayflex rehearse`."
        )
    google = Google(settings.stand_in, settings.topic("on_instance_event"))
    wait = min(LONGEST_WAIT, wishes.wait)
    lifetime = int(WAITS_IN_A_LIFE * max(wait, 120))
    name, zone = f"ray-drill-{secrets.token_hex(6)}", _zone(settings, google, wishes.zone)
    planned = Drill(name, settings.project, zone, wishes.port, str(uuid.uuid4()), 0, lifetime)
    run = Run(settings, services, google, planned, wait, tell)
    scope = scope_of(settings, services)
    tell(Check("cost", True, _cost(run)))
    if services.dry_run:
        raise BadInput("Nothing was bought, because RAYFLEX_DRY_RUN is set.")
    if not wishes.is_agreed:
        _agree()
    with _endings_interrupt():
        earlier = noted_drill(services.store)
        if earlier and not _cleared(replace(run, drill=earlier, sent=earlier.began), "last drill"):
            return
        run.drill = msgspec.structs.replace(planned, began=services.clock())
        request = drill_request(
            run.drill, settings, google, scope.worker, external_ip=wishes.external_ip
        )
        is_over = False
        try:
            _go_through(run, Hops(run, request, scope))
            _passes(run, "clearing", lambda: (clear(run), None))
            is_over = True
        except KeyboardInterrupt:
            with suppress(OSError):  # the terminal may have gone
                say("Clearing up. Another Ctrl-C leaves the VM to delete itself.", to=errors)
                tell(Check("drill", False, "It was interrupted.", "Run it again."))
        finally:
            if not is_over:
                _cleared(run, "clearing")


def _go_through(run: Run, hops: Hops) -> None:
    drill, services = run.drill, run.services
    services.store.put_note(DRILL_NOTE, msgspec.json.encode(drill))
    with suppress(Unavailable):  # the next drill clears the notes too
        expires = drill.began + drill.lifetime + EXPIRY
        services.timers.schedule(events.test_event(drill.name, expires, EXPIRE))
    for name, hop, is_needed in hops.in_order():
        if not _passes(run, name, hop) and is_needed:
            return
