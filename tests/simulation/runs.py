"""Running histories."""

import contextlib
import io
import math
import tempfile
import textwrap
import traceback
from pathlib import Path

from rayflex.inputs.journals import as_line
from tests.simulation.draw import drawn
from tests.simulation.history import as_text
from tests.simulation.installation import Installation
from tests.simulation.safety import Broken
from tests.simulation.shrink import shrunk


def lived(history, **options):
    """The installation, and what went wrong in it."""
    world = Installation(history, **options)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            world.live()
    except Broken as broken:
        return world, str(broken)
    except Exception:
        return world, traceback.format_exc()
    return world, None


def fault_of(history):
    return lived(history)[1]


def journal_of(history, folder=None):
    """Lives it again, and keeps its journal."""
    world, _ = lived(history, journal=True)
    rounds = (
        r for c in world.clusters.values() for r in world.store.rounds(c.key, 0, math.inf, print)
    )
    with tempfile.NamedTemporaryFile(
        "w", prefix="simulation-", suffix=".jsonl", dir=folder, delete=False
    ) as file:
        file.writelines(f"{as_line(round)}\n" for round in rounds)
    return Path(file.name)


def failure(seed, folder=None):
    """The shortest history that fails as the seed's does, and how to see what Rayflex did in it."""
    short = shrunk(drawn(seed), fault_of)
    text = textwrap.indent(f"{as_text(short)}rayflex history {journal_of(short, folder)}", "  ")
    return f"seed {seed}: {fault_of(short)}\n{text}"
