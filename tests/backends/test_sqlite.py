import sqlite3
import zlib

import pytest

from rayflex.backends.documents import unpack
from rayflex.backends.sqlite.database import Database
from rayflex.backends.sqlite.queue import ACK_DEADLINE, SqliteQueue
from rayflex.backends.sqlite.store import SqliteStore
from rayflex.model.accounting.usage import Hour
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.ledger import Ledger
from rayflex.model.signals import Kind, Signal
from tests.support.files import DATA

FIRST, SECOND = Signal(Kind.RECHECK, "first"), Signal(Kind.RECHECK, "second")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "home" / "rayflex.db"


@pytest.fixture
def store(path):
    return SqliteStore(Database(path))


def test_reading_creates_no_file_and_writing_creates_a_private_one(path, store):
    assert store.enrolled() == [] and not path.parent.exists()
    store.record("c", [FIRST])

    assert path.stat().st_mode & 0o077 == 0


def test_a_file_from_a_newer_release_is_refused_and_a_damaged_one_is_unavailable(path, store):
    path.parent.mkdir()
    sqlite3.connect(path).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(BadInput, match="version 2"):
        store.enrolled()

    path.write_bytes(b"x" * 1000)
    with pytest.raises(Unavailable, match="not a database"):
        store.enrolled()


def test_a_file_from_before_usage_gains_its_tables_and_keeps_its_version(path, store):
    store.record("c", [FIRST])
    older = sqlite3.connect(path)
    older.executescript("DROP TABLE hours; DROP TABLE last_rounds")
    store = SqliteStore(Database(path))

    assert store.acquire("c", 0, 60).signals == (FIRST,) and store.metered() == []
    assert older.execute("PRAGMA user_version").fetchone() == (1,)


def test_an_hour_is_dropped_once_it_has_expired(store):
    store.file_hour("old", Hour(0, 0), 5000)
    store.file_hour("new", Hour(7200, 0), 9000)

    assert store.metered() == ["new"]


def test_version_1_documents_open_whole():
    """These files stand for what users have stored. Add to them; never change them."""
    ledger, enrolment = (
        unpack(zlib.compress((DATA / f"{shape.__name__.lower()}-v1.json").read_bytes()), shape, "c")
        for shape in (Ledger, Enrolment)
    )

    assert sorted(record.stage for record in ledger.records.values()) == [
        "leaving",
        "ready",
        "stopped",
    ]
    assert [len(intent.names) for intent in ledger.intents] == [1]
    assert len(ledger.notices) == 1 and len(ledger.conditions) == 6
    assert (enrolment.cluster.mode, enrolment.cluster.groups[0].max) == ("manage", 10)
    assert enrolment.templates["cpu"].container.image == "rayproject/ray:2.61.0"


def test_a_document_from_a_newer_release_is_refused_by_name():
    with pytest.raises(BadInput, match="ledger of c has version 2"):
        unpack(zlib.compress(b'{"version": 2, "body": []}'), Ledger, "c")


def test_a_delivery_comes_again_if_refused_or_never_answered(path):
    queue = SqliteQueue(Database(path))
    queue.put("sweep", {})

    queue.finish(queue.claim(0), 0, acknowledged=False)
    assert queue.claim(0.5) is None and queue.claim(1).attempts == 2
    assert queue.claim(2) is None and queue.claim(1 + ACK_DEADLINE).attempts == 3


def test_a_signal_that_cannot_be_opened_is_dropped_and_blocks_nothing(path, store):
    store.record("c", [FIRST, SECOND])
    with Database(path).writing() as db:
        db.execute("UPDATE signals SET signal = x'00' WHERE id = 1")
    lease = store.acquire("c", 0, 60)

    assert lease.signals == (SECOND,) and not store.release(lease, handled=True)
