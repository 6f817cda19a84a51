"""Costly machines that are held by work that does nothing."""

from collections.abc import Iterator

from rayflex.model.status import Finding
from rayflex.rules.view import View


def held_machines(view: View) -> Iterator[Finding]:
    yield from ()
