"""Asking for a later reconcile or probe."""

import math
from collections.abc import Sequence

from rayflex.model import events
from rayflex.model.signals import Kind, Signal
from rayflex.model.times import CLOCK_SKEW, next_slot
from rayflex.ports import Services

# A timer whose id ends so has its time noted, which is how the sweep knows that timers run.
WATCHED, TIMERS_NOTE = "-watched", "timers"


def _latest(services: Services, signals: Sequence[Signal], timer: Kind) -> float:
    """The time now. By a slow clock a timer comes early, and it must not be named as the next."""
    now = services.clock()
    ran = (s.time for s in signals if s.kind is timer and s.time and s.time < now + CLOCK_SKEW)
    return max([now, *ran])


def ask_for_round(
    services: Services, cluster: str, at: float = 0, signals: Sequence[Signal] = ()
) -> None:
    """Always in a second that is still to come: a past second's task may have run already."""
    slot = max(math.ceil(at), next_slot(_latest(services, signals, Kind.RECHECK), 1))
    services.timers.schedule(events.recheck_task(cluster, slot))


def ask_for_probe(
    services: Services, cluster: str, signals: Sequence[Signal] = (), *, busy: bool
) -> None:
    period = services.probe_busy if busy else services.probe_rest
    slot = next_slot(_latest(services, signals, Kind.PROBE), period)
    services.timers.schedule(events.probe_task(cluster, slot))
