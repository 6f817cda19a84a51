"""The store on Firestore. A lease is fenced by its document's update time, with no transaction.

clusters/KEY            the lease, the ledger, and the time of the last round
clusters/KEY/signals/*  one document each, so that a storm of them does not contend
clusters/KEY/journal/*  a round each, in parts if it is large
clusters/KEY/hours/*    an hour's usage each
enrolments/KEY, notes/KEY, parked/*
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from rayflex.backends.documents import pack, unpack, unpack_ledger, unpack_round, unpack_signals
from rayflex.clients.google import Google
from rayflex.clients.google_errors import ONCE, translated
from rayflex.model.accounting.usage import Hour
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import Unavailable
from rayflex.model.ledger import Ledger
from rayflex.model.plan import Round
from rayflex.model.signals import Signal
from rayflex.ports import KEPT, MOST_PARKED, Held, Lease, LeaseLost, Parked
from rayflex.settings import Settings

LARGEST = 2**20 - 4096  # of one value: a document holds 1 MiB, with its name and other fields
MOST_SIGNALS = 2000  # to a lease, so that one commit, of at most 10 MiB, drops them
TRIES = 3
PARTS_PAGE, HOURS_PAGE = 20, 200


def _once() -> dict[str, Any]:
    """For a query, which asks its retry about an error that comes in mid-stream."""
    from google.api_core.retry import Retry

    return ONCE | {"retry": Retry(predicate=lambda error: False)}


def _paged(query: Any, since: float, size: int) -> Iterator[Any]:
    page = query.limit(size).start_at([since]).get(**_once())
    while page:
        yield from page
        page = len(page) == size and query.limit(size).start_after(page[-1]).get(**_once())


def _expiry() -> dict[str, datetime]:
    """The database deletes a document within a day or so of this."""
    return {"expires": datetime.now(UTC) + timedelta(seconds=KEPT)}


class FirestoreStore:
    def __init__(self, google: Google, settings: Settings, emulator: str = "") -> None:
        self._google, self._settings, self._emulator = google, settings, emulator

    @cached_property
    def _client(self) -> Any:
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.firestore import Client

        credentials = AnonymousCredentials() if self._emulator else self._google.credentials
        client = Client(self._settings.project, credentials, database=self._settings.name)
        # It would read only this process's variables.
        client._emulator_host = self._emulator or None
        return client

    @contextmanager
    def _document(self, collection: str, key: str) -> Iterator[Any]:
        with translated("Firestore"):
            # The prefix keeps clear of the ids that Firestore reserves.
            yield self._client.collection(collection).document(f"k{quote(key, safe='')}")

    def _value(self, collection: str, key: str, field: str) -> bytes | None:
        with self._document(collection, key) as document:
            value: bytes | None = (document.get([field], **ONCE).to_dict() or {}).get(field)
            return value

    def _swap(
        self, document: Any, seen: Any, fields: dict[str, Any], drop: Sequence[str] = ()
    ) -> bool:
        """False if the document has changed since it was seen."""
        from google.api_core.exceptions import Conflict, FailedPrecondition, NotFound

        batch = self._client.batch()
        if seen.exists:
            unchanged = self._client.write_option(last_update_time=seen.update_time)
            batch.update(document, fields, unchanged)
        else:
            batch.create(document, fields)
        for signal in drop:
            batch.delete(document.collection("signals").document(signal))
        with suppress(Conflict, FailedPrecondition, NotFound):
            batch.commit(**ONCE)
            return True
        return False

    def _as_holder(
        self, document: Any, lease: Lease, fields: dict[str, Any], drop: Sequence[str] = ()
    ) -> bool:
        for _ in range(TRIES):
            seen = document.get(["token"], **ONCE)
            if (seen.to_dict() or {}).get("token") != lease.token:
                return False
            if self._swap(document, seen, fields, drop):
                return True
        raise Unavailable("Firestore: the cluster's document is too contended to write")

    def record(self, cluster: str, signals: Sequence[Signal]) -> None:
        with self._document("clusters", cluster) as document:
            batch = self._client.batch()
            for signal in signals:
                fields = {"signal": pack(signal), **_expiry()}
                batch.set(document.collection("signals").document(), fields)
            if signals:
                batch.commit(**ONCE)

    def acquire(self, cluster: str, now: float, seconds: float) -> Lease | Held:
        with self._document("clusters", cluster) as document:
            for _ in range(TRIES):
                seen = document.get(**ONCE)
                stored, token = seen.to_dict() or {}, uuid.uuid4().hex
                if stored.get("token") and now < stored["until"]:
                    return Held(stored["until"])
                ledger = unpack_ledger(stored.get("ledger"), cluster)
                taken = {"token": token, "until": now + seconds, **_expiry()}
                if self._swap(document, seen, taken):
                    break
            else:
                return Held(now)  # others are busy with it
            found = document.collection("signals").limit(MOST_SIGNALS).get(**_once())
            found.sort(key=lambda each: each.create_time)
            signals = unpack_signals(each.get("signal") for each in found)
            receipts, last = tuple(each.id for each in found), stored.get("last_round", 0)
            return Lease(cluster, token, now + seconds, ledger, signals, receipts, now, last)

    def save(self, lease: Lease, ledger: Ledger) -> None:
        if len(packed := pack(ledger)) > LARGEST:
            what = f"The ledger of {len(ledger.records):,} machines"
            raise Unavailable(f"{what} outgrows a Firestore document. Split the cluster.")
        with self._document("clusters", lease.cluster) as document:
            if not self._as_holder(document, lease, {"ledger": packed}):
                raise LeaseLost(lease.cluster)

    def release(self, lease: Lease, *, handled: bool, bar_until: float = 0) -> bool:
        """A signal is recorded before its round tries the lease, so it is looked for afterwards."""
        with self._document("clusters", lease.cluster) as document:
            drop = lease.receipts if handled else ()
            fields = {"token": "", **({"last_round": lease.granted} if handled else {})}
            fields |= {"token": uuid.uuid4().hex, "until": bar_until} if bar_until else {}
            was_ours = self._as_holder(document, lease, fields, drop)
            return was_ours and bool(document.collection("signals").limit(1).get(**_once()))

    def ledger(self, cluster: str) -> Ledger:
        return unpack_ledger(self._value("clusters", cluster, "ledger"), cluster)

    def last_round(self, cluster: str) -> float:
        return float(self._value("clusters", cluster, "last_round") or 0)

    def forget(self, lease: Lease) -> None:
        """The empty document is left to expire."""
        with self._document("clusters", lease.cluster) as document:
            self._as_holder(document, lease, {"ledger": b""})

    def enrolled(self) -> list[str]:
        with translated("Firestore"):
            found = self._client.collection("enrolments").select(["__name__"]).get(**_once())
        return sorted(unquote(each.id[1:]) for each in found)

    def enrolment(self, cluster: str) -> Enrolment | None:
        packed = self._value("enrolments", cluster, "enrolment")
        return unpack(packed, Enrolment, cluster) if packed else None

    def enroll(self, enrolment: Enrolment) -> None:
        with self._document("enrolments", enrolment.cluster.key) as document:
            document.set({"enrolment": pack(enrolment)}, **ONCE)

    def enroll_over(self, earlier: Enrolment | None, enrolment: Enrolment) -> bool:
        with self._document("enrolments", key := enrolment.cluster.key) as document:
            seen = document.get(**ONCE)
            stored = unpack(seen.get("enrolment"), Enrolment, key) if seen.exists else None
            return stored == earlier and self._swap(document, seen, {"enrolment": pack(enrolment)})

    def unenroll(self, cluster: str) -> None:
        with self._document("enrolments", cluster) as document:
            document.delete(**ONCE)

    def journal(self, round: Round, expires: float) -> None:
        packed, id = pack(round), uuid.uuid4().hex
        fields = {"time": round.time, "expires": datetime.fromtimestamp(expires, UTC)}
        with self._document("clusters", round.snapshot.cluster.key) as document:
            batch = self._client.batch()
            for start in range(0, len(packed), LARGEST):
                part = document.collection("journal").document(f"{id}-{start:09}")
                batch.set(part, fields | {"part": packed[start : start + LARGEST]})
            batch.commit(**ONCE)

    def journaled(self) -> list[str]:
        """It goes by the clusters' own documents."""
        with translated("Firestore"):
            found = self._client.collection("clusters").list_documents(page_size=500, **ONCE)
            return sorted(unquote(each.id[1:]) for each in found)

    def rounds(
        self, cluster: str, since: float, until: float, complain: Callable[[str], None]
    ) -> Iterator[Round]:
        def parts() -> Iterator[Any]:
            with self._document("clusters", cluster) as document:
                query = document.collection("journal").order_by("time").end_at([until])
                yield from _paged(query, since, PARTS_PAGE)

        for _, alike in groupby(parts(), lambda part: part.id.partition("-")[0]):
            yield from unpack_round(b"".join(part.get("part") for part in alike), cluster, complain)

    def file_hour(self, cluster: str, hour: Hour, expires: float) -> None:
        expiry = datetime.fromtimestamp(expires, UTC)
        with self._document("clusters", cluster) as document:
            own = document.collection("hours").document(f"{hour.start}-{hour.begun:f}")
            own.set({"start": hour.start, "hour": pack(hour), "expires": expiry}, **ONCE)

    def hours(self, cluster: str, since: float, until: float) -> list[Hour]:
        with self._document("clusters", cluster) as document:
            query = document.collection("hours").order_by("start").end_before([until])
            found = _paged(query, since, HOURS_PAGE)
            return [unpack(each.get("hour"), Hour, cluster) for each in found]

    def metered(self) -> list[str]:
        """A document that has expired is still listed while anything is under it."""
        return self.journaled()

    def note(self, key: str) -> bytes | None:
        return self._value("notes", key, "note")

    def put_note(self, key: str, note: bytes | None) -> None:
        with self._document("notes", key) as document:
            document.delete(**ONCE) if note is None else document.set({"note": note}, **ONCE)

    def park(self, event: Parked) -> None:
        reason, body = event.reason[:1000], event.body[: LARGEST - 4096]
        with translated("Firestore"):
            fields = {"time": event.time, "reason": reason, "body": body, **_expiry()}
            self._client.collection("parked").document().set(fields, **ONCE)

    def parked(self) -> list[Parked]:
        with translated("Firestore"):
            newest = self._client.collection("parked").order_by("time", direction="DESCENDING")
            found = newest.limit(MOST_PARKED).get(**_once())
        return [Parked(*map(each.get, ("time", "reason", "body"))) for each in reversed(found)]
