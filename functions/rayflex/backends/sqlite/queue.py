"""Events and timers in one table, delivered at least once, as Pub/Sub and Cloud Tasks do."""

import json
from dataclasses import dataclass
from typing import Any

from rayflex.backends.sqlite.database import Database
from rayflex.model.events import cloud_event, target_of
from rayflex.model.signals import Event

ACK_DEADLINE = 90.0
LONGEST_RETRY = 60.0
KEPT = 3600.0  # a delivered task's name stays taken this long


@dataclass(frozen=True, slots=True)
class Delivery:
    id: int
    target: str
    body: bytes
    attempts: int  # this one included


class SqliteQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def publish(self, event: Event) -> None:
        self.put(target_of(event), cloud_event(event))

    def forward(self, function: str, body: bytes) -> None:
        self.put(function, json.loads(body))

    def schedule(self, task: Event) -> None:
        self.put(target_of(task), cloud_event(task), due=task.time, name=task.id)

    def put(self, target: str, body: Any, *, due: float = 0, name: str | None = None) -> None:
        insert = "INSERT OR IGNORE INTO queue (name, target, body, due) VALUES (?, ?, ?, ?)"
        with self._database.writing() as db:
            db.execute(insert, (name, target, json.dumps(body).encode(), due))

    def claim(self, now: float) -> Delivery | None:
        """The next one that is due. Unless it is finished in time, it comes again."""
        query = "SELECT * FROM queue WHERE done IS NULL AND due <= ? ORDER BY due, id LIMIT 1"
        if not self._database.rows(query, now):
            return None
        with self._database.writing() as db:
            if not (row := db.execute(query, (now,)).fetchone()):
                return None
            update = "UPDATE queue SET due = ?, attempts = attempts + 1 WHERE id = ?"
            db.execute(update, (now + ACK_DEADLINE, row["id"]))
            return Delivery(row["id"], row["target"], row["body"], row["attempts"] + 1)

    def finish(self, delivery: Delivery, now: float, *, acknowledged: bool) -> None:
        with self._database.writing() as db:
            if acknowledged:
                db.execute("UPDATE queue SET done = ? WHERE id = ?", (now, delivery.id))
                db.execute("DELETE FROM queue WHERE done < ?", (now - KEPT,))
            else:
                wait = min(LONGEST_RETRY, 2.0 ** min(delivery.attempts - 1, 10))
                db.execute("UPDATE queue SET due = ? WHERE id = ?", (now + wait, delivery.id))
