"""Deciding recorded rounds again, and saying what differs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from rayflex.cli.history.command import print_entry
from rayflex.cli.history.timeline import entries
from rayflex.cli.output.overview import print_details
from rayflex.cli.output.report import Reported, action_phrase, action_sentence, print_report
from rayflex.cli.output.terminal import print_json, rows, say
from rayflex.inputs.policy import read_policy
from rayflex.model.actions import all_told
from rayflex.model.errors import BadInput
from rayflex.model.plan import Plan, Round
from rayflex.model.times import format_time
from rayflex.rules import wording
from rayflex.rules.decide import decide


def decided_again(round: Round, settings: Mapping[str, str]) -> Plan:
    snapshot, cluster = round.snapshot, round.snapshot.cluster
    if settings:
        policy = read_policy(settings, "--set", **structs.asdict(cluster.policy))
        snapshot = structs.replace(snapshot, cluster=structs.replace(cluster, policy=policy))
    return decide(snapshot, round.ledger, round.signals)


def _decisions(plan: Plan | None, *, anonymous: bool) -> Counter[str]:
    """An anonymous round has lost words of its reasons, so there an action goes by its cause."""
    if plan is None:
        return Counter()
    actions = (
        f"{action_phrase(told)} {told.get('cause', '')}".strip()
        if anonymous
        else action_sentence(told)
        for told in all_told(plan.actions)
    )
    conditions = (f"{c.type} is {c.status} ({c.reason})" for c in plan.conditions)
    findings = (f"{f.severity} {f.cause}" for f in plan.findings)
    return Counter([*actions, *conditions, *findings])


def differences(round: Round, plan: Plan, *, exactly: bool) -> Iterator[str]:
    """`-` is the record, and `+` is now."""
    recorded, now = (_decisions(each, anonymous=round.anonymous) for each in (round.plan, plan))
    yield from (f"- {line}" for line in recorded - now)
    yield from (f"+ {line}" for line in now - recorded)
    if exactly and round.plan and recorded == now and round.plan != plan:
        fields = (f for f in Plan.__struct_fields__ if getattr(round.plan, f) != getattr(plan, f))
        yield f"~ in the details of its {', '.join(fields)}"


def replay_journal(
    rounds: Iterable[tuple[int, Round]], settings: Mapping[str, str], *, as_json: bool
) -> bool:
    """Did any differ? Only --json holds on to anything: the differences."""
    count, different, found = 0, 0, []
    for number, round in rounds:
        count += 1
        try:
            lines = list(
                differences(
                    round, decided_again(round, settings), exactly=not (settings or round.anonymous)
                )
            )
        except BadInput:
            raise
        except Exception as error:
            lines = [] if round.plan is None else [f"+ deciding fails: {error!r}"]
        different += bool(lines)
        if lines and as_json:
            found.append({"round": number, "time": format_time(round.time), "differences": lines})
        elif lines:
            say((f"Round {number}, {format_time(round.time)}", "bold"))
            rows(*(((line, {"-": "red", "+": "green"}.get(line[0], "")),) for line in lines))
    if as_json:
        print_json({"rounds": count, "different": found})
        return bool(different)
    say(
        f"{wording.counted(count, 'round')} decided again: ",
        (f"{different or 'none'} different.", "bold"),
    )
    if settings:
        say("Each round still saw the recorded world, not what earlier changes would have led to.")
    return bool(different)


def inspect(round: Round, settings: Mapping[str, str], *, as_json: bool) -> bool:
    plan = decided_again(round, settings)
    lines = list(differences(round, plan, exactly=not (settings or round.anonymous)))
    if as_json:
        print_json({"recorded": round, "now": plan, "differences": lines})  # in the journal's form
        return bool(lines)
    say(("As recorded:", "bold"))
    for entry in entries(round):
        print_entry(entry)
    say()
    say(("Decided again:", "bold"))
    print_report(report := Reported(round.snapshot.cluster, plan), round.time)
    print_details(report, round.time)
    say()
    rows(*((line,) for line in lines or ["It does not differ from the record."]), indent=0)
    return bool(lines)
