"""A cluster's policy, from settings written as KEY=VALUE."""

import re
from collections.abc import Iterable, Mapping

import msgspec

from rayflex.inputs.validate import nearest, shaped
from rayflex.model.cluster import Policy
from rayflex.model.errors import BadInput


def pairs(texts: Iterable[str], where: str) -> dict[str, str]:
    settings = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise BadInput(f"{where}: {text}: write KEY=VALUE, such as join_timeout=600.")
        settings[key.strip()] = value.strip()
    return settings


def read_policy(settings: Mapping[str, str], where: str, **defaults: object) -> Policy:
    known = [field.name for field in msgspec.structs.fields(Policy)]
    for key in sorted(settings.keys() - known):
        fix = nearest(key, known) or f"There are: {', '.join(known)}."
        raise BadInput(f"{where}: {key}: there is no such setting. {fix}")
    for key, value in settings.items():
        if re.fullmatch(r"[\d.]+ ?(s|secs?|m|mins?|h|d)", str(value)) and key != "movable":
            raise BadInput(f"{where}: {key}: write a plain number. Times are in seconds.")
    return shaped({**defaults, **settings}, Policy, where)
