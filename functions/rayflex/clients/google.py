"""Reaching Google's APIs, or the sandbox's stand-in for them."""

import base64
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any

from cachetools import TTLCache, cached

from rayflex.clients.google_errors import TIMEOUT, translated
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause

if TYPE_CHECKING:
    from google.auth.credentials import Credentials

# Without the second, GKE knows an account only by its number, and no role binding matches.
SCOPES = [f"https://www.googleapis.com/auth/{s}" for s in ("cloud-platform", "userinfo.email")]
SECRET_KEPT = 120.0  # each read is billed, and a busy cluster is probed every few seconds


def secret_text(encoded: str, name: str) -> str:
    try:
        return base64.b64decode(encoded).decode()
    except ValueError:
        raise Unavailable(f"The secret {name} is not UTF-8 text.", Cause.MISCONFIGURED) from None


class Google:
    """Clients are imported when first used, since most calls of a function need few of them."""

    def __init__(self, stand_in: str = "", notices: str = "") -> None:
        """`notices` is the topic on which VMs publish theirs."""
        self.stand_in, self.notices = stand_in, notices
        self.secret = cached(TTLCache[Any, str](1024, SECRET_KEPT), lock=Lock())(self._read_secret)

    def endpoint(self, service: str) -> str:
        return self.stand_in or f"https://{service}.googleapis.com"

    @cached_property
    def credentials(self) -> "Credentials":
        import google.auth
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import GoogleAuthError

        if self.stand_in:
            return AnonymousCredentials()
        try:
            return google.auth.default(SCOPES)[0]
        except GoogleAuthError:
            fix = "run `gcloud auth application-default login`"
            raise Unavailable(f"there are no Google Cloud credentials; {fix}") from None

    def _read_secret(self, version: str) -> str:
        reply = self.call("secretmanager", f"v1/{version}:access", f"The secret {version}")
        return secret_text(reply["payload"].get("data", ""), version).strip()

    def call(self, service: str, path: str, what: str, body: object = None) -> dict[str, Any]:
        """For the few plain reads whose client would cost more to import than they do to make."""
        with translated(f"{what} could not be read"):
            return self.send(service, path, body)

    def send(self, service: str, path: str, body: object = None) -> dict[str, Any]:
        """It raises the errors that Google's clients do."""
        from google.api_core.exceptions import from_http_response
        from google.auth.transport.requests import AuthorizedSession

        method, url = "GET" if body is None else "POST", f"{self.endpoint(service)}/{path}"
        with AuthorizedSession(self.credentials) as session:
            reply = session.request(method, url, json=body, timeout=TIMEOUT)
            if not reply.ok:
                raise from_http_response(reply)
            return dict(reply.json())

    def access_token(self) -> str:
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request

        try:
            if not self.credentials.valid:
                self.credentials.refresh(Request())
        except GoogleAuthError as error:
            raise Unavailable(f"Google does not accept the credentials: {error}") from None
        return str(self.credentials.token)
