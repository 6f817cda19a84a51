"""Running saved events again: as a dry run, here, at a function, or through the topics."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout

import requests

from rayflex.cli.output.report import action_sentence
from rayflex.cli.output.terminal import print_json, rows, say
from rayflex.cli.replay.saved_events import SavedEvent
from rayflex.controller.reconcile import preview, run_round
from rayflex.model.actions import all_told
from rayflex.model.errors import Unavailable
from rayflex.model.signals import Kind, Signal
from rayflex.model.times import format_time
from rayflex.ports import Services

TIMEOUT = 180
Run = Callable[[SavedEvent], list[str]]


def _located(services: Services, saved: SavedEvent) -> Iterator[tuple[str, Signal]]:
    return ((key, s) for s in saved.signals for p in services.platforms for key in p.locate(s))


def dry_run(services: Services, saved: SavedEvent, seen: set[str]) -> list[str]:
    """Events are only reasons to look, so the same cluster gives the same answer; but a notice."""
    lines = []
    for key, signal in _located(services, saved):
        if key not in seen or signal.kind is Kind.INSTANCE_NOTICE:
            site = services.site(key)
            actions = preview(services, site, saved.signals).actions if site else ()
            would = [f"would {action_sentence(t)}" for t in all_told(actions)]
            lines += [f"{key}: {line}" for line in would or ["would do nothing"]]
            seen.add(key)
        else:
            lines.append(f"{key}: as above")
    return lines


def applied(services: Services, saved: SavedEvent) -> list[str]:
    lines = []
    for key, signal in _located(services, saved):
        with redirect_stdout(sys.stderr):  # the round's own log
            run_round(services, key, [signal])
        lines.append(f"{key}: handled")
    return lines


def posted(url: str, saved: SavedEvent) -> list[str]:
    try:
        reply = requests.post(url, json=saved.event, timeout=TIMEOUT, allow_redirects=False)
    except requests.RequestException as error:
        raise Unavailable(f"{url} could not be reached ({type(error).__name__})") from None
    if reply.status_code >= 300:
        raise Unavailable(f"the function answered {reply.status_code}")
    return ["posted"]


def published(services: Services, saved: SavedEvent) -> list[str]:
    """Any function takes any event, and this is the topic that admins may publish to."""
    services.bus.forward("on_instance_event", json.dumps(saved.event).encode())
    return ["published"]


def run_each(events: Iterable[SavedEvent], run: Run, *, as_json: bool) -> bool:
    """Did any fail?"""
    results, has_failed = [], False
    for saved in events:
        try:
            lines = run(saved) or ["it is about no cluster of ours"]
        except Unavailable as error:
            lines, has_failed = [f"failed: {error}"], True
        at, kind, subject = format_time(saved.time), saved.signals[0].kind, saved.signals[0].subject
        results.append({"time": at, "kind": kind, "subject": subject, "results": lines})
        if not as_json:
            say((f"{at}  ", "dim"), f"{kind} {subject}")
            rows(*((line,) for line in lines))
    if as_json:
        print_json({"events": results})
    elif not results:
        say("There is no event here that Rayflex reacts to.")
    return has_failed
