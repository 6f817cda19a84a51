"""The command's KEY=VALUE words."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rayflex.inputs.validate import nearest, not_among
from rayflex.model.cluster import Cluster, Mode, Policy
from rayflex.model.control import Wanted
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launcher.options import SINGLE
from rayflex.ports import Proposal

OF_A_GROUP = ("price", "pool", "max-replicas")
KNOWN = ("mode", *Policy.__struct_fields__, *sorted(SINGLE))
# What is shared with `enroll` and the annotations names a value in their way.
THEIR_WORDS = {
    r"^(--set|The annotation rayflex\.dev/policy): ": "",
    r"^(--price|The annotation rayflex\.dev/prices): (?=\S+:)": "price.",
    r"^The annotation rayflex\.dev/max-replicas: (?=\S+:)": "max-replicas.",
    r"^--pool: ": "pool.",
    r"^--price: ": "price: ",
    r"write GROUP=": "write pool.GROUP=",
    r"(?:^|(?<=or )|(?<=pass ))--(project|\w+-secret|endpoint-group)\b": r"\1=…",
}


def read_wanted(words: Sequence[str], unset: Sequence[str]) -> Wanted:
    values: dict[str, list[str]] = {}
    for word in words:
        name, equals, value = (part.strip() for part in word.partition("="))
        if word.startswith("-"):
            raise BadInput(
                f"{name}: there is no such flag. A setting is KEY=VALUE, such as mode=assist."
            )
        if not (equals and name):
            raise BadInput(f"{word}: write KEY=VALUE, such as mode=assist.")
        _check_name(name)
        if not value:
            raise BadInput(f"{name} has no value. To drop it: --unset {name}")
        if name.startswith("pool."):
            values.setdefault(name, []).extend(each.strip() for each in value.split(","))
        elif re.search(r"[\s,=]", value):
            fix = "Join groups with +." if name == "movable" else "Put a space between settings."
            raise BadInput(f"{name} takes one value. {fix}")
        elif values.setdefault(name, [value]) != [value]:
            raise BadInput(f"{name} is given twice.")
    if "mode" in unset:
        raise BadInput("A cluster always has a mode. The least is mode=observe.")
    if both := values.keys() & set(unset):
        raise BadInput(f"{min(both)} is both set and unset.")
    (mode,) = values.pop("mode", [""])
    if mode and mode not in list(Mode):
        raise BadInput(f"mode: {not_among(mode, list(Mode), 'mode')}")
    return Wanted(Mode(mode) if mode else None, values, tuple(unset))


def _check_name(name: str) -> None:
    kind, _, group = name.partition(".")
    if name in KNOWN or (kind in OF_A_GROUP and group):
        return
    if kind in OF_A_GROUP:
        raise BadInput(f"{name}: name a group, as in {kind}.GROUP=…")
    listed = ", ".join([*KNOWN, *(f"{each}.GROUP" for each in OF_A_GROUP)])
    near = nearest(name, [*KNOWN, *(f"{each}.{group}" for each in OF_A_GROUP if group)])
    raise BadInput(f"{name}: there is no such setting. {near or f'There are: {listed}.'}")


@contextmanager
def in_these_words() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        message = str(error)
        for theirs, ours in THEIR_WORDS.items():
            message = re.sub(theirs, ours, message)
        raise BadInput(message) from None


def check_whole(proposal: Proposal, wanted: Wanted) -> None:
    """A cap that was short of prices already never stands in the way of another change."""
    before, after = proposal.before, proposal.after
    names = [group.name for group in after.groups]
    for name in sorted(after.policy.movable_groups - {"all", *names}):
        if "movable" in wanted.values:
            raise BadInput(f"movable: {not_among(name, names, 'group named')}")
    excused = _unpriced(before) if before and wanted.mode is not Mode.MANAGE else set()
    steps_back = before and not after.mode.includes(before.mode)
    if (missing := _unpriced(after) - excused) and not steps_back:
        raise BadInput(
            f"spend_cap needs a price for {', '.join(sorted(missing))}, and Google's list gives "
            "none. Add price.GROUP=PRICE, or do without the cap."
        )


def _unpriced(cluster: Cluster) -> set[str]:
    return {offering.key for offering in cluster.unpriced}
