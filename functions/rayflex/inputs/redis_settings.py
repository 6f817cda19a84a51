"""Fault-tolerance settings, as both platforms have them."""

from collections.abc import Callable, Iterable

from rayflex.model.redis import OWN_HOST, Address, Storage, parse_address
from rayflex.model.status import Cause, Finding, Severity


def mistake(subject: str, message: str, remedy: str) -> Finding:
    return Finding(Cause.MISCONFIGURED, Severity.ERROR, subject, message, remedy)


def password_not_passed(variable: str, remedy: str) -> Finding:
    message = f"Redis's password is only in the variable {variable}, which Ray does not read."
    return Finding(Cause.REDIS_AUTH_FAILED, Severity.ERROR, variable, message, remedy)


def storage(
    text: str | None,
    namespace: str | None,
    mistakes: Iterable[Finding],
    full_name: Callable[[Address], str] = lambda address: address.host,
) -> Storage:
    try:
        address = parse_address(text) if text else None
    except ValueError as error:
        fix = "Write it so, and give any password in the setting for it."
        return Storage(mistakes=(mistake("Redis address", f"{error}.", fix), *mistakes))
    claim = ""
    if address and namespace and address.host not in OWN_HOST:
        claim = f"{namespace} on {full_name(address)}:{address.port}"
    return Storage(address, claim=claim, mistakes=tuple(mistakes), namespace=namespace)
