"""`rayflex check redis`."""

import os
import time
from typing import Annotated

import typer

from rayflex.cli.output.report import as_data, print_findings
from rayflex.cli.output.terminal import AsJson, print_json, say
from rayflex.inputs.files import read_text
from rayflex.inputs.validate import moment
from rayflex.model.errors import BadInput
from rayflex.model.redis import Reach, parse_address
from rayflex.model.status import Severity
from rayflex.rules.diagnosis.redis import redis_findings, unchecked

check = typer.Typer(
    help="Try a service as Ray would use it.\n\nExample: rayflex check redis 10.0.0.3:6379",
    no_args_is_help=True,
)


@check.command()
def redis(
    address: Annotated[str, typer.Argument(help="As in RAY_REDIS_ADDRESS.")],
    password_env: Annotated[
        str, typer.Option(metavar="NAME", help="The variable that holds the password.")
    ] = "",
    username: Annotated[str, typer.Option(help="As in --redis-username.")] = "",
    ca_cert: Annotated[str, typer.Option(metavar="FILE", help="As in RAY_REDIS_CA_CERT.")] = "",
    client_cert: Annotated[str, typer.Option(metavar="FILE", help="For mutual TLS.")] = "",
    client_key: Annotated[str, typer.Option(metavar="FILE", help="That certificate's key.")] = "",
    storage_namespace: Annotated[
        str, typer.Option(metavar="NAME", help="Ray's, for a user who has only some keys.")
    ] = "",
    since: Annotated[
        str, typer.Option(metavar="TIME", help="When the head started, to find a later restart.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Say whether Ray's fault tolerance will work with this Redis. It changes nothing there.

    \b
    Example: rayflex check redis rediss://10.0.0.3:6378 --password-env PASS --ca-cert ca.pem
    """
    from rayflex.clients.redis import RedisUser, examine

    try:
        parsed = parse_address(address)
    except ValueError as error:
        raise BadInput(f"{error}.") from None
    if password_env and not os.environ.get(password_env):
        raise BadInput("--password-env takes the name of a variable that is set and exported.")
    head_started = moment(since, "--since") if since else float("inf")
    password = os.environ.get(password_env, "")
    identity = "\n".join(read_text(path) for path in (client_cert, client_key) if path)
    authority = ca_cert and read_text(ca_cert)
    user = RedisUser(username, password, authority, identity, storage_namespace or None)
    seen = examine(parsed, user)

    restarted = seen.started if (seen.started or 0) > head_started else None
    findings, unseen = list(redis_findings(parsed, seen, restarted)), unchecked(seen)
    if as_json:
        print_json({"findings": [as_data(finding) for finding in findings], "unchecked": unseen})
    else:
        verdict = (f"Ray's fault tolerance will work with {parsed.place}.", "bold green")
        if any(finding.severity is Severity.ERROR for finding in findings):
            verdict = (f"Ray's fault tolerance will not work with {parsed.place}.", "bold red")
        elif findings:
            verdict = (f"Ray's fault tolerance is not safe with {parsed.place}.", "bold yellow")
        elif seen.shards is None:
            verdict = (f"{parsed.place} answers, but tells too little to judge.", "bold yellow")
        say(verdict)
        print_findings(findings, time.time())
        if unseen and seen.reach is Reach.ANSWERS:
            say()
            say((f"Not checked, since they could not be seen: {', '.join(unseen)}.", "dim"))
    raise typer.Exit(int(bool(findings)))
