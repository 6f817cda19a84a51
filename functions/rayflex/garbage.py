"""How often Python looks for cycles among its objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_garbage_rarely() -> None:
    """By default that takes a quarter of a cold start."""
    gc.set_threshold(50_000)


@contextmanager
def collecting_no_garbage() -> Iterator[None]:
    """For work that keeps all that it reads: each look would take longer, and find nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
