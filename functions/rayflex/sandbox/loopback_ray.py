"""Ray's own command line, kept on the loopback interface.

Ray listens on every interface unless its node's address is 127.0.0.1, and on Linux it swaps that
address for the machine's real one. This keeps it, as Ray does on macOS, yet lets workers join.
"""

import os
import sys

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # for the processes that it starts

if __name__ == "__main__":
    # Ray does without Serve's commands, which take a third of its time to start.
    sys.modules["ray.serve.scripts"] = None  # type: ignore[assignment]
    from ray._private import node, ray_constants, services
    from ray.scripts import scripts

    ray_constants.ENABLE_RAY_CLUSTER = True
    services.get_node_ip_address = lambda address=None: "127.0.0.1"
    # Neither is needed, and the first has a fixed port.
    node.Node.start_ray_client_server = node.Node.start_log_monitor = lambda self: None
    scripts.main()
