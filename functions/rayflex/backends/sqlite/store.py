"""Ledgers, leases, signals, enrolments, the journal, usage and parked events."""

import uuid
from collections.abc import Callable, Iterator, Sequence

from rayflex.backends.documents import pack, unpack, unpack_ledger, unpack_round, unpack_signals
from rayflex.backends.sqlite.database import Database
from rayflex.model.accounting.usage import Hour
from rayflex.model.enrolment import Enrolment
from rayflex.model.ledger import Ledger
from rayflex.model.plan import Round
from rayflex.model.signals import Signal
from rayflex.ports import MOST_PARKED, Held, Lease, LeaseLost, Parked

LEDGER = "SELECT document FROM ledgers WHERE cluster = ?"
LAST_ROUND = "SELECT time FROM last_rounds WHERE cluster = ?"
CURRENT_LEASE = "SELECT 1 FROM leases WHERE cluster = ? AND token = ?"


class SqliteStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, cluster: str, signals: Sequence[Signal]) -> None:
        rows = [(cluster, pack(signal)) for signal in signals]
        with self._database.writing() as db:
            db.executemany("INSERT INTO signals (cluster, signal) VALUES (?, ?)", rows)

    def acquire(self, cluster: str, now: float, seconds: float) -> Lease | Held:
        with self._database.writing() as db:
            held = db.execute("SELECT expires FROM leases WHERE cluster = ?", (cluster,)).fetchone()
            if held and now < held["expires"]:
                return Held(held["expires"])
            stored = db.execute(LEDGER, (cluster,)).fetchone()
            query = "SELECT id, signal FROM signals WHERE cluster = ? ORDER BY id"
            rows = db.execute(query, (cluster,)).fetchall()
            ledger = unpack_ledger(stored and stored["document"], cluster)
            signals = unpack_signals(row["signal"] for row in rows)
            token, expires = uuid.uuid4().hex, now + seconds
            db.execute("REPLACE INTO leases VALUES (?, ?, ?)", (cluster, token, expires))
            receipts = tuple(str(row["id"]) for row in rows)
            (last,) = db.execute(LAST_ROUND, (cluster,)).fetchone() or (0,)
            return Lease(cluster, token, expires, ledger, signals, receipts, now, last)

    def save(self, lease: Lease, ledger: Ledger) -> None:
        document = pack(ledger)
        with self._database.writing() as db:
            if not db.execute(CURRENT_LEASE, (lease.cluster, lease.token)).fetchone():
                raise LeaseLost(lease.cluster)
            db.execute("REPLACE INTO ledgers VALUES (?, ?)", (lease.cluster, document))

    def release(self, lease: Lease, *, handled: bool, bar_until: float = 0) -> bool:
        with self._database.writing() as db:
            if not db.execute(CURRENT_LEASE, (lease.cluster, lease.token)).fetchone():
                return False  # the round that took over has our signals too
            db.execute("DELETE FROM leases WHERE cluster = ?", (lease.cluster,))
            if bar_until:
                bar = (lease.cluster, uuid.uuid4().hex, bar_until)
                db.execute("INSERT INTO leases VALUES (?, ?, ?)", bar)
            if handled:
                db.executemany("DELETE FROM signals WHERE id = ?", zip(lease.receipts))
                query = "REPLACE INTO last_rounds SELECT cluster, ? FROM ledgers WHERE cluster = ?"
                db.execute(query, (lease.granted, lease.cluster))
            left = db.execute("SELECT 1 FROM signals WHERE cluster = ?", (lease.cluster,))
            return left.fetchone() is not None

    def ledger(self, cluster: str) -> Ledger:
        rows = self._database.rows(LEDGER, cluster)
        return unpack_ledger(rows[0]["document"] if rows else None, cluster)

    def last_round(self, cluster: str) -> float:
        rows = self._database.rows(LAST_ROUND, cluster)
        return float(rows[0]["time"]) if rows else 0

    def forget(self, lease: Lease) -> None:
        with self._database.writing() as db:
            if db.execute(CURRENT_LEASE, (lease.cluster, lease.token)).fetchone():
                db.execute("DELETE FROM ledgers WHERE cluster = ?", (lease.cluster,))
                db.execute("DELETE FROM last_rounds WHERE cluster = ?", (lease.cluster,))

    def enrolled(self) -> list[str]:
        rows = self._database.rows("SELECT cluster FROM enrolments ORDER BY cluster")
        return [row["cluster"] for row in rows]

    def enrolment(self, cluster: str) -> Enrolment | None:
        rows = self._database.rows("SELECT document FROM enrolments WHERE cluster = ?", cluster)
        return unpack(rows[0]["document"], Enrolment, cluster) if rows else None

    def enroll(self, enrolment: Enrolment) -> None:
        values = (enrolment.cluster.key, pack(enrolment))
        with self._database.writing() as db:
            db.execute("REPLACE INTO enrolments VALUES (?, ?)", values)

    def enroll_over(self, earlier: Enrolment | None, enrolment: Enrolment) -> bool:
        key = enrolment.cluster.key
        with self._database.writing() as db:
            row = db.execute("SELECT document FROM enrolments WHERE cluster = ?", (key,)).fetchone()
            if is_same := (unpack(row[0], Enrolment, key) if row else None) == earlier:
                db.execute("REPLACE INTO enrolments VALUES (?, ?)", (key, pack(enrolment)))
        return is_same

    def unenroll(self, cluster: str) -> None:
        """The ledger stays: were the cluster enrolled again, its launches in flight would count."""
        with self._database.writing() as db:
            db.execute("DELETE FROM enrolments WHERE cluster = ?", (cluster,))

    def journal(self, round: Round, expires: float) -> None:
        values = (round.snapshot.cluster.key, round.time, expires, pack(round))
        with self._database.writing() as db:
            db.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)", values)
            db.execute("DELETE FROM journal WHERE expires < ?", (round.time,))

    def journaled(self) -> list[str]:
        rows = self._database.rows("SELECT DISTINCT cluster FROM journal ORDER BY 1")
        return [row["cluster"] for row in rows]

    def rounds(
        self, cluster: str, since: float, until: float, complain: Callable[[str], None]
    ) -> Iterator[Round]:
        wanted = "cluster = ? AND id > ? AND time BETWEEN ? AND ?"
        query = f"SELECT id, document FROM journal WHERE {wanted} ORDER BY id LIMIT 50"
        last = 0
        while rows := self._database.rows(query, cluster, last, since, until):
            last = rows[-1]["id"]
            for row in rows:
                yield from unpack_round(row["document"], cluster, complain)

    def file_hour(self, cluster: str, hour: Hour, expires: float) -> None:
        values = (cluster, hour.start, hour.begun, expires, pack(hour))
        with self._database.writing() as db:
            db.execute("REPLACE INTO hours VALUES (?, ?, ?, ?, ?)", values)
            db.execute("DELETE FROM hours WHERE expires < ?", (hour.start,))

    def hours(self, cluster: str, since: float, until: float) -> list[Hour]:
        query = "SELECT document FROM hours WHERE cluster = ? AND start >= ? AND start < ?"
        rows = self._database.rows(query, cluster, since, until)
        return [unpack(row["document"], Hour, cluster) for row in rows]

    def metered(self) -> list[str]:
        query = "SELECT cluster FROM hours UNION SELECT cluster FROM ledgers ORDER BY 1"
        return [row["cluster"] for row in self._database.rows(query)]

    def note(self, key: str) -> bytes | None:
        rows = self._database.rows("SELECT note FROM notes WHERE key = ?", key)
        return bytes(rows[0]["note"]) if rows else None

    def put_note(self, key: str, note: bytes | None) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM notes WHERE key = ?", (key,))
            if note is not None:
                db.execute("INSERT INTO notes VALUES (?, ?)", (key, note))

    def park(self, event: Parked) -> None:
        with self._database.writing() as db:
            values = (event.time, event.reason, event.body)
            row = db.execute("INSERT INTO parked (time, reason, body) VALUES (?, ?, ?)", values)
            db.execute("DELETE FROM parked WHERE id <= ? - ?", (row.lastrowid, MOST_PARKED))

    def parked(self) -> list[Parked]:
        rows = self._database.rows("SELECT time, reason, body FROM parked ORDER BY id")
        return [Parked(*row) for row in rows]
