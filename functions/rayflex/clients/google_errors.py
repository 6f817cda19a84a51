"""Services' many errors, as our one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause

TIMEOUT = 10.0
# Google's clients retry for minutes. A round never waits, and a failed event is delivered again.
ONCE: dict[str, Any] = {"timeout": TIMEOUT, "retry": None}
CAUSES = {401: Cause.PERMISSION_DENIED, 403: Cause.PERMISSION_DENIED, 429: Cause.RATE_LIMITED}


def cause_of(status: int) -> Cause:
    return CAUSES.get(status, Cause.UNREADABLE)


@contextmanager
def translated(what: str) -> Iterator[None]:
    """For a call to Google."""
    from google.api_core.exceptions import GoogleAPIError
    from google.auth.exceptions import GoogleAuthError
    from requests import RequestException

    try:
        yield
    except (GoogleAPIError, GoogleAuthError, RequestException) as error:
        words = getattr(error, "message", None) or type(error).__name__
        raise Unavailable(f"{what}: {words}", cause_of(getattr(error, "code", 0))) from None
