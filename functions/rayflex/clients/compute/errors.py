"""Compute's errors, as one kind."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from google.api_core.exceptions import GoogleAPICallError
from google.auth.exceptions import GoogleAuthError
from google.protobuf import json_format
from requests import RequestException

from rayflex.clients.compute.instances import known_fault
from rayflex.clients.google_errors import cause_of
from rayflex.inputs.validate import Json
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause, Fault

NOT_FOUND = re.compile(r"'(?:[^']*/)?([^/']+/[^/']+)' was not found")


class ComputeError(Unavailable):
    def __init__(self, fault: Fault, status: int = 0, missing: str = "") -> None:
        """`missing` is what Compute says that it did not find, such as instances/NAME.

        A 404 alone may be about the project or the zone, or come from something on the way.
        """
        super().__init__(fault.message, fault.cause)
        self.status, self.missing = status, missing

    @property
    def is_final(self) -> bool:
        """The request was turned down, and would be again."""
        passing = self.status in (408, 409, 412) or self.cause == Cause.RATE_LIMITED
        # A bulk launch that finds no capacity is answered 503, and begins nothing.
        return self.cause == Cause.STOCKOUT or (400 <= self.status < 500 and not passing)


def refusal(status: int, reasons: list[tuple[str, str]]) -> ComputeError:
    """Rate limiting and a missing permission are both 403: only the reason tells them apart."""
    reason, message = reasons[0] if reasons else ("", f"Compute answered {status}")
    named = NOT_FOUND.search(message) if (status, reason) == (404, "notFound") else None
    fault = known_fault(reasons) or Fault(cause_of(status), message)
    return ComputeError(fault, status, named[1] if named else "")


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except GoogleAPICallError as error:
        errors = [e for e in error.errors or () if isinstance(e, dict)]
        reasons = [(str(e.get("reason")), str(e.get("message", ""))) for e in errors]
        raise refusal(int(error.code or 0), reasons) from None
    except (RequestException, GoogleAuthError, json_format.ParseError) as error:
        message = f"Compute could not be reached ({type(error).__name__})"
        raise ComputeError(Fault(Cause.UNREADABLE, message)) from None


def unless_missing(path: str, call: Callable[[], Json]) -> Json | None:
    try:
        return call()
    except ComputeError as error:
        if error.missing != path:
            raise
        return None
