"""`rayflex dev` and `rayflex demo`, which run the functions on this machine."""

import importlib.util
import math
import os
import shlex
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import requires
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rayflex.cli.clusters import kubernetes_settings
from rayflex.cli.enroll.report import listed
from rayflex.cli.options import (
    Contexts,
    ModeOption,
    Namespaces,
    PoolOption,
    PriceOption,
    SetOption,
    SpotOption,
    launcher_file,
)
from rayflex.cli.output.narration import Narration
from rayflex.cli.output.terminal import complain, errors, rows, say
from rayflex.cli.rehearse.command import TROUBLES
from rayflex.cli.report.command import print_report, read_report, write_page
from rayflex.clients.google import Google
from rayflex.clients.price_list import PriceList
from rayflex.inputs.journals import as_line
from rayflex.inputs.policy import pairs
from rayflex.model.cluster import Group, Mode
from rayflex.model.enrolment import region_of
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launch.market_limits import check_markets
from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from rayflex.platforms.compute.launcher.file import LauncherFile
from rayflex.rules import wording
from rayflex.settings import read_settings
from rayflex.wiring import wire

if TYPE_CHECKING:
    from rayflex.sandbox.runner import Runner
    from rayflex.sandbox.sandbox import Sandbox

SHARED = ("RAYFLEX_HOME", "RAYFLEX_STAND_IN", "RAYFLEX_BUCKET")
OF_A_REAL_ONE = ("RAYFLEX_PROJECT", "RAYFLEX_REGION", "RAYFLEX_CONTEXTS")


def _install_ray() -> str:
    """The command for the environment that this runs in, whichever tool made that."""
    needs = [each.partition(";")[0].strip() for each in requires("rayflex") or () if "demo" in each]
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shlex.join(["pipx", "inject", Path(sys.prefix).name, *needs])
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *needs])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *needs])


@contextmanager
def _local_run() -> Iterator[None]:
    if not all(importlib.util.find_spec(name) for name in ("ray", "psutil")):
        raise BadInput(f"This needs Ray. To add it, run: {_install_ray()}")
    from rayflex.sandbox.processes import SandboxError

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        yield
    except SandboxError as error:
        say(("failed: ", "bold red"), str(error), to=errors)
        raise typer.Exit(1) from None


def demo() -> None:
    """Watch Rayflex scale and heal a real local Ray cluster. It needs no cloud.

    Example: rayflex demo
    """
    with _local_run():
        from rayflex.cli.history.page import page
        from rayflex.sandbox.demo import run_demo
        from rayflex.sandbox.sandbox import sandbox

        narration = Narration()
        say("Starting the functions and a fake Compute Engine, whose VMs run real Ray.")
        # A cluster at rest is probed every 20 s, which would be dull to watch.
        with sandbox(narration.event, {"RAYFLEX_PROBE_REST": "4"}) as box:
            run_demo(box, narration)
            store = box.services.store
            rounds = list(store.rounds(store.journaled()[0], 0, math.inf, complain))
            report = read_report(box.services, store.metered(), rounds[0].time, time.time())
        kept = Path(tempfile.mkdtemp(prefix="rayflex-demo-"))
        (kept / "history.html").write_text(page(rounds), "utf-8")
        (kept / "journal.jsonl").write_text("".join(f"{as_line(r)}\n" for r in rounds), "utf-8")
        write_page(report, kept / "report.html")
        narration.scene("Where the money and the time went, at made-up prices: rayflex report")
        print_report(report)
        say()
        say(f"The report, drawn:    {kept / 'report.html'}")
        say(f"What happened, drawn: {kept / 'history.html'}")
        say(f"To decide it again:   rayflex replay {kept / 'journal.jsonl'}")
        say()
        say((f"Every step held, in {narration.elapsed}.", "bold green"))


