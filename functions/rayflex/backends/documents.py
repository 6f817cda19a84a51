"""How every store writes what it keeps: versioned JSON, compressed."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec

from rayflex.model import enrolment, ledger, plan, signals
from rayflex.model.accounting import usage
from rayflex.model.errors import BadInput, Damaged

T = TypeVar("T", ledger.Ledger, enrolment.Enrolment, plan.Round, signals.Signal, usage.Hour)
VERSIONS = {
    ledger.Ledger: ledger.VERSION,
    enrolment.Enrolment: enrolment.VERSION,
    plan.Round: plan.VERSION,
    signals.Signal: signals.VERSION,
    usage.Hour: usage.VERSION,
}


class _Document(msgspec.Struct):
    version: int
    body: msgspec.Raw


def pack(value: T) -> bytes:
    body = msgspec.Raw(msgspec.json.encode(value))
    return zlib.compress(msgspec.json.encode(_Document(VERSIONS[type(value)], body)))


def unpack(data: bytes, shape: type[T], cluster: str) -> T:
    what = f"The stored {shape.__name__.lower()} of {cluster}"
    try:
        document = msgspec.json.decode(zlib.decompress(data), type=_Document)
        if document.version > VERSIONS[shape]:
            raise BadInput(f"{what} has version {document.version}. Upgrade Rayflex to open it.")
        return msgspec.json.decode(document.body, type=shape)
    except (zlib.error, msgspec.DecodeError) as error:
        raise Damaged(f"{what} is damaged: {error}") from None


def unpack_ledger(data: bytes | None, cluster: str) -> ledger.Ledger:
    """Nearly all of a ledger can be read again from the cluster, so a damaged one is begun anew."""
    try:
        return unpack(data, ledger.Ledger, cluster) if data else ledger.Ledger()
    except Damaged as error:
        return ledger.Ledger(damage=str(error))


def unpack_round(
    data: bytes, cluster: str, complain: Callable[[str], None]
) -> Iterator[plan.Round]:
    try:
        yield unpack(data, plan.Round, cluster)
    except BadInput as error:
        complain(str(error))


def unpack_signals(stored: Iterable[bytes]) -> tuple[signals.Signal, ...]:
    """One that cannot be opened is left out. It was only a hint to look, and this round looks."""
    found = []
    for data in stored:
        with suppress(BadInput):
            found.append(unpack(data, signals.Signal, ""))
    return tuple(found)
