"""Asking workers that have not joined whether their startup script has given up."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from rayflex.clients.compute.api import Zones
from rayflex.model.machines import Machine, Phase
from rayflex.platforms.unlisted import ask_directly
from rayflex.ports import FanOut

FIRST_ASKED, MOST_ASKED = 60.0, 8  # seconds after its start; and in one round, the oldest first
KEY = "rayflex/failed"
STEP = re.compile(r"[a-zA-Z_' ]{1,60}\d{0,4}")  # any process on the VM can write there


def with_failed_steps(
    zones: Zones, machines: Sequence[Machine], now: float, fan_out: FanOut
) -> list[Machine]:
    ours = (m for m in machines if m.launched_by_us and m.phase is Phase.RUNNING and not m.ready)
    late = sorted((m for m in ours if now >= m.started + FIRST_ASKED), key=lambda m: m.started)
    zone_of = {machine.id: machine.zone for machine in late[:MOST_ASKED]}
    said = ask_directly(zone_of, lambda id: zones(zone_of[id]).guest_attribute(id, KEY), fan_out)
    steps = {id: step for id, step in said.items() if step and STEP.fullmatch(step)}
    return [replace(m, failed_step=steps[m.id]) if m.id in steps else m for m in machines]
