"""Each call to the outside passes through `call`, where the seed may have something go wrong."""

from functools import partial

from tests.support.world import Crash

TICK = 10
# A storm has about half of these, each with this chance at each call or event.
HAZARDS = {
    "crash before": 0.01,
    "crash after": 0.01,
    "stall": 0.006,
    "concurrent round": 0.04,
    "refused": 0.04,
    "answer lost": 0.08,
    "store outage": 0.01,
    "partial list": 0.25,
    "stale list": 0.2,
    "new VMs unlisted": 0.9,
    "clock skew": 0.5,
    "event lost": 0.3,
    "event repeated": 0.3,
    "event late": 0.3,
}


class Port:
    def __init__(self, port, wrap):
        self._port, self._wrap = port, wrap

    def __getattr__(self, name):
        value = getattr(self._port, name)
        if callable(value):
            value = vars(self)[name] = partial(self._wrap, name, value)
        return value


class Hazards:
    def chance(self, hazard, times=1):
        return hazard in self.hazards and self.rng.random() < self.hazards[hazard] * times

    def call(self, do, *, is_write, refusal, lost=None):
        """`refusal` is raised, or returned, in place of the call; `lost` in place of its answer."""
        if not self.hazards:
            return do()
        if len(self.deliveries) < 3:
            if is_write and self.chance("stall"):
                self._meanwhile(self.rng.randrange(70, 110, TICK))
            elif self.chance("concurrent round"):
                self._meanwhile(TICK)
        weight = 15 if lost else 1  # writes to the cluster are few, and cost most
        if is_write and self.chance("crash before", weight):
            raise Crash
        if self.chance("refused" if lost else "store outage"):
            return _given(refusal)
        result = do()
        if is_write and self.chance("crash after", weight):
            raise Crash
        return _given(lost) if is_write and lost and self.chance("answer lost") else result

    def _meanwhile(self, seconds):
        for under_way in self.deliveries:
            under_way.was_overtaken = True
        self.run(seconds)


def _given(outcome):
    if isinstance(outcome, Exception):
        raise outcome.with_traceback(None)
    return outcome
