"""The flags and variables in a launcher file's commands, which are shell text."""

import re
import shlex
from collections.abc import Iterable, Iterator

# A comment starts only at the start of a word, and outside quotes.
QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)#.*""")
VARIABLE = re.compile(r"\$\{?(\w+)\}?")


def _words(command: str) -> Iterator[str]:
    text = QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", command.replace("\\\n", " "))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:  # an open quote
        words = text.split()
    for word in words:
        is_command = word != command and re.search(r"\bray\s+start\b", word)  # as for `bash -c`
        yield from _words(word) if is_command else [word]


class StartCommands:
    def __init__(self, commands: Iterable[object]) -> None:
        self._words = [word for command in commands for word in _words(str(command))]

    def has(self, flag: str) -> bool:
        return any(word.partition("=")[0] == flag for word in self._words)

    def value(self, name: str, depth: int = 0) -> str | None:
        """Of a variable or a flag. Empty if it is not set; None if only the shell could tell."""
        given = [
            after if word == name else word.partition(f"{name}=")[2]
            for word, after in zip(self._words, [*self._words[1:], ""], strict=False)
            if word.removeprefix("--env=").startswith(f"{name}=")
            or (word == name and name.startswith("-"))
        ]
        word = given[-1] if given else ""
        if (variable := VARIABLE.fullmatch(word)) and depth < 3:
            return self.value(variable[1], depth + 1) or None
        return None if "$" in word or "`" in word else word

    def number(self, flag: str) -> int | None:
        text = self.value(flag) or ""
        return int(text) if re.fullmatch("[0-9]{1,18}", text) else None
