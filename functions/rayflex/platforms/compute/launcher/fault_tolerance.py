"""A launcher file's fault-tolerance settings."""

from rayflex.inputs.redis_settings import password_not_passed, storage
from rayflex.model.enrolment import RedisLogin
from rayflex.model.redis import Storage
from rayflex.platforms.compute.launcher.file import LauncherFile
from rayflex.platforms.compute.launcher.start_commands import StartCommands


def launcher_storage(file: LauncherFile, secret: str = "") -> tuple[Storage | None, RedisLogin]:
    """From the head's start commands and its container's options, which are shell text."""
    options = (file.docker.get(key, ()) for key in ("run_options", "head_run_options"))
    words = [*(o for each in options if isinstance(each, list) for o in each)]
    value = StartCommands([*words, *file.head_start_ray_commands]).value
    if (address := value("RAY_REDIS_ADDRESS")) == "":
        return None, RedisLogin()
    password = value("--redis-password")
    held = [name for name in ("REDIS_PASSWORD", "RAY_REDIS_PASSWORD") if value(name) != ""]
    mistakes = []
    if held and password == "":
        fix = f'Add --redis-password="${held[0]}" to the head\'s `ray start`.'
        mistakes.append(password_not_passed(held[0], fix))
    namespace = value("RAY_external_storage_namespace")
    has_authority = any(value(f"RAY_REDIS_CA_{kind}") != "" for kind in ("CERT", "PATH"))
    username = value("--redis-username") or ""
    login = RedisLogin(username, password != "", secret, own_authority=has_authority)
    return storage(address, "default" if namespace == "" else namespace, mistakes), login
