"""Telling whether shell text has a secret written out in it, with few false alarms."""

import re
from collections.abc import Iterator
from functools import lru_cache

VALUE = r"""(?P<value>'[^']*'|"[^"]*"|[^\s'";&|<>()]+)"""
NAME = r"(?<![\w.${-])(?P<name>[\w.-]+)"
# These matches overlap, so without a limit each name in one long word would read all the rest.
SHORT_VALUE = VALUE.replace("]+)", "]{1,300})")
ASSIGNED = re.compile(rf"(?={NAME}=(?!=){SHORT_VALUE})")
ARGUMENT = re.compile(rf"(?=(?:(?<!\S)(?=--)|\bset\s+){NAME}[ \t]+{VALUE})")
LABELLED = re.compile(rf"""(?={NAME}['"]?:[ \t]*{SHORT_VALUE})""")  # a header, JSON, or prose
# The rest of a command. It ends where the next search would begin, so nothing is read twice.
CURL, LOGIN, REDIS = (
    rf"\b(?:{program})\b(?:(?!\b(?:{program})\b)[^;&|\n])*"
    for program in ("curl", "(?:docker|podman) login|sshpass", "redis-cli")
)
# Where the place alone shows that it is one.
PLACED = [
    re.compile(pattern)
    for pattern in (
        r"://[^\s/:@]*:(?P<value>[^\s/@]+)@",
        r"://(?P<value>[\w-]{20,})@",
        rf"(?i:authorization):\s*\w+[ \t]+{VALUE}",
        rf"""{CURL}\s(?:-u|--user)[ =]['"]?[^\s:]*:{VALUE}""",
        rf"{LOGIN}?\s-p[ \t]+{VALUE}",
        rf"{REDIS}?\s-a[ \t]+{VALUE}",
        rf"\bwandb login(?: --relogin)?[ \t]+(?=['\"]?[\w-]{{20}}){VALUE}",
        rf"\becho[ \t]+(?:-n )?{VALUE}\s*\|[^;&|\n]*--password-stdin",
        rf"\becho[ \t]+(?:-n )?{VALUE}\s*>\s*\S*[/_]token(?![\w./-])",
    )
]
ISSUED = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY|(?<![\w/-])(?:hf_|gh[pousr]_|sk-)[A-Za-z0-9]{30}"
    r"""|(?i:secret_access_key)[= ]['"]?[A-Za-z0-9/+]{40}(?![\w/.])"""  # it may start like a path
    r"|(?<![\w/-])(?:github_pat_|glpat-|sk-(?:ant|proj)-|AIza|ya29\.|xox[abp]-|tskey-)[\w-]{20}"
)
# By a name's end, in lower case and with _ between its words.
SURELY = re.compile(
    r"(?:password|passwd|passphrase|secret|(?:^|_|auth|access)token"
    r"|(?:api|secret|secret_access|private|auth)_?key)$"
)
PERHAPS = re.compile(
    r"(?:^|_|account)(?:key|pass|pwd|pat|sig|signature|auth|credentials?)$"
    r"|(?:^|_)(?:password|passwd|secret|token|api_?key)_(?!.*(?:name|id|file|path|dir|version)$)"
)
NEVER = re.compile(r"(?:^|_)(?:no|ask|gpg|recv|public|pub|bos|eos|pad|unk|max|min|num|cache)_")
HARMLESS = re.compile(
    r"|true|false|yes|no|none|null|\d{1,4}|%s|\{\{.*|(?:-|/|~|\.\.?/|projects/|\w+://|id=).*"
    r"|.*\.(?:json|pem|key|crt|txt|env|ya?ml|pub|gpg|asc)"
    r"|5241590000000000",  # the Redis password that old releases of Ray gave every cluster
    re.IGNORECASE | re.DOTALL,
)
EXPANDED = re.compile(r"\$[\w{(]|`|\$$")
FALLBACK = re.compile(r"\$\{\w+:?[-=]((?:(?!\$\{)[^}])*)\}")
VOUCHED_FOR = "rayflex: no secret"
SECRET_MANAGER = re.compile(r"\bsecrets\s+versions\b|secretmanager\.googleapis")


def _literal(value: str) -> str:
    """Its text; empty if the shell fills it in, or if it cannot be a secret."""
    text = value.strip("'\"")
    is_expanded = EXPANDED.match(text) if value.startswith("'") else EXPANDED.search(text)
    return "" if is_expanded or HARMLESS.fullmatch(text) else text


def _looks_generated(text: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{7,}", text)
    return any(not run.isalpha() and not run.isdigit() for run in runs)


def _named(pattern: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    for found in pattern.finditer(text):
        name = re.sub(r"[.-]", "_", found["name"].lower())
        if not NEVER.search(name) and (value := _literal(found["value"])):
            yield name, value


@lru_cache(4096)  # each round asks about the commands of its enrolment
def has_secret(command: str) -> bool:
    """Comments count, since they are copied with the rest."""
    if VOUCHED_FOR in command:
        return False
    text = FALLBACK.sub(r"\1", command.replace("\\\n", " ").replace("\\", ""))
    fetches = SECRET_MANAGER.search(text)  # so what is called a secret there is one's name
    for name, value in (*_named(ASSIGNED, text), *_named(ARGUMENT, text)):
        if SURELY.search(name) and not (fetches and name.endswith("secret")):
            return True
        if PERHAPS.search(name) and _looks_generated(value):
            return True
    for name, value in _named(LABELLED, text):
        if SURELY.search(name) and _looks_generated(value):
            return True
    placed = (found["value"] for pattern in PLACED for found in pattern.finditer(text))
    return bool(ISSUED.search(text)) or any(map(_literal, placed))
