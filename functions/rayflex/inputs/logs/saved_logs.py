"""Logs that were saved beside a dump."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rayflex.inputs.logs.telling_line import TAIL_BYTES, Told, telling_line
from rayflex.model.errors import BadInput

NAME = re.compile(r"(?:^|[^a-z])logs?(?:[^a-z]|$)")
PREFIX = re.compile(r"^\[pod/([^/\]]+)/([^/\]]+)\] ", re.MULTILINE)  # of `kubectl logs --prefix`


@dataclass(frozen=True, eq=False)
class SavedLog:
    path: str
    about: str  # words that may name its pod or VM, and its container
    text: str

    @cached_property
    def told(self) -> Told | None:
        return telling_line(self.text)

    def names(self, name: str) -> bool:
        return bool(re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", self.about))


def is_log(path: str) -> bool:
    name = Path(path.lower())
    return name.suffix not in (".yaml", ".yml", ".json") and bool(NAME.search(name.name))


def saved_logs(path: str) -> list[SavedLog]:
    """Only the end is read, and any bytes are taken. `--prefix` puts several logs in one file."""
    try:
        with Path(path).open("rb") as file:
            codec = "utf-16-le" if file.peek(2)[:2] == b"\xff\xfe" else "utf-8-sig"
            if file.seekable():
                file.seek(max(0, file.seek(0, 2) - TAIL_BYTES))
            data = b"".join(deque(iter(lambda: file.read(TAIL_BYTES), b""), 2))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    text, parts = data.decode(codec, "replace"), dict[str, list[str]]()
    for line in text.splitlines():
        if found := PREFIX.match(line):
            parts.setdefault(" ".join(found.groups()), []).append(line[found.end() :])
    logs = [SavedLog(path, about, "\n".join(lines)) for about, lines in parts.items()]
    return logs or [SavedLog(path, Path(path).name.lower(), text)]
