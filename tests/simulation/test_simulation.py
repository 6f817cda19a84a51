import re
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.simulation.draw import drawn
from tests.simulation.history import HISTORIES, from_text
from tests.simulation.planted import BUGS, file_of, is_caught, planted
from tests.simulation.runs import failure, fault_of, journal_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("first", [0, pytest.param(50, marks=pytest.mark.long)])
def test_every_promise_holds(first):
    assert [failure(seed) for seed in range(first, first + 50) if fault_of(drawn(seed))] == []


@pytest.mark.parametrize("file", sorted(HISTORIES.iterdir()), ids=lambda file: file.stem)
def test_a_history_that_once_failed_keeps_every_promise(file):
    assert fault_of(from_text(file.read_text())) is None


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug):
    assert is_caught(bug, from_text(file_of(bug).read_text()))


@pytest.mark.parametrize("seed", range(3))
def test_a_seed_is_the_same_each_time_and_its_journal_replays(seed, tmp_path):
    first, second = (journal_of(drawn(seed), tmp_path) for _ in range(2))
    assert first.read_text() == second.read_text()
    command = [sys.executable, "-c", "from rayflex.cli.app import main; main()", "replay", first]
    assert "none different" in subprocess.check_output(command, text=True)


@pytest.mark.long
def test_a_failure_is_told_as_a_short_history_that_fails_too_and_leaves_a_journal(tmp_path):
    with planted("idle workers kept"):
        seed = next(seed for seed in range(50) if fault_of(drawn(seed)))
        fault, *history, last = failure(seed, tmp_path).splitlines()
        short = from_text("\n".join(history))
        assert fault == f"seed {seed}: {fault_of(short)}"
        for step in short.steps:
            assert not fault_of(replace(short, steps=tuple(s for s in short.steps if s != step)))
    (journal,) = tmp_path.iterdir()
    assert re.search("is idle, and is paid for", fault) and len(short.steps) < len(
        drawn(seed).steps
    )
    assert last == f"  rayflex history {journal}" and journal.stat().st_size
