"""Running seeds."""

import contextlib
import io
import math
import tempfile
import traceback
from pathlib import Path

from rayflex.inputs.journals import as_line
from tests.simulation.on_kuberay import OnKubeRay
from tests.simulation.on_vms import OnVms
from tests.simulation.promises import Broken


def lived(seed, **options):
    """The life, and what went wrong in it."""
    life = (OnKubeRay if seed % 2 else OnVms)(seed, **options)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            life.live()
    except Broken as broken:
        return life, str(broken)
    except Exception:
        return life, traceback.format_exc()
    return life, None


def journal_of(seed, folder=None):
    """Lives the seed again, and keeps its journal."""
    life, _ = lived(seed, journal=True)
    with tempfile.NamedTemporaryFile(
        "w", prefix=f"seed-{seed}-", suffix=".jsonl", dir=folder, delete=False
    ) as file:
        file.writelines(
            f"{as_line(round)}\n" for round in life.store.rounds(life.key, 0, math.inf, print)
        )
    return Path(file.name)


def failure(seed, folder=None):
    fault = lived(seed)[1]
    return fault and f"seed {seed}: {fault}\n  rayflex history {journal_of(seed, folder)}"
