"""Reading users' files, as people save them."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from rayflex.inputs.yaml_values import yaml_values
from rayflex.model.errors import BadInput

LARGEST_FILE = 256 * 2**20
DEEPEST = 200
JSON_START = re.compile(r'\s*[\[{][\[\]{}\s]*("|$)')
# What kubectl and gcloud print beside their output, and `2>&1` saves with it; and the byte-order
# mark of a file that was joined to another. A failure is no chatter: the output is then not whole.
CHATTER = re.compile(
    r"^\ufeff?(?!WARNING: Some requests did not succeed)"
    r"(?:Warning:|WARNING:|[EWI]\d{4} |No resources found|Listed 0 ).*|\ufeff",
    re.MULTILINE,
)
# What an editor or a web page leaves in YAML, where the parser's own words do not name it.
SLIPS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^```": "Remove Markdown's ``` lines.",
    "\u00a0": "Retype the non-breaking space on that line or the one before.",
}
SPACE = re.compile(r"\s*")
# A NUL is UTF-16 without its mark; the others stand for bytes that are not UTF-8.
UNDECODED = re.compile("[\0\udc80-\udcff]")


@contextmanager
def opened(path: str) -> Iterator[Iterator[str]]:
    """The lines of a file, or of standard input for `-`."""
    try:
        stdin: Any = sys.stdin
        with io.BufferedReader(stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            codec = "utf-16" if file.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            text = io.TextIOWrapper(file, codec, "surrogateescape", newline="\n")
            yield iter(lambda: text.readline(LARGEST_FILE + 1), "")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: this is damaged UTF-16; save it as UTF-8") from None


def whole(lines: Iterable[str], path: str) -> str:
    kept, size = io.StringIO(newline=""), 0
    for number, line in enumerate(lines, 1):
        if (size := size + kept.write(line)) > LARGEST_FILE:
            raise BadInput(f"{path} is larger than {LARGEST_FILE >> 20} MiB; split it")
        if UNDECODED.search(line):
            raise BadInput(f"{path}, line {number}: this is not UTF-8; save it as UTF-8")
    return CHATTER.sub("", kept.getvalue())  # the line ends stay, and so line numbers stay true


def read_text(path: str) -> str:
    with opened(path) as lines:
        return whole(lines, path)


def json_documents(path: str) -> list[object]:
    """One JSON value, or several in a row, as in JSON Lines."""
    return json_in(read_text(path), path)


def yaml_documents(path: str) -> list[object]:
    return yaml_in(read_text(path), path)


def yaml_in(text: str, path: str) -> list[object]:
    """JSON is taken too, and also several values of it in a row."""
    return json_in(text, path) if JSON_START.match(text) else _from_yaml(text, path)


def json_in(text: str, path: str) -> list[object]:
    decoder, documents, at = json.JSONDecoder(), list[object](), 0
    while (space := SPACE.match(text, at)) and space.end() < len(text):
        try:
            document, at = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise BadInput(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise BadInput(f"{path}: a value is nested too deeply, or is too long") from None
        documents.append(document)
    return _checked(documents, path)


def _from_yaml(text: str, path: str) -> list[object]:
    try:
        documents = [each for each in yaml_values(text, DEEPEST) if each is not None]
    except RecursionError:
        raise _too_deep(path) from None
    except OverflowError as error:
        raise BadInput(f"{path}: {error}") from None
    except yaml.MarkedYAMLError as error:
        raise _not_yaml(error, text, path) from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{path}: not YAML: {error}") from None
    return _checked(documents, path)


def _not_yaml(error: yaml.MarkedYAMLError, text: str, path: str) -> BadInput:
    if error.problem_mark is None:
        return BadInput(f"{path}: not YAML: {error.problem}")
    number = error.problem_mark.line + 1
    near = "\n".join(text.split("\n", number)[:number][-2:])
    fixes = (fix for slip, fix in SLIPS.items() if re.search(slip, near, re.MULTILINE))
    return BadInput(". ".join([f"{path}, line {number}: not YAML: {error.problem}", *fixes]))


def _too_deep(path: str) -> BadInput:
    return BadInput(f"{path}: it is nested too deeply, past {DEEPEST} levels")


def _checked(documents: list[object], path: str) -> list[object]:
    if not documents:
        raise BadInput(f"{path} is empty")
    level = documents
    for _ in range(DEEPEST + 1):
        holders = (value for value in level if isinstance(value, dict | list))
        if not (level := [v for h in holders for v in (h.values() if isinstance(h, dict) else h)]):
            return documents
    raise _too_deep(path)


def only(documents: list[object], path: str) -> object:
    if len(documents) > 1:
        raise BadInput(f"{path} holds {len(documents)} documents; give one")
    return documents[0]
