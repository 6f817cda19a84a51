"""Replaying where nothing can be reached."""

import json
import os
import subprocess
import sys

OFFLINE = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "sqlite3.connect"):
        raise SystemExit(f"a replay must not use {event}")
sys.addaudithook(refuse)
from rayflex.cli.app import main
main()
"""


def replayed(file, *flags):
    """In a new process, whose sets are in another order."""
    command = [sys.executable, "-c", OFFLINE, "replay", file, "--json", *flags]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONHASHSEED": "7"}, capture_output=True, text=True
    )
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    assert found["rounds"] > 3 and done.returncode == bool(found["different"])
    return [
        line for round in found["different"] + found["reworded"] for line in round["differences"]
    ]
