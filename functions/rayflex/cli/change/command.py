"""`rayflex set`: check, show, ask, and only then change."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import replace
from typing import Annotated

import typer
from msgspec import structs

from rayflex.cli.change import report
from rayflex.cli.change.launcher import FromFile, file_of
from rayflex.cli.change.readiness import Functions, Readiness
from rayflex.cli.change.report import Outcome
from rayflex.cli.change.words import check_whole, in_these_words, read_wanted
from rayflex.cli.clusters import announce, put_in_history, services_for, site_of
from rayflex.cli.deploy.remembered import recall
from rayflex.cli.enroll.changes import for_history
from rayflex.cli.functions import START, are_running
from rayflex.cli.options import Contexts, NameOrFile, Namespaces, is_launcher_file
from rayflex.cli.output.terminal import AsJson, errors, say
from rayflex.controller.pause import pause_of
from rayflex.model.cluster import Mode
from rayflex.model.control import Wanted
from rayflex.model.errors import BadInput, Unavailable
from rayflex.platforms.compute.change.stored import NeedsFile
from rayflex.ports import Act, Proposal, Services
from rayflex.rules.modes import paused
from rayflex.settings import read_settings
from rayflex.wiring import wire


def set_(
    cluster: NameOrFile,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="KEY=VALUE",
            help="mode, a setting such as spend_cap, price.GROUP, pool.GROUP on VMs, or "
            "max-replicas.GROUP on KubeRay.",
        ),
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Go back to its default.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and do nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, even to restart Ray.")] = False,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="For each answer of the functions.")
    ] = 120,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    as_json: AsJson = False,
) -> None:
    """Change a cluster's mode, settings, prices or pools. A launcher file is enrolled.

    Where mode=manage takes a restart of Ray, it shows the steps, and asks before it takes them.

    \b
    Example: rayflex set train mode=assist idle_timeout=600 price.gpu=0.85
    """
    wanted = _with_installation(read_wanted(words or (), unset or ()))
    is_file = is_launcher_file(cluster)
    if not (is_file or words or unset):
        raise BadInput(f"Say what to change, as in: rayflex set {cluster} mode=assist")
    services = wire(os.environ) if is_file else services_for(cluster, contexts, namespaces)
    services = replace(services, dry_run=dry_run or services.dry_run)
    with in_these_words():
        proposal = _proposal(services, cluster, wanted, is_file=is_file)
    check_whole(proposal, wanted)
    outcome = Outcome(proposal, wanted.mode or proposal.after.mode)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        is_done = _carry_out(Functions(services, wanted.account, wait), outcome, wanted, yes=yes)
    if outcome.is_applied and not (wanted.account or are_running(services)):
        say(("Note: ", "yellow"), f"No function runs, so nothing acts on it. {START}", to=errors)
    if outcome.is_applied:
        _note_pause(services, outcome)
    if as_json:
        report.print_as_json(outcome)
    raise typer.Exit(int(outcome.has_problem or not is_done))


def _note_pause(services: Services, outcome: Outcome) -> None:
    cluster = outcome.proposal.after
    with suppress(Unavailable):  # the change is made, whatever the store says now
        pause = pause_of(services.store, cluster)
        if pause and (held := paused(cluster, pause)) not in outcome.obstacles:
            say(("Note: ", "yellow"), f"{held.message.rstrip('.')}. {held.remedy}", to=errors)


def _with_installation(wanted: Wanted) -> Wanted:
    if not (settings := read_settings(os.environ)).project:
        return wanted
    known = recall()
    folder = known.folder if known and read_settings(known.settings).place == settings.place else ""
    return structs.replace(wanted, account=settings.account("functions"), folder=folder)


def _proposal(services: Services, name: str, wanted: Wanted, *, is_file: bool) -> Proposal:
    if not is_file:
        site = site_of(services, name)
        try:
            return site.change(wanted)
        except NeedsFile as why:
            name = file_of(services, site.cluster.key, str(why))
    return FromFile(services, name, wanted).proposal()


def _carry_out(functions: Functions, outcome: Outcome, wanted: Wanted, *, yes: bool) -> bool:
    """False if it was refused, or declined."""
    services, proposal, mode = functions.services, outcome.proposal, outcome.mode
    before, after = proposal.before, proposal.after
    # Stepping back takes no new right, and must not wait for anything.
    is_up = wanted.mode not in (None, Mode.OBSERVE) and (not before or mode.includes(before.mode))

    def is_ready() -> bool:
        outcome.ready = functions.readiness(after, mode)
        return not outcome.has_problem and (services.dry_run or not outcome.ready.unchecked)

    report.show_differences(proposal)
    if proposal.warning and (proposal.obstacles or not (proposal.first or is_ready())):
        return _refuse(outcome)
    if proposal.warning or proposal.question:
        report.show_steps(outcome)
    if services.dry_run:
        if is_up and (not before or proposal.first):
            outcome.ready = Readiness(unchecked="they can be, once it is enrolled")
        elif is_up and not proposal.warning:
            is_ready()
        say("This was a dry run, so nothing was changed.")
    elif not outcome.steps:
        say("It is so already.")
    elif not (yes or _is_confirmed(proposal)):
        say("Nothing was changed.")
        return False
    else:
        announce(services, f"change {after.key}.")
        for act in (*proposal.first, *proposal.acts):
            act.try_out()
        _run(services, outcome, proposal.first)
        if proposal.warning and proposal.first and not is_ready():
            _tell(services, outcome)
            return _refuse(outcome)
        _run(services, outcome, proposal.acts)
        outcome.is_applied = True
        _tell(services, outcome)
        say("Done." if proposal.warning else "Changed.")
    if is_up and not (proposal.warning or services.dry_run):
        is_ready()
    report.show_problems(outcome)
    if wanted.mode or not before:
        report.show_who_scales(outcome)
    return True


def _refuse(outcome: Outcome) -> bool:
    say()
    say((f"{outcome.proposal.after.name} cannot be handed over yet.", "bold red"))
    report.show_problems(outcome)
    say()
    say("It is enrolled, and Ray was not restarted." if outcome.done else "Nothing was changed.")
    return False


def _is_confirmed(proposal: Proposal) -> bool:
    if not (proposal.warning or proposal.question):
        return True
    if not (sys.stdin and sys.stdin.isatty()):
        raise BadInput("Nothing was changed, since there is no terminal to ask at. Add --yes.")
    if not proposal.warning:
        return typer.confirm(proposal.question, err=True)
    name = proposal.after.name
    typed = typer.prompt(
        f"To go on, type the cluster's name, {name}", "", show_default=False, err=True
    )
    return bool(typed.strip() == name)


def _run(services: Services, outcome: Outcome, acts: Sequence[Act]) -> None:
    for act in acts:
        if outcome.proposal.warning:
            say((f"Step {len(outcome.done) + 1} of {len(outcome.steps)}.", "dim"), to=errors)
        try:
            act.run()
        except (BadInput, Unavailable):
            if outcome.done:
                _tell(services, outcome)
                say(f"It stopped at: {act.step.what}", to=errors)
                if act.if_it_fails:
                    say(act.if_it_fails, to=errors)
            raise
        outcome.done.append(act.step)


def _tell(services: Services, outcome: Outcome) -> None:
    proposal = outcome.proposal
    did = "changed its settings" if proposal.before else "enrolled it"
    did = "handed it over" if proposal.warning else did
    if not outcome.is_applied:
        did = f"stopped after {len(outcome.done)} of the {len(outcome.steps)} steps of a change"
    put_in_history(services, proposal.after.key, for_history(did, proposal.differences))
