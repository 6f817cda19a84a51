"""Deciding recorded rounds again, and saying what differs."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import msgspec
from msgspec import structs

from rayflex.cli.history.timeline import entries, print_entry
from rayflex.cli.output.overview import print_details
from rayflex.cli.output.report import Reported, action_phrase, print_report
from rayflex.cli.output.terminal import print_json, rows, say
from rayflex.inputs.policy import read_policy
from rayflex.inputs.validate import Json
from rayflex.model.actions import all_told
from rayflex.model.errors import BadInput
from rayflex.model.plan import Plan, Round
from rayflex.model.times import format_time
from rayflex.rules import wording
from rayflex.rules.decide import decide

MOST_REWORDED = 3  # after an upgrade nearly all are, and would bury those that differ


def decided_again(round: Round, settings: Mapping[str, str]) -> Plan:
    snapshot, cluster = round.snapshot, round.snapshot.cluster
    if settings:
        policy = read_policy(settings, "--set", **structs.asdict(cluster.policy))
        snapshot = structs.replace(snapshot, cluster=structs.replace(cluster, policy=policy))
    return decide(snapshot, round.ledger, round.signals)


def _decisions(plan: Plan | None) -> Counter[str]:
    if plan is None:
        return Counter()
    actions = (f"{action_phrase(a)} {a.get('cause', '')}".strip() for a in all_told(plan.actions))
    conditions = (f"{c.type} is {c.status} ({c.reason})" for c in plan.conditions)
    findings = (f"{f.severity} {f.cause}" for f in plan.findings)
    return Counter([*actions, *conditions, *findings])


def _changed(recorded: object, now: object, at: str) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(now, dict):
        for key in recorded | now:
            yield from _changed(recorded.get(key), now.get(key), f"{at}.{key}")
    elif isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        for index, pair in enumerate(zip(recorded, now, strict=True)):
            yield from _changed(pair[0], pair[1], f"{at}[{index}]")
    elif recorded != now:
        yield f"~ {at} was {json.dumps(recorded)[:200]}, and is now {json.dumps(now)[:200]}"


def differences(round: Round, plan: Plan, *, exactly: bool) -> list[str]:
    """`-` is a recorded decision, `+` is one of now, and `~` is a change in none of them."""
    recorded, now = _decisions(round.plan), _decisions(plan)
    if exactly and round.plan and recorded == now and round.plan != plan:
        encoded = (msgspec.json.encode(p, order="deterministic") for p in (round.plan, plan))
        before, after = map(json.loads, encoded)
        return list(_changed(before, after, "plan"))
    return [*(f"- {line}" for line in recorded - now), *(f"+ {line}" for line in now - recorded)]


def _is_another_decision(lines: list[str]) -> bool:
    return any(not line.startswith("~") for line in lines)


def replay_journal(
    rounds: Iterable[tuple[int, Round]], settings: Mapping[str, str], *, as_json: bool
) -> bool:
    """Was any decided differently? Only --json holds on to anything: the differences."""
    counts, found = Counter[str](), {"different": list[Json](), "reworded": list[Json]()}
    for number, round in rounds:
        counts["all"] += 1
        try:
            plan = decided_again(round, settings)
            lines = differences(round, plan, exactly=not (settings or round.anonymous))
        except BadInput:
            raise
        except Exception as error:
            lines = [] if round.plan is None else [f"+ deciding fails: {error!r}"]
        kind = "different" if _is_another_decision(lines) else "reworded"
        time = format_time(round.time)
        counts[kind] += bool(lines)
        if lines and as_json:
            found[kind].append({"round": number, "time": time, "differences": lines})
        elif lines and (kind == "different" or counts[kind] <= MOST_REWORDED):
            say((f"Line {number}, {time}", "bold"))
            rows(*(((line, {"-": "red", "+": "green"}.get(line[0], "dim")),) for line in lines))
    if as_json:
        print_json({"rounds": counts["all"], **found})
        return bool(counts["different"])
    verdict = f"{counts['different'] or 'none'} different."
    say(f"{wording.counted(counts['all'], 'reconcile')} decided again: ", (verdict, "bold"))
    if counts["reworded"]:
        say(f"In {counts['reworded']}, only the wording or Rayflex's bookkeeping changed (~).")
    if counts["reworded"] > MOST_REWORDED:
        say(f"The first {MOST_REWORDED} of those are shown, and --json has them all.")
    if settings:
        say("Each saw the cluster as it was recorded, without the effects of earlier differences.")
    return bool(counts["different"])


def inspect(round: Round, settings: Mapping[str, str], *, as_json: bool) -> bool:
    plan = decided_again(round, settings)
    lines = differences(round, plan, exactly=not (settings or round.anonymous))
    if as_json:
        print_json({"recorded": round, "now": plan, "differences": lines})  # in the journal's form
        return _is_another_decision(lines)
    say(("As recorded:", "bold"))
    for entry in entries(round):
        print_entry(entry)
    say()
    say(("Decided again:", "bold"))
    print_report(
        report := Reported(round.snapshot.cluster, plan, snapshot=round.snapshot), round.time
    )
    print_details(report, round.time)
    say()
    rows(*((line,) for line in lines or ["It does not differ from the record."]), indent=0)
    return _is_another_decision(lines)
