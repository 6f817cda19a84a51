"""A history: an installation, and what happens to it. It is plain data, and reads as YAML."""

from pathlib import Path

import msgspec
import yaml
from msgspec import Struct

HISTORIES = Path(__file__).parent / "histories"
NEVER = -1
# A group's name says what one of its machines has. Work that names a group asks for just that.
SHAPES = {"cpu": {"CPU": 1}, "big": {"CPU": 2}, "gpu": {"GPU": 1}}


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Group(_Part):
    name: str
    most: int  # replicas
    least: int = 0
    hosts: int = 1
    pools: tuple[str, ...] = ()  # such as b:spot


class Cluster(_Part):
    name: str
    platform: str
    groups: tuple[Group, ...]
    mode: str = "manage"
    features: tuple[str, ...] = ()


class Step(_Part):
    at: int
    cluster: str
    what: str
    group: str = "cpu"
    n: int = 1  # how many, or which
    lasts: int = 0  # seconds, or NEVER


class History(_Part):
    clusters: tuple[Cluster, ...]
    steps: tuple[Step, ...]
    hazards: tuple[str, ...] = ()  # what a call or an event may meet during a storm
    seed: int = 0  # of those chances


def as_text(history):
    data = msgspec.json.decode(msgspec.json.encode(history))
    return yaml.safe_dump(data, default_flow_style=None, sort_keys=False, width=120)


def from_text(text):
    return msgspec.convert(yaml.safe_load(text), History)
