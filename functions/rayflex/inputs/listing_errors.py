"""What kubectl and gcloud said that they could not list, which `2>&1` saves with the rest."""

import re
from dataclasses import dataclass

from rayflex.model.status import Cause, Finding, Severity, Unknown

GCLOUD = r"ERROR: |WARNING: Some requests did not succeed"
KUBECTL = (
    "Error from server|Error in configuration|error: |Unable to connect to the server"
    "|The connection to the server"
)
DATA = r"""[ \t]*(?:["#\[\]{}]|---|(?:- )?[\w./-]+:\s)"""
# It goes on until the next one, or until data does. gcloud warns before it has closed its list.
FAILURE = re.compile(
    rf"(?:^|(?<=\n  }}))(?:{GCLOUD}|{KUBECTL}).*"
    rf"(?:\n - .*|\n(?!{GCLOUD}|{KUBECTL}|{DATA}).*)*",
    re.MULTILINE,
)
RESOURCE = re.compile(
    r'(?:resource (?:type )?"|Resource=|\(get |/v1/(?:namespaces/[^/]+/)?)([a-z]+)'
    r"|: ([a-z]+)[a-z.]* is forbidden"
)
PLACE = re.compile(r"""(?:in the namespace "|/namespaces/|\bprojects/)([\w.:-]+)""")
DENIAL = re.compile("forbidden|unauthorized|logged in|permission", re.IGNORECASE)
INSTANCES = "instances"
LONGEST_QUOTE = 400


@dataclass(frozen=True, order=True)
class Failure:
    path: str
    words: str

    @property
    def resource(self) -> str:
        """Empty where kubectl does not say."""
        if re.match(GCLOUD, self.words):
            return INSTANCES
        return (found[1] or found[2]) if (found := RESOURCE.search(self.words)) else ""

    @property
    def is_answer(self) -> bool:
        """An object was asked for by name, and does not exist."""
        return bool(re.search(r'^Error from server \(NotFound\): \S+ "\S+" not found', self.words))

    @property
    def cause(self) -> Cause:
        return Cause.PERMISSION_DENIED if DENIAL.search(self.words) else Cause.UNREADABLE

    @property
    def quote(self) -> str:
        where = "standard input" if self.path == "-" else self.path
        return f"{where} says: {self.words[:LONGEST_QUOTE]}"

    @property
    def remedy(self) -> str:
        if self.cause == Cause.PERMISSION_DENIED:
            return "Save the output again, logged in as someone who may list it."
        return "Mend that, and save the output again."

    def concerns(self, place: str) -> bool:
        """A namespace, or a project."""
        places = PLACE.findall(self.words)
        return not self.is_answer and (not places or not place or place in places)

    def may_hide(self, resource: str, *, has_some: bool) -> bool:
        """Given a type that the server lacks, kubectl lists none of the others either."""
        return self.resource in ("", resource) or ("resource type" in self.words and not has_some)

    def unknown(self) -> Unknown:
        return Unknown(self.quote, self.cause, self.remedy)

    def finding(self, subject: str, severity: Severity) -> Finding:
        message = f"Not everything could be listed: {self.quote}"
        return Finding(self.cause, severity, subject, message, self.remedy)


def without_failures(text: str, path: str) -> tuple[str, list[Failure]]:
    """The line ends stay, and so line numbers stay true."""
    failures = [Failure(path, " ".join(words.split())) for words in FAILURE.findall(text)]
    return FAILURE.sub(lambda found: "\n" * found[0].count("\n"), text), failures
