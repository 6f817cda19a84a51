"""Where money and time went."""

from msgspec import Struct


class Usage(Struct, frozen=True, omit_defaults=True):
    """What a ledger keeps between rounds."""
