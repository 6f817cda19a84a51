"""A cluster's conditions and findings, for people and as JSON."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import msgspec

from rayflex.cli.output.machines import Seen, Spend, machines_in
from rayflex.cli.output.terminal import Part, rows, say, text
from rayflex.inputs.validate import Json
from rayflex.model.actions import Launch, all_told
from rayflex.model.cluster import Cluster
from rayflex.model.control import Step
from rayflex.model.gcs import GcsState
from rayflex.model.ledger import Intent
from rayflex.model.machines import Inventory
from rayflex.model.plan import Plan, Snapshot, Waiting
from rayflex.model.status import AT_REST, Cause, Condition, ConditionType, Finding, Severity, Status
from rayflex.model.times import format_time
from rayflex.platforms.compute.launcher import unsupported as on_vms
from rayflex.platforms.kuberay.objects import unsupported as on_kuberay
from rayflex.rules import wording
from rayflex.rules.handover import seen_in_the_way

STATUS_STYLES = {Status.TRUE: "green", Status.FALSE: "red", Status.UNKNOWN: "yellow"}
SEVERITY_STYLES = {
    Severity.ERROR: "bold red",
    Severity.WARNING: "bold yellow",
    Severity.INFO: "bold",
}
# The conditions that saved output cannot show.
NEED_GCS = (ConditionType.GCS_HEALTHY, ConditionType.DEMAND_MET, ConditionType.AUTOSCALER_HEALTHY)
FAILURES: dict[str, str] = {
    Cause.JOB_FAILED: "has failed",
    Cause.JOB_LOST: "has lost its job",
    Cause.SERVE_FAILED: "does not serve as it should",
}
# A command at a remedy's end gets a line of its own, unwrapped, so that it can be copied.
COMMAND = re.compile(r"(?:^|(?<=: ))((?:kubectl|gcloud|rayflex) [^()]*?)\.?$")


@dataclass(frozen=True, slots=True)
class Reported:
    cluster: Cluster
    plan: Plan
    is_live: bool = True
    snapshot: Snapshot | None = None  # without it, the machines' use is unknown

    @property
    def machines(self) -> list[Seen]:
        return list(machines_in(self.plan.ledger.records, self.snapshot).values())

    @property
    def spend(self) -> Spend:
        return Spend.of(self.plan.ledger, self.cluster.policy.spend_cap)

    def whose(self, waiting: Waiting) -> str:
        gcs = self.snapshot.gcs if self.snapshot else None
        return wording.whose(waiting.work, gcs.waiting if isinstance(gcs, GcsState) else ())

    @property
    def alarms(self) -> list[Finding]:
        return [f for f in self.plan.findings if f.severity is not Severity.INFO]

    @property
    def obstacles(self) -> list[Finding]:
        """What would keep `manage` from running it, besides Ray's own autoscaler."""
        ledger = msgspec.structs.replace(self.plan.ledger, has_monitor=False)
        inventory = self.snapshot.inventory if self.snapshot else Inventory(())
        found = (*self.cluster.obstacles, *seen_in_the_way(self.cluster, ledger, inventory))
        rays_own = (on_vms.RAYS_OWN, *on_kuberay.RAYS_OWN)
        return [each for each in dict.fromkeys(found) if each.subject not in rays_own]

    @property
    def readiness(self) -> Condition:
        return next(c for c in self.plan.conditions if c.type is ConditionType.CLUSTER_READY)

    @property
    def badness(self) -> tuple[bool, bool, int]:
        has_error = any(finding.severity is Severity.ERROR for finding in self.alarms)
        is_down = self.readiness.status is not Status.TRUE and bool(self.alarms)
        return has_error, is_down, len(self.alarms)

    @property
    def launches(self) -> list[Intent]:
        """Those in flight, without those that a round now would begin."""
        planned = [action.intent for action in self.plan.actions if isinstance(action, Launch)]
        intents = self.plan.ledger.intents
        return [i for i in intents if i.names and (i.operation or i not in planned)]

    @property
    def next_actions(self) -> list[dict[str, Any]]:
        return all_told(self.plan.actions)


def action_phrase(action: Json) -> str:
    what = wording.some(action["machines"])
    if action["action"] == "launch" or not what:
        what = wording.counted(action["count"], f"{wording.some(action['groups'])} worker")
    return f"{action['action']} {what}"


def action_sentence(action: Json) -> str:
    return f"{action_phrase(action)}: {action['why']}"


def as_data(item: Condition | Finding) -> dict[str, Any]:
    return msgspec.structs.asdict(item) | {"since": format_time(item.since) if item.since else None}


def short_key(cluster: Cluster) -> str:
    """Without the kind, which an owner's key has before its name."""
    kind = cluster.owner.partition(" ")[0].lower() * cluster.resource.is_owner
    return cluster.key.replace(f"/{kind}/{cluster.name}", f"/{cluster.name}")


