"""How often Python looks for cycles among its objects."""

import gc


def collect_garbage_rarely() -> None:
    """By default that takes a quarter of a cold start, and more the larger a dump is."""
    gc.set_threshold(50_000)
