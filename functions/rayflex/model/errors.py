"""The two ways in which work stops short."""

from rayflex.model.status import Cause


class BadInput(Exception):
    """An event, file or setting cannot be used; trying again will not help."""


class Damaged(BadInput):
    """Something that was stored cannot be opened, by this release or any other."""


class Unavailable(Exception):
    """A service could not be used just now; trying again may help."""

    def __init__(self, message: str, cause: str = Cause.UNREADABLE) -> None:
        super().__init__(message)
        self.cause = cause
