"""`rayflex init`."""

import re
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rayflex.cli.init import folder as root
from rayflex.cli.init.discovery import Found, discover
from rayflex.cli.init.layout import Layout, Wishes, lay_out
from rayflex.cli.init.pin import own_pin
from rayflex.cli.init.project import Project, signed_in, usual_project
from rayflex.cli.options import mode_option
from rayflex.cli.output.terminal import AsJson, errors, print_json, rows, say
from rayflex.model.cluster import Mode
from rayflex.model.errors import BadInput
from rayflex.settings import NAME


def init(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    mode: Annotated[Mode, mode_option("The most that Rayflex will be allowed.")] = Mode.OBSERVE,
    project: Annotated[str, typer.Option(help="Default: gcloud's, or the credentials'.")] = "",
    region: Annotated[str, typer.Option(help="Where Rayflex runs. Default: the clusters'.")] = "",
    network: Annotated[str, typer.Option(help="The network whose clusters it serves.")] = "",
    subnet: Annotated[str, typer.Option(help="The functions' subnet. Default: the heads'.")] = "",
    gke: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A GKE cluster. Default: all that have KubeRay."),
    ] = None,
    gcs_port: Annotated[
        list[int] | None,
        typer.Option(min=1, max=65535, metavar="PORT", help="A VM head's port, if not 6379."),
    ] = None,
    tpus: Annotated[
        bool, typer.Option("--tpus", help="Allow for TPU nodes, if none runs.")
    ] = False,
    name: Annotated[str, typer.Option(help="The prefix of all that Terraform makes.")] = "rayflex",
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Only change FOLDER's pin to this release.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write Terraform for a project's Ray clusters.

    It changes nothing in the cloud, and never overwrites an edit.

    \b
    Example: rayflex init infra --mode manage
    """
    exists = root.is_root(folder)
    if upgrade:
        return _upgrade(folder, exists, as_json)
    if not re.fullmatch(NAME, name):
        raise BadInput("--name takes 4 to 20 lower-case letters, digits and hyphens.")
    google = signed_in()
    ask = partial(_ask, ["rayflex", *sys.argv[1:]], sys.stdin.isatty() and not as_json)
    unnamed = "Neither gcloud nor your credentials name a project."
    seen = Project(google, project or usual_project(google) or ask(unnamed, "--project", ()))
    if not as_json:
        say((f"Reading the project {seen.id}. Nothing in it is changed.", "dim"), to=errors)
    wishes = Wishes(name, mode, region, network, subnet, gcs_port or (), tpus)
    layout, pin = lay_out(seen, discover(seen, gke or ()), wishes, ask), own_pin()
    files, notes = root.render(layout, pin), list(dict.fromkeys(seen.notes))
    differences = root.differences(folder, files) if exists else []
    if not exists:
        root.write(folder, {name: code.encode() for name, code in files.items()} | pin.files)
    if as_json:
        told = {"folder": str(folder), "written": [] if exists else sorted(files), "notes": notes}
        told |= {"source": pin.source("terraform"), "differences": differences}
        print_json(told | {"installation": layout})
    elif exists:
        _show_differences(folder, differences)
    else:
        _show(folder, layout, notes, [name for name in files if name.endswith(".tf")])
    raise typer.Exit(int(bool(differences)))


def _ask(command: list[str], may_prompt: bool, why: str, flag: str, choices: Sequence[str]) -> str:
    word = flag.removeprefix("--")
    if not may_prompt:
        again = shlex.join([*command, flag, choices[0] if choices else word.upper()])
        among = f" They are in {', '.join(choices)}." if choices else ""
        raise BadInput(f"{why}{among} Run: {again}")
    say(why, to=errors)
    question = f"Which {word}" + (f" ({', '.join(choices)})" if choices else "")
    while True:
        answer = str(typer.prompt(question, err=True)).strip()
        if answer in choices or not choices:
            return answer


def _upgrade(folder: Path, exists: bool, as_json: bool) -> None:
    here = shlex.quote(str(folder))
    if not exists:
        raise BadInput(f"{folder} has no pin to change. Run: rayflex init {here}")
    changed = root.repin(folder, pin := own_pin())
    if as_json:
        print_json({"folder": str(folder), "written": changed, "source": pin.source("terraform")})
    elif changed:
        say(f"Changed the pin in {' and '.join(changed)} to {pin.source('terraform')}.")
        say("Next: ", (f"rayflex deploy {here}", "bold"))
    else:
        say(f"{folder} is pinned to this release already.")


def _show_differences(folder: Path, differences: list[str]) -> None:
    if not differences:
        say(f"{folder} is as it would be written now.")
        return
    say(f"{folder} is yours, so nothing was written. A new one would differ like this:")
    for line in differences:
        say((f"  {line}", {"+": "green", "-": "red"}.get(line[:1], "")))
    say("Copy what you want of that. To change only the pin, add --upgrade.")


def _what(cluster: Found) -> str:
    if cluster.platform == "compute":
        return "VMs and TPUs" if cluster.has_tpus else "VMs"
    return f"GKE, with {', '.join(cluster.ray_clusters) or 'no RayCluster seen'}"


def _show(folder: Path, it: Layout, notes: list[str], files: list[str]) -> None:
    say(
        f"Ray clusters in {it.project}:" if it.clusters else f"{it.project} has no Ray cluster yet."
    )
    rows(*((cluster.name, cluster.location, _what(cluster)) for cluster in it.clusters))
    say(f"Wrote {', '.join(files)} in {folder}:")
    shared = f", of the Shared VPC in {it.host_project}" if it.host_project != it.project else ""
    subnet = f"{it.subnet.path.rpartition('/')[2]} ({it.subnet.range}){shared}"
    accounts = sorted({*it.head_accounts, *it.worker_accounts}) if it.mode is Mode.MANAGE else []
    secrets = sorted({name for cluster in it.clusters for name in cluster.secret_namespaces})
    lines = [
        ("Runs in", f"{it.region}, on the subnet {subnet}"),
        ("May", f"{it.mode}" + ", once you set a cluster to that" * (it.mode is not Mode.OBSERVE)),
        *(("Opens", f"tcp:{','.join(r.ports)} from that subnet to {r.about}") for r in it.firewall),
        ("Acts as", ", ".join(accounts)),
        ("Reads Secrets in", ", ".join(secrets)),
    ]
    rows(*(line for line in lines if line[1]))
    for note in notes:
        say(("Note: ", "yellow"), note)
    say("Next: ", (f"rayflex deploy {shlex.quote(str(folder))}", "bold"))
