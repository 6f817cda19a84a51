"""What a list leaves out is asked for by name: absence from a list is no proof."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from rayflex.model.errors import Unavailable
from rayflex.model.ledger import Ledger
from rayflex.ports import FanOut

T = TypeVar("T")
MOST_FAILURES = 8  # in one round; the rest would only take as long to fail


def unlisted(ledger: Ledger, listed: Collection[str]) -> dict[str, str]:
    """By id, the names of the machines that the ledger knows and the list lacks."""
    return {id: record.name for id, record in ledger.records.items() if id not in listed}


def ask_directly(
    names: Iterable[str], get: Callable[[str], T | None], fan_out: FanOut
) -> dict[str, T | None]:
    """A name that could not be asked about has no answer.

    By name, not by id: a node claims a name, so we must know of any machine that has it now.
    """
    answers: dict[str, T | None] = {}
    failed: list[str] = []

    def ask(name: str) -> None:
        try:
            if name and len(failed) < MOST_FAILURES:
                answers[name] = get(name)
        except Unavailable:
            failed.append(name)

    list(fan_out(ask, sorted(names)))
    return answers


def confirmed_gone(
    missing: dict[str, str], answered: Collection[str], present: Collection[str]
) -> frozenset[str]:
    return frozenset(id for id, name in missing.items() if name in answered and id not in present)
