"""What is measured, how often, and what Rayflex must reach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.benchmarks.recovery import trials

LATE = 5


@dataclass(frozen=True)
class Row:
    trial: Callable
    rays_trials: int = 3
    our_trials: int = 3
    sooner: float | None = None  # the target: how many times
    within: float | None = None  # or in how many seconds


SILENT, KILLED = partial(trials.loss, killed=False), partial(trials.loss, killed=True)
# Ray reads no events, so its one trial with late ones only shows that they change nothing.
WITH_AN_ACTOR = {
    "silent_stopping": Row(SILENT, sooner=15),
    "killed_stopping": Row(KILLED, sooner=4),
    "silent_stopping_late": Row(partial(SILENT, delay=LATE), rays_trials=1),
    "killed_stopping_late": Row(partial(KILLED, delay=LATE), rays_trials=1),
    "notice": Row(trials.notice, rays_trials=1, within=2),
    "notice_drained": Row(partial(trials.notice, drain=True), our_trials=1),
}
ROWS = WITH_AN_ACTOR | {
    # Where the trials start moves a median by up to half their spacing, and the sides are close.
    "demand_at_rest": Row(trials.demand, 21, 21, sooner=1),
    "plain_task": Row(trials.plain_task, 1, 1),
    "lost_head": Row(trials.lost_head, 1, 1, within=trials.HEAD_WAIT),
}
