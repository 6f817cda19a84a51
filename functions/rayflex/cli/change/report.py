"""What `set` is about to do, and what came of it: for people, and as JSON."""

import shlex
from dataclasses import dataclass, field

from rayflex.cli.change.readiness import Readiness
from rayflex.cli.enroll.changes import as_json_data, in_words
from rayflex.cli.enroll.report import scaled_by
from rayflex.cli.output.report import as_data, print_findings, print_steps
from rayflex.cli.output.terminal import print_json, rows, say
from rayflex.model.cluster import Mode
from rayflex.model.control import Step
from rayflex.model.status import Finding
from rayflex.ports import Proposal


@dataclass
class Outcome:
    proposal: Proposal
    mode: Mode  # that was asked for, or else the cluster's own
    ready: Readiness = field(default_factory=Readiness)
    done: list[Step] = field(default_factory=list)
    is_applied: bool = False

    @property
    def steps(self) -> list[Step]:
        return [act.step for act in (*self.proposal.first, *self.proposal.acts)]

    @property
    def obstacles(self) -> list[Finding]:
        return [*self.proposal.obstacles, *self.ready.obstacles]

    @property
    def has_problem(self) -> bool:
        return bool(self.obstacles or self.ready.lacking)

    @property
    def scaled_by(self) -> str | None:
        """Once the change is made."""
        after = self.proposal.after
        if after.mode is Mode.MANAGE and self.has_problem:
            return "ray" if after.scales_itself else None
        return (
            "rayflex" if self.proposal.warning and after.mode is Mode.MANAGE else scaled_by(after)
        )


def show_differences(proposal: Proposal) -> None:
    say((proposal.after.name, "bold"), (f"  {proposal.after.key}", "dim"))
    rows(*((each.name, in_words(each)) for each in proposal.differences))
    for note in proposal.notes:
        say(note)


def show_steps(outcome: Outcome) -> None:
    say()
    print_steps(outcome.steps)
    if warning := outcome.proposal.warning:
        say()
        say((warning, "bold yellow"))


def show_problems(outcome: Outcome) -> None:
    ready, grant = outcome.ready, outcome.proposal.grant
    print_findings(outcome.obstacles, now=0)
    if outcome.proposal.by_hand:
        say()
        print_steps(outcome.proposal.by_hand)
    if ready.lacking:
        say()
        say(
            (f"For {outcome.mode}, the functions lack: ", "bold red"), ", ".join(ready.lacking), "."
        )
        say(grant.what)
        say("      ", (grant.command, "cyan"))
    elif ready.unchecked:
        say()
        say(("The functions' permissions were not checked: ", "bold yellow"), ready.unchecked, ".")
    elif ready.lacking is not None:
        say(f"The functions have the permissions for {outcome.mode}.")


def show_who_scales(outcome: Outcome) -> None:
    after = outcome.proposal.after
    if outcome.scaled_by is None:
        lead = "Nothing scales it:" if outcome.is_applied else "Nothing would scale it:"
        say((lead, "bold yellow"), " no worker will be added, replaced or removed when idle.")
        if after.mode is not Mode.MANAGE:
            back = shlex.join(["rayflex", "handover", after.name, "--back"])
            manage = shlex.join(["rayflex", "set", after.name, "mode=manage"])
            rows(("To have Ray scale it:", back), ("To have Rayflex:", manage))
    elif outcome.is_applied and outcome.proposal.warning:
        say("To watch it: ", (shlex.join(["rayflex", "status", after.name, "--watch"]), "cyan"))


def print_as_json(outcome: Outcome) -> None:
    proposal, ready = outcome.proposal, outcome.ready
    print_json(
        {
            "name": proposal.after.name,
            "key": proposal.after.key,
            "applied": outcome.is_applied,
            "changes": [as_json_data(each) for each in proposal.differences],
            "steps": proposal.by_hand or outcome.steps,
            "done": outcome.done,
            "warning": proposal.warning or None,
            "notes": proposal.notes,
            "obstacles": [as_data(each) for each in outcome.obstacles],
            "permissions": {
                "lacking": ready.lacking,
                "grant": proposal.grant if ready.lacking else None,
                "unchecked": ready.unchecked or None,
            },
            "scaled_by": outcome.scaled_by,
        }
    )
