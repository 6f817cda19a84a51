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


@contextmanager
def kept_for_good() -> Iterator[None]:
    """For a large import. Nothing that exists at its end is ever looked at, so use it only once."""
    with collecting_no_garbage():
        yield
        gc.freeze()
