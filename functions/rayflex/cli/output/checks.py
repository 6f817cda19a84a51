"""The checks of `rayflex doctor`, and the hops of its drill."""

from rayflex.cli.output.terminal import rows, text
from rayflex.controller.doctor import Check


class Skipped(Check, frozen=True):
    """A hop that was not proved, and is no failure."""

    skipped: bool = True


def print_check(check: Check) -> None:
    mark = ("ok  ", "green") if check.passed else ("FAIL", "bold red")
    if isinstance(check, Skipped):
        mark = ("skip", "yellow")
    took = "" if check.seconds is None else f" ({check.seconds:g} s)"
    rows((mark, text((f"{check.name}{took}: ", "bold"), check.message)), indent=0)
    if check.remedy:
        rows((text(("Fix: ", "bold"), check.remedy),), indent=6)
