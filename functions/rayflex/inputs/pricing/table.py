"""The table of list prices that an installation keeps, and what a machine costs by it."""

import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from rayflex.inputs.pricing.shapes import Shape
from rayflex.model.status import Finding, Severity
from rayflex.model.times import format_time

PRICES_NOTE = "prices"
DAY = 86_400.0
STALE = 2 * DAY
ENABLE = (
    "Rayflex tries again each hour. It needs `gcloud services enable cloudbilling.googleapis.com`."
)
Rates = dict[str, dict[str, float]]  # by region and `rate_key`, in US dollars an hour


def rate_key(part: str, *, spot: bool) -> str:
    return f"{part} spot" if spot else part


class PriceTable(Struct, frozen=True):
    rates: Rates = {}
    fetched: float = 0
    tried: float = 0  # when a fetch last began
    fault: str = ""  # why that one failed
    version: int = 1

    def price(self, shape: Shape | None, region: str, *, spot: bool) -> float | None:
        """For an hour; None unless each of its parts has a rate."""
        if shape is None:
            return None
        parts = {
            f"{shape.family} core": shape.cpus,
            f"{shape.family} ram": shape.gib,
            shape.card.removeprefix("nvidia-").removeprefix("tesla-"): shape.cards,
            "ssd": shape.ssd_gib,
        }
        rates = self.rates.get(region, {})
        amounts = {rate_key(part, spot=spot): amount for part, amount in parts.items() if amount}
        if not amounts or amounts.keys() - rates.keys():
            return None
        return round(sum(rates[key] * amount for key, amount in amounts.items()), 6)

    @property
    def source(self) -> str:
        return f"Google's list prices of {format_time(self.fetched)[:10]}"

    def trouble(self, now: float) -> str:
        """Why there are no prices, or only old ones."""
        if not self.rates:
            return self.fault and f"There are no list prices. {self.fault}"
        is_stale = now > self.fetched + STALE
        return f"{self.source} are still in use. {self.fault}".strip() if is_stale else ""

    def notes(self, unknown: Collection[str], now: float, remedy: str) -> Iterator[Finding]:
        """For a cluster that goes by list prices, and has none for the `unknown` groups."""
        if trouble := self.trouble(now):
            cause = "PricesStale" if self.rates else "PriceUnknown"
            yield Finding(cause, Severity.INFO, "prices", trouble, ENABLE)
        for name in sorted(unknown) if self.rates else ():
            message = f"The price of group {name} cannot be worked out from Google's list."
            yield Finding("PriceUnknown", Severity.INFO, name, message, remedy)

    def packed(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self))


def read_table(note: bytes | None) -> PriceTable:
    """One that cannot be opened is as none, and so is fetched again."""
    with suppress(zlib.error, msgspec.DecodeError):
        table = msgspec.json.decode(zlib.decompress(note or b""), type=PriceTable)
        if table.version == PriceTable().version:
            return table
    return PriceTable()
