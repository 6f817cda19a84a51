"""Quoting other programs' words without the secrets in them. In doubt, a word is masked."""

import re

from rayflex.inputs.literal_secrets import ISSUED, PLACED

MASK = "[masked]"
LONGEST_LINE, LONGEST_QUOTE = 2000, 400
SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|signature|sig|cookie|auth"
    r"|(?:[_.-]|api|access|secret|account|private)key|[_.-]pat|[_.-]dsn)(?:[_.-]\w{1,20})?"
)
VALUE = r"""(?P<value>'[^']*'?|"[^"]*"?|[^\s'"]*[^\s'",;)}])"""
RUN = "[A-Za-z0-9+]"
SECRETS = [
    re.compile(r"://[^\s/:@]*:(?P<value>(?!\d+/)\S+)@"),
    *PLACED,
    re.compile(rf"(?:{ISSUED.pattern})\S*"),
    re.compile(rf"(?i:\b(?:bearer|basic))\s+(?=\S{{12}}){VALUE}"),
    re.compile(rf"""(?i:{SECRET_NAME})\\?['"]?\s?[:=]\s?b?\\?{VALUE}"""),
    re.compile(rf"""(?i:--[\w-]{{0,40}}{SECRET_NAME})(?:['"],)?\s+{VALUE}"""),
    re.compile(rf"""(?i:password|token|api key) (?:is |was )?(?=['"]|\S*\d){VALUE}"""),
    re.compile(r"\?(?P<value>[\w.-]+=\S+)"),  # a signed URL's query
    # What looks drawn at random. The names of pods and of models have dashes.
    re.compile(rf"(?<!{RUN})(?={RUN}*\d[A-Za-z]+\d)(?={RUN}*[a-z])(?={RUN}*[A-Z]){RUN}{{20}}\S*"),
    re.compile(r"\b[0-9a-fA-F]{32,}\b|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
]
ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _hidden(found: re.Match[str]) -> str:
    start, end = found.span("value" if "value" in found.re.groupindex else 0)
    return f"{found.string[found.start() : start]}{MASK}{found.string[end : found.end()]}"


def lines_of(text: str) -> list[str]:
    """Without colours and control codes, and none so long that a pattern could be slow on it."""
    return [ESCAPES.sub("", line[:LONGEST_LINE]).strip() for line in text.splitlines()]


def masked(text: str) -> str:
    for pattern in SECRETS:
        text = pattern.sub(_hidden, text)
    return text


def quoted(text: str) -> str:
    """As one short line."""
    line = masked(" ".join(filter(None, lines_of(text[:LONGEST_LINE]))))
    return line if len(line) <= LONGEST_QUOTE else f"{line[:LONGEST_QUOTE]}…"
