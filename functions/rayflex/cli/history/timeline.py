"""What happened in a round, as entries that people read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from rayflex.cli.history.machine_entries import changes
from rayflex.cli.output.machines import Spend, machines_in
from rayflex.cli.output.report import action_phrase
from rayflex.cli.output.terminal import say
from rayflex.inputs.validate import Json
from rayflex.model.actions import Launch, Outcome, Result
from rayflex.model.ledger import Stage
from rayflex.model.plan import Round
from rayflex.model.signals import Kind
from rayflex.model.times import format_time
from rayflex.rules import wording
from rayflex.rules.diagnosis.held_machines import MACHINE_HELD

STYLES = {"action": "bold cyan", "failure": "bold red", "event": "magenta", "machine": "dim"}
STYLES |= {"loss": "red", "finding": "yellow", "request": "bold"}
PROMPT = 5.0  # a request that waited longer for its reconcile also gives its own time


@dataclass(frozen=True, slots=True)
class Entry:
    time: float
    kind: str  # request, event, machine, work, loss, spend, finding, action, condition or failure
    what: str
    why: str = ""
    machines: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()  # by a launch


def print_entry(entry: Entry) -> None:
    when, why = format_time(entry.time)[:19] + "Z ", f": {entry.why}" * bool(entry.why)
    kind = (f"{entry.kind:9}", STYLES.get(entry.kind, ""))
    say((when, "dim"), kind, f" {entry.what}", (why, "dim"))


def entries(round: Round) -> Iterator[Entry]:
    time, before = round.time, round.ledger
    for signal in round.signals:
        if asked := signal.asked:
            made = signal.time or time
            when = f", at {format_time(made)[:19]}Z" * (time - made > PROMPT)
            yield Entry(time, "request", asked.what, f"by {asked.by}{when}", (signal.subject,))
    for kind, subject in dict.fromkeys((s.kind, s.subject) for s in round.signals if not s.asked):
        if kind is not Kind.RECHECK:
            is_own = subject == round.snapshot.cluster.key
            yield Entry(time, "event", kind if is_own else f"{kind} {subject}", "", (subject,))
    if plan := round.plan:
        records = before.records | plan.ledger.records
        names = {id: record.name for id, record in records.items()}
        for id, seen in machines_in(records, round.snapshot).items():
            stage = seen.record.stage if id in plan.ledger.records else Stage.GONE
            for each, what, why in changes(before.records.get(id), seen, stage):
                yield Entry(time, each, what, why, (seen.record.name,))
        cap = round.snapshot.cluster.policy.spend_cap
        was, spend = Spend.of(before, cap), Spend.of(plan.ledger, cap)
        if spend != was and (spend.priced or was.priced or cap is not None):
            yield Entry(time, "spend", str(spend))
        held = {r.name for r in before.records.values() if r.work and r.work.is_held}
        for f in plan.findings:
            if f.cause == MACHINE_HELD and f.subject not in held:
                yield Entry(time, "finding", f.cause, f.message, (f.subject,))
        struck = {backoff.failed_at for backoff in before.backoffs.values()}
        for key, now in plan.ledger.backoffs.items():
            if now.until > now.failed_at and now.failed_at not in struck:
                what = f"{key} backs off for {wording.span(now.until - now.failed_at)}"
                yield Entry(time, "finding", what, now.fault.message)
        said = {(c.type, c.status, c.reason) for c in before.conditions}
        for c in plan.conditions:
            if (c.type, c.status, c.reason) not in said:
                yield Entry(time, "condition", f"{c.type} is {c.status}", c.message)
        for action, outcome in zip_longest(plan.actions, round.outcomes):
            if told := action.told():
                replaced = action.replaces if isinstance(action, Launch) else ()
                yield _of_action(time, told, outcome, [names[id] for id in replaced if id in names])
    if round.failure:
        yield Entry(time, "failure", "the reconcile failed", round.failure)


def _of_action(time: float, told: Json, outcome: Outcome | None, replaced: list[str]) -> Entry:
    what, why, names = action_phrase(told), told["why"], tuple(told["machines"])
    if told["action"] == "launch" and names:
        why += f" ({wording.some(names)})"
    if not outcome or outcome.result is not Result.DONE:
        what += f" [{outcome.result if outcome else 'not reached'}]"
    if outcome and outcome.fault:
        why += f". {outcome.fault.message}"
    return Entry(time, "action", what, why, names, tuple(replaced))
