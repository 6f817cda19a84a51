"""Finding the one line of a log or a message that tells why something failed."""

import re
from dataclasses import dataclass

from rayflex.inputs.logs.failure_texts import FAILURES
from rayflex.inputs.masking import lines_of, masked, quoted

TAIL_LINES, TAIL_BYTES = 200, 2**18
LEAD = 200  # of a long line, this much is kept before the telling words
# What a logger puts first would make a finding's words change with each run.
STAMP = re.compile(
    r"^(?:\[pod/\S+\]|\(\w[^()]* pid=[^()]*\)|\[[\d:,. -]+(?:[A-Z] \d+ \d+)?\]"
    r"|(?:ERROR|ERR|WARNING) "
    r"|\d{4}-\d\d-\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+)?|(?:\(\w+\) )?\w+\.(?:cc|py):\d+(?::| --)|\s)*"
)
EXCEPTION = re.compile(r"[\w.]+(?:Error|Exception): ")
CHAINED = re.compile("During handling of the above|was the direct cause of")


@dataclass(frozen=True, slots=True)
class Told:
    line: str  # with its secrets masked
    cause: str  # empty if it is that of whatever failed
    remedy: str


def _was_survived(later: list[str]) -> bool:
    """Another exception follows, that is not raised from it."""
    return any(map(EXCEPTION.match, later)) and not any(map(CHAINED.search, later))


def telling_line(text: str | None) -> Told | None:
    """The last line that fits the first row that any line fits."""
    lines = lines_of((text or "")[-TAIL_BYTES:])[-TAIL_LINES:]
    for row in FAILURES:
        fits = re.compile(row.pattern).search
        at = max((number for number, line in enumerate(lines) if fits(line)), default=None)
        if at is None or (row.remedy and not row.cause and _was_survived(lines[at + 1 :])):
            continue
        # It is masked first, lest a cut part a secret from its name.
        line = " ".join(masked(STAMP.sub("", each)) for each in lines[at : at + 1 + row.more])
        cut = found.start() - LEAD if (found := fits(line)) else 0
        return Told(quoted(f"…{line[cut:]}" if cut > 0 else line), row.cause, row.remedy)
    return None
