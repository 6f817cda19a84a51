"""`rayflex doctor`."""

import math
import os
import time
from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from rayflex.cli.enroll.mounts import check_files
from rayflex.cli.functions import START, send_test
from rayflex.cli.output.checks import print_check
from rayflex.cli.output.terminal import AsJson, errors, print_json, say
from rayflex.clients.google import Google
from rayflex.controller.doctor import Check, check_clusters
from rayflex.controller.sweep import SILENT, since_last_sweep
from rayflex.inputs.pricing.table import ENABLE, PRICES_NOTE, read_table
from rayflex.model import events
from rayflex.model.errors import BadInput, Unavailable
from rayflex.ports import Services
from rayflex.rules import wording
from rayflex.settings import Settings, read_settings
from rayflex.wiring import wire

YOURS = "Check RAYFLEX_PROJECT and RAYFLEX_NAME, and that you are among the module's `admins`."
RAYLET_PORT = 40_000  # one of those that Linux gives a raylet
# By the hops that were made: what to look at.
STUCK = (
    "Check the push subscription of {name}-instance, and the log of {name}-recheck.",
    "Check that the queue {queue} is not paused, and the log of {name}-recheck.",
    "Check the push subscription of {name}-gcs, and the log of {name}-on-gcs-event.",
)
DEPLOYED_HOPS = ("recheck as a notice would", *events.TEST_HOPS[1:])


def doctor(
    wait: Annotated[
        float,
        typer.Option(
            min=0, metavar="SECONDS", help="For the test event, or each hop of the drill."
        ),
    ] = 120,
    drill: Annotated[
        bool,
        typer.Option(
            "--drill", help="Buy one small spot VM, have Google preempt it, and time each hop."
        ),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Agree to the drill's cost.")] = False,
    zone: Annotated[str, typer.Option(help="The drill's. Default: the region's first.")] = "",
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="What the functions must reach on the drill's VM.")
    ] = RAYLET_PORT,
    no_external_ip: Annotated[
        bool, typer.Option("--no-external-ip", help="Give the drill's VM none.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Prove that an installation is wired up. Each failure comes with its fix.

    Example: rayflex doctor
    """
    if not drill and (zone or no_external_ip or port != RAYLET_PORT):
        raise BadInput("--zone, --port and --no-external-ip go with --drill.")
    checks = list[Check]()

    def tell(check: Check) -> None:
        checks.append(check)
        if not as_json:
            print_check(check)
        elif check.name == "cost":  # it must be known before the purchase
            say(check.message, to=errors)

    for check in _access():
        tell(check)
    if all(check.passed for check in checks):
        settings, services = read_settings(os.environ), wire(os.environ)
        if drill:
            from rayflex.cli.drill import command

            wishes = command.Wishes(zone, port, not no_external_ip, wait, yes)
            command.drill(settings, services, wishes, tell)
        else:
            for check in _wiring(settings, services, wait):
                tell(check)
    if as_json:
        print_json({"checks": checks})
    raise typer.Exit(2 if not checks[0].passed else int(not all(c.passed for c in checks)))


def _access() -> Iterator[Check]:
    try:
        settings, services = read_settings(os.environ), wire(os.environ)
    except (BadInput, Unavailable) as error:
        yield Check("settings", False, str(error), "Correct it. The manual's Settings lists them.")
        return
    yield Check("settings", True, f"The installation is {settings.place}.")
    try:
        if settings.project and not settings.stand_in:
            Google().access_token()
            yield Check("credentials", True, "Google accepts yours.")
    except Unavailable as error:
        yield Check("credentials", False, str(error), "gcloud auth application-default login")
        return
    try:
        parked = services.store.parked()
    except (Unavailable, BadInput) as error:
        remedy = YOURS if settings.project else "Check RAYFLEX_HOME."
        yield Check("store", False, str(error), remedy)
        return
    kept = f" It holds {wording.counted(len(parked), 'parked event')}: see `rayflex parked`."
    yield Check("store", True, f"It can be read.{kept * bool(parked)}")


def _wiring(settings: Settings, services: Services, wait: float) -> Iterator[Check]:
    yield from _pipeline(settings, services, wait)
    yield from check_files(services)

    if (age := since_last_sweep(services)) < SILENT:
        yield Check("sweep", True, f"It ran {wording.span(age)} ago.")
    else:
        remedy = f"A new one needs a minute. Else check the Scheduler job {settings.name}-sweep."
        said = f"It last ran {wording.span(age)} ago." if age < math.inf else "It has never run."
        yield Check("sweep", False, said, remedy if settings.project else START)
    # Rayflex works without list prices, so their lack is said, and is no failure.
    if (table := read_table(services.store.note(PRICES_NOTE))).rates or table.fault:
        trouble = table.trouble(services.clock())
        yield Check("prices", True, trouble or f"It has {table.source}.", ENABLE * bool(trouble))


def _pipeline(settings: Settings, services: Services, wait: float) -> Iterator[Check]:
    names = DEPLOYED_HOPS if settings.project else events.TEST_HOPS
    hops, start = len(names), time.monotonic()
    try:
        ask = send_test(services)
        if wait:
            say((f"Waiting up to {wait:g} s for a test event to pass.", "dim"), to=errors)
        while (progress := ask()).hops < hops and not progress.fault:
            if time.monotonic() >= start + wait:
                break
            time.sleep(0.3)
    except Unavailable as error:
        yield Check("pipeline", False, f"The test event could not be sent: {error}", YOURS)
    else:
        if progress.hops == hops:
            path, seconds = ", ".join(names), time.monotonic() - start
            yield Check("pipeline", True, f"A test event passed {path} in {seconds:.0f} s.")
            yield from progress.checks
            return
        message = f"A test event did not reach {names[progress.hops]}. {progress.fault}"
        remedy = STUCK[progress.hops].format(name=settings.name, queue=settings.queue("recheck"))
        yield Check("pipeline", False, message.strip(), remedy if settings.project else START)
    for check in check_clusters(services):
        yield msgspec.structs.replace(check, name=f"{check.name} (as you, from here)")
