"""A worker's startup script: `worker.sh`, then the launcher file's commands in Ray's order."""

import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from shlex import quote

from rayflex.clients.compute.instances import SPOT_SHUTDOWN
from rayflex.clients.google import Google
from rayflex.model.actions import Launch
from rayflex.model.cluster import Group, Resources
from rayflex.model.enrolment import Container, Enrolment
from rayflex.model.keepalive import KEEPALIVE
from rayflex.platforms.compute.launch import mount_steps
from rayflex.platforms.compute.launcher.worker_commands import GCS_WAIT, given_wait

START_VARIABLES = "start_variables"
PREPARE = 'step "finding the machine\'s name and user" prepare'


def startup_script(
    enrolment: Enrolment,
    group: Group,
    action: Launch,
    google: Google,
    own_script: str,
    first: Sequence[str] = (),
) -> str:
    template = enrolment.templates[group.name]
    container = template.container
    everywhere = {"RAY_HEAD_IP": action.head_ip, "RAYFLEX_RAY_VERSION": action.ray_version}
    at_start = {
        "RAY_NODE_TYPE_NAME": group.name,
        "RAY_CLOUD_INSTANCE_TYPE_NAME": template.properties.get("machineType", ""),
        "RAY_OVERRIDE_RESOURCES": resources_text(group.resources),
        "RAY_OVERRIDE_LABELS": json.dumps(group.labels),
    }
    at_start |= auth_variables(enrolment)
    defaults = dict(KEEPALIVE)
    if wait := given_wait(enrolment):
        defaults[f"RAY_{GCS_WAIT}"] = str(wait)
    lines = [
        shell("worker.sh"),
        f"user={quote(enrolment.ssh_user)}",
        f"variables={quote(exports(everywhere))}",
        f"{START_VARIABLES}={quote(exports(everywhere | at_start) + _unless_set(defaults))}",
        PREPARE,
        *first,
    ]
    if google.notices:
        warning = template.properties.get("scheduling", {}).get("preemptionNoticeDuration", {})
        script = notice_script(google, SPOT_SHUTDOWN + int(warning.get("seconds", 0)))
        lines.append(f'setsid --fork bash -c {quote(script)} >>"$log" 2>&1')
    if own_script:
        lines.append(f'run_own_script {quote(own_script)} || echo "rayflex: startup-script failed"')
    if enrolment.mounts:
        lines += [shell("mounts.sh"), *mount_steps.on_worker(enrolment, google, container)]
    lines += steps("initialization_commands", template.initialization, None)
    if container:
        lines += container_lines(container)
    if url := token_url(enrolment, google):
        lines.append(f'step "fetching Ray\'s token" fetch_token {quote(url)}')
    lines += steps("setup_commands", template.setup, container)
    lines += steps("worker_start_ray_commands", template.start, container, starts_ray=True)
    return "\n".join([*lines, 'echo "rayflex: set up"', ""])


def steps(
    key: str, commands: tuple[str, ...], container: Container | None, *, starts_ray: bool = False
) -> Iterator[str]:
    variables = START_VARIABLES if starts_ray else "variables"
    for number, command in enumerate(commands, 1):
        # As in Ray, a command that itself calls the container engine runs on the host.
        inside = container and not command.startswith(container.engine)
        runner = "in_container" if inside else "on_host"
        yield f'step "{key} {number}" {runner} "${variables}"{quote(command)}'


def resources_text(resources: Resources) -> str:
    """Ray wants whole CPUs, GPUs and bytes as integers."""
    return json.dumps({name: int(n) if n == int(n) else n for name, n in resources.items()})


def auth_variables(enrolment: Enrolment) -> dict[str, str]:
    mode = enrolment.auth_mode or ("token" if enrolment.token_secret else "")
    return {"RAY_AUTH_MODE": mode} if mode else {}


def token_url(enrolment: Enrolment, google: Google) -> str:
    secret = enrolment.token_secret
    return secret and f"{google.endpoint('secretmanager')}/v1/{secret}:access"


def notice_script(google: Google, warning: int) -> str:
    topic = f"{google.endpoint('pubsub')}/v1/{google.notices}:publish"
    return f"topic={quote(topic)}\nwarning={warning}\n" + shell("notice.sh")


def shell(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


def exports(variables: dict[str, str]) -> str:
    return "".join(f"export {name}={quote(value)}; " for name, value in variables.items())


def _unless_set(variables: dict[str, str]) -> str:
    """A value from ~/.bashrc or from the container's options is there already, and stays."""
    return "".join(f"export {name}=${{{name}:-{value}}}; " for name, value in variables.items())


def container_lines(container: Container) -> list[str]:
    settings = {
        "engine": container.engine,
        "container": container.name,
        "image": container.image,
        "run_options": " ".join(container.options),
        "always_pull": "yes" if container.always_pull else "",
        "detect_gpus": "yes" if container.detect_gpus else "",
        "size_shared_memory": "yes" if container.size_shared_memory else "",
    }
    assignments = [f"{name}={quote(value)}" for name, value in settings.items()]
    return [*assignments, 'step "starting the container" start_container']
