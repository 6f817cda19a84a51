"""What a command can learn of the functions, which it reaches only by events and the store."""

import math
import uuid
from collections.abc import Callable

import msgspec

from rayflex.controller.doctor import TEST_NOTE, Progress
from rayflex.controller.sweep import SILENT, since_last_sweep
from rayflex.model import events
from rayflex.ports import Services

START = "Run `rayflex init` and `rayflex deploy`; or, for functions on this machine, `rayflex dev`."


def are_running(services: Services) -> bool:
    return since_last_sweep(services) < SILENT


def have_stopped(services: Services) -> bool:
    """Not so if they never ran: a deployment that is under a minute old has had no sweep."""
    return SILENT <= since_last_sweep(services) < math.inf


def send_test(services: Services) -> Callable[[], Progress]:
    """Publishes a test event, and returns the way to ask how far it has come."""
    latest = Progress(uuid.uuid4().hex, 0)
    services.bus.publish(events.test_event(latest.test, services.clock(), 0))

    def progress() -> Progress:
        nonlocal latest
        noted = services.store.note(TEST_NOTE)
        if noted and (read := msgspec.json.decode(noted, type=Progress)).test == latest.test:
            latest = read
        return latest

    return progress
