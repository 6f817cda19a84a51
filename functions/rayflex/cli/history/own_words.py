"""Rayflex's own words, read from its source. They are public, so they give nobody away."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import pairwise

# With whatever joins it to others, so that an image or an address is one word.
WORD = re.compile(r"([^\W_](?:\S*[^\W_])?)")
SMALL_NUMBER = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3})?")
LEFT_OUT = "…"


def _texts(folder: Traversable) -> Iterator[str]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _texts(entry)
        elif entry.name.endswith(".py"):
            nodes = list(ast.walk(ast.parse(entry.read_bytes())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            constants = (n for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
            yield from (n.value for n in constants if isinstance(n.value, str))


@cache
def own_texts() -> frozenset[str]:
    parts = ("model", "rules", "inputs", "platforms", "clients", "backends")
    return frozenset(text for part in parts for text in _texts(files("rayflex") / part))


class Censor:
    """Keeps a word only beside one that Rayflex puts beside it: alone, it could be a name."""

    def __init__(self, stand_ins: Mapping[str, str]) -> None:
        sentences = [WORD.findall(text) for text in own_texts()]
        self._words = {word for words in sentences for word in words}
        self._pairs = {pair for words in sentences for pair in pairwise(words)}
        self._pairs |= {(first, f"{second}s") for first, second in self._pairs}
        # Such as " waiting", which ends a sentence after a value.
        self._endings = {text.strip(" .") for text in own_texts() if text.startswith(" ")}
        self._stand_ins = stand_ins
        phrases = (name for name in stand_ins if WORD.search(name) and not WORD.fullmatch(name))
        longest_first = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
        self._phrases = re.compile(rf"(?<!\w)({longest_first or '(?!)'})(?!\w)")

    def __call__(self, message: str) -> str:
        parts = enumerate(self._phrases.split(message))
        text = "".join(self._stand_ins[part] if n % 2 else self._plain(part) for n, part in parts)
        return re.sub(f"{LEFT_OUT}( ?{LEFT_OUT})+", LEFT_OUT, text)

    def _plain(self, text: str) -> str:
        parts = WORD.split(text)
        words = ["", *parts[1::2], ""]
        parts[::2] = [re.sub("[^ -~]", " ", between) for between in parts[::2]]
        parts[1::2] = map(self._word, words, words[1:], words[2:])
        return "".join(parts)

    def _word(self, before: str, word: str, after: str) -> str:
        if (before, word) in self._pairs or (word, after) in self._pairs:
            return word
        if SMALL_NUMBER.fullmatch(word) and (after in self._words or word not in self._stand_ins):
            return word
        is_unit = SMALL_NUMBER.fullmatch(before) and word in self._words
        return self._stand_ins.get(word, word if is_unit or word in self._endings else LEFT_OUT)
