"""Every name that users' programs or stored data rest on."""

from enum import Enum

import msgspec
import typer
from msgspec import inspect

from rayflex.backends.documents import VERSIONS
from rayflex.cli.app import app
from rayflex.model.cluster import Policy
from rayflex.model.control import Pause
from rayflex.model.signals import EventType
from rayflex.model.status import Cause
from rayflex.sandbox.runner import FUNCTIONS
from rayflex.settings import Settings

SETTINGS = {f"RAYFLEX_{f.name.upper()}": f.default for f in msgspec.structs.fields(Settings)}
POLICY = {f.name: f.default for f in msgspec.structs.fields(Policy)}


def commands(command=None, name="rayflex"):
    command = command or typer.main.get_command(app)
    found = {name: command}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def flags(command):
    return {flag for each in command.params for flag in each.opts if flag.startswith("-")}


def _stored(type):
    if isinstance(type, inspect.StructType):
        name = type.cls.__name__
        yield from [f"{name} tag={type.tag}"] if type.tag else []
        for field in type.fields:
            yield f"{name} {field.encode_name}"
            yield from _stored(field.type)
    elif isinstance(getattr(type, "cls", None), Enum.__class__):
        yield from (f"{type.cls.__name__} ={member.value}" for member in type.cls)
    else:
        parts = (getattr(type, each, None) for each in ("item_type", "key_type", "value_type"))
        for part in (*parts, *getattr(type, "types", ()), *getattr(type, "item_types", ())):
            yield from _stored(part) if part else ()


def surface():
    """By what has them, the names."""
    found = {name: flags(command) for name, command in commands().items()}
    found |= {"functions": {*FUNCTIONS}, "events": {*map(str, EventType)}, "settings": {*SETTINGS}}
    found["causes"] = {*map(str, Cause)}
    for line in (n for shape in (*VERSIONS, Pause) for n in _stored(inspect.type_info(shape))):
        found.setdefault(f"stored {line.split()[0]}", set()).add(line.split()[1])
    return found
