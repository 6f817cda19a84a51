"""The emergency stop."""

import msgspec

from rayflex.model.cluster import Cluster
from rayflex.model.control import Pause
from rayflex.ports import Store

ALL = ""
VERSION = 1


def _key(cluster: str) -> str:
    return f"pause/{cluster}"


def own_pause(store: Store, cluster: str) -> Pause | None:
    if (note := store.note(_key(cluster))) is None:
        return None
    try:
        return msgspec.json.decode(note, type=Pause)
    except msgspec.DecodeError:
        return Pause(VERSION, 0, "its record cannot be read", "someone")  # a stop fails closed


def pause_of(store: Store, cluster: Cluster) -> Pause | None:
    own = own_pause(store, cluster.key)
    if own and own.released and cluster.operator and own.uid != cluster.resource.uid:
        own = None
    return own or own_pause(store, ALL)


def set_pause(store: Store, cluster: str, pause: Pause | None) -> None:
    store.put_note(_key(cluster), None if pause is None else msgspec.json.encode(pause))
