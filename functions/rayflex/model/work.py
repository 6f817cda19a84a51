"""The work on a machine, by name."""

from msgspec import Struct


class Work(Struct, frozen=True, omit_defaults=True):
    jobs: tuple[str, ...] = ()  # as last seen on it
