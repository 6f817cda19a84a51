"""What a simulated cluster has in the store: as the last release wrote it, and how it grows."""

import msgspec

from rayflex.backends.documents import pack, unpack
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import Damaged
from rayflex.model.ledger import Ledger
from rayflex.model.signals import Signal
from rayflex.model.status import ConditionType
from tests.support.files import DATA

_LINES = (DATA / "released-fields.txt").read_text().splitlines()
RELEASED = {name.rstrip(":"): fields for name, *fields in map(str.split, _LINES)}
TABLES = {"ledgers": Ledger, "enrolments": Enrolment, "signals": Signal}
FORGOTTEN_AFTER = 4000  # the longest that anything is remembered for is an hour


def _as_released(value):
    if isinstance(value, msgspec.Struct):
        known = RELEASED[type(value).__name__]
        return type(value)(**{field: _as_released(getattr(value, field)) for field in known})
    if isinstance(value, dict):
        return {key: _as_released(item) for key, item in value.items()}
    return tuple(map(_as_released, value)) if isinstance(value, tuple) else value


def store_as_released(database, key):
    for table, shape in TABLES.items():
        column = "signal" if shape is Signal else "document"
        rows = database.rows(f"SELECT rowid, {column} FROM {table} WHERE cluster = ?", key)
        for row, document in rows:
            try:
                document = pack(_as_released(unpack(document, shape, key)))
            except Damaged:
                continue
            with database.writing() as db:
                db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (document, row))


def _room(cluster):
    """What a ledger at rest may hold. A collection that is not named here must be empty."""
    machines, groups = len(cluster.workers()) + cluster.count_heads(), len(cluster.groups)
    pools = sum(len(group.pools) or 1 for group in cluster.groups.values())
    most = sum(group.most * group.hosts for group in cluster.groups.values()) + 1
    return {
        **dict.fromkeys(("records", "notices", "drained", "protected"), machines),
        **dict.fromkeys(("to_delete", "meters"), machines),
        **dict.fromkeys(("conditions", "announced"), len(ConditionType)),
        **dict.fromkeys(("asked", "learnt"), groups + ("TPU group" in cluster.features)),
        **dict.fromkeys(("alerts", "refusals"), len(cluster.plan.findings)),
        "seen": pools + ("TPU group" in cluster.features),
        "backoffs": pools * any(not worker.is_in_ray for worker in cluster.workers()),
        "recovering": most * bool(cluster.ray.pending or cluster.ray.gangs),
        "hours": 2,
        "gcs_heads": 1,
        "floors": 2,
        "ray_version": 3,
    }


def _sizes(value):
    for field in value.__struct_fields__:
        if isinstance(item := getattr(value, field), dict | tuple | frozenset):
            yield field, len(item)


def check_growth(cluster):
    """Once nothing has happened for a long time, nothing is left of what did."""
    last = max(cluster.upset_at, cluster.written_at, cluster.shut_down_at)
    is_quiet = cluster.now > last + FORGOTTEN_AFTER
    if not (is_quiet and cluster.plan and cluster.ray.head_runs) or cluster.faults:
        return
    database, ledger = cluster.world.database, cluster.world.store.ledger(cluster.key)
    parts = [ledger, ledger.usage, ledger.usage.rates] if ledger.usage else [ledger]
    room = _room(cluster)
    for field, size in (each for part in parts for each in _sizes(part)):
        cluster.promise(size <= room.get(field, 0), f"its ledger keeps {size} of {field}")
    for table in ("signals", "leases"):
        rows = database.rows(f"SELECT 1 FROM {table} WHERE cluster = ?", cluster.key)
        cluster.promise(not rows, f"the store keeps its {table}")
