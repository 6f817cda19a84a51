"""The commands, and their exit codes: 0 all is well, 1 a problem was found, 2 unusable input."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from rayflex.cli import by_hand, decode, dev, doctor, handover, parked, pause, plan, release, status
from rayflex.cli.change.command import set_
from rayflex.cli.deploy.command import deploy
from rayflex.cli.deploy.remembered import use_remembered
from rayflex.cli.enroll.command import enroll, enrolled, unenroll
from rayflex.cli.explain.collect import collect
from rayflex.cli.explain.command import explain
from rayflex.cli.history.command import history
from rayflex.cli.init.command import init
from rayflex.cli.output.terminal import complain, say
from rayflex.cli.redis.check import check
from rayflex.cli.redis.clean import clean
from rayflex.cli.rehearse.command import rehearse
from rayflex.cli.replay.command import replay
from rayflex.cli.report.command import report
from rayflex.garbage import collect_garbage_rarely
from rayflex.model.errors import BadInput, Unavailable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which may hold secrets
)
# The help lists them in this order, which starts with a newcomer's.
for first in (explain, status.status, init, deploy):
    app.command()(first)
# Its own message for an unknown flag says how a setting is written.
app.command("set", context_settings={"ignore_unknown_options": True})(set_)
for command in (
    *(doctor.doctor, history, report, collect),
    *(enroll, enrolled, unenroll),
    *(pause.pause, pause.resume, handover.handover, release.release),
    *(by_hand.drain, by_hand.protect),
    *(replay, parked.parked, decode.decode, plan.plan),
    *(dev.dev, dev.demo),
):
    app.command()(command)
app.add_typer(check, name="check")
app.add_typer(clean, name="clean")
app.add_typer(rehearse, name="rehearse")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        say(f"rayflex {version('rayflex')}")
        raise typer.Exit


@app.callback()
def rayflex(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print it, and exit.")
    ] = False,
) -> None:
    """A serverless control plane for Ray clusters on Google Cloud.

    `explain` and `status` need no installation. `init`, `deploy` and `set` make one, and hand a
    cluster to it.

    Example: rayflex status
    """
    use_remembered(context.invoked_subcommand)


def main() -> None:
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pod may say what a locale cannot
    try:
        app()
    except (BadInput, Unavailable) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput) else 1)
