"""What became of a write to one of Google's APIs."""

from collections.abc import Callable

from rayflex.clients.google_errors import GoogleError
from rayflex.model.actions import DONE, SKIPPED, Outcome, Result
from rayflex.model.status import Cause, Fault


class Writer:
    """For one API, in one round."""

    def __init__(self) -> None:
        self._is_throttled = False

    def write(self, call: Callable[[], Outcome], is_target: Callable[[str], bool]) -> Outcome:
        """`is_target` tells whether what Google did not find is the machine that is written to."""
        if self._is_throttled:
            return SKIPPED  # more calls would only prolong it
        try:
            return call()
        except GoogleError as error:
            if is_target(error.missing):
                return DONE  # a spot machine may go at any moment, and then there is nothing to do
            self._is_throttled |= error.cause == Cause.RATE_LIMITED
            if not error.is_final:
                return Outcome(Result.UNSURE, fault=Fault(error.cause, str(error)))
            cause = Cause.MISCONFIGURED if error.cause == Cause.UNREADABLE else error.cause
            return Outcome(Result.FAILED, fault=Fault(cause, str(error)))
