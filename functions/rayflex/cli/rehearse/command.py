"""Causing, in a sandbox, each trouble that Rayflex is for."""

from typing import Annotated

import typer

from rayflex.cli.output.terminal import rows, say
from rayflex.cli.rehearse.scene import Running, Scene
from rayflex.model.cluster import Mode
from rayflex.model.errors import BadInput
from rayflex.model.machines import Role

rehearse = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Cause trouble in the sandbox of `rayflex dev`.\n\nExample: rayflex rehearse notice",
)
TROUBLES = (
    ("rayflex rehearse notice", "a spot worker is warned, and then preempted"),
    ("rayflex rehearse loss", "a worker goes without warning"),
    ("rayflex rehearse stock-out", "a pool has no machines, until --end"),
    ("rayflex rehearse lost-head", "Compute Engine stops the head"),
)
Worker = Annotated[
    str, typer.Argument(help="A worker, or its group or cluster. Default: a busy one.")
]
ONLY_REPORTS = "only report it, and Ray takes about a minute to give up the node"
ON_NOTICE = {
    Mode.OBSERVE: ONLY_REPORTS,
    Mode.ASSIST: "drain it now, and tell Ray when it is gone",
    Mode.MANAGE: "drain it now, replace it if it is needed, and tell Ray when it is gone",
}
ON_LOSS = {
    Mode.OBSERVE: ONLY_REPORTS,
    Mode.ASSIST: "tell Ray that it is gone, so that its actors restart",
    Mode.MANAGE: "tell Ray that it is gone, and replace it if it is needed",
}
ON_LOST_HEAD = {Mode.MANAGE: "start it again with Ray, which has then lost its jobs and workers"}
NO_WORKER = "In manage, Rayflex buys one for waiting work, or for a group's min_workers."


def _chosen(found: list[Running], name: str, what: str, remedy: str) -> Running:
    for each in found:
        if name in ("", each.seen.record.name, each.seen.record.group, each.cluster.name):
            return each
    if not found:
        raise BadInput(f"No {what} is in Ray. {remedy}")
    names = ", ".join(each.seen.record.name for each in found)
    raise BadInput(f"No {what} in Ray goes by {name!r}. There are: {names}.")


def _watch(cluster: str, machine: str = "") -> None:
    history = f"rayflex history {cluster}" + f" --machine {machine}" * bool(machine)
    say("Watch the terminal of `rayflex dev`, or run:")
    rows((f"rayflex status {cluster} --watch",), (history,))


def _take(scene: Scene, chosen: Running, expected: dict[Mode, str], notice: int = 0) -> None:
    record, held = chosen.seen.record, chosen.seen.holders
    said = scene.ask("take", name=record.name, notice=notice)["said"]
    say((said, "bold"), f" It holds {held}." * bool(held))
    say(f"In {chosen.mode}, Rayflex should {expected.get(chosen.mode, 'only report it')}.")
    _watch(chosen.cluster.name, record.name * (record.role is Role.WORKER))


@rehearse.command()
def notice(
    worker: Worker = "",
    seconds: Annotated[int, typer.Option(min=1, max=150, help="From the notice to the end.")] = 30,
) -> None:
    """Warn a spot worker, and then preempt it.

    Example: rayflex rehearse notice
    """
    scene = Scene()
    spot = [each for each in scene.running(Role.WORKER) if each.seen.record.spot]
    remedy = f"{NO_WORKER} If the file has no spot group, add --spot to `rayflex dev`."
    _take(scene, _chosen(spot, worker, "spot worker", remedy), ON_NOTICE, seconds)


@rehearse.command()
def loss(worker: Worker = "") -> None:
    """Take a worker without warning.

    Example: rayflex rehearse loss
    """
    scene = Scene()
    _take(scene, _chosen(scene.running(Role.WORKER), worker, "worker", NO_WORKER), ON_LOSS)


@rehearse.command()
def lost_head(
    cluster: Annotated[str, typer.Argument(help="Default: the first.")] = "",
) -> None:
    """Have Compute Engine stop the head.

    Example: rayflex rehearse lost-head
    """
    scene = Scene()
    head = _chosen(scene.running(Role.HEAD), cluster, "head", "See `rayflex status`.")
    _take(scene, head, ON_LOST_HEAD)


@rehearse.command()
def stock_out(
    pool: Annotated[
        str,
        typer.Argument(
            help="ZONE:MARKET, a zone, a market or a group. Default: all spot, or else all."
        ),
    ] = "",
    end: Annotated[bool, typer.Option("--end", help="End it. Default: in every pool.")] = False,
) -> None:
    """Sell out a pool. Running machines stay.

    Example: rayflex rehearse stock-out us-central1-a:spot
    """
    scene = Scene()
    pools = scene.pools()
    chosen = [(z, m) for g, z, m in pools if pool in ("", g, z, m, f"{z}:{m}", f"{g}={z}:{m}")]
    if not pool and not end:
        chosen = [(zone, market) for zone, market in chosen if market == "spot"] or chosen
    if not chosen:
        known = ", ".join(f"{group}={zone}:{market}" for group, zone, market in pools)
        raise BadInput(f"No pool goes by {pool!r}. There are: {known or 'none'}.")
    if not (said := scene.ask("stock", pools=chosen, sold_out=not end)["said"]):
        say("No such pool is sold out.")
        return
    say((said, "bold"))
    if end:
        say("Rayflex tries a pool again when its back-off ends, which `rayflex history` gives.")
    else:
        say("That shows at the next launch, so add work or run `rayflex rehearse loss`.")
        say("In manage, Rayflex should then go to the group's next pool, or say why work waits.")
        say("To end it: rayflex rehearse stock-out --end")
    _watch(scene.clusters[0].name)
