"""Real Redis servers, on loopback."""

import os
import subprocess
from dataclasses import dataclass

from rayflex.sandbox.processes import free_port, wait_for
from tests.support.certificates import certificate
from tests.support.tools import program

PASSWORD = "example-only"


@dataclass
class Server:
    host: str
    port: int
    client_flags: list
    process: object

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    def cli(self, *words):
        command = [program("redis-cli"), *self.client_flags, "-h", self.host, "-p", str(self.port)]
        return subprocess.run([*command, *words], capture_output=True, text=True).stdout


class RealRedis:
    def __init__(self, processes, folder):
        self.processes, self.folder = processes, folder
        self.cert, self.key = certificate(folder)

    def start(self, *flags, tls=False, password=False, host="127.0.0.1", port=None):
        port, client = port or free_port(), ["--no-auth-warning"]
        own = ["--bind", host, "--save", "", "--port", "0" if tls else str(port)]
        if tls:
            files = ["--tls-cert-file", self.cert, "--tls-key-file", self.key]
            own += ["--tls-port", str(port), *files, "--tls-ca-cert-file", self.cert]
            own += ["--tls-auth-clients", "no", "--tls-cluster", "yes"]
            client += ["--tls", "--cacert", self.cert, "--cert", self.cert, "--key", self.key]
        if password:
            own += ["--requirepass", PASSWORD]
            client += ["-a", PASSWORD]
        command = [program("redis-server"), *own, *flags]
        server = Server(host, port, client, self.processes.start("redis", command, os.environ))
        wait_for("Redis", lambda: "PONG" in server.cli("PING"))
        return server

    def cluster(self, shards, *, host="127.0.0.1", **options):
        servers = []
        for shard in range(shards):
            bus = str(free_port())
            flags = [
                "--cluster-enabled",
                "yes",
                "--cluster-port",
                bus,
                "--cluster-config-file",
                bus,
            ]
            server = self.start(*flags, "--bind-source-addr", host, host=host, **options)
            slots = (16384 * shard // shards, 16384 * (shard + 1) // shards - 1)
            server.cli("CLUSTER", "ADDSLOTSRANGE", *map(str, slots))
            for other in servers:
                other.cli("CLUSTER", "MEET", host, str(server.port), bus)
            servers.append(server)
        wait_for("the shards", lambda: all("state:ok" in s.cli("CLUSTER", "INFO") for s in servers))
        return servers[0]
