"""What several commands take."""

from typing import Annotated

import typer

from rayflex.inputs.files import only, yaml_documents
from rayflex.inputs.validate import not_among
from rayflex.model.cluster import Mode
from rayflex.platforms.compute.launcher.file import LauncherFile, read_launcher_file
from rayflex.settings import CURRENT


def _mode(text: str) -> Mode:
    """Typer's own message for an enum starts with its validator's jargon."""
    if text not in list(Mode):
        raise typer.BadParameter(not_among(text, list(Mode), "mode"))
    return Mode(text)


def mode_option(help: str) -> object:
    return typer.Option(parser=_mode, metavar="|".join(Mode), help=help)


Contexts = Annotated[
    list[str] | None,
    typer.Option("--context", help=f"A kubeconfig context to look in, or `{CURRENT}`."),
]
Namespaces = Annotated[
    list[str] | None, typer.Option("--namespace", "-n", help="A namespace. Default: all.")
]
Name = Annotated[str, typer.Argument(help="NAME, NAMESPACE/NAME or a whole key.")]
ModeOption = Annotated[Mode, mode_option("How much Rayflex may do.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A policy setting, such as join_timeout=600."),
]


def launcher_file(path: str, project: str = "") -> LauncherFile:
    return read_launcher_file(only(yaml_documents(path), path), path, project)
