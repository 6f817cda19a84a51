"""`rayflex replay`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Annotated

import typer

from rayflex.cli.clusters import announce, kubernetes_settings
from rayflex.cli.options import Contexts, Namespaces, SetOption
from rayflex.cli.output.terminal import AsJson, Complaints, with_progress
from rayflex.cli.replay import resend
from rayflex.cli.replay.journal import inspect, replay_journal
from rayflex.cli.replay.saved_events import items_in, saved_events
from rayflex.inputs.files import opened, whole
from rayflex.inputs.journals import MARK, read_rounds
from rayflex.inputs.policy import pairs, read_policy
from rayflex.model.errors import BadInput
from rayflex.ports import Services
from rayflex.wiring import wire


def replay(
    files: Annotated[
        list[str] | None, typer.Argument(help="A journal, or saved events; - for standard input.")
    ] = None,
    settings: SetOption = None,
    only: Annotated[
        int,
        typer.Option(
            "--round", metavar="LINE", show_default=False, help="Inspect the reconcile on one line."
        ),
    ] = 0,
    parked: Annotated[
        bool, typer.Option("--parked", help="Take the store's parked events.")
    ] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Reconcile their clusters here.")] = False,
    post: Annotated[str, typer.Option(metavar="URL", help="Post them to a running function.")] = "",
    publish: Annotated[
        bool, typer.Option("--publish", help="Publish them to the installation.")
    ] = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    as_json: AsJson = False,
) -> None:
    """Decide a journal's reconciles again, or run saved events again.

    A journal is decided offline. Events are a dry run by default.

    \b
    Example: rayflex history train --jsonl | rayflex replay - --set idle_timeout=600
    """
    complain, policy = Complaints(), pairs(settings or (), "--set")
    read_policy(policy, "--set")
    if not (files or parked):
        raise BadInput("Give a journal from `rayflex history --jsonl`, saved events, or --parked.")
    if apply + bool(post) + publish > 1:
        raise BadInput("Give at most one of --apply, --post and --publish.")
    with ExitStack() as stack:
        journals, others = dict[str, Iterable[str]](), dict[str, Iterable[str]]()
        for path in files or ():
            lines: Iterator[str] = stack.enter_context(opened(path))
            first = list(islice(lines, 3))  # the very first may be damaged
            is_empty = not "".join(first).strip()  # as from a cluster with no rounds
            is_journal = any(map(MARK.search, first)) or (is_empty and bool(policy))
            (journals if is_journal else others)[path] = chain(first, lines)
        if journals and (others or parked or apply or post or publish):
            raise BadInput(
                "A journal is only decided again, offline, and not together with events."
            )
        if len(journals) > 1:
            raise BadInput("Give one journal: its reconciles are known by their lines.")
        if not journals and (policy or only):
            raise BadInput("--set and --round are for a journal: see `rayflex history --jsonl`.")
        rounds = (r for path, lines in journals.items() for r in read_rounds(lines, path, complain))
        if only:
            if (round := next((r for number, r in rounds if number == only), None)) is None:
                raise BadInput(f"There is no reconcile on line {only}.")
            found = inspect(round, policy, as_json=as_json)
        elif journals:
            found = replay_journal(with_progress(rounds, "rounds"), policy, as_json=as_json)
        else:
            texts = ((whole(lines, path), path) for path, lines in others.items())
            items = [item for text, path in texts for item in items_in(text, path, complain)]
            services = wire(os.environ | kubernetes_settings(contexts, namespaces))
            for number, each in enumerate(services.store.parked() if parked else (), 1):
                items.append((f"parked event {number}", each.body))
            events = sorted(saved_events(items, complain), key=lambda saved: saved.time)
            counted = f"{len(events)} events"
            run = _chosen(services, counted, apply, post, publish)
            found = resend.run_each(with_progress(events, f"of {counted}"), run, as_json=as_json)
    raise typer.Exit(2 if complain.made else int(found))


def _chosen(services: Services, events: str, apply: bool, post: str, publish: bool) -> resend.Run:
    if apply and announce(services, f"reconcile for {events}."):
        return partial(resend.applied, services)
    if post and announce(services, f"post {events} to {post}."):
        return partial(resend.posted, post)
    if publish and announce(services, f"publish {events}."):
        return partial(resend.published, services)
    return partial(resend.dry_run, services, seen=set())
