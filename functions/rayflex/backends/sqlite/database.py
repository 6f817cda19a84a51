"""The file, its tables, and transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rayflex.model.errors import BadInput, Unavailable

VERSION = 1
SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS enrolments (cluster TEXT PRIMARY KEY, document BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS ledgers (cluster TEXT PRIMARY KEY, document BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, note BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, time REAL NOT NULL,
    expires REAL NOT NULL, document BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS journal_by_cluster ON journal (cluster, id);
CREATE INDEX IF NOT EXISTS journal_by_expiry ON journal (expires);
CREATE TABLE IF NOT EXISTS leases (
    cluster TEXT PRIMARY KEY, token TEXT NOT NULL, expires REAL NOT NULL);
CREATE TABLE IF NOT EXISTS signals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, signal BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS signals_by_cluster ON signals (cluster);
CREATE TABLE IF NOT EXISTS parked (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, reason TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, target TEXT NOT NULL,
    body BLOB NOT NULL, due REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, done REAL);
CREATE INDEX IF NOT EXISTS queue_by_due ON queue (due) WHERE done IS NULL;
CREATE INDEX IF NOT EXISTS queue_by_done ON queue (done) WHERE done IS NOT NULL;
CREATE TABLE IF NOT EXISTS last_rounds (cluster TEXT PRIMARY KEY, time REAL NOT NULL);
CREATE TABLE IF NOT EXISTS hours (
    cluster TEXT NOT NULL, start INTEGER NOT NULL, begun REAL NOT NULL, expires REAL NOT NULL,
    document BLOB NOT NULL, PRIMARY KEY (cluster, start, begun));
CREATE INDEX IF NOT EXISTS hours_by_expiry ON hours (expires);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# A new table keeps the version, so that an earlier release can still open the file.
NEWEST_TABLE = "SELECT 1 FROM sqlite_master WHERE name = 'hours'"


class Database:
    """One connection, opened at first use and shared by a process's threads in turn."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as connection, connection:  # which commits, or rolls back
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Reading does not create the file."""
        if self._connection is None and not self.path.exists():
            return []
        with self._connected() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._open()
                yield self._connection
        except (sqlite3.Error, OSError) as error:
            raise Unavailable(f"{self.path}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            # Enrolments hold set-up commands, and those may hold secrets.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        return self._connect()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=10, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise BadInput(f"{self.path} has version {version}. Upgrade Rayflex to open it.")
        if version < VERSION or not connection.execute(NEWEST_TABLE).fetchall():
            connection.executescript(SCHEMA)
        return connection
