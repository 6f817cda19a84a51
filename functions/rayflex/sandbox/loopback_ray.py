"""Ray's own command line, kept on the loopback interface, and fit for a busy machine.

Ray listens on every interface unless its node's address is 127.0.0.1, and on Linux it swaps that
address for the machine's real one. This keeps it, as Ray does on macOS, yet lets workers join.
"""

import os
import socket
import sys
from collections.abc import Callable
from functools import partial

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # for the processes that it starts

Start = Callable[..., object]
HAS_DASHBOARD = "--include-dashboard=true" in sys.argv
LISTEN_PORT = "dashboard_agent_listen_port"
DASHBOARD_AGENT_PORTS = ("metrics_agent_port", "metrics_export_port", LISTEN_PORT)
NOT_IN_USE = -1
# The real one takes two fifths of the CPU that a worker takes to start. A raylet must have one, and
# holds its input open, so this lives just as long as the raylet.
IDLE_AGENT = "--dashboard_agent_command=sh -c cat"

_held: list[socket.socket] = []
_raylet_flags: list[str] = []


def _held_port() -> int:
    """Linux gives it to nobody else, but lets a server that asks for it by number listen there."""
    _held.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def _with_ports(start: Start, *arguments: object, **options: object) -> object:
    """A raylet aborts if an agent that is to choose its own port has not done so in 15 s."""
    if options.get("runtime_env_agent_port") == 0:  # older releases choose ports beforehand
        options["runtime_env_agent_port"] = _held_port()
        for name in DASHBOARD_AGENT_PORTS:
            options[name] = options[name] or (_held_port() if HAS_DASHBOARD else NOT_IN_USE)
        _raylet_flags.append(f"--{LISTEN_PORT}={options[LISTEN_PORT]}")  # Ray leaves it out
        if not HAS_DASHBOARD:
            _raylet_flags.append(IDLE_AGENT)
    return start(*arguments, **options)


def _with_flags(start: Start, command: list[str], kind: str, **options: object) -> object:
    return start(command + _raylet_flags * (kind == "raylet"), kind, **options)


if __name__ == "__main__":
    # Ray does without Serve's commands, which take a third of its time to start.
    sys.modules["ray.serve.scripts"] = None  # type: ignore[assignment]
    from ray._private import node, ray_constants, services
    from ray.scripts import scripts

    ray_constants.ENABLE_RAY_CLUSTER = True
    services.get_node_ip_address = lambda address=None: "127.0.0.1"
    services.start_raylet = partial(_with_ports, services.start_raylet)
    services.start_ray_process = partial(_with_flags, services.start_ray_process)
    # Neither is needed, and the first has a fixed port.
    node.Node.start_ray_client_server = node.Node.start_log_monitor = lambda self: None
    scripts.main()
