"""Fetching Google's list prices, and keeping them in the store and in memory."""

import math
from collections.abc import Callable, Iterator
from urllib.parse import urlencode

from msgspec.structs import replace

from rayflex.clients.google import Google
from rayflex.inputs.pricing.catalog import Sku, read_rates
from rayflex.inputs.pricing.table import DAY, PRICES_NOTE, PriceTable, read_table
from rayflex.inputs.validate import shaped
from rayflex.logs import log
from rayflex.model.errors import BadInput, Unavailable
from rayflex.ports import Store

SKUS = "v1/services/6F81-5844-456A/skus"  # Compute Engine's
CATALOG = "The Cloud Billing catalog"
PAGE = 2000  # a few megabytes; only one is held at a time
LONGEST = 120.0  # a function has 180 s
KEPT = 600.0  # in memory
PAUSE = 3600.0  # after any fetch


class PriceList:
    def __init__(self, store: Store, google: Google, clock: Callable[[], float]) -> None:
        self._store, self._google, self._clock = store, google, clock
        self._table, self._read_at, self._asked_for = PriceTable(), -math.inf, 0.0

    def table(self, fetched: float = 0) -> PriceTable:
        """As stored. `fetched` names one that is known to be there, so is not waited for."""
        is_behind = fetched > max(self._table.fetched, self._asked_for)
        if is_behind or self._clock() >= self._read_at + KEPT:
            try:
                self._read()
            except Unavailable:
                if not self._table.rates:
                    raise
            self._asked_for = max(self._asked_for, fetched)
        return self._table

    def _read(self) -> PriceTable:
        self._table, self._read_at = read_table(self._store.note(PRICES_NOTE)), self._clock()
        return self._table

    def keep(self, table: PriceTable) -> None:
        self._store.put_note(PRICES_NOTE, table.packed())
        self._table = table

    def _skus(self) -> Iterator[Sku]:
        query, deadline = {"pageSize": str(PAGE)}, self._clock() + LONGEST
        while self._clock() < deadline:
            page = self._google.call("cloudbilling", f"{SKUS}?{urlencode(query)}", CATALOG)
            yield from shaped(page.pop("skus", []), list[Sku], CATALOG)
            if not (token := page.get("nextPageToken")):
                return
            query["pageToken"] = token
        raise Unavailable(f"{CATALOG} took more than {LONGEST:.0f} s to read.")

    def _fetch(self) -> PriceTable:
        """All of it or nothing: a later page may hold a SKU that contradicts an earlier one."""
        if not (rates := read_rates(self._skus())):
            raise Unavailable(f"{CATALOG} has no price that Rayflex can read.")
        return PriceTable(rates, now := self._clock(), now)

    def newest(self) -> PriceTable:
        """For an enrolment; or else the last, with the fault. It stores nothing."""
        if self._clock() < (last := self._read()).fetched + PAUSE:
            return last
        try:
            return self._fetch()
        except (Unavailable, BadInput) as error:
            return replace(last, fault=str(error))

    def _is_due(self, table: PriceTable) -> bool:
        return self._clock() >= max(table.fetched + DAY, table.tried + PAUSE)

    def refresh(self) -> None:
        """For each sweep. The attempt is noted first, so that one that dies is not repeated."""
        if not (self._is_due(self.table()) and self._is_due(last := self._read())):
            return
        self.keep(replace(last, tried=self._clock()))
        try:
            table = self._fetch()
        except (Unavailable, BadInput) as error:
            log("WARNING", f"List prices were not refreshed: {error}")
            table = replace(self._read(), fault=str(error))  # an enrolment may have stored some
        self.keep(table)
