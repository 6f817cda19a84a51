"""Turning Ray's autoscaler off in a launcher file's text, which keeps its comments and layout.

PyYAML's marks say where a command is written. Each edit is then parsed again, and is used only if
it means exactly what was intended.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import yaml

from rayflex.inputs.files import only, yaml_in
from rayflex.model.errors import BadInput
from rayflex.model.keepalive import ASSIGNMENTS
from rayflex.platforms.compute.handover import head_start_lines
from rayflex.platforms.compute.launcher.start_commands import StartCommands
from rayflex.platforms.compute.launcher.unsupported import RAYS_OWN

V2_KEY = "enable_autoscaler_v2"
V2 = f'"{V2_KEY}":true'  # with a space, it would end a plain scalar of YAML
AUTOSCALER = re.compile(r"""--autoscaling-config(?:=|\s+)(?:'[^']*'|"[^"]*"|[^\s;&|)"'\\]+)""")
HEAD, CONFIG = re.compile(r"--head(?![\w=-])"), re.compile(r"--system-config(?:=|\s+)'+\{")
OPENING = re.compile(r"""(?:&\S+\s+)?(?:[|>].*\n\s*|["'])?""")  # of a scalar, before its value
# The shell's words as they are written, and singly what stands between them.
SHELL = re.compile(
    r"""#.*|(?:'[^']*'|"(?:\\.|[^"\\])*+"|`[^`]*`|\$\{[^{}]*\}|\$\((?:[^()]|\([^()]*\))*+\)"""
    r"""|\\.|[^\s;&|()<>'"\\])++|[^ \t]"""
)
REPLACED = ("--autoscaling-config", "--no-monitor", "--system-config")
ESCAPES: dict[str, Callable[[str], str]] = {
    "'": lambda text: text.replace("'", "''"),
    '"': lambda text: text.replace('"', '\\"'),
}


class Unsure(Exception):
    """Why the edit is left to a person."""


def without_autoscaler(text: str, *, keepalive: bool) -> str:
    export = f"export {ASSIGNMENTS}; " * keepalive
    before = _document(text)
    if before is None:
        raise Unsure("it cannot be read as it is")
    if RAYS_OWN in before:
        attempts, commands = _in_place(text, before[RAYS_OWN], export)
    else:
        lines = head_start_lines(keepalive=keepalive)
        end = "\r\n" if "\r\n" in text else "\n"
        added = end * (1 if text.endswith("\n") else 2) + lines.replace("\n", end)
        attempts, commands = iter([text + added]), yaml.safe_load(lines)[RAYS_OWN]
    for attempt in attempts:
        if _document(attempt) == before | {RAYS_OWN: commands}:
            return attempt
    raise Unsure("an edit would change more than the head's start, as an anchor can make it")


def _document(text: str) -> dict[str, object] | None:
    """As `ray up` reads it, once our own reader has found it within the limits."""
    with suppress(BadInput, yaml.YAMLError, ValueError):
        only(yaml_in(text, ""), "")
        return found if isinstance(found := yaml.safe_load(text), dict) else None
    return None


def _in_place(text: str, commands: object, export: str) -> tuple[Iterator[str], list[str]]:
    """The texts to try, and the commands that the right one has."""
    commands = commands if isinstance(commands, list) else []
    starts = [n for n, command in enumerate(commands) if StartCommands([command]).has("--head")]
    if len(starts) != 1 or not isinstance(commands[starts[0]], str):
        raise Unsure(f"{RAYS_OWN} does not have exactly one `ray start --head`")
    old = commands[index := starts[0]]
    bare = _reflagged(old, old, str)
    new = export + bare
    intended = [*commands[:index], new, *commands[index + 1 :]]
    _check(old, bare, intended)
    try:
        root: Any = yaml.compose(text, yaml.SafeLoader)
        (listed,) = (value for key, value in root.value if key.value == RAYS_OWN)
    except (yaml.YAMLError, ValueError):
        raise Unsure(f"{RAYS_OWN} is not written out once, in plain YAML") from None
    node = listed.value[index]
    start, end = node.start_mark.index, node.end_mark.index
    escape, written = ESCAPES.get(node.style, str), text[start:end]
    opening = found.end() if (found := OPENING.match(written)) else 0
    edited = written[:opening] + export + _reflagged(written[opening:], old, escape)
    ways = [edited] if node.style in ("|", ">") else [edited, json.dumps(new, ensure_ascii=False)]
    return (text[:start] + way + text[end:] for way in ways), intended


def _reflagged(written: str, command: str, escape: Callable[[str], str]) -> str:
    has = StartCommands([command]).has
    flags = ["--no-monitor"] * (not has("--no-monitor"))
    if not has("--system-config"):
        flags.append(f"--system-config='{{{V2}}}'")
    elif V2_KEY not in command:
        written = CONFIG.sub(lambda found: found[0] + escape(f"{V2},"), written)
    added, written = escape(" ".join(flags)), written.replace("--redis-port", "--port")
    if has("--autoscaling-config"):
        return AUTOSCALER.sub(lambda _: added, written)
    return HEAD.sub(lambda found: f"{found[0]} {added}", written)


def _parts(command: str) -> tuple[list[str], set[str]]:
    """All the words that must stay, and which of `REPLACED` the head's `ray start` itself has.

    Inside quotes, as under `bash -c`, it has none: a new flag's own quotes would end them.
    """
    words = SHELL.findall(command.replace("\\\n", ""))
    kept, flags, is_inside, is_value = list[str](), set[str](), False, False
    for last, word in pairwise(["", *words]):
        name, equals, _ = word.partition("=")
        if word[0] in "\n#;&|()<>":
            is_inside = is_value = False
        if is_value:
            is_value = False
        elif is_inside and name in REPLACED:
            flags.add(name)
            is_value = not equals and name != "--no-monitor"
        elif is_inside and name == "--redis-port":
            kept.append(word.replace(name, "--port", 1))
        else:
            kept.append(word)
        is_inside |= last.endswith("ray") and word == "start"
    return kept, flags


def _check(old: str, new: str, commands: list[str]) -> None:
    after, (kept, flags) = StartCommands(commands), _parts(new)
    with suppress(ValueError, AttributeError, RecursionError):
        is_alone = kept == _parts(old)[0] and flags == {"--no-monitor", "--system-config"}
        is_off = after.has("--no-monitor") and not after.has("--autoscaling-config")
        is_v2 = json.loads(after.value("--system-config") or "").get(V2_KEY) is True
        if is_alone and is_off and is_v2 and len(HEAD.findall(old)) == 1:
            return
    raise Unsure("only a shell could tell what its `ray start` would then be given")
