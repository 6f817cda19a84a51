"""Asking workers that have not joined whether their startup script has given up, and why."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from rayflex.clients.compute.api import Zones
from rayflex.clients.google_errors import GoogleError
from rayflex.inputs.logs.telling_line import telling_line
from rayflex.model.machines import Machine, Phase, Role
from rayflex.model.status import Cause
from rayflex.platforms.unlisted import ask_directly
from rayflex.ports import FanOut

FIRST_ASKED, MOST_ASKED = 60.0, 8  # seconds after its start; and in one round, the oldest first
FAILED_KEY = "rayflex/failed"
STEP = re.compile(r"[a-zA-Z_' ]{1,60}\d{0,4}")  # any process on the VM can write there
CONSOLE_BYTES = 2**16


def with_failed_steps(
    machines: Sequence[Machine], ask: Callable[[Machine], list[str]], now: float, fan_out: FanOut
) -> list[Machine]:
    """`ask` reads `FAILED_KEY` of a VM, or of all the hosts of a slice, which fail as one."""
    ours = (m for m in machines if m.launched_by_us and m.phase is Phase.RUNNING and not m.ready)
    late = sorted((m for m in ours if now >= m.started + FIRST_ASKED), key=lambda m: m.started)
    units = {machine.replica or machine.id: machine for machine in late}
    said = ask_directly(list(units)[:MOST_ASKED], lambda unit: ask(units[unit]), fan_out)
    steps = {key: next(filter(STEP.fullmatch, texts or ()), "") for key, texts in said.items()}
    return [
        replace(m, failed_step=step) if (step := steps.get(m.replica or m.id)) else m
        for m in machines
    ]


def console_says(text: str) -> str:
    told = telling_line(text)
    return f"Its serial console says: {told.line}" if told else ""


def with_console(zones: Zones, machines: Sequence[Machine], late_before: float) -> list[Machine]:
    """Of the workers that are late or have given up, the oldest speaks for all."""
    workers = (m for m in machines if m.role is Role.WORKER and m.phase is Phase.RUNNING)
    late = (m for m in workers if not m.ready and (m.failed_step or m.started <= late_before))
    if (first := min(late, key=lambda machine: machine.started, default=None)) is None:
        return list(machines)
    try:
        said = console_says(zones(first.zone).serial_console(first.id, CONSOLE_BYTES))
    except GoogleError as error:
        lack = "Its serial console was not read: that takes compute.instances.getSerialPortOutput."
        said = lack * (error.cause == Cause.PERMISSION_DENIED)
    return [replace(machine, said=said) if machine is first else machine for machine in machines]
