"""Fault-tolerance settings: what both platforms share, and a launcher file's."""

from collections.abc import Callable, Iterable

from rayflex.decoding.launcher_file import LauncherFile
from rayflex.decoding.start_commands import StartCommands
from rayflex.model.enrolment import RedisLogin
from rayflex.model.status import Cause, Finding, Severity
from rayflex.model.storage import OWN_HOST, Address, Storage, parse_address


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


def launcher_storage(file: LauncherFile, secret: str = "") -> tuple[Storage | None, RedisLogin]:
    """From the head's start commands and its container's options, which are shell text."""
    options = (file.docker.get(key, ()) for key in ("run_options", "head_run_options"))
    words = [*(o for each in options if isinstance(each, list) for o in each)]
    value = StartCommands([*words, *file.head_start_ray_commands]).value
    if (address := value("RAY_REDIS_ADDRESS")) == "":
        return None, RedisLogin()
    password = value("--redis-password")
    held = [name for name in ("REDIS_PASSWORD", "RAY_REDIS_PASSWORD") if value(name) != ""]
    mistakes = [
        password_not_passed(name, f'Add --redis-password="${name}" to the head\'s `ray start`.')
        for name in held[:1]
        if password == ""
    ]
    namespace = value("RAY_external_storage_namespace")
    login = RedisLogin(
        value("--redis-username") or "",
        password != "",
        secret,
        own_authority=any(value(f"RAY_REDIS_CA_{kind}") != "" for kind in ("CERT", "PATH")),
    )
    return storage(address, "default" if namespace == "" else namespace, mistakes), login
