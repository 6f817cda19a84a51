"""Which raylets to ask, and what their silence proves.

A stopping machine may be saving its work. Only its raylet can tell, and a firewall may hide that.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rayflex.model.gcs import NodeId
from rayflex.model.ledger import Stage
from rayflex.model.machines import Role
from rayflex.rules.state.lifecycle import Member

MOST_ASKED = 200  # in one round; the others have their turn once these are gone
WITNESSES = 3


def _kind(worker: Member) -> tuple[str, bool]:
    """Those that are made alike have the same network tags, accounts and labels."""
    return worker.machine.group, worker.machine.launched_by_us


def _addresses(worker: Member) -> dict[NodeId, str]:
    """Only at the platform's own address for the machine, whatever GCS says."""
    return {
        n.id: f"{n.ip}:{n.port}" for n in worker.live_nodes if n.port and n.ip == worker.machine.ip
    }


def to_ask(members: Iterable[Member], now: float) -> dict[NodeId, str]:
    """Those of the workers that may still be shutting down, and of a few that are like them."""
    workers = [m for m in members if m.machine.role is Role.WORKER and _addresses(m)]
    stopping = [worker for worker in workers if now < (worker.record.off_by or 0)][:MOST_ASKED]
    sound = defaultdict(list)
    for worker in (worker for worker in workers if worker.stage is Stage.READY):
        sound[_kind(worker)].append(worker)
    others = next(iter(sound.values()), [])  # they show at least that our own network works
    kinds = set(map(_kind, stopping))
    witnesses = (w for kind in kinds for w in sound.get(kind, others)[:WITNESSES])
    return {id: at for each in (*stopping, *witnesses) for id, at in _addresses(each).items()}


def silent(workers: Sequence[Member]) -> set[str]:
    """The ids of those that do not answer, although one like them does.

    For one that has just answered, any other will do.
    """
    in_reach = {_kind(w) for w in workers if any(node.answers for node in w.nodes)}
    # Our own network may have failed; or a firewall lets only some raylets' ports through.
    sound = (worker for worker in workers if worker.stage is Stage.READY)
    in_doubt = {_kind(w) for w in sound if any(node.answers is False for node in w.nodes)}
    return {
        worker.machine.id
        for worker in workers
        if (worker.record.has_answered and in_reach) or _kind(worker) in in_reach
        if _kind(worker) not in in_doubt and all(n.answers is False for n in worker.live_nodes)
    }
