"""What several commands take."""

import re
import time
from pathlib import Path
from typing import Annotated

import typer

from rayflex.inputs.files import only, yaml_documents
from rayflex.inputs.validate import moment, not_among
from rayflex.model.cluster import Mode
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launcher.file import LauncherFile, read_launcher_file
from rayflex.settings import CURRENT

YAML = (".yaml", ".yml")
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _mode(text: str) -> Mode:
    """Typer's own message for an enum starts with its validator's jargon."""
    if text not in list(Mode):
        raise typer.BadParameter(not_among(text, list(Mode), "mode"))
    return Mode(text)


def mode_option(help: str) -> object:
    return typer.Option(parser=_mode, metavar="|".join(Mode), help=help)


Contexts = Annotated[
    list[str] | None,
    typer.Option(
        "--context", metavar="NAME", help=f"A kubeconfig context to look in, or `{CURRENT}`."
    ),
]
Namespaces = Annotated[
    list[str] | None,
    typer.Option("--namespace", "-n", metavar="NAME", help="A namespace. Default: all."),
]
Name = Annotated[str, typer.Argument(help="NAME, NAMESPACE/NAME or a whole key.")]
NameOrFile = Annotated[
    str, typer.Argument(help="NAME, NAMESPACE/NAME, a whole key, or a launcher file.")
]
ModeOption = Annotated[Mode, mode_option("How much Rayflex may do.")]
PoolOption = Annotated[
    list[str] | None,
    typer.Option(
        "--pool",
        metavar="GROUP=ZONE:MARKET[@PRICE]",
        help="Where a group's machines come from, the preferred first: spot, on-demand, "
        "flex-start or reservation/NAME.",
    ),
]
PriceOption = Annotated[
    list[str] | None,
    typer.Option(
        "--price",
        metavar="GROUP=PRICE",
        help="Of one machine for one hour, in place of Google's.",
    ),
]
SpotOption = Annotated[
    bool,
    typer.Option(
        "--spot", help="Buy spot in each zone that has a group's machines, and on-demand last."
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A policy setting, such as join_timeout=600."),
]


def time_option(text: str, flag: str, otherwise: float) -> float:
    """A date alone is its start, in UTC."""
    if ago := re.fullmatch(r"(\d{1,9})([smhd])", text):
        return time.time() - int(ago[1]) * UNITS[ago[2]]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        text += "T00:00:00Z"
    try:
        return moment(text, flag) if text else otherwise
    except BadInput as error:
        raise BadInput(f"{error}, nor so long ago as 90m, 2h or 1d") from None


def is_launcher_file(name: str) -> bool:
    """A bare name is a cluster's, even if some file here has it too."""
    path = Path(name)
    return path.suffix in (*YAML, ".json") or ("/" in name and path.is_file())


def launcher_file(path: str, project: str = "") -> LauncherFile:
    return read_launcher_file(only(yaml_documents(path), path), path, project)