def report_data(report: Reported) -> dict[str, Any]:
    cluster, plan, owner = report.cluster, report.plan, {"owner": report.cluster.owner or None}
    return {
        "name": cluster.name,
        "key": cluster.key if report.is_live else None,
        "place": re.split("[/ ]", short_key(cluster).removesuffix(f"/{cluster.name}"))[-1],
        **owner,
        "mode": plan.mode,
        "conditions": [as_data(condition) for condition in plan.conditions],
        "findings": [as_data(finding) | owner for finding in plan.findings],
        "obstacles": [as_data(finding) | owner for finding in report.obstacles],
        "actions": report.next_actions,
        "machines": [machine.data() for machine in report.machines],
        "spend": report.spend.data(),
        "waiting": [
            {"work": wording.work(w.work) + report.whose(w), "count": w.count, "why": w.why}
            for w in plan.waiting
        ],
        "launches": [{"group": i.group, "machines": i.names} for i in report.launches],
    }


def print_findings(findings: Iterable[Finding], now: float) -> None:
    for finding in findings:
        lasted = now - finding.since if finding.since else 0
        age = f", for {wording.span(lasted)}" if lasted >= 1 else ""
        say()
        say("  ", (f"{finding.severity}: {finding.cause}", SEVERITY_STYLES[finding.severity]), age)
        _print_with_remedy(finding)


def _print_with_remedy(finding: Finding) -> None:
    rows((finding.message,), indent=4)
    command = COMMAND.search(finding.remedy)
    words = finding.remedy[: command.start()] if command else finding.remedy
    if not words.startswith("None"):
        label = "Fetch the rest with:" if finding.cause == Cause.NOT_GIVEN else "Fix: "
        rows((text((label, "bold"), words),), indent=4)
    if command:
        say("      ", (command[1], "cyan"))


def print_steps(steps: Iterable[Step]) -> None:
    for number, step in enumerate(steps, 1):
        rows((f"{number}.", step.what), indent=0)
        if step.command:
            say("      ", (step.command, "cyan"))
        for line in f"\n{step.lines}\n".splitlines() if step.lines else ():
            say((line, "cyan"))  # with no indent, which YAML would take for its own


def print_obstacles(report: Reported) -> None:
    """In `manage` they are findings, and have been said."""
    said = {finding.message for finding in report.plan.findings}
    for finding in (each for each in report.obstacles if each.message not in said):
        say()
        say("  ", ("obstacle to manage", "bold"))
        _print_with_remedy(finding)


def _verdict(report: Reported) -> Part:
    ready, alarms = report.readiness, report.alarms
    if failure := next((FAILURES[f.cause] for f in alarms if f.cause in FAILURES), None):
        return failure, "bold red"
    if ready.status is Status.TRUE:
        problems = f"is ready, but has {wording.counted(len(alarms), 'problem')}"
        return (problems, "bold yellow") if alarms else ("is ready", "bold green")
    if ready.status is Status.UNKNOWN and ready.reason in AT_REST:
        return "is not running", "bold red" if alarms else "bold"
    if ready.reason == Cause.NOT_GIVEN and alarms:
        return f"has {wording.counted(len(alarms), 'problem')}", "bold yellow"
    if ready.reason == Cause.NOT_GIVEN:
        return "has no problem in the part that was given", "bold"
    if ready.status is Status.UNKNOWN:
        return "cannot be judged", "bold yellow"
    if alarms:
        return "is not ready", "bold red"
    calm = {"Starting": "is starting", Cause.SUSPENDED.value: "is suspended"}
    return calm.get(ready.reason, "is not ready yet"), "bold"


def mode_shown(plan: Plan) -> str:
    return "paused" if any(f.cause == Cause.PAUSED for f in plan.findings) else plan.mode


def print_report(report: Reported, now: float) -> None:
    plan = report.plan
    about = ", ".join(filter(None, [report.cluster.owner, report.cluster.key, mode_shown(plan)]))
    say((report.cluster.name, "bold"), " ", _verdict(report), (f"  ({about})", "dim"))
    print_findings(plan.findings, now)
    lines: list[tuple[Part, ...]] = []
    for c in plan.conditions:
        # What a finding has said is not said again.
        unsaid = reduce(lambda rest, f: rest.replace(f.message, ""), plan.findings, c.message)
        detail = unsaid.strip() or c.reason
        is_moot = c.reason == Cause.NOT_GIVEN or report.cluster.resource.is_owner
        if not is_moot and (report.is_live or c.type not in NEED_GCS):
            lines.append((c.type, (c.status, STATUS_STYLES[c.status]), detail))
    if lines:
        say()
    rows(*lines)
    if report.next_actions:
        say()
        say("  Rayflex would now:")
        rows(*((action_sentence(action),) for action in report.next_actions), indent=4)