def dev(
    files: Annotated[
        list[str] | None, typer.Argument(help="Launcher files to bring up in the fake cloud.")
    ] = None,
    mode: ModeOption = Mode.OBSERVE,
    pools: PoolOption = None,
    prices: PriceOption = None,
    spot: SpotOption = False,
    settings: SetOption = None,
    real_cloud: Annotated[
        bool,
        typer.Option("--real-cloud", help="No fake cloud: serve your enrolled clusters, as you."),
    ] = False,
    contexts: Contexts = None,
    namespaces: Namespaces = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Log plans; do nothing.")] = False,
) -> None:
    """Run the functions locally, until Ctrl-C. The file's own commands are never run.

    With --context or --namespace, they serve the RayClusters there instead of a sandbox.

    Example: rayflex dev cluster.yaml --mode manage --spot
    """
    kubernetes = kubernetes_settings(contexts, namespaces)
    policy = pairs(settings or (), "--set") | ({"spot": "true"} if spot else {})
    choices = Choices(mode, policy=policy, pools=pools or (), prices=pairs(prices or (), "--price"))
    if (real_cloud or kubernetes) and (files or choices != Choices()):
        raise BadInput("Files and their options are for the sandbox. A real cluster has its own.")
    if not files and (pools or prices or spot):
        raise BadInput("--pool, --price and --spot need a launcher file.")
    launchers = {path: launcher_file(path, "sandbox-project") for path in files or ()}
    for path, file in launchers.items():
        check_markets(enrolment(file, path, choices), path)
    names = [file.cluster_name for file in launchers.values()]
    if len(set(names)) < len(names):
        raise BadInput("Two of these files have the same cluster_name. Rename one.")
    if read_settings(os.environ).project:
        raise BadInput(
            "`dev` is an installation of its own. Unset RAYFLEX_PROJECT and RAYFLEX_REGION."
        )
    extra = {k: v for k, v in os.environ.items() if k.startswith("RAYFLEX_")}
    extra = {k: v for k, v in extra.items() if real_cloud or k != "RAYFLEX_CONTEXTS"} | kubernetes
    extra |= {"RAYFLEX_DRY_RUN": "true"} if dry_run else {}
    narration = Narration(name_clusters=True)

    with _local_run(), suppress(KeyboardInterrupt):
        from rayflex.sandbox.processes import Processes
        from rayflex.sandbox.sandbox import running_functions, sandbox

        if real_cloud or kubernetes:
            environment = dict(os.environ) | extra
            database = read_settings(environment).database
            if not real_cloud and (enrolled := wire(environment).store.enrolled()):
                raise BadInput(
                    f"This would also serve the VM clusters in {database}, such as {enrolled[0]}. "
                    "Add --real-cloud if you mean that, or set another RAYFLEX_HOME."
                )
            extra = {"RAYFLEX_HOME": str(database.parent.resolve())}
            with (
                closing(Processes(database.parent.resolve() / "logs")) as processes,
                running_functions(processes, environment | extra, narration.event) as runner,
            ):
                say(f"Serving real clusters, with your credentials. The store is {database}.")
                say("A RayCluster that a deployed installation serves is left to it.")
                _list_functions(runner)
                _serve(processes.logs, dry_run=dry_run)
        with sandbox(narration.event, extra, partial(narration.happens, "cloud")) as box:
            _list_functions(box.runner)
            _bring_up(box, launchers, choices)
            _serve(box.processes.logs, dry_run=dry_run)


def _pools(group: Group) -> Iterator[tuple[str, ...]]:
    for (market, price), alike in groupby(
        group.offerings, lambda o: (group.market(o.pool), o.price)
    ):
        zones = ", ".join(each.pool.zone for each in alike if each.pool)
        yield group.name, market, wording.price(price), zones


def _bring_up(box: "Sandbox", launchers: dict[str, LauncherFile], choices: Choices) -> None:
    regions = {region_of(file.provider.availability_zone) for file in launchers.values()}
    for sku in box.api.skus:
        sku["serviceRegions"] = sorted({*sku["serviceRegions"], *regions})
    price_list = PriceList(box.services.store, Google(box.api.url), time.time)
    price_list.keep(table := price_list.newest())
    exports = {key: box.settings[key] for key in SHARED}
    for path, file in launchers.items():
        say("Starting the head of ", (file.cluster_name, "bold"), ". List prices here are made up.")
        cluster = listed(box.ray_up(file, path, choices, table.fetched), table)
        rows(*(row for group in cluster.groups for row in _pools(group)))
        exports |= box.driver_settings(file.cluster_name)
    exports["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    lines = [f"export {name}={shlex.quote(value)}" for name, value in exports.items()]
    script = box.processes.logs.with_name("env")
    script.write_text("\n".join([f"unset {' '.join(OF_A_REAL_ONE)}", *lines, ""]))
    say()
    say("To use this sandbox from another terminal, with rayflex or Ray:")
    say((f"  source {script}", "bold"))
    if launchers:
        say("Then, to see what Rayflex does in trouble:")
        rows(*TROUBLES)
    if launchers and choices.mode is not Mode.MANAGE:
        say("Ray's autoscaler does not run here, so only --mode manage starts workers.")
    say("Its journal and logs are deleted at the end. To keep one: rayflex history --jsonl")


def _list_functions(runner: "Runner") -> None:
    say("The functions:")
    rows(*((name, runner.url(name)) for name in runner.ports))


def _serve(logs: Path, *, dry_run: bool) -> None:
    if dry_run:
        say("In this dry run nothing is changed or stored, and each plan goes only to the logs.")
        say("To see conditions and findings meanwhile: rayflex status --watch")
    say(f"The functions' logs are in {logs}. Ctrl-C ends everything that was started here.")
    threading.Event().wait()
